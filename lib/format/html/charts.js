// SPDX-License-Identifier: LGPL-2.1-or-later
// A series as a histogram, and as a heat map over time. Both axes of each are logarithmic but time,
// so that one outlier shows beside a million ordinary values.
"use strict";

const HISTOGRAM_WIDTH = 300;
const HISTOGRAM_HEIGHT = 110;
const HEAT_ROWS = 30;
const HEAT_CELL = 5;

/** A logarithmic scale from 0 to 1, which also takes zero and negative values. */
class Scale {
    /** @param {Distribution[]} distributions all that it must hold */
    constructor(distributions) {
        const least = Scale.log(distributions.reduce(
            (low, { buckets }) => Math.min(low, Number(buckets[0][0])), Infinity));
        const used = Scale.log(distributions.reduce((high, { buckets }) =>
            Math.max(high, Number(buckets[buckets.length - 1][1])), -Infinity) + 1) - least;
        // Values that are all alike should look so, and not fill the chart.
        this.length = Math.max(used, Math.LN10);
        this.start = least - (this.length - used) / 2;
    }

    /** @param {number} value */
    static log(value) {
        return Math.sign(value) * Math.log1p(Math.abs(value));
    }

    /** @param {number} value */
    place(value) {
        return (Scale.log(value) - this.start) / this.length;
    }

    /**
     * Round values to label, the roundest first, that keep `spacing` apart on the scale.
     * @param {number} spacing
     */
    ticks(spacing) {
        /** @type {number[]} */
        const ticks = [];
        const candidates = [1, 3, 2, 5].flatMap(
            digit => Array.from({ length: 20 }, (_, power) => digit * 10 ** power));
        for (const value of [0, ...candidates.flatMap(value => [value, -value])]) {
            const place = this.place(value);
            if (place >= 0 && place <= 1 &&
                ticks.every(tick => Math.abs(this.place(tick) - place) >= spacing))
                ticks.push(value);
        }
        return ticks;
    }
}

/**
 * Those with the same `axis` get the same two scales, so that they can be compared by eye.
 * @param {Series[]} all
 */
function histograms(all) {
    /** @type {Map<string, Distribution[]>} */
    const byAxis = new Map();
    all.forEach(series => addToGroup(byAxis, series.axis, series.distribution()));
    const axes = Object.fromEntries([...byAxis].map(([axis, distributions]) => [axis, {
        scale: new Scale(distributions),
        most: distributions.flatMap(({ buckets }) => buckets)
            .reduce((most, bucket) => Math.max(most, bucket[2]), 1),
    }]));
    return lazily(all, series => histogram(series, axes[series.axis]));
}

/**
 * @param {Series} series
 * @param {{scale: Scale, most: number}} axes `most` is the count of a bar of full height
 */
function histogram(series, { scale, most }) {
    const distribution = series.distribution();
    const canvas = element("canvas");
    const pen = penFor(canvas, HISTOGRAM_WIDTH, HISTOGRAM_HEIGHT);
    const [left, top, floor] = [36, 14, HISTOGRAM_HEIGHT - 16];
    const width = HISTOGRAM_WIDTH - left - 20;
    const x = (/** @type {Amount} */ value) =>
        left + scale.place(Number(value)) * width;
    let written = -Infinity;

    pen.textAlign = "center";
    pen.fillStyle = FAINT_INK;
    pen.fillRect(left, floor, width, 1);
    pen.fillRect(left - 4, top, 4, 1);
    pen.fillText(formatCount(most), left / 2 - 3, top, left - 6);
    for (const tick of scale.ticks(0.22)) {
        pen.fillRect(x(tick), floor, 1, 4);
        pen.fillText(formatAmount(tick, series.isDuration), x(tick), floor + 10);
    }
    for (const [name, value] of distribution.marks.slice(1, -1)) {
        if (x(value) - written < 30)
            continue;
        written = x(value);
        pen.fillStyle = INK;
        pen.fillText(name, written, 6);
        pen.fillStyle = colourOf(1);
        pen.fillRect(written, top - 2, 1, floor - top + 2);
    }
    // Last, or a mark could hide a narrow one.
    pen.fillStyle = colourOf(0);
    for (const [low, high, count] of distribution.buckets) {
        const height = Math.log1p(count) / Math.log1p(most) * (floor - top);
        pen.fillRect(x(low), floor - height, Math.max(x(Number(high) + 1) - x(low), 2), height);
    }
    return element("figure", "",
        element("figcaption", "", `${series.name}: ${formatCounted(series.count, "value")}`),
        canvas,
        definitions(distribution.marks.map(
            ([name, value]) => [name, formatAmount(value, series.isDuration)])));
}

