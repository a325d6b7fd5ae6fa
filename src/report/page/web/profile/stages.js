// The table of stages, and the calls of the chosen one.
import {card, h, note, splitBar, swatch} from "../dom.js";
import {durationText, errorText, groupedText, percentText, secondsText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {link, state} from "../state.js";
import {meter, table} from "../table.js";
import {callCharts} from "./call_charts.js";
import {StageCalls} from "./stage_figures.js";
/** @import {Scene} from "./scene.js" */

/** As in profile/stages/model.h. */
const ACTIVITIES = [["running", "vector arithmetic"], ["kernel", "scalar work"], ["queued", "waiting for memory"],
    ["outside", "copying and allocation"], ["locked", "synchronization"], ["text", "in the kernel"], ["idle", "waiting"],
    ["flame-own", "interpreting Python"], ["load", "in the device's driver"], ["line", "unknown"]];

/**
 * The costliest first.
 * @param {Scene} scene
 */
export function shownStages({model, stages, profile, picked}) {
    const figures = stages(), device = profile.devices?.stageSeconds(picked().filter);
    /** @param {number} id */
    const cost = id => profile.isImported ? figures[id].cpu_s : Math.max(figures[id].wall_s, device?.[id] ?? 0);
    return d3.range(1, figures.length)
        .filter(id => model.stages[id].is_shown && cost(id) + figures[id].cpu_s + (figures[id].calls ?? 0) > 0)
        .sort((one, other) => cost(other) - cost(one));
}

/**
 * Each under the one that it mostly runs in.
 * @param {Scene} scene
 * @param {number[]} ids
 */
function nestedStages({model}, ids) {
    const present = new Set(ids);
    const children = d3.group(ids, id => present.has(model.stages[id].parent) ? model.stages[id].parent : 0);
    /** @type {(parent: number, depth: number) => {id: number, depth: number}[]} */
    const under = (parent, depth) => (children.get(parent) ?? []).flatMap(id => [{id, depth}, ...under(id, depth + 1)]);
    return under(0, 0);
}

/**
 * @param {Scene} scene
 * @param {number[]} ids
 * @param {boolean} isDetailed
 * @param {number} chosen
 */
export function stageTable(scene, ids, isDetailed, chosen = 0) {
    const {profile, model} = scene, figures = scene.stages(), {from, to} = scene.picked().filter, wall = to - from;
    const rows = nestedStages(scene, ids.slice(0, isDetailed ? Infinity : 8));
    const hasCalls = rows.some(({id}) => figures[id].calls), whole = profile.isImported ? scene.costs().whole : wall;
    const device = profile.devices?.stageSeconds(scene.picked().filter);
    /** @param {number | null} seconds */
    const lengthText = seconds => seconds === null ? "" : durationText(seconds);
    return table("Stages", [
        {title: "Stage", kind: "name", cell: ({id, depth}) => link({view: "stages", stage: id},
            {title: model.stages[id].name, style: `margin-left: ${Math.min(depth, 8)}em`}, shortName(profile.stageName(id)))},
        !profile.isImported && {title: "Wall", help: "Summed over the threads that were in it", cell: ({id}) =>
            meter(secondsText(figures[id].wall_s, wall), percentText(figures[id].wall_s / wall), figures[id].wall_s / wall)},
        !profile.isImported && rows.some(({id}) => figures[id].error_s) && {title: "±", kind: "faint wide",
            help: "The sampling error, in points, at 95%", cell: ({id}) => figures[id].error_s ? errorText(figures[id].error_s / wall) : ""},
        {title: model.run.unit ? "Total" : "CPU", help: "On every thread. With ~, it is doubtful which stage other threads worked for",
            cell: ({id}) => figures[id].cpu_s > 0 ? (model.stages[id].is_doubtful ? "~" : "") + profile.costText(figures[id].cpu_s, whole) : "–"},
        device !== undefined && {title: "Device", help: "Of the OpenCL commands that it queued, whenever they ran",
            cell: ({id}) => device[id] > 0 ? secondsText(device[id], wall) : "–"},
        hasCalls && {title: "Calls", kind: "wide", help: "With ~, an estimate",
            cell: ({id}) => figures[id].calls ? (figures[id].is_prorated ? "~" : "") + groupedText(figures[id].calls) : ""},
        hasCalls && !model.ranks && {title: "Median", kind: "wide", help: "After the warm-up", cell: ({id}) => lengthText(figures[id].median_s)},
        hasCalls && !model.ranks && isDetailed && {title: "p95", kind: "wide", cell: ({id}) => lengthText(figures[id].p95_s)},
    ], rows, {most: 60, isChosen: ({id}) => id === chosen});
}

/**
 * @param {Scene} scene
 * @param {number} id
 */
function activitySplit({model, picked}, id) {
    const seconds = model.stages[id].activity_s, whole = d3.sum(seconds);
    const parts = ACTIVITIES.map(([colour, words], index) =>
        ({colour, amount: seconds[index], title: `${words} ${percentText(seconds[index] / whole)}`}));
    return whole > 0 && h("div", {class: "ledger"}, splitBar(parts), h("p", {class: "legend"},
        !picked().isWhole && h("b", {}, "In the whole profile"),
        parts.filter(part => part.amount > 0.02 * whole).map(part => swatch(part.colour, part.title))));
}

/**
 * @param {Scene} scene
 * @param {number} id
 */
function stageDetail(scene, id) {
    const {profile, model} = scene, {filter} = scene.picked(), figures = scene.stages()[id];
    const isTimed = model.stages[id].source !== "sampled";
    return h("section", {class: "card scrolls detail", "data-key": `stage ${id}`},
        h("div", {class: "controls"}, h("h2", {class: "code"}, profile.stageName(id)),
            id !== profile.frameStage && [link({view: "functions", within: id, fn: 0}, {}, "Its functions"),
                link({view: "flame", within: id, zoom: ""}, {}, "Its flame graph")]),
        activitySplit(scene, id),
        isTimed && !model.ranks ? callCharts(new StageCalls(profile, id, filter), figures, id === profile.frameStage ? "frame" : "call")
            : note(isTimed ? `Calls belong to one ${model.rank_word}. Make its page with --rank N.` :
                "This stage was found by sampling, so it has no calls. To time them, record with --stage FUNCTION, " +
                "or mark it with whyslow.h."));
}

/** @param {Scene} scene */
export function stagesPanel(scene) {
    const {profile, model} = scene, ids = shownStages(scene), figures = scene.stages(), frames = profile.frameStage;
    const offered = frames > 0 ? [...ids, frames] : ids;
    if (!offered.length)
        return card("Stages", note("No sample fell in a stage."));
    const chosen = offered.includes(state.stage) ? state.stage : offered.find(id => (figures[id].calls ?? 0) > 1) ?? offered[0];
    const notes = model.stage_notes.map(line => h("p", {}, h("b", {}, `${line.slice(0, 12).trim()}: `), line.slice(12)));
    return h("div", {class: "panes stages"},
        h("section", {class: "card scrolls", "data-key": "stages"}, stageTable(scene, offered, true, chosen),
            notes.length > 0 && h("div", {class: "remarks"}, !scene.picked().isWhole && note("In the whole profile:"), notes)),
        stageDetail(scene, chosen));
}
