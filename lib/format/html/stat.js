// SPDX-License-Identifier: LGPL-2.1-or-later
// The model of stat's results, as lib/format/html/stat_page.c writes them.
"use strict";

const STAT_LANES_MAX = 16;
const STAT_LANE_HEIGHT = 26;

/**
 * A line of `stat --format json`.
 * @typedef {Record<string, any> & {key: Record<string, unknown>, count: number}} Row
 */

/**
 * @typedef {object} Result
 * @property {number} from
 * @property {number} to
 * @property {Record<string, number>} lost by cause
 * @property {Map<string, Row>} rows by the name of their key
 * @property {Record<string, number> | null} spans
 * @property {{rows: number, count: number} | null} leftOut by --top
 */

/**
 * Keeps integers that a number would round as their digits.
 * @param {string} line
 */
function parseExactly(line) {
    return JSON.parse(line.replace(/"(?:[^"\\]|\\.)*"|-?\d{16,}/g,
        token => token[0] === "\"" ? token : `"${token}"`));
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function formatValue(value) {
    if (Array.isArray(value))
        return `{${value.map(formatValue).join(", ")}}`;
    if (value !== null && typeof value === "object")
        return `{${Object.entries(value).map(pair => pair.map(formatValue).join("=")).join(", ")}}`;
    // As JSON has them, so that they cannot hide or reorder what is around them.
    return value === null ? "(fault)" : String(value).replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu,
        mark => `\\u${Number(mark.codePointAt(0)).toString(16).padStart(4, "0")}`);
}

/**
 * @param {Row} row
 * @param {string} label
 */
function formatKey(row, label) {
    const name = new Map(Object.entries(row.names || {})).get(label);
    return formatValue(row.key[label]) + ((row.cut || []).includes(label) ? "..." : "") +
        (name ? ` (${formatValue(name)})` : "");
}

/** @param {Row} row */
function nameOfRow(row) {
    return Object.keys(row.key)
        .map(label => `${label}=${formatKey(row, label)}`).join(" ") || "all";
}

/**
 * @param {About} about
 * @param {string} block
 * @returns {Result}
 */
function parseResult(about, block) {
    const [head, ...lines] = block.trim().split("\n").map(parseExactly);
    const relative = (/** @type {Amount} */ time) => Number(BigInt(time) - BigInt(about.origin));
    /** @type {Map<string, Row>} */
    const rows = new Map();

    for (const row of lines.filter(line => line.key)) {
        // Different keys can have one name, as two static functions do.
        let name = nameOfRow(row);
        for (let n = 2; rows.has(name); n++)
            name = `${nameOfRow(row)} #${n}`;
        rows.set(name, row);
    }
    return { from: relative(head.from), to: relative(head.to), lost: head.lost, rows,
        spans: (lines.find(line => line.spans) || { spans: null }).spans,
        leftOut: (lines.find(line => line.left_out) || { left_out: null }).left_out };
}

/**
 * @param {Result} result
 * @param {string} name
 * @param {About["columns"][0]} column
 * @returns {Case}
 */
function describeRow(result, name, column) {
    const row = /** @type {Row} */ (result.rows.get(name));
    const values = row.hist[column.label];
    const format = (/** @type {string} */ mark) => formatAmount(values[mark], column.duration);
    return { start: result.from, end: result.to, amount: format("max"),
        text: `${name}: ${formatCounted(row.count, "hit")}, ` +
            `p50 ${format("p50")}, p99 ${format("p99")}` };
}

/**
 * @param {Result[]} results
 * @param {About["columns"][0]} column
 */
function worstRows(results, column) {
    const cases = results.flatMap(result => [...result.rows]
        .map(([name, row]) => ({ result, name, max: row.hist[column.label].max }))
        .filter(({ max }) => max !== null));
    return {
        scope: `The greatest ${column.label} of each row` +
            `${results.length > 1 ? " in each interval" : ""}, over all rows.`,
        cases: worstIndices(cases.map(({ max }) => Number(max))).map(index => {
            const { result, name } = cases[index];
            const time = results.length > 1 ? `+${formatDuration(result.to, 4)} ` : "";
            return { ...describeRow(result, name, column), brief: time + name };
        }),
    };
}

