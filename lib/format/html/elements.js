// SPDX-License-Identifier: LGPL-2.1-or-later
// Building the document. Text only ever becomes text nodes, so traced strings cannot be markup.
"use strict";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className = "", ...children) {
    const made = document.createElement(tag);
    if (className)
        made.className = className;
    made.append(...children);
    return made;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
function button(label, action) {
    const made = element("button", "", label);
    made.addEventListener("click", action);
    return made;
}

/**
 * @param {string} id
 * @param {string} title
 * @param {(Node | string)[]} children
 */
function section(id, title, ...children) {
    const made = element("section", "", element("h2", "", title), ...children);
    made.id = id;
    return made;
}

/**
 * Fills `parent` with the first items. Returns a button that adds more, while there are any.
 * @param {HTMLElement} parent
 * @param {Lazy<HTMLElement>} items
 * @param {number} step
 */
function paged(parent, items, step) {
    let shown = 0;
    const more = button("", showMore);

    function showMore() {
        for (const end = Math.min(shown + step, items.length); shown < end; shown++)
            parent.append(items.at(shown));
        more.textContent = `Show more (${formatCount(items.length - shown)} left)`;
        more.hidden = shown === items.length;
    }

    showMore();
    return more;
}

/**
 * @param {string[]} headings
 * @param {Lazy<string[]>} rows
 * @param {((index: number) => void) | null} choose
 */
function table(headings, rows, choose = null) {
    const body = element("tbody");

    /** @param {number} index */
    function makeRow(index) {
        const row = element("tr", choose ? "choice" : "",
            ...rows.at(index).map(cell => element("td", "", cell)));
        if (choose) {
            row.tabIndex = 0;
            row.addEventListener("click", () => choose(index));
            row.addEventListener("keydown", event => event.key === "Enter" && choose(index));
        }
        return row;
    }

    const head = element("tr", "", ...headings.map(heading => element("th", "", heading)));
    return element("div", "scroller", element("table", "", element("thead", "", head), body),
        paged(body, { length: rows.length, at: makeRow }, 100));
}

const INK = "#1f2933";
const FAINT_INK = "#616e7c";
const RULE = "#e4e7eb";
const ALARM = "#d11507";
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#8c6d31", "#7b61c4",
    "#6b8e23"];

/** @param {number} index */
function colourOf(index) {
    return COLOURS[index % COLOURS.length];
}

/**
 * Clears a canvas, and gives a pen whose unit is a CSS pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function penFor(canvas, width, height) {
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    return pen;
}

/**
 * Writes as much of the text as fits.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
function writeWithin(pen, text, x, y, room) {
    const fits = firstIndex(text.length, n => pen.measureText(text.slice(0, n + 1)).width > room);
    pen.fillText(fits < text.length ? `${text.slice(0, Math.max(fits - 1, 0))}\u2026` : text, x, y);
}
