// The page of `whyslow sweep`: for the run and for each stage, its speed-up under each setting.
import {colour, drawLine, plot} from "../canvas.js";
import {card, h, note, warningList} from "../dom.js";
import {durationText, percentText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {Shell} from "../shell.js";
import {followState, link, state} from "../state.js";
import {table} from "../table.js";
/** @import {SweepModel, SweptRow} from "../types.js" */

const USUAL_SWEPT_ROWS = 12;

/**
 * @param {SweepModel} model
 * @param {SweptRow} row
 */
function scalingPlot({variable, settings, base}, {name, times}) {
    const places = settings.map((value, index) => variable ? index : Number(value));
    const known = d3.range(0, times.length).filter(index => times[index].speedup !== null).sort((one, other) => places[one] - places[other]);
    const first = Math.min(...places), last = Math.max(...places), margin = variable ? 0.5 : Math.max(0.06 * (last - first), 0.1);
    const ideal = variable ? 1 : last / places[base];
    const [, high] = d3.nice(0, 1.1 * Math.max(d3.max(times, time => time.speedup) ?? 1, ideal), 5);
    const across = {low: first - margin, high: last + margin, title: variable ?? "threads",
        ticks: places.filter((_, index) => !(index % Math.ceil(places.length / 8))),
        text: (/** @type {number} */ place) => variable ? settings[place].slice(0, 48 / Math.min(places.length, 8)) : String(place)};
    return plot(`Speed-up of ${name} against ${across.title}`, 170, across, {low: 0, high, text: value => `${value}×`}, (pen, x, y) => {
        drawLine(pen, "faint", [[x(first), y(1)], [x(last), y(ideal)]], [4, 3]);
        if (!variable)
            drawLine(pen, "running", known.map(index => [x(places[index]), y(Number(times[index].speedup))]));
        pen.fillStyle = colour("running");
        for (const index of known) {
            const {speedup, speedup_low: least, speedup_high: most} = times[index], at = x(places[index]);
            const top = y(Math.min(most ?? high, high)), bottom = y(least ?? 0);
            pen.fillRect(at - 3.5, y(Number(speedup)) - 3.5, 7, 7);
            if (index !== base)
                pen.fillRect(at - 1, top, 2, bottom - top);
        }
    });
}

/**
 * @param {SweepModel} model
 * @param {SweptRow} row
 */
function sweptCard(model, row) {
    const rows = row.times.map((time, index) => ({...time, index}));
    return card(h("span", {title: row.name}, shortName(row.name)), scalingPlot(model, row), table(row.name, [
        {title: model.variable ? "Setting" : "Threads", kind: "name",
            cell: ({index}) => [model.settings[index] || "(empty)", index === row.best && h("b", {}, " best")]},
        {title: "Time", cell: time => time.wall_s === null ? "–" : durationText(time.wall_s)},
        {title: "Speed-up", cell: time => time.speedup?.toFixed(2)},
        {title: "±", kind: "faint", cell: ({index, speedup, speedup_low: least, speedup_high: most}) =>
            speedup === null || index === model.base ? "" : most === null ? "±?" : `±${((most - Number(least)) / 2).toFixed(2)}`},
        !model.variable && {title: "Efficiency", cell: time => time.efficiency === null ? "" : percentText(time.efficiency)},
    ], rows), row.limit && h("p", {class: "limit"}, row.limit));
}

/** @param {SweepModel} model */
export function showSweep(model) {
    const shell = new Shell();
    shell.title.textContent = shell.title.title = model.command;
    shell.facts.textContent = `${model.method}.`;
    followState(() => shell.show([{id: "overview", title: model.variable ? "Settings" : "Scaling", render: () => [
        h("section", {class: "answer"}, h("p", {class: "verdict"}, model.answer),
            note("Bars and ± are at 95%. ", model.variable ? "The dashed line is the first setting." : "The dashed line is ideal scaling.")),
        h("div", {class: "multiples"}, model.rows.slice(0, state.all ? Infinity : USUAL_SWEPT_ROWS).map(row => sweptCard(model, row))),
        !state.all && model.rows.length > USUAL_SWEPT_ROWS && note(link({all: 1}, {}, "Show the shorter stages too")),
        warningList(model.warnings),
    ]}]));
}
