// SPDX-License-Identifier: LGPL-2.1-or-later
// What ran on each CPU, as lib/format/html/evidence.c writes it.
"use strict";

/* In the order of evidence.c's numbers. Each task gets a pale colour of its own. */
const SLICE_KINDS = [
    { name: "task", colour: "#c5d9ee" },
    { name: "idle", colour: "#f5f7fa" },
    { name: "irq", colour: IRQ_COLOUR },
    { name: "softirq", colour: SOFTIRQ_COLOUR },
    { name: "nmi", colour: "#3d2c00" },
    { name: "unknown", colour: "#9aa5b1" },
];
const [SLICE_TASK, SLICE_IRQ, SLICE_NMI] = [0, 2, 4];
const TASK_COLOURS = ["#c5d9ee", "#cfe8c4", "#f3dfb5", "#dfcfee", "#b9e5e0", "#f4cdd3", "#e0e3ac",
    "#c9ccf5", "#e3d0bf", "#b5e0f7", "#f0c9ea"];
const VALUES_PER_SLICE = 5;

/** @type {[string, string][]} */
const SLICE_LEGEND = SLICE_KINDS.map(
    ({ name, colour }, kind) => [kind === SLICE_TASK ? "a task (any pale colour)" : name, colour]);

/** Shows what ran in the middle of each pixel, so that colours keep their share of the time. */
class Strip extends Track {
    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {View} view
     */
    draw(pen, view) {
        for (let x = 0; x < view.width;) {
            const time = view.time(x + 0.5);
            const index = this.indices[this.seek(time)];
            if (index === undefined)
                return;
            const hasBegun = this.source.start(index) <= time;
            const edge = view.x(hasBegun ? this.source.end(index) : this.source.start(index));
            const next = clamp(Math.round(edge), x + 1, view.width + 1);
            // Only a wide one can spare the pixel that sets it off from the next.
            if (hasBegun)
                this.paint(pen, index, x, next - x + Number(next - x < LABELLED_WIDTH));
            x = next;
        }
    }
}

/**
 * One CPU's slices, in order.
 * @implements {Source}
 */
class Slices {
    /** @param {number} cpu */
    constructor(cpu) {
        this.cpu = cpu;
        /** @type {number[]} */
        this.starts = [];
        /** @type {number[]} */
        this.ends = [];
        /** @type {number[]} */
        this.kinds = [];
        /** @type {string[]} */
        this.names = [];
        /** Interrupts have a second track, where even the shortest gets a pixel. */
        this.tracks = once(() => {
            const all = [...this.kinds.keys()];
            return [new Strip(this, "bar", all),
                new Track(this, "sliver", all.filter(index => this.isInterrupt(index)))];
        });
    }

    /** @param {number} index */
    isInterrupt(index) {
        return this.kinds[index] >= SLICE_IRQ && this.kinds[index] <= SLICE_NMI;
    }

    /** @param {number} time */
    isInterruptAt(time) {
        const index = firstIndex(this.ends.length, n => this.ends[n] >= time);
        return this.isInterrupt(index) && this.starts[index] <= time;
    }

    /** @param {number} index */
    start(index) {
        return this.starts[index];
    }

    /** @param {number} index */
    end(index) {
        return this.ends[index];
    }

    /** @param {number} index */
    colour(index) {
        const name = this.names[index];
        return this.kinds[index] !== SLICE_TASK ? SLICE_KINDS[this.kinds[index]].colour :
            TASK_COLOURS[Number(name.slice(name.lastIndexOf("-") + 1)) % TASK_COLOURS.length];
    }

    /** @param {number} index */
    label(index) {
        const name = formatValue(this.names[index]);
        return this.kinds[index] === SLICE_TASK ? name :
            `${SLICE_KINDS[this.kinds[index]].name} ${name}`.trim();
    }

    /**
     * @param {number} index
     * @returns {Case}
     */
    describe(index) {
        const [start, end] = [this.starts[index], this.ends[index]];
        return { start, end, amount: formatDuration(end - start), text: this.label(index),
            cpu: this.cpu };
    }
}

/** By CPU. It is empty unless the recording has evidence. */
function readSlices() {
    /** @type {Map<number, Slices>} */
    const byCpu = new Map();

    for (const block of dataBlocks("slices")) {
        const values = JSON.parse(block);
        for (let at = 0; at < values.length; at += VALUES_PER_SLICE) {
            const [cpu, start, duration, kind, name] = values.slice(at, at + VALUES_PER_SLICE);
            const slices = byCpu.get(cpu) || new Slices(cpu);
            byCpu.set(cpu, slices);
            slices.starts.push(start);
            slices.ends.push(start + duration);
            slices.kinds.push(kind);
            slices.names.push(name);
        }
    }
    return byCpu;
}