/**
 * @param {Result[]} intervals
 * @param {string} name
 * @param {About["columns"][0]} column
 * @returns {Samples}
 */
function bucketSamples(intervals, name, column) {
    const samples = intervals.flatMap(interval => {
        const row = interval.rows.get(name);
        /** @type {Distribution["buckets"]} */
        const buckets = row ? row.hist[column.label].buckets : [];
        return buckets.map(bucket => ({ interval, bucket }));
    });
    return {
        starts: samples.map(({ interval }) => interval.from),
        ends: samples.map(({ interval }) => interval.to),
        values: samples.map(({ bucket }) => (Number(bucket[0]) + Number(bucket[1])) / 2),
        counts: samples.map(({ bucket }) => bucket[2]),
        describe: index => describeRow(samples[index].interval, name, column),
    };
}

/**
 * @param {Result} total
 * @param {Result[]} intervals
 * @param {About["columns"][0]} column
 * @returns {Series[]}
 */
function histogramSeries(total, intervals, column) {
    return [...total.rows].filter(([, row]) => row.hist[column.label].max !== null).map(
        ([name, row]) => {
            const values = row.hist[column.label];
            /** @type {Distribution} */
            const distribution = {
                marks: PER_MILLE.map(([mark]) => [mark, values[mark]]),
                buckets: values.buckets,
            };
            return {
                name: name === "all" ? column.label : `${column.label} of ${name}`,
                axis: column.label,
                isDuration: column.duration,
                count: distribution.buckets.reduce((sum, bucket) => sum + bucket[2], 0),
                distribution: () => distribution,
                samples: () => bucketSamples(intervals, name, column),
            };
        });
}

/**
 * A bar for each interval, as tall as the row's hits a second.
 * @param {Result[]} intervals
 * @param {string} name
 * @param {string} colour
 * @param {number[]} losses
 * @returns {Lane}
 */
function rateLane(intervals, name, colour, losses) {
    const counts = intervals.map(({ rows }) => (rows.get(name) || { count: 0 }).count);
    const rates = intervals.map(({ from, to }, n) => counts[n] / Math.max(to - from, 1));
    const highest = rates.reduce((most, rate) => Math.max(most, rate));

    return {
        label: name,
        height: STAT_LANE_HEIGHT,
        losses,
        holds: () => false,
        depthOf: () => 0,
        isEmptyIn: () => false,
        draw(pen, view) {
            pen.fillStyle = colour;
            intervals.forEach(({ from, to }, n) => {
                const height = Math.max(rates[n] / highest * STAT_LANE_HEIGHT, 1);
                const left = Math.max(view.x(from), 0);
                const right = Math.min(view.x(to), view.width);
                if (counts[n] && right >= left)
                    pen.fillRect(left, STAT_LANE_HEIGHT - height,
                        Math.max(right - left - 1, 1), height);
            });
        },
        pick(view, x) {
            const n = firstIndex(intervals.length, i => intervals[i].to >= view.time(x));
            return counts[n] ? { start: intervals[n].from, end: intervals[n].to, amount: "",
                text: `${name}: ${formatCounted(counts[n], "hit")}` } : null;
        },
    };
}

/**
 * @param {Row} row
 * @param {About["columns"][0]} column
 */
function formatCell(row, { role, label, duration }) {
    if (role === "by")
        return formatKey(row, label);
    const value = role === "hist" ? row.hist[label].max : row[role][label];
    const unreadable = ((row.unreadable || {})[role] || {})[label];
    const isCut = role === "last" && (row.cut || []).includes(label);
    return (value === null && role !== "last" ? "-" :
        duration && value !== null ? formatAmount(value, true) : formatValue(value)) +
        (isCut ? "..." : "") + (unreadable ? ` (${formatCount(unreadable)} unreadable)` : "");
}

/**
 * @param {Row} row
 * @param {About["columns"][0]} key
 * @returns {string[]}
 */
