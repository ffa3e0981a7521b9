// SPDX-License-Identifier: LGPL-2.1-or-later
// The durations in a recording: a series for each probe, and the longest of all.
"use strict";

/** @type {[string, number][]} */
const PER_MILLE = [["min", 0], ["p50", 500], ["p99", 990], ["p99.9", 999], ["max", 1000]];
const BUCKETS_PER_DOUBLING = 8;

/**
 * The percentiles are exact.
 * @param {Float64Array} values
 * @returns {Distribution}
 */
function distributionOf(values) {
    const sorted = values.slice().sort();
    /** @type {[number, number, number][]} */
    const buckets = [];

    for (let at = 0; at < sorted.length;) {
        const width = Math.max(2 ** Math.floor(Math.log2(sorted[at])) / BUCKETS_PER_DOUBLING, 1);
        const low = Math.floor(sorted[at] / width) * width;
        const past = firstIndex(sorted.length, i => sorted[i] >= low + width);
        buckets.push([low, low + width - 1, past - at]);
        at = past;
    }
    return {
        marks: PER_MILLE.map(([name, share]) =>
            [name, sorted[Math.max(Math.ceil(sorted.length * share / 1000) - 1, 0)]]),
        buckets,
    };
}

/**
 * @param {Items} items
 * @param {string} name
 * @param {number[]} indices of one probe's calls
 * @returns {Series}
 */
function callSeries(items, name, indices) {
    const column = (/** @type {Float64Array} */ all) =>
        new Float64Array(indices.length).map((_, n) => all[indices[n]]);
    const values = once(() => column(items.amounts));
    const describe = (/** @type {number} */ n) => items.describe(indices[n]);

    return {
        name,
        axis: "duration",
        isDuration: true,
        count: indices.length,
        distribution: once(() => distributionOf(values())),
        samples() {
            const ends = column(items.times);
            return { starts: ends, ends, values: values(), counts: null, describe };
        },
    };
}

/**
 * The probe whose worst call is furthest from its mean comes first, and repeats come last.
 * @param {Items} items
 * @param {number[]} calls
 */
function seriesOfCalls(items, calls) {
    /** @type {Map<number, number[]>} */
    const byKind = new Map();

    calls.forEach(index => addToGroup(byKind, items.kinds[index], index));
    return [...byKind].map(([kind, indices]) => {
        const longest = indices.reduce((most, index) => Math.max(most, items.amounts[index]), 0);
        const sum = indices.reduce((total, index) => total + items.amounts[index], 0);
        return { kind, indices, spread: longest * indices.length / (sum || 1) };
    }).sort((a, b) => Number(items.isRepeat[a.kind]) - Number(items.isRepeat[b.kind]) ||
        b.spread - a.spread)
        .map(({ kind, indices }) => callSeries(items, items.probeName(kind), indices));
}

/**
 * @param {Items} items
 * @param {number[]} calls
 * @param {boolean} isFiltered
 */
function worstCalls(items, calls, isFiltered) {
    const originals = calls.filter(index => !items.isRepeat[items.kinds[index]]);
    const ranked = originals.length ? originals : calls;
    const kinds = [...ranked.reduce((seen, index) => seen.add(items.kinds[index]), new Set())];
    const source = kinds.length === 1 ? items.probeName(kinds[0]) :
        `${isFiltered ? "" : "all "}${formatCounted(kinds.length, "probe")}`;

    return {
        scope: !ranked.length ? `No ${isFiltered ? "matching " : ""}event has a duration.` :
        `The longest of ${formatCounted(ranked.length, "duration")} from ${source}` +
            `${isFiltered ? ", as filtered" : ""}.`,
        cases: worstIndices(ranked.map(index => items.amounts[index]))
            .map(n => items.describe(ranked[n])),
    };
}
