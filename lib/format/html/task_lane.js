// SPDX-License-Identifier: LGPL-2.1-or-later
// One task's lane: its spans, then its calls with each below its caller, then ticks for the rest.
"use strict";

const CALL_TRACKS_MAX = 24;
const SPAN_TRACKS_MAX = 8;
const TICK_TRACKS_MAX = 4;

/**
 * Callers return last, so that order is the reverse of the order of ends. But a wake-up ends at the
 * same switch as the time off the CPU that it is a part of, and either may be recorded first.
 * @param {Items} items
 * @param {number[]} calls by rising end
 */
function callersFirst(items, calls) {
    const order = calls.slice().reverse();

    for (let n = 1; n < order.length; n++) {
        const [later, earlier] = [order[n - 1], order[n]];
        if (items.end(earlier) > items.start(later) &&
            items.amounts[earlier] > items.amounts[later])
            [order[n - 1], order[n]] = [earlier, later];
    }
    return order;
}

/**
 * Puts each in the first row that has room for it.
 * @param {Items} items
 * @param {number[]} calls latest first
 * @param {number} limit of the rows
 * @param {number[]} rest gets those that fit in none
 */
function packRows(items, calls, limit, rest) {
    /** @type {number[][]} */
    const rows = [];

    for (const index of calls) {
        const row = rows.find(others => items.start(others[others.length - 1]) >= items.end(index));
        if (row)
            row.push(index);
        else if (rows.length < limit)
            rows.push([index]);
        else
            rest.push(index);
    }
    return rows.map(row => row.reverse());
}

/**
 * @param {Items} items
 * @param {number[]} indices of events that happened in one context, rising
 */
function eventTracks(items, indices) {
    /** @type {Record<string, number[]>} */
    const { spans, calls, rest } = { spans: [], calls: [], rest: [] };
    /** @type {Map<number, number[]>} */
    const ticks = new Map();
    /** @type {Map<number, number>} */
    const rowOfKind = new Map();

    for (const index of indices) {
        const kind = items.kinds[index];
        const isBar = items.isCall(index) && !items.isRepeat[kind];
        (!isBar ? rest : items.probes[kind].span ? spans : calls).push(index);
    }
    const tracks = [
        ...packRows(items, spans.reverse(), SPAN_TRACKS_MAX, rest)
            .map(row => new Track(items, "span", row)),
        ...packRows(items, callersFirst(items, calls), CALL_TRACKS_MAX, rest)
            .map(row => new Track(items, "bar", row)),
    ];
    for (const index of Int32Array.from(rest).sort()) {
        if (!rowOfKind.has(items.kinds[index]))
            rowOfKind.set(items.kinds[index], rowOfKind.size % TICK_TRACKS_MAX);
        addToGroup(ticks, rowOfKind.get(items.kinds[index]), index);
    }
    return [...tracks, ...[...ticks.values()].map(row => new Track(items, "tick", row))];
}

/** @implements {Lane} */
class TaskLane extends TrackStack {
    /**
     * @param {Items} items
     * @param {number} task
     * @param {number[]} indices of its events
     */
    constructor(items, task, indices) {
        super(eventTracks(items, indices));
        this.items = items;
        this.task = task;
        /** @type {number[]} A loss belongs to a CPU. */
        this.losses = [];
    }

    get label() {
        return this.items.taskName(this.task);
    }

    /** @param {Case} found */
    holds(found) {
        return found.task === this.task;
    }
}