function framesOfKey(row, { label, stack }) {
    if (!stack || !row.key[label])
        return [formatKey(row, label)];
    return [...(row.cut || []).includes(label) ? ["..."] : [],
        .../** @type {string[]} */ (row.key[label]).map(formatValue).map(functionOf).reverse()];
}

/**
 * As in folded output, the keys make the frames, and a lone sum takes the place of the count.
 * @param {About} about
 * @param {Result} total
 * @returns {Stacks}
 */
function stacksOfRows({ columns }, total) {
    const keys = columns.filter(({ role }) => role === "by");
    const sums = columns.filter(({ role }) => role === "sum");
    const sum = sums.length === 1 ? sums[0] : null;

    return {
        list: !keys.some(({ stack }) => stack) ? [] : [...total.rows.values()].map(row =>
            [keys.flatMap(key => framesOfKey(row, key)),
                sum ? Number(row.sum[sum.label]) : row.count]),
        format: weight => sum ? formatAmount(weight, sum.duration) : formatCounted(weight, "hit"),
    };
}

/**
 * @param {About} about
 * @param {Model} model
 * @param {Result} total
 * @param {Result[]} intervals
 * @returns {Selected}
 */
function selectRows(about, model, total, intervals) {
    const shown = intervals.length ? [...total.rows.keys()].slice(0, STAT_LANES_MAX) : [];
    const columns = about.columns.filter(({ role }) => role === "hist");
    const losses = model.gaps.map(gap => gap.time);
    /** @type {[string, string][]} */
    const legend = shown.map((name, n) => [name, colourOf(n)]);

    return {
        groups: !shown.length ? [] : [{
            id: "rates", share: 0.6, note: "Each row is drawn to its own scale.",
            title: `Rate of hits in the ${shown.length < total.rows.size ? "first " : ""}rows`,
            lanes: legend.map(([name, colour]) => rateLane(intervals, name, colour, losses)),
            legend: [...legend, ...legendOfMarks(model)],
        }],
        series: columns.flatMap(column => histogramSeries(total, intervals, column)),
        stacks: stacksOfRows(about, total),
        worst(series) {
            const column = columns.find(({ label }) => series && label === series.axis);
            return column ? worstRows(intervals.length ? intervals : [total], column) :
                { scope: "No row has a histogram.", cases: [] };
        },
        indices: new Int32Array(0),
    };
}

/**
 * @param {About} about
 * @returns {Model}
 */
function statModel(about) {
    const [total] = dataBlocks("total").map(block => parseResult(about, block));
    const intervals = dataBlocks("interval").map(block => parseResult(about, block));
    const rows = [...total.rows.values()];
    const keys = about.columns.filter(({ role }) => role === "by");
    const statistics = about.columns.filter(({ role }) => role !== "by");
    /** @type {Model} */
    const model = {
        headline: `${formatCounted(rows.reduce((sum, row) => sum + row.count, 0), "hit")} in ` +
            `${formatCounted(rows.length, "row")} over ${formatDuration(total.to - total.from)}` +
            (total.leftOut ? `; left out ${formatCounted(total.leftOut.count, "hit")} in ` +
                formatCounted(total.leftOut.rows, "row") : ""),
        first: total.from,
        last: total.to,
        gaps: (intervals.length ? intervals : [total]).flatMap(({ to, lost }) =>
            Object.entries(lost).map(([cause, count]) => ({ time: to, cpu: -1, count, cause }))),
        triggers: [],
        overwritten: [],
        notices: total.spans ? [{ time: total.to, text: "spans: " + Object.entries(total.spans)
            .map(([name, count]) => `${formatCount(count)} ${name}`).join(", ") }] : [],
        items: null,
        table: {
            headings: [...keys.map(({ label }) => label), "count",
                ...statistics.map(({ role, label }) =>
                    `${role === "hist" ? "max" : role} ${label}`)],
            rows: lazily(rows, row => [...keys.map(column => formatCell(row, column)),
                formatCount(row.count), ...statistics.map(column => formatCell(row, column))]),
        },
        select: () => selectRows(about, model, total, intervals),
    };
    return model;
}
