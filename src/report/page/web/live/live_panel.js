// A running program's last moments. A new panel is a row in LIVE_CARDS.
import {colour, drawLine, plot} from "../canvas.js";
import {card, h, note} from "../dom.js";
import {bytesText, countText, durationText, groupedText, percentText, secondsText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {highlighted} from "../syntax.js";
import {meter, table} from "../table.js";
/** @import {Child} from "../dom.js" */
/** @import {Recent} from "../types.js" */

/** @typedef {(history: Recent[], now: Recent) => Child} LiveCard */

export const HISTORY_SECONDS = 60;

/**
 * @param {string} title
 * @param {string} figure
 * @param {Recent[]} history
 * @param {(recent: Recent) => number | null} valueOf
 * @param {(value: number) => string} text
 */
function trendCard(title, figure, history, valueOf, text) {
    const points = history.flatMap(recent => valueOf(recent) === null ? [] : [[recent.end_s, Number(valueOf(recent))]]);
    const low = history[0].end_s, high = Math.max(history[history.length - 1].end_s, low + 10);
    const [, top] = d3.nice(0, (d3.max(points, point => point[1]) || 1) * 1.05, 3);
    return card([title, h("b", {class: "figure"}, figure)],
        plot(`${title} over time`, 110, {low, high, text: time => `${time} s`}, {low: 0, high: top, text}, (pen, x, y) => {
            drawLine(pen, "running", points.map(([time, value]) => [x(time), y(value)]));
            pen.fillStyle = colour("running");
            for (const [time, value] of points.slice(-1))
                pen.fillRect(x(time) - 2.5, y(value) - 2.5, 5, 5);
        }));
}

/** @param {Recent} recent */
function residentBytes({timeline}) {
    return timeline.at(-1)?.resident_bytes ?? timeline.at(-2)?.resident_bytes ?? null;
}

/** @type {LiveCard} */
function machineCard(_, {timeline}) {
    const moments = timeline.slice(-2), length = d3.sum(moments, moment => moment.length_s);
    const loads = (moments.at(-1)?.cpu_loads ?? [])
        .map((__, cpu) => d3.sum(moments, moment => (moment.cpu_loads[cpu] ?? 0) * moment.length_s) / length);
    return card(["Load per CPU", h("small", {}, "the whole machine")],
        h("div", {class: "loads"}, loads.map((load, cpu) => meter(`CPU ${cpu}`, percentText(load), load))));
}

/** @type {LiveCard} */
function liveStagesCard(_, {stages, wall_s: wall}) {
    return card("Stages", stages.length ? table("Stages now", [
        {title: "Stage", kind: "name", cell: stage => shortName(stage.name)},
        {title: "Wall", cell: stage => meter(secondsText(stage.wall_s, wall), percentText(stage.wall_s / wall), stage.wall_s / wall)},
        {title: "CPU", cell: stage => secondsText(stage.cpu_s, wall)},
        stages.some(stage => stage.median_s) && {title: "Median", kind: "wide", cell: stage => stage.median_s ? durationText(stage.median_s) : ""},
    ], stages) : note("No sample fell in a stage."));
}

/** @type {LiveCard} */
function liveFunctionsCard(_, {functions, cpu_s: cpu}) {
    /** @param {number} seconds */
    const cost = seconds => meter(secondsText(seconds, cpu), percentText(seconds / cpu), seconds / cpu);
    return card("Hot functions", functions.length ? table("Functions now", [
        {title: "Function", kind: "name", cell: fn => fn.name.endsWith("+?") ? [fn.module, h("span", {class: "faint"}, " not named yet")]
            : [shortName(fn.name), fn.runs_under && h("span", {class: "faint"}, ` under ${shortName(fn.runs_under)}`)]},
        {title: "Self", cell: fn => cost(fn.self_s)},
        {title: "Total", kind: "wide", cell: fn => cost(fn.total_s)},
    ], functions) : note("The program is not using the CPU."));
}

/** @type {LiveCard} */
function liveScriptCard(_, {script_lines: lines, cpu_s: cpu}) {
    return lines.length > 0 && card("Script lines", table("Script lines now", [
        {title: "Line", kind: "words place-name", cell: row => `${row.file}:${row.line}`},
        {title: "Source", kind: "name", cell: row => h("code", {}, highlighted(row.source.trim(), "python"))},
        {title: "With libraries", cell: ({total_s: total}) => meter(secondsText(total, cpu), percentText(total / cpu), total / cpu)},
    ], lines));
}

/** @type {Record<string, LiveCard[]>} */
const LIVE_CARDS = {
    gauges: [
        (history, now) => trendCard("CPUs busy", (now.cpu_s / now.wall_s).toFixed(2), history, each => each.cpu_s / each.wall_s, String),
        (history, {frames_per_s: rate, script_lines: lines}) => rate === null
            ? card("Frames a second", note(lines.length ? "The script has marked no frames. whyslow.frame() ends one."
                : "The program has marked no frames. whyslow_frame(), in whyslow.h, ends one."))
            : trendCard("Frames a second", rate < 99.5 ? rate.toFixed(1) : countText(rate), history, each => each.frames_per_s, String),
        (history, now) => trendCard("Memory", residentBytes(now) ? bytesText(Number(residentBytes(now))) : "", history, residentBytes, bytesText),
        machineCard,
    ],
    columns: [liveStagesCard, (history, now) => h("div", {}, liveScriptCard(history, now), liveFunctionsCard(history, now))],
};

/**
 * @param {Recent[]} history
 * @param {Child[]} more It comes after the gauges.
 */
export function livePanel(history, more) {
    const now = history.at(-1);
    if (!now)
        return note("Nothing has been recorded yet.");
    return [
        ...Object.entries(LIVE_CARDS).flatMap(([kind, cards], index) =>
            [...index === 1 ? more : [], h("div", {class: kind}, cards.map(make => make(history, now)))]),
        note(`These are the last ${now.wall_s.toFixed(1)} s that were recorded: ${groupedText(now.samples)} samples`,
            now.lost_samples ? `, and ${groupedText(now.lost_samples)} that were lost.` : ".", " The other tabs have the run so far."),
    ];
}
