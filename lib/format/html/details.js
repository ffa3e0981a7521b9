// SPDX-License-Identifier: LGPL-2.1-or-later
// All that is known of the chosen case. page.css keeps it inside the window.
"use strict";

class Details {
    /**
     * @param {About} about
     * @param {Items | null} items
     * @param {(found: Case) => void} zoom
     * @param {() => void} close
     */
    constructor(about, items, zoom, close) {
        this.about = about;
        this.items = items;
        /** @type {Case | null} */
        this.found = null;
        this.body = element("div", "body");
        this.body.tabIndex = 0;
        this.element = section("details", "Details", element("div", "controls",
            button("Zoom to it", () => this.found && zoom(this.found)), button("Close", close)),
        this.body);
        this.show(null);
    }

    /** @param {Case} found */
    factsOf({ start, end, amount, cpu }) {
        const { about } = this;
        const facts = [
            ["from", start < end ? formatTime(about, start) : ""],
            [start < end ? "until" : "time", formatTime(about, end)],
            [about.kind === "stat" ? "max" : "duration", amount],
            ["CPU", String(cpu ?? "")],
        ];
        return definitions(facts.filter(([, value]) => value));
    }

    /** @param {Case | null} found */
    show(found) {
        this.found = found;
        this.element.className = found ? "" : "empty";
        this.body.scrollTop = 0;
        if (!found) {
            this.body.replaceChildren(element("p", "caption", "Choose a row, a bar or a cell."));
            return;
        }
        const [line, ...frames] = found.text.split("\n");
        this.body.replaceChildren(element("pre", "line", line), this.factsOf(found),
            ...this.items && found.item !== undefined ? explanationOf(this.items, found.item) : [],
            ...frames.length ? [element("h3", "", "Stack"),
                element("pre", "stack", frames.map(frame => frame.trim()).join("\n"))] : []);
    }
}
