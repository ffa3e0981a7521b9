// SPDX-License-Identifier: LGPL-2.1-or-later
// The stretch of time that the timeline and the heat map show, and how the user moves it.
"use strict";

const GUTTER = 130;
const SHORTEST_VIEW = 20;

class View {
    /**
     * @param {number} first
     * @param {number} last
     * @param {() => void} redraw
     */
    constructor(first, last, redraw) {
        const margin = Math.max((last - first) / 100, SHORTEST_VIEW);
        this.first = this.from = first - margin;
        this.last = this.to = last + margin;
        this.width = 1;
        this.redraw = redraw;
        this.isStale = false;
        /** Set by zooming and panning, and not by a choice. Whoever follows the view clears it. */
        this.wasSteered = false;
        /** @type {Case | null} */
        this.chosen = null;
    }

    /** @param {number} time */
    x(time) {
        return (time - this.from) / (this.to - this.from) * this.width;
    }

    /** @param {number} x */
    time(x) {
        return this.from + x / this.width * (this.to - this.from);
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    show(from, to) {
        const span = Math.min(Math.max(to - from, SHORTEST_VIEW), this.last - this.first);
        this.from = Math.min(Math.max((from + to - span) / 2, this.first), this.last - span);
        this.to = this.from + span;
        this.changed();
    }

    /**
     * @param {number} factor
     * @param {number} x what stays in its place
     */
    zoom(factor, x = this.width / 2) {
        const pivot = this.time(x);
        const scale = Math.max(1 / factor, SHORTEST_VIEW / (this.to - this.from));
        this.wasSteered = true;
        this.show(pivot - (pivot - this.from) * scale, pivot + (this.to - pivot) * scale);
    }

    /** @param {number} pixels */
    pan(pixels) {
        this.wasSteered = true;
        this.show(this.time(pixels), this.time(this.width + pixels));
    }

    showAll() {
        this.show(this.first, this.last);
    }

    /** @param {{start: number, end: number}} stretch */
    overlaps({ start, end }) {
        return end >= this.from && start <= this.to;
    }

    /**
     * Pans to it if it is out of sight, and does not zoom.
     * @param {Case} found
     */
    include(found) {
        const half = (this.to - this.from) / 2;
        if (!this.overlaps(found))
            this.show(found.end - half, found.end + half);
    }

    /** @param {Case} found */
    focus({ start, end }) {
        const margin = (end - start || (this.to - this.from) / 20) / 3;
        this.show(start - margin, end + margin);
    }

    changed() {
        if (this.isStale)
            return;
        this.isStale = true;
        requestAnimationFrame(() => {
            this.isStale = false;
            this.redraw();
        });
    }

    /**
     * Makes a canvas that the wheel zooms, and that dragging or the arrow keys pan.
     * @param {string} label
     * @param {(x: number, y: number, isClick: boolean) => void} point
     */
    canvas(label, point) {
        const canvas = element("canvas", "timed");
        let dragged = 0;
        let lastX = 0;

        canvas.tabIndex = 0;
        canvas.setAttribute("aria-label", label);
        bindKeys(canvas, {
            "ArrowLeft": () => this.pan(-this.width / 5),
            "ArrowRight": () => this.pan(this.width / 5),
            "+": () => this.zoom(2),
            "=": () => this.zoom(2),
            "-": () => this.zoom(1 / 2),
            "0": () => this.showAll(),
        });
        canvas.addEventListener("wheel", event => {
            // Over the labels, the wheel scrolls as usual.
            if (event.offsetX < GUTTER)
                return;
            event.preventDefault();
            this.pan(event.deltaX);
            this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 6 : 200)), event.offsetX - GUTTER);
        }, { passive: false });
        canvas.addEventListener("pointerdown", event => {
            dragged = 0;
            lastX = event.offsetX;
            canvas.setPointerCapture(event.pointerId);
        });
        canvas.addEventListener("pointermove", event => {
            if (!event.buttons) {
                point(event.offsetX - GUTTER, event.offsetY, false);
                return;
            }
            dragged += Math.abs(lastX - event.offsetX);
            this.pan(lastX - event.offsetX);
            lastX = event.offsetX;
        });
        canvas.addEventListener("click",
            event => dragged < 4 && point(event.offsetX - GUTTER, event.offsetY, true));
        return canvas;
    }
}
