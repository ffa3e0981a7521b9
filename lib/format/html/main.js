// SPDX-License-Identifier: LGPL-2.1-or-later
// Lays the page out, and keeps its parts in step.
"use strict";

const SERIES_CHOICES_MAX = 500;
const LEGEND_MAX = 24;

class Page {
    /** @param {About} about */
    constructor(about) {
        const model = about.kind === "stat" ? statModel(about) : recordingModel(about);

        this.about = about;
        this.model = model;
        this.view = new View(model.first, model.last, () => this.draw());
        this.timeline = new Timeline(about, model, this.view, (found, isClick) => {
            if (found && isClick)
                this.choose(found);
            this.pointAt(found);
        });
        /** @type {HeatMap | null} */
        this.heatMap = null;
        this.heatHolder = element("div");
        this.worstHolder = element("div");
        this.eventsHolder = element("div");
        this.range = element("span", "range");
        this.pointer = element("p", "pointer");
        this.details = element("pre");
    }

    /** @param {Case} found */
    cellsOf(found) {
        return [formatTime(this.about, found.end), found.where, found.amount, found.text];
    }

    /** @param {Case | null} found */
    pointAt(found) {
        this.pointer.textContent = found ? this.cellsOf(found).filter(Boolean).join(" \u00b7 ") :
            "Scroll to zoom, drag to move, and click for details.";
    }

    /** @param {Case} found */
    choose(found) {
        this.details.textContent = this.cellsOf(found).filter(Boolean).join("  ");
        this.view.chosen = found;
        this.view.changed();
    }

    /** @param {Case} found */
    focus(found) {
        this.choose(found);
        this.view.focus(found);
    }

    /**
     * @param {Lazy<Case>} cases
     * @param {(found: Case) => void} choose
     */
    caseTable(cases, choose) {
        const isEvents = this.about.kind === "recording";
        const at = (/** @type {number} */ index) => this.cellsOf(cases.at(index))
            .map(cell => cell.split("\n")[0]).filter((_, column) => isEvents || column !== 1);
        return table(isEvents ? ["time", "where", "duration", "event"] : ["until", "max", "row"],
            { length: cases.length, at }, index => choose(cases.at(index)));
    }

    /** @param {Series} series */
    showSeries(series) {
        this.worstHolder.replaceChildren(
            this.caseTable(lazily(series.worst(), found => found), found => this.focus(found)));
        if (!this.model.lanes.length)
            return;
        this.heatMap = new HeatMap(this.view, (found, isClick) => {
            if (found && isClick)
                this.focus(found);
            this.pointAt(found);
        }, series);
        this.heatHolder.replaceChildren(this.heatMap.canvas);
        this.view.changed();
    }

    draw() {
        const { view, model } = this;
        if (!model.lanes.length)
            return;
        view.width = Math.max(this.timeline.canvas.clientWidth - GUTTER, 1);
        this.range.textContent = `${formatDuration(view.to - view.from)} in view`;
        this.timeline.draw();
        if (this.heatMap)
            this.heatMap.draw();
        if (model.eventsIn)
            this.eventsHolder.replaceChildren(
                this.caseTable(model.eventsIn(view.from, view.to), found => this.choose(found)));
    }

    header() {
        const { about, model } = this;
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

    timelineSection() {
        const { view, model } = this;
        const legend = model.legend.slice(0, LEGEND_MAX);

        if (model.gaps.length)
            legend.push(["losses", ALARM]);
        if (model.triggers.length)
            legend.push(["trigger", INK]);
        if (model.overwritten.length)
            legend.push(["partly overwritten", "#52606d30"]);
        const keys = legend.map(([name, colour]) => {
            const swatch = element("i");
            swatch.style.background = colour;
            return element("span", "", swatch, name);
        });
        return section("timeline", model.laneTitle,
            element("div", "controls", this.range, button("Zoom in", () => view.zoom(2)),
                button("Zoom out", () => view.zoom(1 / 2)),
                button("Show all", () => view.show(view.first, view.last))),
            element("div", "lanes", this.timeline.canvas), element("p", "legend", ...keys));
    }

    seriesChooser() {
        const { series } = this.model;
        const chooser = element("select", "",
            ...series.slice(0, SERIES_CHOICES_MAX).map(({ name }) => element("option", "", name)));
        chooser.setAttribute("aria-label", "What to show");
        chooser.addEventListener("change", () => this.showSeries(series[chooser.selectedIndex]));
        return element("div", "controls", chooser);
    }

    /** The parts that follow the view. */
    timedSections() {
        const { model } = this;
        const hasTimes = model.lanes.length > 0;
        const worst = model.series.length ? [section("worst", "Worst cases",
            ...hasTimes ? [] : [this.seriesChooser()], this.worstHolder)] : [];

        if (!hasTimes)
            return worst;
        return [
            this.timelineSection(),
            ...worst.map(() => section("heat", "Heat map", this.seriesChooser(), this.heatHolder)),
            this.pointer,
            element("div", "pair", ...worst,
                ...model.eventsIn ? [section("events", "Events in view", this.eventsHolder)] : []),
            this.details,
        ];
    }

    histogramSection() {
        const figures = element("div", "figures");
        return section("histograms", "Histograms, with counts on a logarithmic scale", figures,
            paged(figures, lazily(this.model.series, histogram), 12));
    }

    lossSection() {
        const { about, model: { gaps } } = this;
        const made = section("losses", "Losses");

        if (gaps.length)
            made.append(table(["time", "CPU", "lost", "cause"], lazily(gaps, gap => [
                formatTime(about, gap.time), gap.cpu < 0 ? "" : String(gap.cpu),
                formatCount(gap.count), gap.cause,
            ]), n => this.view.focus(
                { start: gaps[n].time, end: gaps[n].time, where: "", amount: "", text: "" })));
        if (about.counters)
            made.append(table(
                ["hits", "filtered", "recorded", "lost", "unreadable", "event", "probe"],
                lazily(about.counters, ({ hits, filtered, recorded, lost, faults, event, probe }) =>
                    [...[hits, filtered, recorded, lost, faults].map(formatCount), event, probe])));
        else
            made.append(element("p", "", "The run left no counters."));
        return made;
    }

    build() {
        const { about, model } = this;
        const parts = [this.header(), ...this.timedSections()];

        if (model.series.length)
            parts.push(this.histogramSection());
        if (model.table)
            parts.push(section("rows", "Rows", table(model.table.headings, model.table.rows)));
        parts.push(this.lossSection());
        if (model.notices.length)
            parts.push(section("notices", "Notices", table(["time", "notice"],
                lazily(model.notices, ({ time, text }) => [formatTime(about, time), text]))));
        parts.push(section("machine", "Machine", table([], lazily(about.facts, fact => fact))));
        document.body.append(element("main", "", ...parts));
        this.pointAt(null);
        if (model.series.length)
            this.showSeries(model.series[0]);
        this.draw();
        addEventListener("resize", () => this.view.changed());
    }
}

addEventListener("DOMContentLoaded", () => {
    const [about] = dataBlocks("about");
    try {
        new Page(JSON.parse(about)).build();
    } catch (error) {
        document.body.append(element("p", "warning", about ? `This page cannot be shown: ${error}` :
            "This page was not written to its end."));
    }
});
