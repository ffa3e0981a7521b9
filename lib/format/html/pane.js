// SPDX-License-Identifier: LGPL-2.1-or-later
// A group of lanes that scrolls. Its canvas is only as tall as what shows, so any number will do.
"use strict";

const LANE_SPACING = 4;
const TALL_SHARE = 0.8;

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
        pen.fillRect(left, 0, Math.max(right - left, 2), height);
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

class Pane {
    /**
     * @param {Model} model
     * @param {View} view
     * @param {LaneGroup} group
     * @param {(found: Case | null, isClick: boolean) => void} point
     */
    constructor(model, view, group, point) {
        this.model = model;
        this.view = view;
        this.group = group;
        /** @type {{lane: Lane, top: number}[]} */
        this.placed = [];
        /** @type {Lane | undefined} The one that stays in its place as others come and go. */
        this.anchor = undefined;
        /** @type {Case | null} What the next drawing must scroll to. */
        this.wanted = null;
        this.canvas = view.canvas(group.title, (x, y, isClick) => {
            const depth = y + this.scroller.scrollTop;
            const { lane, top } = this.placed[this.placeAt(depth)] || {};
            this.anchor = lane;
            point(lane && x >= 0 ? lane.pick(view, x, depth - top - LANE_SPACING / 2) : null,
                isClick);
        });
        this.extent = element("div", "", this.canvas);
        this.scroller = element("div", "lanes", this.extent);
        this.scroller.addEventListener("scroll", () => view.changed());
        this.note = element("span");
        this.isTall = false;
        this.resizer = button("Taller", () => {
            this.isTall = !this.isTall;
            this.resizer.textContent = this.isTall ? "Shorter" : "Taller";
            view.changed();
        });
        this.element = element("div", "pane",
            element("p", "caption", element("b", "", group.title), this.note, this.resizer),
            this.scroller,
            element("p", "legend", ...group.legend.map(
                ([name, colour]) => element("span", "", swatch(colour), name))));
        this.element.id = group.id;
    }

    /** @param {number} depth */
    placeAt(depth) {
        return Math.max(firstIndex(this.placed.length, n => this.placed[n].top > depth) - 1, 0);
    }

    /** Lanes with nothing in view are left out unless all fit. Returns the height that shows. */
    layOut() {
        const { group, scroller } = this;
        const room = Math.floor(innerHeight * (this.isTall ? TALL_SHARE : group.share));
        const needed = group.lanes.reduce((sum, lane) => sum + lane.height + LANE_SPACING, 0);
        const lanes = group.lanes.filter(lane => needed <= room || !lane.isEmptyIn(this.view));
        const anchored = () => this.placed.find(({ lane }) => lane === this.anchor);
        const [before, scrolled] = [anchored(), scroller.scrollTop];
        const [height, hidden] = [Math.min(needed, room), group.lanes.length - lanes.length];
        let bottom = 0;

        this.placed = lanes.map(lane => {
            const top = bottom;
            bottom += lane.height + LANE_SPACING;
            return { lane, top };
        });
        this.extent.style.height = `${Math.max(bottom, height)}px`;
        scroller.style.height = `${height}px`;
        const after = anchored();
        if (before && after && before.top !== after.top)
            scroller.scrollTop = scrolled + after.top - before.top;
        this.resizer.hidden = needed <= room && !this.isTall;
        this.note.textContent = group.note + (hidden ?
            ` Not drawn: ${formatCounted(hidden, "lane")} with nothing in view.` : "");
        return height;
    }

    /**
     * @param {Case} found
     * @param {number} height
     */
    scrollTo(found, height) {
        const { scroller } = this;
        const { lane, top = 0 } = this.placed.find(place => place.lane.holds(found)) || {};

        this.anchor = lane;
        if (!lane)
            return;
        // The whole lane, or if that cannot fit, the track that it is in.
        const [from, size] = lane.height < height ? [top, lane.height] :
            [top + lane.depthOf(found), TRACK_HEIGHTS.bar];
        if (from < scroller.scrollTop || from + size > scroller.scrollTop + height)
            scroller.scrollTop = from - (height - size) / 2;
    }

    /**
     * @param {CanvasRenderingContext2D} pen whose origin is the lane's corner
     * @param {Lane} lane
     * @param {number} hidden how much of its top has been scrolled away
     */
    drawLane(pen, lane, hidden) {
        const { view } = this;

        pen.fillStyle = RULE;
        pen.fillRect(-GUTTER, -LANE_SPACING / 2, view.width + GUTTER, 1);
        pen.save();
        if (view.chosen && lane.holds(view.chosen))
            pen.font = `bold ${pen.font}`;
        pen.fillStyle = INK;
        writeWithin(pen, lane.label, -GUTTER,
            Math.min(hidden + 8, Math.max(lane.height - 8, lane.height / 2)), GUTTER - 8);
        pen.restore();
        pen.beginPath();
        pen.rect(0, -LANE_SPACING, view.width, lane.height + 2 * LANE_SPACING);
        pen.clip();
        lane.draw(pen, view);
        pen.fillStyle = ALARM;
        drawMarks(pen, view, lane.losses, -LANE_SPACING / 2, lane.height + LANE_SPACING);
    }

    /** @param {number[]} ticks the ruler's times */
    draw(ticks) {
        const { view, model } = this;
        const height = this.layOut();

        if (this.wanted)
            this.scrollTo(this.wanted, height);
        this.wanted = null;
        const pen = penFor(this.canvas, view.width + GUTTER, height);
        const scrolled = Math.round(this.scroller.scrollTop);

        pen.translate(GUTTER, 0);
        pen.fillStyle = RULE;
        for (const time of ticks)
            pen.fillRect(Math.round(view.x(time)), 0, 1, height);
        pen.fillStyle = OVERWRITTEN;
        for (const stretch of model.overwritten)
            shade(pen, view, stretch, height);
        pen.fillStyle = CHOSEN;
        if (view.chosen)
            shade(pen, view, [view.chosen.start, view.chosen.end], height);
        for (const { lane, top } of
            this.placed.slice(this.placeAt(scrolled), this.placeAt(scrolled + height) + 1)) {
            pen.save();
            pen.translate(0, top - scrolled + LANE_SPACING / 2);
            this.drawLane(pen, lane, Math.max(scrolled - top, 0));
            pen.restore();
        }
        pen.fillStyle = INK;
        drawMarks(pen, view, model.triggers, -5, height + 5);
    }
}
