// The table of functions, and the callers and callees of the chosen one.
import {card, h, note} from "../dom.js";
import {baseName, groupedText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {matchesSearch} from "../shell.js";
import {link, state} from "../state.js";
import {table} from "../table.js";
/** @import {Column} from "../table.js" */
/** @import {Scene} from "./scene.js" */

/**
 * @param {Scene} scene
 * @param {number} id
 * @param {string} view
 */
export function functionLink({profile, model: {functions}}, id, view = "functions") {
    const {name, kind, host, host_share: share} = functions[id];
    const relation = `${share <= 0.5 ? "partly " : share < 0.95 ? "mostly " : ""}${kind === "named" ? "inlined in" : "under"}`;
    return [link({view, fn: id, file: 0, line: 0}, {title: name}, shortName(profile.functionName(id))),
        host > 0 && (share > 0.5 || kind !== "named") && h("span", {class: "faint"}, ` ${relation} ${shortName(functions[host].name)}`)];
}

/**
 * @param {Scene} scene
 * @param {number} id
 */
export function lineLink({profile: {lines}, model}, id) {
    return lines.number[id] > 0 && link({view: "source", fn: lines.fn[id], file: lines.file[id], line: lines.number[id]}, {},
        `${baseName(model.files[lines.file[id]].path)}:${lines.number[id]}`);
}

/**
 * The one that the address names, or else the usual one, or else the hottest.
 * @param {Scene} scene
 * @param {number} [usual]
 */
export function chosenFunction({model, costs}, usual) {
    return state.fn && model.functions[state.fn] ? state.fn : usual ?? costs().rankedFunctions()[0] ?? 0;
}

/**
 * @param {Scene} scene
 * @returns {(Column<number> | false)[]}
 */
export function functionColumns(scene) {
    const costs = scene.costs(), {self, total} = costs.functions, {functions, scope} = scene.model;
    return [
        {title: "Function", kind: "name", cell: id => functionLink(scene, id), order: id => functions[id].name},
        {title: "Self", help: "In its own code", cell: id => costs.meter(self[id]), order: id => self[id]},
        {title: scope.has_estimated_totals ? "Estimated total" : "Total", help: "With what it calls, and the kernel's work for it",
            cell: id => costs.meter(total[id]), order: id => total[id]},
        {title: "±", kind: "faint wide", help: "The sampling error of the total, in points, at 95%", cell: id => costs.errorOf(id)},
        costs.picked.isWhole && functions.some(fn => fn.calls !== undefined) && {title: "Calls", kind: "wide",
            order: id => functions[id].calls ?? -1, cell: id => functions[id].calls === undefined ? "" : groupedText(functions[id].calls)},
        {title: "Module", kind: "words faint wide", cell: id => scene.profile.moduleName(id), order: id => scene.profile.moduleName(id)},
    ];
}

/**
 * @param {Scene} scene
 * @param {number} id
 * @param {string} title
 * @param {Float64Array} amounts By function.
 * @param {string} [view] That its links lead to.
 */
export function neighbourTable(scene, id, title, amounts, view) {
    const costs = scene.costs();
    const rows = d3.range(1, amounts.length).filter(each => amounts[each] > 0).sort((one, other) => amounts[other] - amounts[one]);
    return rows.length ? table(title, [
        {title, kind: "name", cell: each => functionLink(scene, each, view)},
        {title: "Of its total", cell: each => costs.meter(amounts[each], costs.functions.total[id])},
    ], rows, {most: 12}) : note(`No ${title.toLowerCase()} were seen.`);
}

/**
 * @param {Scene} scene
 * @param {number} id
 */
export function functionFacts({profile, costs}, id) {
    const {self, total} = costs().functions;
    return [profile.moduleName(id), `${costs().text(total[id])} in all, of which ${costs().text(self[id])} in its own code`]
        .filter(Boolean).join(" · ");
}

/** @param {Scene} scene */
export function functionsPanel(scene) {
    const costs = scene.costs(), {functions, scope} = scene.model, id = chosenFunction(scene);
    if (!id)
        return card("Functions", note("There are no samples here."));
    const rows = costs.rankedFunctions().filter(each => matchesSearch(scene.profile.functionName(each)));
    const {callers, callees} = costs.neighboursOf(id);
    return h("div", {class: "panes functions"},
        h("section", {class: "card scrolls", "data-key": "functions"}, rows.length
            ? table("Functions", functionColumns(scene), rows, {sort: "Self", most: 50, isChosen: each => each === id})
            : note("No function with samples here has that in its name.")),
        h("section", {class: "card scrolls detail", "data-key": `function ${id}`},
            h("h2", {class: "code"}, functions[id].name),
            note(functionFacts(scene, id)),
            h("p", {class: "links"}, link({view: "source", fn: id, file: 0, line: 0}, {},
                scene.profile.moduleOf(id).is_python ? "Source" : "Source and assembly"),
                link({view: "flame", search: scene.profile.functionName(id), zoom: ""}, {}, "Find in the flame graph")),
            neighbourTable(scene, id, "Callers", callers), neighbourTable(scene, id, "Callees", callees),
            scope.has_estimated_stacks && note("The stacks are estimated from a call graph.")));
}
