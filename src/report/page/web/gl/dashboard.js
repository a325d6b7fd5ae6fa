// The figures of each GL frame over time, for the saved page and the live one.
import {colour, drawLine, plot} from "../canvas.js";
import {card, h, note} from "../dom.js";
import {baseName, bytesText, countText, durationText, groupedText} from "../figures.js";
import {d3} from "../libraries.js";
import {change, state} from "../state.js";
import {table} from "../table.js";
/** @import {GlDashboard, GlFigures, GlFrames, GlModel} from "./gl_types.js" */
/** @import {Scene} from "../profile/scene.js" */

/** @type {[keyof GlFigures, string, (value: number) => string][]} */
const GL_SERIES = [["frame_s", "Frame time", durationText], ["device_s", "GPU time", durationText], ["swap_s", "In the swap", durationText],
    ["stall_s", "Stalled", durationText], ["draw_calls", "Draw calls", countText], ["primitives", "Primitives", countText],
    ["state_changes", "State changes", countText], ["uploaded_bytes", "Uploaded", bytesText], ["read_back_bytes", "Read back", bytesText],
    ["shader_compiles", "Shader compiles", countText]];

/** @param {string} key */
function isSeriesHidden(key) {
    return state.hide.split(" ").includes(key);
}

export function seriesSwitches() {
    /** @param {string} key */
    const toggle = key => change({hide: GL_SERIES.map(([each]) => each).filter(each => isSeriesHidden(each) !== (each === key)).join(" ")},
        "replace");
    return h("div", {class: "chooser series", role: "group", "aria-label": "Series"}, GL_SERIES.map(([key, title]) =>
        h("button", {"aria-pressed": String(!isSeriesHidden(key)), "data-key": `series ${key}`, onclick: () => toggle(key)}, title)));
}

/**
 * Over the frames for which it is known; null if there are none. A captured frame's times are the capture's.
 * @param {GlFrames[]} rows
 * @param {keyof GlFigures} key
 */
export function meanOfFrames(rows, key) {
    const known = rows.filter(row => row[key] !== null && !row.captured), count = d3.sum(known, row => row.count);
    return count ? d3.sum(known, row => Number(row[key]) * row.count) / count : null;
}

/**
 * @param {GlFrames[]} rows
 * @param {GlFrames[]} recent Those that the figure beside each title is of.
 * @param {number} low
 * @param {number} high
 */
export function seriesCards(rows, recent, low, high) {
    return h("div", {class: "gauges"}, GL_SERIES.filter(([key]) => !isSeriesHidden(key)).map(([key, title, text]) => {
        const mean = meanOfFrames(recent, key), shown = rows.filter(row => row[key] !== null && !(row.captured && key.endsWith("_s")));
        const points = shown.map(row => [row.start_s, key === "frame_s" ? row.longest_s : Number(row[key])]);
        // The first frames load everything, and would flatten all the others.
        const steady = points.filter((_, index) => shown[index].frame > 2),
            [, top] = d3.nice(0, (d3.max(steady.length ? steady : points, point => point[1]) || 1) * 1.05, 3);
        /** @param {number} value */
        const label = value => value ? text(value) : "0";
        return card([title, h("b", {class: "figure"},
            mean === null ? "unknown" : mean > 0 && mean < 1 && !key.endsWith("_s") ? "under 1" : label(mean))],
            points.length > 0 && plot(`${title} over time`, 96, {low, high, text: time => `${Number(time.toFixed(3))} s`},
                {low: 0, high: top, text: label}, (pen, x, y) => {
                drawLine(pen, "running", points.map(([time, value]) => [x(Math.max(time, low)), y(Math.min(value, top))]));
                pen.fillStyle = colour("queued");
                for (const [time] of points.filter(point => point[1] > top))
                    pen.fillRect(x(Math.max(time, low)) - 2, y(top) - 4, 4, 4);
            }));
    }));
}

/** @param {GlDashboard} gl */
export function limitLine({limit_words: words, renderer, version}) {
    const split = words.indexOf(":") + 1;
    return h("div", {}, words && h("p", {class: "limit"}, h("b", {}, words.slice(0, split)), words.slice(split)), note(`${renderer} · ${version}`));
}

/** @param {GlModel} gl */
function timedCallsCard({calls}) {
    const rows = calls.flatMap(({name, places}) => places.map(place => ({call: name, ...place}))).sort((one, other) => other.host_s - one.host_s);
    return rows.length > 0 && card(["Swaps, stalls, transfers and builds", h("small", {}, "in the whole profile")], table("Timed calls", [
        {title: "Call", kind: "words", cell: row => row.call},
        {title: "Time", cell: row => durationText(row.host_s)},
        {title: "Calls", cell: row => groupedText(row.calls)},
        {title: "Bytes", kind: "wide", cell: row => row.bytes ? bytesText(row.bytes) : ""},
        {title: "From", kind: "name", cell: row => [row.name, row.line !== null && h("small", {}, `${baseName(row.file ?? "")}:${row.line}`)]},
    ], rows, {most: 20}));
}

/** @param {Scene} scene */
export function glPanel({model: {gl}, picked}) {
    if (!gl)
        return null;
    const {from, to, hasRange} = picked().filter, rows = gl.timeline.filter(row => !hasRange || (row.start_s >= from && row.start_s < to));
    const steady = rows.filter(row => row.frame > 2);
    return [limitLine(gl), seriesSwitches(),
        rows.length ? seriesCards(rows, steady.length ? steady : rows, rows[0].start_s,
            Math.max(rows[rows.length - 1].start_s, rows[0].start_s + 0.001))
            : note("No frame began in this time."),
        note(`${groupedText(d3.sum(rows, row => row.count))} frames. The figures are means for a frame, after the first two.`), timedCallsCard(gl)];
}
