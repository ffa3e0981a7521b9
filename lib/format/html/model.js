// SPDX-License-Identifier: LGPL-2.1-or-later
// What the page shows, whether it came from a recording or from stat. The scripts of this directory
// are joined into one scope. Times are ns after the origin, which keeps them exact in a number.
"use strict";

/**
 * An integer. One that a number cannot hold is its digits.
 * @typedef {number | string} Amount
 */

/**
 * @typedef {object} About
 * @property {"recording" | "stat"} kind
 * @property {string} origin CLOCK_MONOTONIC in ns
 * @property {[string, string][]} facts
 * @property {boolean} damaged of a recording
 * @property {Counters[] | null} counters null if the run did not finish
 * @property {Probe[]} probes of a recording
 * @property {{role: string, label: string, duration: boolean, stack: boolean}[]} columns
 *     of a stat
 */

/**
 * @typedef {object} Probe
 * @property {string} event
 * @property {string} name what its bars are called
 * @property {boolean} trigger
 * @property {boolean} timed whose events have a duration
 * @property {boolean} evidence added by `record --explain`
 * @property {boolean} span whose durations may overlap within a task
 * @property {boolean} wait `wakeup` or `offcpu`
 * @property {boolean} stack whose events have one, or both
 */

/**
 * @typedef {object} Counters
 * @property {string} event
 * @property {string} probe
 * @property {number} hits
 * @property {number} filtered
 * @property {number} recorded
 * @property {number} lost
 * @property {number} faults
 */

/**
 * Something that can be pointed at: an event, a slice of a CPU's time, or a row in an interval.
 * @typedef {object} Case
 * @property {number} start
 * @property {number} end
 * @property {string} amount
 * @property {string} text
 * @property {string} [brief] for where there is no room for the text
 * @property {number} [cpu]
 * @property {number} [task] its place in Items.tasks
 * @property {number} [item] its place among a recording's items
 * @property {boolean} [isAlarming] a failure or a loss
 */

/**
 * Each sample is `counts[i]` values near `values[i]`, at some time from its start to its end.
 * @typedef {object} Samples
 * @property {ArrayLike<number>} starts
 * @property {ArrayLike<number>} ends
 * @property {ArrayLike<number>} values
 * @property {ArrayLike<number> | null} counts null if each is 1
 * @property {(index: number) => Case} describe
 */

/**
 * @typedef {object} Distribution
 * @property {[string, Amount][]} marks the minimum, percentiles and maximum, by name
 * @property {[Amount, Amount, number][]} buckets lowest, highest and count, rising
 */

/**
 * The values of one probe's duration, or of one row's histogram.
 * @typedef {object} Series
 * @property {string} name
 * @property {string} axis the same for those that are to be compared
 * @property {boolean} isDuration
 * @property {number} count
 * @property {() => Distribution} distribution
 * @property {() => Samples} samples
 */

/**
 * A strip of the timeline. `y` counts from its top.
 * @typedef {object} Lane
 * @property {string} label
 * @property {number} height
 * @property {number[]} losses the times of those to mark on it
 * @property {(found: Case) => boolean} holds
 * @property {(found: Case) => number} depthOf the `y` at which it is drawn, or 0
 * @property {(view: View) => boolean} isEmptyIn
 * @property {(pen: CanvasRenderingContext2D, view: View) => void} draw
 * @property {(view: View, x: number, y: number) => Case | null} pick
 */

/**
 * Lanes that scroll together.
 * @typedef {object} LaneGroup
 * @property {string} id
 * @property {string} title
 * @property {string} note
 * @property {number} share the most of the window's height that it takes
 * @property {Lane[]} lanes
 * @property {[string, string][]} legend names and colours
 */

/**
 * @typedef {object} Gap
 * @property {number} time
 * @property {number} cpu -1 if it is not known
 * @property {number} count
 * @property {string} cause
 */

/**
 * A list too long to build: `at` makes one item.
 * @template T
 * @typedef {{length: number, at: (index: number) => T}} Lazy
 */

/**
 * What the filter lets through.
 * @typedef {object} Selected
 * @property {LaneGroup[]} groups none if there are no times
 * @property {Series[]} series
 * @property {Stacks} stacks
 * @property {(series: Series | undefined) => {scope: string, cases: Case[]}} worst
 * @property {Int32Array} indices of a recording's items, rising
 */

/**
 * @typedef {object} Model
 * @property {string} headline
 * @property {number} first
 * @property {number} last
 * @property {Gap[]} gaps
 * @property {number[]} triggers
 * @property {[number, number][]} overwritten stretches in which some events are missing
 * @property {{time: number, text: string}[]} notices
 * @property {Items | null} items of a recording
 * @property {{headings: string[], rows: Lazy<string[]>} | null} table
 * @property {(filter: Filter) => Selected} select
 */

const WORST_CASES = 10;

/**
 * The first index below `length` at which `isPast` holds, as it does from there on.
 * @param {number} length
 * @param {(index: number) => boolean} isPast
 */
function firstIndex(length, isPast) {
    let low = 0;
    let high = length;
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (isPast(middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/**
 * The indices of the greatest values, greatest first.
 * @param {ArrayLike<number>} values
 */
function worstIndices(values) {
    /** @type {number[]} */
    const worst = [];
    for (let i = 0; i < values.length; i++) {
        if (worst.length === WORST_CASES && values[i] <= values[worst[WORST_CASES - 1]])
            continue;
        worst.splice(firstIndex(worst.length, rank => values[worst[rank]] < values[i]), 0, i);
        worst.length = Math.min(worst.length, WORST_CASES);
    }
    return worst;
}

/**
 * @template T
 * @param {() => T} compute
 * @returns {() => T}
 */
function once(compute) {
    /** @type {T[]} */
    const kept = [];
    return () => {
        if (!kept.length)
            kept.push(compute());
        return kept[0];
    };
}

/**
 * @template T, U
 * @param {T[]} items
 * @param {(item: T) => U} convert
 * @returns {Lazy<U>}
 */
function lazily(items, convert) {
    return { length: items.length, at: index => convert(items[index]) };
}

/**
 * @template Key, T
 * @param {Map<Key, T[]>} groups
 * @param {Key} key
 * @param {T} item
 */
function addToGroup(groups, key, item) {
    const group = groups.get(key);
    if (group)
        group.push(item);
    else
        groups.set(key, [item]);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high gives way to `low`
 */
function clamp(value, low, high) {
    return Math.max(Math.min(value, high), low);
}

/**
 * The text of the document's data blocks of one class, in order.
 * @param {string} name
 */
function dataBlocks(name) {
    return Array.from(document.querySelectorAll(`script.${name}`),
        block => block.textContent || "");
}
