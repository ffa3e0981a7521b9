// SPDX-License-Identifier: LGPL-2.1-or-later
// One CPU's strip of the timeline: calls as bars below their callers, then other events as ticks.
// Drawing searches for each pixel's next event, so its cost does not grow with their number.
"use strict";

const BAR_HEIGHT = 17;
const TICK_HEIGHT = 11;
const BAR_ROWS_MAX = 12;
const TICK_ROWS_MAX = 6;
const PICK_RADIUS = 3;

/** @implements {Lane} */
class CpuLane {
    /**
     * @param {Items} items
     * @param {number} cpu
     * @param {number[]} indices of its events
     */
    constructor(items, cpu, indices) {
        /** @type {number[][]} */
        const bars = [];
        /** @type {Map<number, number[]>} */
        const ticks = new Map();

        // Callers return last, so going backwards gives them the upper rows.
        for (let n = indices.length; n--;) {
            const index = indices[n];
            const kind = items.kinds[index];
            let row = BAR_ROWS_MAX;
            if (items.isCall(index) && !items.about.probes[kind].trigger)
                for (row = 0; row < bars.length; row++)
                    if (items.start(bars[row][bars[row].length - 1]) >= items.times[index])
                        break;
            const others = row < BAR_ROWS_MAX ? bars[row] : ticks.get(kind % TICK_ROWS_MAX);
            if (others)
                others.push(index);
            else if (row < BAR_ROWS_MAX)
                bars.push([index]);
            else
                ticks.set(kind % TICK_ROWS_MAX, [index]);
        }
        this.items = items;
        this.label = `CPU ${cpu}`;
        this.height = 0;
        this.rows = [...bars, ...[...ticks].sort((a, b) => a[0] - b[0]).map(entry => entry[1])]
            .map((row, n) => {
                const top = this.height;
                this.height += n < bars.length ? BAR_HEIGHT : TICK_HEIGHT;
                return { indices: row.reverse(), top, hasBars: n < bars.length };
            });
        this.height = Math.max(this.height, BAR_HEIGHT);
    }

    /**
     * The first of a row's events that has not ended before `time`.
     * @param {number[]} indices
     * @param {number} time
     */
    seek(indices, time) {
        return firstIndex(indices.length, n => this.items.times[indices[n]] >= time);
    }

    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {View} view
     */
    draw(pen, view) {
        const { items } = this;
        for (const { indices, top, hasBars } of this.rows)
            for (let n = this.seek(indices, view.from); n < indices.length;) {
                const index = indices[n];
                const right = Math.min(view.x(items.times[index]), view.width + 1);
                const left = Math.max(view.x(hasBars ? items.start(index) : items.times[index]), 0);
                if (left > view.width)
                    break;
                pen.fillStyle = colourOf(items.kinds[index]);
                // A wide bar ends a pixel early, to set it off from the next.
                pen.fillRect(left, top, Math.max(right - left - 1, hasBars ? 1 : 2),
                    (hasBars ? BAR_HEIGHT : TICK_HEIGHT) - 2);
                if (right - left > 40) {
                    pen.fillStyle = "white";
                    writeWithin(pen, `${items.about.probes[items.kinds[index]].name} ` +
                        formatDuration(items.amounts[index]), left + 4, top + 8, right - left - 8);
                }
                n = Math.max(this.seek(indices, view.time(Math.floor(right) + 1)), n + 1);
            }
    }

    /**
     * @param {View} view
     * @param {number} x
     * @param {number} y
     */
    pick(view, x, y) {
        const { items, rows } = this;
        const row = rows[firstIndex(rows.length, n => rows[n].top > y) - 1];
        if (!row)
            return null;
        const next = this.seek(row.indices, view.time(x));
        const distance = (/** @type {number} */ index) => Math.max(x - view.x(items.times[index]),
            view.x(row.hasBars ? items.start(index) : items.times[index]) - x);
        const [nearest] = row.indices.slice(Math.max(next - 1, 0), next + 1)
            .sort((a, b) => distance(a) - distance(b));
        return distance(nearest) <= PICK_RADIUS ? items.describe(nearest) : null;
    }
}
