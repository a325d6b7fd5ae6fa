// The rows of a comparison, each with its interval drawn on one logarithmic scale.
import {h, note} from "../dom.js";
import {groupedText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {link, state} from "../state.js";
/** @import {ComparedRow} from "../types.js" */

const USUAL_INTERVALS = 150, MOST_INTERVALS = 3000, WIDEST_FACTOR = 8;

/**
 * @param {ComparedRow} row
 * @param {number} reach The logarithm of the ratio at either end.
 */
function intervalBar({low, value, high, change, interval}, reach) {
    /** @param {number} ratio */
    const at = ratio => 50 + 50 * Math.min(Math.max(Math.log(ratio) / reach, -1), 1);
    const left = at(low ?? 0), right = at(high ?? Infinity), mark = `var(--${change === "slower" || change === "faster" ? change : "faint"})`;
    return h("div", {class: "interval", role: "img", "aria-label": interval || "no interval", style: `color: ${mark}`},
        interval && value !== null && [
            h("i", {class: `${left ? "" : "goes-left"} ${right < 100 ? "" : "goes-right"}`, style: `left: ${left}%; width: ${right - left}%`}),
            Math.abs(Math.log(value)) <= reach && h("b", {style: `left: ${at(value)}%`})]);
}

/** @param {ComparedRow[]} all */
export function intervalTable(all) {
    const rows = all.slice(0, state.all ? MOST_INTERVALS : USUAL_INTERVALS);
    const widest = d3.max(rows, ({value, interval}) => interval && value ? Math.abs(Math.log(value)) : 0) ?? 0;
    const factor = [1.1, 1.25, 1.5, 2, 3, 5].find(each => Math.log(each) > 1.2 * widest) ?? WIDEST_FACTOR;
    /** @type {(tag: "th" | "td", cells: import("../dom.js").Child[]) => HTMLElement} */
    const line = (tag, cells) => h("tr", {}, cells.map((cell, index) =>
        h(tag, {class: ["name", "wide", "wide", "", "faint wide", "scale", "words wide"][index]}, cell)));
    const scale = h("div", {class: "ends"}, [`÷${factor}`, "same", `×${factor}`].map(words => h("span", {}, words)));
    return [
        h("table", {"aria-label": "Intervals", class: "intervals"},
            h("thead", {}, line("th", ["What", "Before", "After", "Ratio", "95% interval", scale, "Verdict"])),
            h("tbody", {}, rows.map(row => row.is_heading ? h("tr", {}, h("th", {colspan: 7, class: "text group"}, row.name))
                : line("td", [h("span", {title: row.name}, shortName(row.name)), row.before, row.after, row.ratio, row.interval,
                    intervalBar(row, Math.log(factor)), h("span", {class: row.change}, row.verdict)])))),
        rows.length < all.length && note(`${groupedText(all.length - rows.length)} more. `, !state.all && link({all: 1}, {}, "Show them")),
    ];
}
