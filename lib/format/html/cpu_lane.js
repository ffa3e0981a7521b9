// SPDX-License-Identifier: LGPL-2.1-or-later
// One CPU's lane: a strip of what ran, then the events of its interrupts. If the recording does not
// say what ran, the lane has a tick for each of the CPU's events.
"use strict";

/** @implements {Lane} */
class CpuLane extends TrackStack {
    /**
     * @param {Items} items
     * @param {number} cpu
     * @param {number[]} indices of its events
     * @param {number[]} losses
     */
    constructor(items, cpu, indices, losses) {
        const slices = items.slices.get(cpu);

        super(slices ? [...slices.tracks(), ...eventTracks(items, indices)] :
            [new Track(items, "tick", indices)]);
        this.cpu = cpu;
        this.label = `CPU ${cpu}`;
        this.losses = losses;
    }

    /** An idle CPU is worth seeing. */
    isEmptyIn() {
        return false;
    }

    /** @param {Case} found */
    holds(found) {
        return found.cpu === this.cpu;
    }
}
