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
 * @property {{event: string, name: string, trigger: boolean}[]} probes of a recording
 * @property {{role: string, label: string, duration: boolean}[]} columns of a stat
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
 * Something that can be pointed at: an event, or a row in an interval.
 * @typedef {object} Case
 * @property {number} start
 * @property {number} end
 * @property {string} where
 * @property {string} amount
 * @property {string} text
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
 * @property {boolean} isDuration
 * @property {number} count
 * @property {() => Distribution} distribution
 * @property {() => Samples} samples
 * @property {() => Case[]} worst
 */

/**
 * A strip of the timeline. `y` counts from its top.
 * @typedef {object} Lane
 * @property {string} label
 * @property {number} height
 * @property {(pen: CanvasRenderingContext2D, view: View) => void} draw
 * @property {(view: View, x: number, y: number) => Case | null} pick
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
 * @typedef {object} Model
 * @property {string} headline
 * @property {number} first
 * @property {number} last
 * @property {string} laneTitle
 * @property {Lane[]} lanes none if it has no times
 * @property {[string, string][]} legend names and colours
 * @property {Series[]} series
 * @property {Gap[]} gaps
 * @property {number[]} triggers
 * @property {[number, number][]} overwritten stretches in which some events are missing
 * @property {{time: number, text: string}[]} notices
 * @property {((from: number, to: number) => Lazy<Case>) | null} eventsIn
 * @property {{headings: string[], rows: Lazy<string[]>} | null} table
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
 * The text of the document's data blocks of one class, in order.
 * @param {string} name
 */
function dataBlocks(name) {
    return Array.from(document.querySelectorAll(`script.${name}`),
        block => block.textContent || "");
}
