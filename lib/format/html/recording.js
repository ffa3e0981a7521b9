// SPDX-License-Identifier: LGPL-2.1-or-later
// The model of a recording.
"use strict";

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
 * @param {Items} items
 * @param {Model} model
 * @param {number[]} events
 * @returns {LaneGroup}
 */
function taskGroup(items, model, events) {
    /** @type {Map<number, number[]>} */
    const byTask = new Map();
    const kinds = [...events.reduce((seen, index) => seen.add(items.kinds[index]), new Set())];
    /** @type {[string, string][]} */
    const legend = kinds.sort((a, b) => a - b)
        .map(kind => [items.probeName(kind), items.colours[kind]]);

    for (const index of events)
        if (!items.isInInterrupt(index))
            addToGroup(byTask, items.taskOf[index], index);
    return {
        id: "tasks", title: "Tasks", note: "", share: 0.28,
        lanes: [...byTask].sort(([a], [b]) => items.tasks[a].id - items.tasks[b].id)
            .map(([task, indices]) => new TaskLane(items, task, indices)),
        legend: [...legend, ...legendOfMarks(model)],
    };
}

/**
 * @param {Items} items
 * @param {Model} model
 * @param {number[]} events
 * @param {number[]} cpus
 * @returns {LaneGroup}
 */
function cpuGroup(items, model, events, cpus) {
    /** @type {Map<number, number[]>} */
    const byCpu = new Map();
    const hasStrips = items.slices.size > 0;
    const findings = readFindings();

    for (const index of events)
        if (!hasStrips || items.isInInterrupt(index))
            addToGroup(byCpu, items.cpus[index], index);
    return {
        id: "cpus", title: "CPUs", share: 0.18,
        note: !findings ? "Each tick is an event. To see what ran, use record --explain." :
        findings.lacksSlices ? "Too much ran to draw it all. Select less, with --from and --to." :
        "",
        lanes: cpus.map(cpu => new CpuLane(items, cpu, byCpu.get(cpu) || [],
            model.gaps.filter(gap => gap.cpu < 0 || gap.cpu === cpu).map(gap => gap.time))),
        legend: hasStrips ? SLICE_LEGEND : [],
    };
}

/**
 * An event's text has its frames on lines of their own, from the kernel's innermost on.
 * @param {Items} items
 * @param {number[]} events
 * @returns {Stacks}
 */
function stacksOfEvents(items, events) {
    const hasStack = items.probes.map(({ stack, evidence }) => stack && !evidence);
    /** @type {Map<string, number>} */
    const counts = new Map();

    for (const index of hasStack.includes(true) ? events : []) {
        if (!hasStack[items.kinds[index]])
            continue;
        const key = items.text(index).replace(/-\d+\t[^\n]*/, "");
        counts.set(key, (counts.get(key) || 0) + 1);
    }
    return {
        list: [...counts].map(([key, count]) => {
            const [task, ...frames] = key.split("\n    ");
            return [[task, ...frames.reverse().map(functionOf)], count];
        }),
        format: count => formatCounted(count, "event"),
    };
}

/**
 * @param {Items} items
 * @param {Model} model
 * @param {Filter} filter
 * @returns {Selected}
 */
function selectItems(items, model, filter) {
    const indices = matchingItems(items, filter);
    /** @type {number[]} */
    const events = [];

    indices.forEach(index => items.kinds[index] >= 0 && events.push(index));
    const calls = events.filter(index => items.isCall(index));
    const cpus = items.cpuNumbers.filter(cpu => filter.cpu === ANY || filter.cpu === cpu);
    return {
        groups: items.length ?
            [taskGroup(items, model, events), cpuGroup(items, model, events, cpus)] : [],
        series: seriesOfCalls(items, calls),
        stacks: stacksOfEvents(items, events),
        worst: once(() => worstCalls(items, calls, isNarrowing(filter))),
        indices,
    };
}

/**
 * @param {About} about
 * @returns {Model}
 */
function recordingModel(about) {
    const items = new Items(about);
    /** @type {Model} */
    const model = {
        headline: "", first: 0, last: items.times[items.length - 1] || 0, gaps: [], triggers: [],
        overwritten: [], notices: [], items, table: null,
        select: filter => selectItems(items, model, filter),
    };

    for (let index = 0; index < items.length; index++) {
        if (items.kinds[index] < 0)
            addAside(items, index, model);
        else if (about.probes[items.kinds[index]].trigger)
            model.triggers.push(items.times[index]);
        model.first = Math.min(model.first, items.start(index));
    }
    model.overwritten = model.overwritten.filter(([from, to]) => to > Math.max(from, model.first));
    model.headline = `${formatCounted(items.countEvents(false), "event")} over ` +
        formatDuration(model.last - model.first);
    return model;
}
