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
 * Replaces all but its title.
 * @param {HTMLElement} made by section()
 * @param {Node[]} children
 */
function refill(made, ...children) {
    made.replaceChildren(made.children[0], ...children);
}

/** @param {string[][]} pairs of a term and its value */
function definitions(pairs) {
    return element("dl", "", ...pairs.map(([term, value]) =>
        element("div", "", element("dt", "", term), element("dd", "", value))));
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
 */
function table(headings, rows) {
    const body = element("tbody");
    const head = element("tr", "", ...headings.map(heading => element("th", "", heading)));
    const at = (/** @type {number} */ index) =>
        element("tr", "", ...rows.at(index).map(cell => element("td", "", cell)));

    return element("div", "scroller", element("table", "", element("thead", "", head), body),
        paged(body, { length: rows.length, at }, 100));
}

/** @param {string} colour */
function swatch(colour) {
    const made = element("i", "swatch");
    made.style.background = colour;
    return made;
}

/**
 * Does the action for a key, and then keeps the browser from scrolling too.
 * @param {HTMLElement} target
 * @param {Record<string, () => void>} actions by KeyboardEvent.key
 */
function bindKeys(target, actions) {
    target.addEventListener("keydown", event => {
        if (!(event.key in actions) || event.ctrlKey || event.altKey || event.metaKey)
            return;
        event.preventDefault();
        actions[event.key]();
    });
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
