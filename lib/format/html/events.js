// SPDX-License-Identifier: LGPL-2.1-or-later
// A recording's items, as lib/format/html/recording_page.c writes them.
"use strict";

/* An item's kind is its probe's index, one of these, or -2 for any other notice. */
const GAP = -1;
const SNAPSHOT_START = -3;
const SNAPSHOT_END = -4;
const NUMBERS_PER_ITEM = 4;

class Items {
    /** @param {About} about */
    constructor(about) {
        /** @type {number[][]} */
        const blocks = dataBlocks("items").map(block => JSON.parse(block));
        let time = 0;
        let index = 0;

        this.about = about;
        this.length = blocks.reduce((sum, block) => sum + block.length, 0) / NUMBERS_PER_ITEM;
        this.perBlock = blocks.length ? blocks[0].length / NUMBERS_PER_ITEM : 1;
        this.times = new Float64Array(this.length);
        this.cpus = new Int16Array(this.length);
        this.kinds = new Int32Array(this.length);
        /** A gap's count, an exit's duration, or -1. */
        this.amounts = new Float64Array(this.length);
        for (const block of blocks)
            for (let at = 0; at < block.length; at += NUMBERS_PER_ITEM, index++) {
                this.times[index] = time += block[at];
                this.cpus[index] = block[at + 1];
                this.kinds[index] = block[at + 2];
                this.amounts[index] = block[at + 3];
            }
        /** @type {(() => string[])[]} Most of the texts are never looked at. */
        this.texts = Array.from(document.querySelectorAll("script.texts"),
            block => once(() => JSON.parse(block.textContent || "")));
    }

    /** @param {number} index */
    text(index) {
        return this.texts[Math.floor(index / this.perBlock)]()[index % this.perBlock];
    }

    /** @param {number} index */
    isCall(index) {
        return this.kinds[index] >= 0 && this.amounts[index] >= 0;
    }

    /** @param {number} index */
    start(index) {
        return this.times[index] - (this.isCall(index) ? this.amounts[index] : 0);
    }

    /**
     * @param {number} index
     * @returns {Case}
     */
    describe(index) {
        const probe = this.about.probes[this.kinds[index]];
        const text = this.text(index);
        return {
            start: this.start(index),
            end: this.times[index],
            where: this.cpus[index] < 0 ? "" : `CPU ${this.cpus[index]}`,
            amount: this.isCall(index) ? formatDuration(this.amounts[index]) : "",
            text: this.kinds[index] === GAP ? `lost ${formatCount(this.amounts[index])} (${text})` :
            probe && probe.trigger ? `[trigger] ${text}` : text,
        };
    }
}
