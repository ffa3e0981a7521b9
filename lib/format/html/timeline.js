// SPDX-License-Identifier: LGPL-2.1-or-later
// The panes of lanes, under a ruler.
"use strict";

const RULER_HEIGHT = 20;
const TICK_SPACING = 130;

/**
 * Round times within the view.
 * @param {About} about
 * @param {View} view
 */
function rulerTicks(about, view) {
    const least = Math.max(view.time(TICK_SPACING) - view.from, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
    const phase = Number(BigInt(about.origin) % BigInt(step));
    const first = Math.ceil((view.from + phase) / step) * step - phase;

    return Array.from({ length: Math.floor((view.to - first) / step) + 1 },
        (_, n) => first + n * step);
}

/** @param {Model} model */
function legendOfMarks(model) {
    /** @type {[string, string][]} */
    const legend = [];
    const alarms = [model.gaps.length && "losses", model.items?.failures.includes(1) && "failures"]
        .filter(Boolean);

    if (alarms.length)
        legend.push([alarms.join(" and "), ALARM]);
    if (model.triggers.length)
        legend.push(["trigger", INK]);
    if (model.overwritten.length)
        legend.push(["partly overwritten", OVERWRITTEN]);
    return legend;
}

class Timeline {
    /**
     * @param {About} about
     * @param {Model} model
     * @param {View} view
     * @param {(found: Case | null, isClick: boolean) => void} point
     */
    constructor(about, model, view, point) {
        this.about = about;
        this.model = model;
        this.view = view;
        this.point = point;
        /** @type {Pane[]} */
        this.panes = [];
        this.losses = model.gaps.map(gap => gap.time);
        this.ruler = element("canvas", "timed");
        this.range = element("span", "range");
        this.holder = element("div");
        this.element = section("timeline", "Timeline",
            element("div", "controls", this.range, button("Zoom in", () => view.zoom(2)),
                button("Zoom out", () => view.zoom(1 / 2)),
                button("Show all", () => view.showAll())),
            element("div", "ruler", this.ruler), this.holder);
    }

    /** @param {LaneGroup[]} groups */
    fill(groups) {
        this.panes = groups.map(group => new Pane(this.model, this.view, group, this.point));
        this.holder.replaceChildren(...this.panes.map(pane => pane.element));
        this.element.hidden = !groups.length;
    }

    /**
     * Scrolls to the lanes that it is in.
     * @param {Case} found
     */
    reveal(found) {
        for (const pane of this.panes)
            pane.wanted = found;
    }

    /**
     * The first tick has the time, and the others their distance from it. Losses are marked here
     * too, since their CPU's lane may be out of sight.
     * @param {number[]} ticks
     */
    drawRuler(ticks) {
        const { about, view } = this;
        const pen = penFor(this.ruler, view.width + GUTTER, RULER_HEIGHT);

        pen.translate(GUTTER, 0);
        for (const time of ticks) {
            const x = Math.round(view.x(time));
            pen.fillStyle = RULE;
            pen.fillRect(x, 0, 1, RULER_HEIGHT);
            pen.fillStyle = FAINT_INK;
            pen.fillText(time === ticks[0] ? `${formatTime(about, time).replace(/\.?0+$/, "")} s` :
                `+${formatDuration(time - ticks[0], 4)}`, x + 4, 7);
        }
        pen.fillStyle = ALARM;
        drawMarks(pen, view, this.losses, RULER_HEIGHT - 6, 6);
        pen.fillStyle = INK;
        drawMarks(pen, view, this.model.triggers, RULER_HEIGHT - 6, 6);
    }

    draw() {
        const { view } = this;

        view.width = Math.max(this.ruler.clientWidth - GUTTER, 1);
        this.range.textContent = `${formatDuration(view.to - view.from)} in view`;
        const ticks = rulerTicks(this.about, view);
        this.drawRuler(ticks);
        for (const pane of this.panes)
            pane.draw(ticks);
    }
}
