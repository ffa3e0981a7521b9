// SPDX-License-Identifier: LGPL-2.1-or-later
// One row of a lane: stretches of time that do not overlap, or instants.
// Drawing searches for each pixel's next one, so its cost does not grow with their number.
"use strict";

const PICK_RADIUS = 3;
const LABELLED_WIDTH = 40;

/**
 * Where a track's stretches come from.
 * @typedef {object} Source
 * @property {(index: number) => number} start
 * @property {(index: number) => number} end
 * @property {(index: number) => string} colour
 * @property {(index: number) => string} label
 * @property {(index: number) => Case} describe
 * @property {Uint8Array} [failures]
 */

/** A span is hollow, so that it does not look like the caller of what is below it. */
const TRACK_HEIGHTS = { bar: 17, span: 17, tick: 10, sliver: 6 };

class Track {
    /**
     * @param {Source} source
     * @param {keyof TRACK_HEIGHTS} style
     * @param {number[]} indices by rising end
     */
    constructor(source, style, indices) {
        this.source = source;
        this.style = style;
        this.indices = indices;
        this.height = TRACK_HEIGHTS[style];
    }

    /** @param {number} index */
    start(index) {
        return this.style === "tick" ? this.source.end(index) : this.source.start(index);
    }

    /**
     * The place of the first that has not ended before `time`.
     * @param {number} time
     */
    seek(time) {
        return firstIndex(this.indices.length, n => this.source.end(this.indices[n]) >= time);
    }

    /** @param {Case} found */
    has({ end, item }) {
        const index = this.indices[this.seek(end)];
        return index !== undefined && this.source.describe(index).item === item;
    }

    /** @param {View} view */
    isEmptyIn(view) {
        const n = this.seek(view.from);
        return n === this.indices.length || this.start(this.indices[n]) > view.to;
    }

    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {number} index
     * @param {number} left
     * @param {number} width
     */
    paint(pen, index, left, width) {
        const { source, style } = this;
        const colour = source.colour(index);
        const height = this.height - 2;

        pen.fillStyle = colour;
        // A wide bar ends a pixel early, to set it off from the next.
        pen.fillRect(left, 0, Math.max(width - 1, style === "tick" ? 2 : 1), height);
        if (style === "span" && width > 5) {
            pen.fillStyle = "white";
            pen.fillRect(left + 2, 2, width - 5, height - 4);
        }
        if (source.failures && source.failures[index]) {
            pen.fillStyle = ALARM;
            pen.fillRect(left + Math.max(width - 4, 0), 0, clamp(width, 2, 3), height);
        }
        if (width > LABELLED_WIDTH && style !== "sliver") {
            pen.fillStyle = style === "span" ? INK : inkOn(colour);
            writeWithin(pen, source.label(index), left + 4, 8, width - 8);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {View} view
     */
    draw(pen, view) {
        const { source, indices } = this;

        for (let n = this.seek(view.from); n < indices.length;) {
            const right = Math.min(view.x(source.end(indices[n])), view.width + 4);
            const left = Math.max(view.x(this.start(indices[n])), 0);
            if (left > view.width)
                break;
            this.paint(pen, indices[n], left, right - left);
            n = Math.max(this.seek(view.time(Math.floor(right) + 1)), n + 1);
        }
    }

    /**
     * @param {View} view
     * @param {number} x
     */
    pick(view, x) {
        const next = this.seek(view.time(x));
        const distance = (/** @type {number} */ index) =>
            Math.max(x - view.x(this.source.end(index)), view.x(this.start(index)) - x);
        const [nearest] = this.indices.slice(Math.max(next - 1, 0), next + 1)
            .sort((a, b) => distance(a) - distance(b));

        return nearest !== undefined && distance(nearest) <= PICK_RADIUS ?
            this.source.describe(nearest) : null;
    }
}

/** What a lane made of tracks does with them. */
class TrackStack {
    /** @param {Track[]} tracks from the top down */
    constructor(tracks) {
        this.tracks = tracks;
        this.height = Math.max(tracks.reduce((sum, track) => sum + track.height, 0), 12);
    }

    /** @param {View} view */
    isEmptyIn(view) {
        return this.tracks.every(track => track.isEmptyIn(view));
    }

    /** @param {Case} found */
    depthOf(found) {
        const row = Math.max(this.tracks.findIndex(track => track.has(found)), 0);
        return this.tracks.slice(0, row).reduce((sum, track) => sum + track.height, 0);
    }

    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {View} view
     */
    draw(pen, view) {
        pen.save();
        for (const track of this.tracks) {
            track.draw(pen, view);
            pen.translate(0, track.height);
        }
        pen.restore();
    }

    /**
     * @param {View} view
     * @param {number} x
     * @param {number} y
     */
    pick(view, x, y) {
        let bottom = 0;
        const track = this.tracks.find(({ height }) => (bottom += height) > y);
        return track ? track.pick(view, x) : null;
    }
}
