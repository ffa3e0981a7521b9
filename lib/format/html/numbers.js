// SPDX-License-Identifier: LGPL-2.1-or-later
// Numbers as people read them.
"use strict";

/** @param {Amount} count */
function formatCount(count) {
    return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCounted(count, noun) {
    return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} ns
 * @param {number} figures
 */
function formatDuration(ns, figures = 3) {
    const units = ["ns", "\u00b5s", "ms", "s"];
    let amount = Number(ns.toPrecision(figures));
    let unit = 0;
    for (; Math.abs(amount) >= 1000 && unit + 1 < units.length; unit++)
        amount /= 1000;
    return `${Number(amount.toPrecision(figures))} ${units[unit]}`;
}

/**
 * @param {Amount} amount
 * @param {boolean} isDuration
 */
function formatAmount(amount, isDuration) {
    return isDuration ? formatDuration(Number(amount)) : formatCount(amount);
}

/**
 * In seconds, as trace and report print it.
 * @param {About} about
 * @param {number} time
 */
function formatTime(about, time) {
    const ns = BigInt(about.origin) + BigInt(Math.round(time));
    const digits = String(ns < 0 ? -ns : ns).padStart(10, "0");
    return `${ns < 0 ? "-" : ""}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

/**
 * The reverse of formatTime().
 * @param {About} about
 * @param {string} text digits, perhaps with a point
 */
function parseTime(about, text) {
    const [seconds, fraction = ""] = text.split(".");
    return Number(BigInt(seconds + fraction.padEnd(9, "0").slice(0, 9)) - BigInt(about.origin));
}