class HeatMap {
    /**
     * @param {View} view
     * @param {(found: Case | null, isClick: boolean) => void} point
     * @param {Series} series
     */
    constructor(view, point, series) {
        this.view = view;
        this.series = series;
        this.samples = series.samples();
        this.scale = new Scale([series.distribution()]);
        this.rows = new Uint8Array(this.samples.values.length).map((_, i) =>
            Math.min(this.scale.place(this.samples.values[i]) * HEAT_ROWS, HEAT_ROWS - 1));
        this.columns = 0;
        /** The greatest sample in each cell, plus 1. */
        this.greatest = new Uint32Array(0);
        this.canvas = view.canvas("Heat map", (x, y, isClick) => {
            const row = HEAT_ROWS - 1 - Math.floor(y / HEAT_CELL);
            const found = x >= 0 && this.greatest[row * this.columns + Math.floor(x / HEAT_CELL)];
            point(found ? this.samples.describe(found - 1) : null, isClick);
        });
    }

    /** How many values each cell of the view has. */
    count() {
        const { view, rows, samples: { starts, ends, values, counts } } = this;
        const columns = this.columns = Math.ceil(view.width / HEAT_CELL);
        const greatest = this.greatest = new Uint32Array(columns * HEAT_ROWS);
        const cells = new Float64Array(columns * HEAT_ROWS);
        const perNs = view.width / HEAT_CELL / (view.to - view.from);

        for (let i = firstIndex(rows.length, n => ends[n] >= view.from);
            i < rows.length && starts[i] <= view.to; i++) {
            const first = Math.floor((starts[i] - view.from) * perNs);
            const past = Math.max(Math.floor((ends[i] - view.from) * perNs), first + 1);
            for (let column = Math.max(first, 0); column < Math.min(past, columns); column++) {
                const cell = rows[i] * columns + column;
                cells[cell] += counts ? counts[i] : 1;
                if (!greatest[cell] || values[i] > values[greatest[cell] - 1])
                    greatest[cell] = i + 1;
            }
        }
        return cells;
    }

    draw() {
        const height = HEAT_ROWS * HEAT_CELL;
        const pen = penFor(this.canvas, this.view.width + GUTTER, height);
        const cells = this.count();
        const hottest = Math.log1p(cells.reduce((most, count) => Math.max(most, count), 1));

        for (const tick of this.scale.ticks(0.13)) {
            const y = Math.floor((1 - this.scale.place(tick)) * (height - 1));
            pen.fillStyle = RULE;
            pen.fillRect(GUTTER, y, this.view.width, 1);
            pen.fillStyle = FAINT_INK;
            pen.fillText(formatAmount(tick, this.series.isDuration), 0,
                Math.min(Math.max(y, 6), height - 6), GUTTER - 8);
        }
        cells.forEach((count, cell) => {
            if (!count)
                return;
            const heat = Math.log(count) / hottest;
            pen.fillStyle = `hsl(${200 + 50 * heat}, 70%, ${58 - 40 * heat}%)`;
            pen.fillRect(GUTTER + cell % this.columns * HEAT_CELL,
                height - (Math.floor(cell / this.columns) + 1) * HEAT_CELL, HEAT_CELL, HEAT_CELL);
        });
    }
}
