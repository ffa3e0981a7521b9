// SPDX-License-Identifier: LGPL-2.1-or-later
// Which of a recording's items are shown, and the controls that say so.
"use strict";

const ANY = -1;
const TASK_CHOICES_MAX = 2000;
const TYPING_PAUSE_MS = 150;

/**
 * @typedef {object} Filter
 * @property {string[]} words all of which an item's text must have, in either case
 * @property {number} kind
 * @property {number} task
 * @property {number} cpu
 * @property {boolean} onlyFailures
 * @property {boolean} withEvidence
 */

/** @type {Filter} */
const NO_FILTER =
    { words: [], kind: ANY, task: ANY, cpu: ANY, onlyFailures: false, withEvidence: false };

/** @param {Filter} filter */
function isNarrowing({ words, kind, task, cpu, onlyFailures }) {
    return words.length > 0 || onlyFailures || [kind, task, cpu].some(choice => choice !== ANY);
}

/**
 * @param {Items} items
 * @param {Filter} filter
 */
function matchingItems(items, { words, kind, task, cpu, onlyFailures, withEvidence }) {
    const patterns = words.map(word => new RegExp(word.replace(/[$(-+.?[-^{-}]/g, "\\$&"), "i"));
    const isHidden = items.probes.map(
        (probe, its) => probe.evidence && !withEvidence && its !== kind);
    const matches = new Int32Array(items.length);
    let count = 0;

    for (let index = 0; index < items.length; index++) {
        const its = items.kinds[index];
        if ((its >= 0 && isHidden[its]) || (kind !== ANY && its !== kind) ||
            (task !== ANY && items.taskOf[index] !== task) ||
            (cpu !== ANY && items.cpus[index] !== cpu) || (onlyFailures && !items.failures[index]))
            continue;
        if (patterns.every(pattern =>
            pattern.test(its === GAP ? items.describe(index).text : items.text(index))))
            matches[count++] = index;
    }
    return matches.subarray(0, count);
}

/**
 * @param {string} name
 * @param {string} all what the first choice is called
 * @param {[number, string][]} choices
 */
function filterChooser(name, all, choices) {
    const made = element("select", "", new Option(all, String(ANY)),
        ...choices.map(([value, text]) => new Option(text, String(value))));
    made.name = name;
    made.setAttribute("aria-label", name);
    return made;
}

/**
 * @param {string} type
 * @param {string} name
 */
function filterInput(type, name) {
    return Object.assign(element("input"), { type, name });
}

/**
 * The busiest, by name. A search finds any other.
 * @param {Items} items
 * @returns {[number, string][]}
 */
function taskChoices(items) {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return [...items.tasks.keys()].sort((a, b) => items.tasks[b].events - items.tasks[a].events)
        .slice(0, TASK_CHOICES_MAX).map(task => ({ task, name: items.taskName(task) }))
        .sort((a, b) => compare(a.name, b.name)).map(({ task, name }) => [task, name]);
}

/**
 * @param {Items} items
 * @param {(filter: Filter) => void} apply
 */
function filterBar(items, apply) {
    const search = filterInput("search", "search");
    const failures = filterInput("checkbox", "failures");
    const evidence = filterInput("checkbox", "evidence");
    const probe = filterChooser("probe", "All probes", items.usedKinds.map(
        kind => [kind, `${items.probeName(kind)} (${formatCount(items.counts[kind])})`]));
    const task = filterChooser("task", "All tasks", taskChoices(items));
    const cpu = filterChooser("CPU", "All CPUs", items.cpuNumbers.map(n => [n, `CPU ${n}`]));
    const form = element("form", "filters", search, probe, task, cpu,
        element("label", "", failures, "Only failures"),
        ...items.countEvents(true) ? [element("label", "", evidence, "Show evidence")] : [],
        Object.assign(element("button", "", "Clear"), { type: "reset" }));
    let timer = 0;

    /** @param {number} delay */
    function applyAfter(delay) {
        clearTimeout(timer);
        form.setAttribute("aria-busy", "true");
        timer = setTimeout(() => {
            apply({
                words: search.value.split(/\s+/).filter(Boolean),
                kind: Number(probe.value), task: Number(task.value), cpu: Number(cpu.value),
                onlyFailures: failures.checked, withEvidence: evidence.checked,
            });
            form.removeAttribute("aria-busy");
        }, delay);
    }

    search.placeholder = "Search (/)";
    search.setAttribute("aria-label", "Search");
    // A reload would otherwise bring back the controls' values, but not their effect.
    form.autocomplete = "off";
    form.addEventListener("input",
        event => applyAfter(event.target === search ? TYPING_PAUSE_MS : 0));
    form.addEventListener("reset", () => applyAfter(0));
    form.addEventListener("submit", event => event.preventDefault());
    addEventListener("keydown", event => {
        if (event.key !== "/" || event.target === search)
            return;
        event.preventDefault();
        search.select();
        search.focus();
    });
    return form;
}
