// SPDX-License-Identifier: LGPL-2.1-or-later
// A recording's items, as lib/format/html/recording_page.c writes them.
"use strict";

/* An item's kind is its probe's index, one of these, or -2 for any other notice. */
const GAP = -1;
const SNAPSHOT_START = -3;
const SNAPSHOT_END = -4;
const NUMBERS_PER_ITEM = 6;
/* Every CPU's idle task is thread 0, so each gets an id of its own. */
const FIRST_IDLE_ID = -65536;

/**
 * @typedef {object} Task
 * @property {number} id its thread's, unless it is an idle task
 * @property {number} events how many it has, other than evidence
 * @property {number} latest its last event
 */

class Items {
    /** @param {About} about */
    constructor(about) {
        /** @type {number[][]} */
        const blocks = dataBlocks("items").map(block => JSON.parse(block));
        const { probes } = about;

        this.probes = probes;
        this.length = blocks.reduce((sum, block) => sum + block.length, 0) / NUMBERS_PER_ITEM;
        this.perBlock = blocks.length ? blocks[0].length / NUMBERS_PER_ITEM : 1;
        this.times = new Float64Array(this.length);
        this.cpus = new Int16Array(this.length);
        this.kinds = new Int32Array(this.length);
        /** A gap's count, an event's duration, or -1. */
        this.amounts = new Float64Array(this.length);
        this.taskOf = new Int32Array(this.length).fill(-1);
        this.failures = new Uint8Array(this.length);
        /** @type {Task[]} */
        this.tasks = [];
        /** @type {Map<number, number>} Places in `tasks`, by id. */
        this.taskPlaces = new Map();
        /** How many events each probe has. */
        this.counts = probes.map(() => 0);
        this.read(blocks);
        /** @type {(() => string[])[]} Most of the texts are never looked at. */
        this.texts = Array.from(document.querySelectorAll("script.texts"),
            block => once(() => JSON.parse(block.textContent || "")));
        this.slices = readSlices();
        this.cpuNumbers = [...new Set([...new Set(this.cpus), ...this.slices.keys()])]
            .filter(cpu => cpu >= 0).sort((a, b) => a - b);
        /** The probes that have events, with evidence last. */
        this.usedKinds = [...probes.keys()].filter(kind => this.counts[kind])
            .sort((a, b) => Number(probes[a].evidence) - Number(probes[b].evidence));
        /** @type {string[]} */
        this.colours = [];
        this.usedKinds.forEach((kind, rank) => this.colours[kind] = colourOf(rank));
        /** Whether a probe is a trigger whose calls another probe has recorded too. */
        this.isRepeat = probes.map(({ trigger, name }) => trigger && this.usedKinds.some(
            kind => !probes[kind].trigger && probes[kind].timed && probes[kind].name === name));
    }

    /** @param {number[][]} blocks */
    read(blocks) {
        let time = 0;
        let index = 0;

        for (const block of blocks)
            for (let at = 0; at < block.length; at += NUMBERS_PER_ITEM, index++) {
                this.times[index] = time += block[at];
                this.cpus[index] = block[at + 1];
                this.kinds[index] = block[at + 2];
                this.amounts[index] = block[at + 3];
                this.failures[index] = block[at + 5];
                if (this.kinds[index] >= 0)
                    this.count(index, block[at + 4] || FIRST_IDLE_ID + this.cpus[index]);
            }
    }

    /**
     * @param {number} index of an event
     * @param {number} id its task's
     */
    count(index, id) {
        let place = this.taskPlaces.get(id);

        if (place === undefined) {
            place = this.tasks.push({ id, events: 0, latest: index }) - 1;
            this.taskPlaces.set(id, place);
        }
        this.taskOf[index] = place;
        this.tasks[place].latest = index;
        this.tasks[place].events += Number(!this.probes[this.kinds[index]].evidence);
        this.counts[this.kinds[index]]++;
    }

    /** @param {boolean} isEvidence */
    countEvents(isEvidence) {
        return this.counts.filter((_, kind) => this.probes[kind].evidence === isEvidence)
            .reduce((sum, count) => sum + count, 0);
    }

    /**
     * An event's has a tab after its task.
     * @param {number} index
     */
    text(index) {
        return this.texts[Math.floor(index / this.perBlock)]()[index % this.perBlock];
    }

    /** @param {number} place */
    taskName(place) {
        return this.text(this.tasks[place].latest).split("\t")[0];
    }

    /** @param {number} kind */
    probeName(kind) {
        return this.probes[kind].event + (this.probes[kind].trigger ? " (trigger)" : "");
    }

    /**
     * Spans and waits count as calls here: they have a duration.
     * @param {number} index
     */
    isCall(index) {
        return this.kinds[index] >= 0 && this.amounts[index] >= 0;
    }

    /**
     * Whether an event is known to be an interrupt's, and not the task's that it is recorded for.
     * @param {number} index
     */
    isInInterrupt(index) {
        const slices = this.slices.get(this.cpus[index]);
        const { span, wait } = this.probes[this.kinds[index]];
        return Boolean(slices && !span && !wait && slices.isInterruptAt(this.end(index)) &&
            slices.isInterruptAt(this.start(index)));
    }

    /** @param {number} index */
    start(index) {
        return this.times[index] - (this.isCall(index) ? this.amounts[index] : 0);
    }

    /** @param {number} index */
    end(index) {
        return this.times[index];
    }

    /** @param {number} index */
    colour(index) {
        return this.colours[this.kinds[index]];
    }

    /** @param {number} index */
    label(index) {
        return `${this.probes[this.kinds[index]].name} ${formatDuration(this.amounts[index])}`;
    }

    /**
     * @param {number} index
     * @returns {Case}
     */
    describe(index) {
        const probe = this.probes[this.kinds[index]];
        const text = this.text(index);
        const isGap = this.kinds[index] === GAP;

        return {
            start: this.start(index),
            end: this.times[index],
            amount: this.isCall(index) ? formatDuration(this.amounts[index]) : "",
            text: isGap ? `lost ${formatCount(this.amounts[index])} (${text})` :
            probe ? (probe.trigger ? "[trigger] " : "") + text.replace("\t", "") : text,
            brief: probe && `${probe.name} in ${text.split("\t")[0]}`,
            cpu: this.cpus[index] < 0 ? undefined : this.cpus[index],
            task: probe && this.taskOf[index],
            item: index,
            isAlarming: isGap || this.failures[index] > 0,
        };
    }
}
