// SPDX-License-Identifier: LGPL-2.1-or-later
// The model of a recording.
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
        isDuration: true,
        count: indices.length,
        distribution: once(() => distributionOf(values())),
        samples() {
            const ends = column(items.times);
            return { starts: ends, ends, values: values(), counts: null, describe };
        },
        worst: () => worstIndices(values()).map(describe),
    };
}

/**
 * @param {Items} items
 * @param {number} index of a gap or a notice
 * @param {Model} model
 */
function addAside(items, index, model) {
    const [time, kind, text] = [items.times[index], items.kinds[index], items.text(index)];
    const open = model.overwritten[model.overwritten.length - 1];

    if (kind === GAP)
        model.gaps.push({ time, cpu: items.cpus[index], count: items.amounts[index], cause: text });
    else
        model.notices.push({ time, text });
    if (kind === SNAPSHOT_END)
        model.overwritten.push([time, time]);
    else if (kind === SNAPSHOT_START && open)
        open[1] = time;
    else if (kind === SNAPSHOT_START)
        model.overwritten.push([-Infinity, time]);
}

/**
 * @param {About} about
 * @returns {Model}
 */
function recordingModel(about) {
    const items = new Items(about);
    /** @type {number[][]} */
    const byCpu = [];
    /** @type {{events: number, calls: number[], longest: number, sum: number}[]} */
    const byProbe = about.probes.map(() => ({ events: 0, calls: [], longest: 0, sum: 0 }));
    const nameOf = (/** @type {number} */ kind) =>
        about.probes[kind].event + (about.probes[kind].trigger ? " (trigger)" : "");
    /** @type {Model} */
    const model = {
        headline: "", first: 0, last: items.times[items.length - 1] || 0,
        laneTitle: "Timeline by CPU", lanes: [], legend: [], series: [], gaps: [], triggers: [],
        overwritten: [], notices: [], table: null,
        eventsIn(from, to) {
            const first = firstIndex(items.length, i => items.times[i] >= from);
            const past = firstIndex(items.length, i => items.times[i] > to);
            return { length: past - first, at: n => items.describe(first + n) };
        },
    };

    for (let index = 0; index < items.length; index++) {
        const [cpu, kind] = [items.cpus[index], items.kinds[index]];
        if (cpu >= 0 && !byCpu[cpu])
            byCpu[cpu] = [];
        if (kind < 0) {
            addAside(items, index, model);
            continue;
        }
        byCpu[cpu].push(index);
        byProbe[kind].events++;
        if (about.probes[kind].trigger)
            model.triggers.push(items.times[index]);
        if (items.isCall(index)) {
            byProbe[kind].calls.push(index);
            byProbe[kind].longest = Math.max(byProbe[kind].longest, items.amounts[index]);
            byProbe[kind].sum += items.amounts[index];
            model.first = Math.min(model.first, items.start(index));
        }
    }
    const kinds = [...byProbe.keys()].filter(kind => byProbe[kind].events);
    // How far its worst call is from its mean. The one that stands out most is shown first.
    const spread = byProbe.map(({ calls, longest, sum }) => longest * calls.length / (sum || 1));
    byCpu.forEach((indices, cpu) => model.lanes.push(new CpuLane(items, cpu, indices)));
    model.overwritten = model.overwritten.filter(([from, to]) => to > Math.max(from, model.first));
    model.legend = kinds.map(kind => [nameOf(kind), colourOf(kind)]);
    model.series = kinds.filter(kind => byProbe[kind].calls.length)
        .sort((a, b) => Number(about.probes[a].trigger) - Number(about.probes[b].trigger) ||
            spread[b] - spread[a])
        .map(kind => callSeries(items, nameOf(kind), byProbe[kind].calls));
    model.headline = formatCounted(byProbe.reduce((sum, probe) => sum + probe.events, 0), "event") +
        ` over ${formatDuration(model.last - model.first)}`;
    return model;
}
