// SPDX-License-Identifier: LGPL-2.1-or-later
// A table of any length. Only the rows that show exist, and the focus stays on the list itself.
"use strict";

/* page.css has this too. */
const ROW_HEIGHT = 20;
/* Browsers refuse a much taller element, so beyond this a pixel of scrolling is more of a row. */
const LIST_EXTENT_MAX = 4000000;

/** @typedef {{cells: string[], className: string}} ListRow */

class List {
    /**
     * @param {string} label
     * @param {[string, number][]} columns headings, and widths in characters or 0 for the rest
     * @param {number} size how many rows show
     * @param {(index: number, isOpened: boolean) => void} choose opened by Enter or a double click
     */
    constructor(label, columns, size, choose) {
        /** @type {Lazy<ListRow>} */
        this.rows = lazily([], row => row);
        this.size = size;
        this.choose = choose;
        this.top = 0;
        this.cursor = -1;
        /** Where this put the scroll bar. If it is elsewhere, the user has moved it. */
        this.scrolled = 0;
        this.lines = Array.from({ length: size }, (_, n) => {
            const line = element("tr", "", ...columns.map(() => element("td")));
            line.id = `${label} ${n}`.replace(/ /g, "-");
            line.addEventListener("click", event => this.pick(this.shown + n, event.detail > 1));
            return line;
        });
        this.body = element("tbody");
        const head = element("tr", "", ...columns.map(([heading, width]) => {
            const cell = element("th", "", heading);
            cell.style.width = width ? `${width}ch` : "";
            return cell;
        }));
        const grid = element("table", "", element("thead", "", head), this.body);
        grid.setAttribute("role", "presentation");
        head.setAttribute("aria-hidden", "true");
        this.lines.forEach(line => line.setAttribute("role", "option"));
        this.extent = element("div", "", grid);
        this.element = element("div", "list", this.extent);
        this.element.tabIndex = 0;
        this.element.setAttribute("role", "listbox");
        this.element.setAttribute("aria-label", label);
        this.listen();
    }

    /** The first row that shows. `top` also has the fraction that a touchpad has scrolled. */
    get shown() {
        return Math.round(this.top);
    }

    get lastTop() {
        return Math.max(this.rows.length - this.size, 0);
    }

    get scrollRange() {
        return Math.min(this.lastTop * ROW_HEIGHT, LIST_EXTENT_MAX);
    }

    listen() {
        const { element: scroller } = this;

        bindKeys(scroller, {
            ArrowUp: () => this.step(-1),
            ArrowDown: () => this.step(1),
            PageUp: () => this.step(-this.size),
            PageDown: () => this.step(this.size),
            Home: () => this.pick(0, false),
            End: () => this.pick(this.rows.length - 1, false),
            Enter: () => this.pick(this.cursor < 0 ? this.shown : this.cursor, true),
        });
        // In a long list, the browser's own step would skip rows.
        scroller.addEventListener("wheel", event => {
            if (event.ctrlKey || this.top === (event.deltaY < 0 ? 0 : this.lastTop))
                return;
            event.preventDefault();
            this.scrollTo(this.top + event.deltaY / (event.deltaMode ? 1 : ROW_HEIGHT));
        }, { passive: false });
        scroller.addEventListener("scroll", () => {
            if (scroller.scrollTop === this.scrolled)
                return;
            this.scrolled = scroller.scrollTop;
            this.top = Math.min(this.scrolled / (this.scrollRange || 1), 1) * this.lastTop;
            this.draw();
        });
    }

    /** @param {Lazy<ListRow>} rows */
    fill(rows) {
        const lines = this.lines.slice(0, rows.length);
        const height = (lines.length + 1) * ROW_HEIGHT;

        this.rows = rows;
        this.cursor = -1;
        this.body.replaceChildren(...lines);
        this.element.style.height = `${height}px`;
        this.extent.style.height = `${height + this.scrollRange}px`;
        this.scrollTo(0);
    }

    /** @param {number} top */
    scrollTo(top) {
        this.top = clamp(top, 0, this.lastTop);
        this.element.scrollTop = this.top / (this.lastTop || 1) * this.scrollRange;
        this.scrolled = this.element.scrollTop;
        this.draw();
    }

    /** @param {number} index */
    isShowing(index) {
        return index >= this.shown && index < this.shown + this.size;
    }

    /**
     * Marks a row that was chosen elsewhere, and brings it to the middle if it does not show.
     * @param {number} index -1 for none
     */
    mark(index) {
        this.cursor = index;
        this.scrollTo(index < 0 || this.isShowing(index) ? this.top : index - (this.size >> 1));
    }

    /**
     * From the cursor, or from what shows if the user has scrolled away from it.
     * @param {number} rows
     */
    step(rows) {
        this.pick(this.isShowing(this.cursor) ? this.cursor + rows : this.shown, false);
    }

    /**
     * @param {number} index
     * @param {boolean} isOpened
     */
    pick(index, isOpened) {
        if (!this.rows.length)
            return;
        this.cursor = clamp(index, 0, this.rows.length - 1);
        this.scrollTo(clamp(this.shown, this.cursor - this.size + 1, this.cursor));
        this.choose(this.cursor, isOpened);
    }

    draw() {
        this.lines.slice(0, this.rows.length).forEach((line, n) => {
            const { cells, className } = this.rows.at(this.shown + n);
            line.className = className;
            line.setAttribute("aria-selected", String(this.shown + n === this.cursor));
            cells.forEach((text, column) => {
                if (line.cells[column].textContent !== text)
                    line.cells[column].textContent = text;
            });
        });
        this.element.setAttribute("aria-activedescendant",
            this.isShowing(this.cursor) ? this.lines[this.cursor - this.shown].id : "");
    }
}
