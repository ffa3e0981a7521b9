// SPDX-License-Identifier: LGPL-2.1-or-later
// The lanes, under a ruler, with marks for losses, triggers and what was overwritten.
"use strict";

const RULER_HEIGHT = 22;
const LANE_SPACING = 8;
const TICK_SPACING = 130;
/* Browsers refuse a much taller canvas. */
const TIMELINE_HEIGHT_MAX = 8000;

/**
 * The first tick has the time, and the others their distance from it.
 * @param {CanvasRenderingContext2D} pen
 * @param {About} about
 * @param {View} view
 * @param {number} height
 */
function drawRuler(pen, about, view, height) {
    const least = Math.max(view.time(TICK_SPACING) - view.from, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
    const phase = Number(BigInt(about.origin) % BigInt(step));
    const first = Math.ceil((view.from + phase) / step) * step - phase;

    for (let time = first; time <= view.to; time += step) {
        const x = Math.round(view.x(time));
        pen.fillStyle = RULE;
        pen.fillRect(x, 0, 1, height);
        pen.fillStyle = FAINT_INK;
        pen.fillText(time === first ? `${formatTime(about, time).replace(/\.?0+$/, "")} s` :
            `+${formatDuration(time - first, 4)}`, x + 4, 10);
    }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 * @param {[number, number]} stretch
 * @param {number} height
 */
function shade(pen, view, [from, to], height) {
    const left = Math.max(view.x(from), 0);
    const right = Math.min(view.x(to), view.width);
    if (right >= left)
        pen.fillRect(left, RULER_HEIGHT, Math.max(right - left, 2), height);
}

/**
 * A line with a head, at most one to a pixel.
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 * @param {number[]} times rising
 * @param {number} top
 * @param {number} height
 */
function drawMarks(pen, view, times, top, height) {
    for (let next = view.from; ;) {
        const index = firstIndex(times.length, i => times[i] >= next);
        if (index === times.length || times[index] > view.to)
            return;
        const x = Math.floor(view.x(times[index]));
        pen.fillRect(x, top, 1, height);
        pen.fillRect(x - 2, top, 5, 5);
        next = Math.max(view.time(x + 1), times[index] + 1);
    }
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
        this.height = RULER_HEIGHT;
        const room = TIMELINE_HEIGHT_MAX / model.lanes.length;
        this.strips = model.lanes.map(lane => {
            const scale = Math.min(room / (lane.height + LANE_SPACING), 1);
            const top = this.height + scale * LANE_SPACING / 2;
            const gaps = model.gaps.filter(gap => gap.cpu < 0 || lane.label === `CPU ${gap.cpu}`);
            this.height += scale * (lane.height + LANE_SPACING);
            return { lane, top, scale, gaps: gaps.map(gap => gap.time) };
        });
        this.canvas = view.canvas(model.laneTitle, (x, y, isClick) => {
            const below = firstIndex(this.strips.length, i => this.strips[i].top > y);
            const strip = this.strips[below - 1];
            point(strip ? strip.lane.pick(view, x, (y - strip.top) / strip.scale) : null, isClick);
        });
    }

    draw() {
        const { view, model, height } = this;
        const pen = penFor(this.canvas, view.width + GUTTER, height);

        for (const { lane, top, scale } of this.strips) {
            pen.fillStyle = RULE;
            pen.fillRect(0, top - scale * LANE_SPACING / 2, view.width + GUTTER, 1);
            pen.fillStyle = INK;
            writeWithin(pen, lane.label, 0, top + scale * lane.height / 2, GUTTER - 8);
        }
        pen.translate(GUTTER, 0);
        pen.rect(0, 0, view.width, height);
        pen.clip();
        drawRuler(pen, this.about, view, height);
        pen.fillStyle = "#52606d30";
        for (const stretch of model.overwritten)
            shade(pen, view, stretch, height);
        pen.fillStyle = "#ffd60030";
        if (view.chosen)
            shade(pen, view, [view.chosen.start, view.chosen.end], height);
        for (const { lane, top, scale, gaps } of this.strips) {
            pen.save();
            pen.translate(0, top);
            pen.scale(1, scale);
            lane.draw(pen, view);
            pen.globalAlpha = 1;
            pen.fillStyle = ALARM;
            drawMarks(pen, view, gaps, -LANE_SPACING / 2, lane.height + LANE_SPACING);
            pen.restore();
        }
        pen.fillStyle = INK;
        drawMarks(pen, view, model.triggers, RULER_HEIGHT - 5, height);
    }
}
