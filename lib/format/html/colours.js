// SPDX-License-Identifier: LGPL-2.1-or-later
// The page's colours, and as many others as there are probes to tell apart.
"use strict";

const INK = "#1f2933";
const FAINT_INK = "#616e7c";
const RULE = "#e4e7eb";
const ALARM = "#d11507";
const CHOSEN = "#ffd60030";
const OVERWRITTEN = "#52606d30";
const IRQ_COLOUR = "#8f1d7a";
const SOFTIRQ_COLOUR = "#e8710a";
/* The first five stay apart for the colour-blind. colourOf() adds to them. */
const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"];
const PALETTE_MAX = 128;

/**
 * Its lightness and two opposing hues in Oklab, where distance is how different colours look.
 * @param {string} colour as #rrggbb
 */
function appearanceOf(colour) {
    const mix = (/** @type {number[][]} */ matrix, /** @type {number[]} */ [x, y, z]) =>
        matrix.map(row => row[0] * x + row[1] * y + row[2] * z);
    const light = [1, 3, 5].map(at => (parseInt(colour.slice(at, at + 2), 16) / 255) ** 2.2);
    const cones = mix([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.63]], light);

    return mix([[0.21, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]],
        cones.map(Math.cbrt));
}

/** Colours that show on white, and are not so vivid as to glare. */
const paletteCandidates = once(() => {
    const levels = ["10", "30", "50", "70", "90", "b0", "d0", "f0"];
    return levels.flatMap(r => levels.flatMap(g => levels.map(b => `#${r}${g}${b}`)))
        .map(colour => ({ colour, look: appearanceOf(colour) }))
        .filter(({ look: [lightness, a, b] }) =>
            lightness > 0.38 && lightness < 0.86 && Math.hypot(a, b) < 0.21);
});

/**
 * Each new colour is the one least like any that is in use.
 * @param {number} index
 */
function colourOf(index) {
    while (PALETTE.length <= index % PALETTE_MAX) {
        const used = [...PALETTE, ALARM, INK, IRQ_COLOUR, SOFTIRQ_COLOUR].map(appearanceOf);
        const distances = paletteCandidates().map(({ look: [l, a, b] }) =>
            Math.min(...used.map(other => Math.hypot(l - other[0], a - other[1], b - other[2]))));
        PALETTE.push(paletteCandidates()[distances.indexOf(Math.max(...distances))].colour);
    }
    return PALETTE[index % PALETTE_MAX];
}

/**
 * For text on that background.
 * @param {string} colour as #rrggbb
 */
function inkOn(colour) {
    return appearanceOf(colour)[0] > 0.65 ? INK : "white";
}
