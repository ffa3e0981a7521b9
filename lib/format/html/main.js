// SPDX-License-Identifier: LGPL-2.1-or-later
// Lays the page out, and keeps its parts in step.
"use strict";

const SERIES_CHOICES_MAX = 500;
const HISTOGRAMS_AT_ONCE = 24;

class Page {
    /** @param {About} about */
    constructor(about) {
        const model = about.kind === "stat" ? statModel(about) : recordingModel(about);
        const view = new View(model.first, model.last, () => this.draw());

        this.about = about;
        this.model = model;
        this.view = view;
        this.timeline = new Timeline(about, model, view,
            (found, isClick) => this.point(found, isClick, false));
        this.events = model.items && new EventList(about, model.items, view,
            (found, isOpened) => this.choose(found, isOpened));
        /** @type {Case[]} */
        this.worstCases = [];
        this.worst = new List("Worst cases",
            model.items ? [["duration", 8], ["event", 0]] : [["max", 8], ["row", 0]],
            WORST_CASES, n => this.choose(this.worstCases[n], true));
        this.worstScope = element("p", "caption");
        this.details = new Details(about, model.items, found => this.choose(found, true),
            () => this.choose(null, false));
        /** @type {HeatMap | null} */
        this.heatMap = null;
        this.flames = new FlameGraph();
        this.heatSection = section("heat", "Heat map");
        this.histogramSection = section("histograms", "Histograms");
        this.pointer = element("p", "pointer");
    }

    /**
     * @param {Case | null} found what the mouse is over
     * @param {boolean} isClick
     * @param {boolean} zooms whether a click does
     */
    point(found, isClick, zooms) {
        if (found && isClick)
            this.choose(found, zooms);
        this.pointer.textContent = !found ? "Scroll to zoom, drag to move, and click for details." :
            [formatTime(this.about, found.end), found.cpu === undefined ? "" : `CPU ${found.cpu}`,
                found.amount, found.text].filter(Boolean).join(" \u00b7 ");
    }

    /**
     * @param {Case | null} found
     * @param {boolean} zooms
     */
    choose(found, zooms) {
        this.view.chosen = found;
        this.details.show(found);
        if (found && zooms)
            this.view.focus(found);
        else if (found)
            this.view.include(found);
        this.revealChosen();
    }

    revealChosen() {
        const { chosen } = this.view;

        this.worst.mark(this.worstCases.findIndex(found => found === chosen ||
            (found.item !== undefined && found.item === chosen?.item)));
        if (chosen) {
            this.timeline.reveal(chosen);
            this.events?.reveal(chosen);
        } else {
            this.events?.list.mark(-1);
        }
        this.view.changed();
    }

    /**
     * @param {Selected} selected
     * @param {Series | undefined} series
     * @param {HTMLElement} holder for its heat map
     */
    showSeries(selected, series, holder) {
        const { scope, cases } = selected.worst(series);

        this.worstCases = cases;
        this.worstScope.textContent = scope;
        this.worst.fill(lazily(cases,
            found => caseRow(found, [found.amount, found.brief || found.text], false)));
        this.worst.element.hidden = !cases.length;
        this.heatMap = series && selected.groups.length ?
            new HeatMap(this.view, (found, isClick) => this.point(found, isClick, true), series) :
            null;
        holder.replaceChildren(...this.heatMap ? [this.heatMap.canvas] : []);
        this.revealChosen();
    }

    /** @param {Selected} selected */
    showCharts(selected) {
        const { series, groups } = selected;
        const [holder, figures] = [element("div", "map"), element("div", "figures")];
        const chooser = element("select", "",
            ...series.slice(0, SERIES_CHOICES_MAX).map(({ name }) => element("option", "", name)));
        const controls = element("div", "controls", chooser);

        chooser.setAttribute("aria-label", "What to show");
        chooser.addEventListener("change",
            () => this.showSeries(selected, series[chooser.selectedIndex], holder));
        refill(this.heatSection, controls, holder);
        refill(this.histogramSection, element("p", "caption",
            "Both axes are logarithmic, and histograms of the same quantity share them."),
        figures, paged(figures, histograms(series), HISTOGRAMS_AT_ONCE));
        this.heatSection.hidden = !series.length || !groups.length;
        this.histogramSection.hidden = !series.length;
        // With no heat map, the chooser is still needed for a stat's worst cases.
        if (series.length && !groups.length)
            this.worstScope.before(controls);
        this.showSeries(selected, series[0], holder);
    }

    /** @param {Filter} filter */
    apply(filter) {
        const selected = this.model.select(filter);

        this.timeline.fill(selected.groups);
        this.events?.fill(selected.indices, isNarrowing(filter));
        this.flames.fill(selected.stacks);
        this.showCharts(selected);
        this.draw();
    }

    draw() {
        if (!this.timeline.element.hidden)
            this.timeline.draw();
        this.heatMap?.draw();
        this.events?.draw();
    }

    build() {
        const { about, model, events } = this;

        this.timeline.element.append(this.pointer);
        // The side comes first, so that Tab reaches the worst cases before the long sections.
        document.body.append(pageHeader(about, model),
            element("aside", "", section("worst", "Worst cases", this.worstScope,
                this.worst.element), this.details.element),
            element("main", "",
                ...model.items ? [filterBar(model.items, filter => this.apply(filter))] : [],
                this.timeline.element, ...events ? [events.element] : [], this.flames.element,
                this.heatSection, this.histogramSection,
                ...summarySections(about, model, found => this.choose(found, false))));
        this.point(null, false, false);
        this.apply(NO_FILTER);
        addEventListener("resize", () => this.view.changed());
        addEventListener("keydown", event => event.key === "Escape" &&
            !(event.target instanceof HTMLInputElement) && this.choose(null, false));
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
