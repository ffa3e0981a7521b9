// SPDX-License-Identifier: LGPL-2.1-or-later
// The parts of the page that describe the whole run, whatever the filter is.
"use strict";

const LOSS_ROWS = 8;

/**
 * @param {About} about
 * @param {Model} model
 */
function pageHeader(about, model) {
    const facts = new Map(about.facts);
    const origin = ["hostname", "kernel_release", "date"].map(key => facts.get(key));
    const lost = about.counters ? about.counters.reduce((sum, probe) => sum + probe.lost, 0) :
        model.gaps.reduce((sum, gap) => sum + gap.count, 0);
    const warnings = [];

    if (about.damaged)
        warnings.push("The recording is damaged, and this is only its intact part.");
    else if (!about.counters)
        warnings.push("The run was not finished, so its last events may be missing.");
    if (lost)
        warnings.push(`The run lost ${formatCounted(lost, "hit")}, which the pictures lack.`);
    return element("header", "", element("h1", "", `tapline: ${model.headline}`),
        element("p", "", origin.filter(Boolean).join(" \u00b7 ")),
        ...warnings.map(warning => element("p", "warning", warning)));
}

/**
 * @param {About} about
 * @param {Model} model
 * @param {(found: Case) => void} choose
 */
function lossSection(about, { gaps, last }, choose) {
    const made = section("losses", "Losses");
    const list = new List("Losses",
        [["time", formatTime(about, last).length], ["CPU", 4], ["lost", 13], ["cause", 0]],
        LOSS_ROWS, n => choose({
            start: gaps[n].time, end: gaps[n].time, amount: "",
            cpu: gaps[n].cpu < 0 ? undefined : gaps[n].cpu,
            text: `lost ${formatCount(gaps[n].count)} (${gaps[n].cause})`,
        }));

    list.fill(lazily(gaps, ({ time, cpu, count, cause }) => ({
        cells: [formatTime(about, time), cpu < 0 ? "" : String(cpu), formatCount(count), cause],
        className: "",
    })));
    if (gaps.length)
        made.append(list.element);
    if (about.counters)
        made.append(table(
            ["hits", "filtered", "recorded", "lost", "unreadable", "event", "probe"],
            lazily(about.counters, ({ hits, filtered, recorded, lost, faults, event, probe }) =>
                [...[hits, filtered, recorded, lost, faults].map(formatCount), event, probe])));
    else
        made.append(element("p", "", "The run left no counters."));
    return made;
}

/**
 * @param {About} about
 * @param {Model} model
 * @param {(found: Case) => void} choose
 */
function summarySections(about, model, choose) {
    const parts = [];

    if (model.table)
        parts.push(section("rows", "Rows", table(model.table.headings, model.table.rows)));
    parts.push(lossSection(about, model, choose));
    if (model.notices.length)
        parts.push(section("notices", "Notices", table(["time", "notice"],
            lazily(model.notices, ({ time, text }) => [formatTime(about, time), text]))));
    parts.push(section("machine", "Machine", table([], lazily(about.facts, fact => fact))));
    return parts;
}
