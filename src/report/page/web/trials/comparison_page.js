// The page of `whyslow compare`.
import {colour, plot} from "../canvas.js";
import {card, h, note, refill, warningList} from "../dom.js";
import {tickText} from "../figures.js";
import {d3} from "../libraries.js";
import {matchesSearch, Shell} from "../shell.js";
import {followState} from "../state.js";
import {Difference} from "./difference.js";
import {intervalTable} from "./intervals.js";
/** @import {ComparisonModel} from "../types.js" */
/** @import {Columns} from "../unpack.js" */

/** @param {ComparisonModel} model */
function runsCard({sides}) {
    const times = sides.map(side => side.wall_s.map(Number)), rounds = times[0].length;
    if (rounds < 2)
        return null;
    const [low, high] = d3.nice(0.98 * Number(d3.min(times.flat())), 1.02 * Number(d3.max(times.flat())), 4);
    const across = {low: 0.5, high: rounds + 0.5, text: String, title: "round", ticks: d3.ticks(1, rounds, 8).filter(Number.isInteger)};
    return card("Every run's wall time", h("p", {class: "legend"}, h("span", {class: "faint"}, "■ before"),
        h("span", {style: "color: var(--accent)"}, "● after")),
        plot("Wall time against round", 170, across, {low, high, text: tickText}, (pen, x, y) => times.forEach((side, isAfter) => {
            pen.fillStyle = colour(isAfter ? "accent" : "faint");
            side.forEach((seconds, round) => {
                pen.beginPath();
                pen.roundRect(x(round + 1) - 3.5, y(seconds) - 3.5, 7, 7, isAfter ? 4 : 0);
                pen.fill();
            });
        })));
}

/** @param {ComparisonModel} model */
function comparisonOverview(model) {
    const split = model.answer.indexOf(":") + 1;
    return [
        h("section", {class: "answer"}, h("p", {class: "verdict"}, h("b", {}, model.answer.slice(0, split)), model.answer.slice(split)),
            model.gate && h("p", {}, h("b", {}, model.gate)),
            h("ul", {}, model.explanations.map(each => h("li", {}, each.message)))),
        h("section", {class: "card"}, intervalTable(model.chief_rows), note(model.method)),
        h("div", {class: "columns"}, runsCard(model), warningList(model.warnings)),
    ];
}

/**
 * @param {ComparisonModel} model
 * @param {Columns} columns
 */
export function showComparison(model, columns) {
    const shell = new Shell(), difference = new Difference(model, columns);
    refill(shell.title, model.sides.map((side, isAfter) =>
        h("div", {title: side.words}, h("small", {}, isAfter ? "after " : "before "), side.words)));
    followState(() => shell.show([
        {id: "overview", title: "Overview", render: () => comparisonOverview(model)},
        {id: "flame", title: "Flame graph", render: () => difference.render(), searches: true, fills: true},
        {id: "intervals", title: "All intervals", searches: true, render: () =>
            h("section", {class: "card"}, intervalTable(model.all_rows.filter(row => row.is_heading || matchesSearch(row.name))))},
    ]));
}
