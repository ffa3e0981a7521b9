// SPDX-License-Identifier: LGPL-2.1-or-later
// Where a call's time went, as lib/format/html/evidence.c writes it.
"use strict";

/**
 * As `tapline explain --format json` has it. Only a link of a chain has `tid` and `comm`.
 * @typedef {object} Part
 * @property {string} state
 * @property {number} ns
 * @property {number} [times]
 * @property {number} [cpu]
 * @property {string | null} [by]
 * @property {number} [by_tid]
 * @property {string} [by_state]
 * @property {number} [irq]
 * @property {string[]} [stack]
 * @property {string[]} [by_stack]
 * @property {Part[]} [chain]
 * @property {Part} [inversion]
 * @property {number} [tid]
 * @property {string} [comm]
 */

/**
 * @typedef {object} Findings
 * @property {boolean} lacksSlices there were too many for a page
 * @property {number} quota how many of each probe's longest are explained
 * @property {{kind: number, end: number, cpu: number,
 *     explain: {duration: number, parts: Part[]}}[]} explained
 */

/** @type {Record<string, string>} */
const STATE_COLOURS = {
    running: "#2f9e44", waiting: "#f2c200", blocked: "#4263eb",
    ...Object.fromEntries(SLICE_KINDS.map(({ name, colour }) => [name, colour])),
};

/** @type {() => Findings | null} null unless the recording has evidence */
const readFindings = once(() => JSON.parse(dataBlocks("evidence")[0] || "null"));

/**
 * @param {string | null | undefined} comm
 * @param {number | undefined} tid
 */
function formatTask(comm, tid) {
    return `${formatValue(comm || "<...>")}-${tid}`;
}

/**
 * The task or interrupt that a part names.
 * @param {Part} part
 */
function formatCulprit({ by, by_tid: tid, irq }) {
    if (tid !== undefined)
        return formatTask(by, tid);
    const name = formatValue(by || "of an unknown kind");
    return irq === undefined ? name : `${irq} (${name})`;
}

/** @param {Part} part */
function formatCause(part) {
    const { state, cpu, by, times = 1 } = part;
    const culprit = [part.by_state, formatCulprit(part)].filter(Boolean).join(" ");
    const words = [state];

    if (state === "waiting")
        words.push(cpu === undefined ? " for a CPU" : ` for CPU ${cpu}`);
    if (by !== undefined && state === "waiting")
        words.push(part.by_tid ? `, behind ${culprit}` : ", which was idle");
    else if (by !== undefined)
        words.push(state === "blocked" ? ` until ${culprit} woke it` : ` ${culprit}`);
    if (times > 1)
        words.push(`, ${formatCount(times)} times`);
    return words.join("");
}

/**
 * @param {Part} part
 * @param {boolean} isOpen
 */
function stacksOf({ stack, by_stack: wakers }, isOpen) {
    return Object.entries({ "Blocked at": stack, "Woken from": wakers }).flatMap(
        ([title, frames]) => !frames ? [] : Object.assign(
            element("details", "", element("summary", "", title),
                element("pre", "", frames.map(formatValue).join("\n"))), { open: isOpen }));
}

/**
 * @param {Part} part
 * @param {number} rank
 */
function partItem(part, rank) {
    const { inversion, chain = [] } = part;
    const item = element("li", "", element("p", "cause", swatch(STATE_COLOURS[part.state]),
        element("strong", "", formatDuration(part.ns)), ` ${formatCause(part)}`));

    if (inversion)
        item.append(element("p", "warning", `Priority inversion: ${formatCulprit(inversion)} ` +
            `kept ${formatTask(inversion.comm, inversion.tid)} waiting for ` +
            `${formatDuration(inversion.ns)}.`));
    for (const link of chain)
        item.append(element("div", "link", element("p", "",
            `Meanwhile ${formatTask(link.comm, link.tid)}: ${formatDuration(link.ns)} ` +
            formatCause(link)), ...stacksOf(link, false)));
    item.append(...stacksOf(part, !rank));
    return item;
}

/** @param {Findings["explained"][0]["explain"]} explanation */
function explanationParts({ duration, parts }) {
    const rest = parts.reduce((left, part) => left - part.ns, duration);
    const shares = parts.map(({ state, ns }) => {
        const share = swatch(STATE_COLOURS[state]);
        share.style.width = `${100 * ns / duration}%`;
        return share;
    });

    return [element("div", "shares", ...shares), element("ol", "parts", ...parts.map(partItem),
        ...rest > 0 ? [element("li", "", element("p", "cause",
            element("strong", "", formatDuration(rest)), " in shorter parts"))] : [])];
}

/**
 * The explanation, or why there is none. It is empty for what has no duration.
 * @param {Items} items
 * @param {number} index
 */
function explanationOf(items, index) {
    if (!items.isCall(index) || items.probes[items.kinds[index]].evidence)
        return [];
    const title = element("h3", "", "Where the time went");
    const findings = readFindings();
    if (!findings)
        return [title, element("p", "caption", "To see that, use record --explain.")];
    const found = findings.explained.find(({ kind, end, cpu, explain }) =>
        end === items.end(index) && kind === items.kinds[index] && cpu === items.cpus[index] &&
        explain.duration === items.amounts[index]);
    return found ? [title, ...explanationParts(found.explain)] : [title, element("p", "caption",
        `This page explains only the ${formatCount(findings.quota)} longest of each probe. ` +
        "For the others, use report --explain.")];
}
