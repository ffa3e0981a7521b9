// SPDX-License-Identifier: LGPL-2.1-or-later
// A flame graph of the stacks that the filter lets through, with callers above what they call.
"use strict";

/* Of the width in view. Narrower frames show once their caller has been zoomed to. */
const FLAME_SHARE_MIN = 0.002;

/**
 * Frames from the outermost on, and how much the stack counts for.
 * @typedef {[string[], number]} WeighedStack
 */

/**
 * @typedef {object} Stacks
 * @property {WeighedStack[]} list
 * @property {(weight: number) => string} format
 */

/**
 * @typedef {object} Flame
 * @property {string} name
 * @property {number} weight
 * @property {Flame | null} caller
 * @property {Map<string, Flame>} callees
 */

/**
 * Without their offsets, all of a function's calls make one frame.
 * @param {string} frame
 */
function functionOf(frame) {
    return frame.replace(/\+0x[0-9a-f]+/, "");
}

/** @param {WeighedStack[]} stacks */
function mergeStacks(stacks) {
    /** @type {Flame} */
    const root = { name: "all", weight: 0, caller: null, callees: new Map() };

    for (const [frames, weight] of stacks.filter(stack => stack[1] > 0)) {
        let flame = root;

        root.weight += weight;
        for (const name of frames) {
            const callee = flame.callees.get(name) ||
                { name, weight: 0, caller: flame, callees: new Map() };
            flame.callees.set(name, callee);
            callee.weight += weight;
            flame = callee;
        }
    }
    return root;
}

class FlameGraph {
    constructor() {
        this.element = section("flames", "Flame graph");
        this.caption = element("p", "pointer");
        /** @type {string[]} The programs, libraries and modules so far. Each has a colour. */
        this.files = [];
        /** @type {Stacks["format"]} */
        this.format = String;
        this.total = 0;
    }

    /** @param {Stacks} stacks */
    fill({ list, format }) {
        const root = mergeStacks(list);

        this.format = format;
        this.total = root.weight;
        this.element.hidden = !root.weight;
        if (root.weight)
            this.zoom(root);
    }

    /** @param {Flame} flame */
    describe({ name, weight }) {
        return `${name}: ${this.format(weight)}, ${(100 * weight / this.total).toFixed(1)}%`;
    }

    /** @param {Flame} flame */
    bar(flame) {
        const file = (/ \[(.*)\]$/.exec(flame.name) || [""]).pop() || "";
        const made = button(flame.name, () => this.zoom(flame).focus());
        const point = () => this.caption.textContent = this.describe(flame);

        if (!this.files.includes(file))
            this.files.push(file);
        made.style.background = colourOf(this.files.indexOf(file));
        made.style.color = inkOn(colourOf(this.files.indexOf(file)));
        made.title = this.describe(flame);
        made.addEventListener("mouseenter", point);
        made.addEventListener("focus", point);
        return made;
    }

    /**
     * @param {Flame} flame
     * @param {number} least the weight of the narrowest callee to draw
     * @returns {HTMLElement}
     */
    tree(flame, least) {
        const callees = [...flame.callees.values()].filter(({ weight }) => weight >= least)
            .sort((a, b) => a.name < b.name ? -1 : 1);

        return element("div", "flame", this.bar(flame), element("div", "callees",
            ...callees.map(callee => {
                const made = this.tree(callee, least);
                made.style.width = `${100 * callee.weight / flame.weight}%`;
                return made;
            })));
    }

    /**
     * Gives the flame the whole width, and returns its bar.
     * @param {Flame} flame
     */
    zoom(flame) {
        const tree = this.tree(flame, flame.weight * FLAME_SHARE_MIN);
        const callers = element("div", "flame callers");

        for (let caller = flame.caller; caller; caller = caller.caller)
            callers.prepend(this.bar(caller));
        this.caption.textContent = "Each frame is as wide as its share. Click one to zoom to it.";
        refill(this.element, this.caption, callers, tree);
        return /** @type {HTMLElement} */ (tree.firstElementChild);
    }
}
