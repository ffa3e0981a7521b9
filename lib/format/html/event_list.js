// SPDX-License-Identifier: LGPL-2.1-or-later
// The list of the items that the filter lets through, in the order of their times.
"use strict";

/**
 * @param {Case} found
 * @param {string[]} cells
 * @param {boolean} isOutOfView
 * @returns {ListRow}
 */
function caseRow(found, cells, isOutOfView) {
    return {
        cells: cells.map(cell => cell.split("\n")[0]),
        className: `${found.isAlarming ? "alarming" : ""} ${isOutOfView ? "outside" : ""}`,
    };
}

class EventList {
    /**
     * @param {About} about
     * @param {Items} items
     * @param {View} view
     * @param {(found: Case, isOpened: boolean) => void} choose
     */
    constructor(about, items, view, choose) {
        this.about = about;
        this.items = items;
        this.view = view;
        this.indices = new Int32Array(0);
        this.list = new List("Events",
            [["time", formatTime(about, view.last).length], ["CPU", 4], ["duration", 8],
                ["event", 0]],
            Math.max(Math.floor(innerHeight * 0.26 / ROW_HEIGHT), 8),
            (n, isOpened) => choose(items.describe(this.indices[n]), isOpened));
        this.count = element("span", "count");
        this.count.setAttribute("role", "status");
        this.element = section("events", "Events",
            element("div", "controls", this.count, this.timeInput()), this.list.element);
    }

    /** Goes to the first event from a time on, which is in seconds as the list shows it. */
    timeInput() {
        const input = element("input");

        input.placeholder = "Go to time";
        input.pattern = "\\s*\\d+(\\.\\d*)?\\s*";
        input.title = "A time in seconds, as the list shows it";
        bindKeys(input, {
            Enter: () => {
                if (!input.value || !input.reportValidity())
                    return;
                const n = this.placeOfTime(parseTime(this.about, input.value.trim()));
                this.list.mark(Math.min(n, this.indices.length - 1));
                this.list.pick(n, false);
                this.list.element.focus();
            },
        });
        return input;
    }

    /** @param {number} time */
    placeOfTime(time) {
        return firstIndex(this.indices.length, n => this.items.times[this.indices[n]] >= time);
    }

    /**
     * @param {Int32Array} indices
     * @param {boolean} isFiltered
     */
    fill(indices, isFiltered) {
        const { about, items, view } = this;
        const events = indices.reduce((sum, index) => sum + Number(items.kinds[index] >= 0), 0);

        this.indices = indices;
        this.count.textContent = formatCounted(events, isFiltered ? "matching event" : "event");
        this.list.fill({
            length: indices.length,
            at(n) {
                const found = items.describe(indices[n]);
                return caseRow(found, [formatTime(about, found.end), String(found.cpu ?? ""),
                    found.amount, found.text], !view.overlaps(found));
            },
        });
        this.list.scrollTo(this.placeOfTime(view.from));
    }

    /**
     * Goes to its row, or to its time if it has none.
     * @param {Case} found
     */
    reveal({ item = -1, start }) {
        const n = firstIndex(this.indices.length, i => this.indices[i] >= item);

        this.list.mark(this.indices[n] === item ? n : -1);
        if (this.indices[n] !== item)
            this.list.scrollTo(this.placeOfTime(start));
    }

    /** Follows the timeline only once the user has moved it away from all the rows that show. */
    draw() {
        const { list, view } = this;
        const [first, past] = [this.placeOfTime(view.from), this.placeOfTime(view.to)];

        if (view.wasSteered && (past <= list.shown || first >= list.shown + list.size))
            list.scrollTo(first);
        else
            list.draw();
        view.wasSteered = false;
    }
}
