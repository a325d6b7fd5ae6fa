// The answer: whether it is the CPU, where the time went, why, and what to try.
import {card, h, note, warningList} from "../dom.js";
import {baseName, percentText, secondsText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {link} from "../state.js";
import {table} from "../table.js";
import {functionColumns, functionLink, lineLink} from "./functions.js";
import {focusLedger} from "./ledger.js";
import {acrossRanks} from "./ranks.js";
import {sourceLine} from "./source.js";
import {shownStages, stageTable} from "./stages.js";
import {walkPicture} from "./walk.js";
/** @import {Finding, Place} from "../types.js" */
/** @import {Scene} from "./scene.js" */

/** @param {Scene} scene */
function headline({profile, model, picked, costs}) {
    const {isWhole, filter, cpu} = picked();
    if (profile.isImported)
        return [h("b", {}, `${costs().text(costs().whole)} ${model.run.unit ?? "sampled"}`), `, imported from ${model.run.engine}.`];
    if (isWhole && model.verdict.length) {
        const [lead, rest] = model.verdict[0].split(/(?<=:)/);
        return [h("b", {}, lead), rest];
    }
    const wall = filter.to - filter.from, seconds = d3.sum(cpu), longest = Math.max(wall, seconds);
    return [h("b", {}, isWhole ? "The run: " : "The selection: "),
        `${secondsText(seconds, longest)} of CPU time in ${secondsText(wall, longest)}`,
        wall > 0 && !filter.stage && !model.ranks ? `, or ${(seconds / wall).toFixed(2)} of ${model.scope.cpu_count} CPUs.` : "."];
}

/**
 * @param {Scene} scene
 * @param {Place} place
 * @param {string} lead
 */
function placeLink(scene, {function: fn, file, line}, lead) {
    const {model} = scene, {path} = model.files[file];
    return link({view: "source", fn, file, line, all: 0}, {class: "place"},
        h("span", {}, lead, line ? `${baseName(path)}:${line}` : shortName(model.functions[fn].name)),
        h("code", {}, sourceLine(scene, file, line, true)));
}

/**
 * Then it matters which of them is to blame.
 * @param {Scene} scene
 * @param {number} id
 */
function hasSeveralCallers({profile: {nodes}}, id) {
    let seen = -1;
    for (let node = nodes.fn.indexOf(id); node >= 0; node = nodes.fn.indexOf(id, node + 1)) {
        const line = nodes.line[nodes.parent[node]];
        if (seen >= 0 && line !== seen)
            return true;
        seen = line;
    }
    return false;
}

/**
 * In Python it is the line's, since a function such as <module> has the whole run below it.
 * @param {Scene} scene
 * @param {Place} place
 * @returns {[part: string, seconds: number]}
 */
function selectedTime({profile, wallCosts}, {function: fn, line}) {
    const {lines} = profile, costs = wallCosts();
    const id = profile.moduleOf(fn).is_python ? lines.fn.findIndex((each, at) => each === fn && lines.number[at] === line) : 0;
    return id > 0 ? ["line", costs.lines.total[id]] : ["function", costs.functions.total[fn]];
}

/**
 * @param {Scene} scene
 * @param {Finding} finding
 * @param {number} index
 */
function findingCard(scene, finding, index) {
    const {model, picked} = scene, {place, caller, evidence, stage} = finding;
    const isCalled = !finding.is_own && caller.line > 0;
    const [part, within] = picked().isWhole || !place.function ? ["", null] : selectedTime(scene, place);
    const scope = model.scope.is_part || model.scope.stage ? "this time" : "the run";
    return h("article", {class: `finding${finding.is_plain_work ? " plain" : ""}${within === 0 ? " absent" : ""}`},
        h("h3", {}, h("span", {class: "rank"}, String(index + 1)), h("span", {class: "headline"}, finding.headline),
            h("span", {class: "share"}, h("b", {}, percentText(finding.share)), ` of ${scope}`)),
        isCalled ? placeLink(scene, caller, "") : place.function > 0 && placeLink(scene, place, ""),
        h("div", {class: "reasons"}, h("div", {},
            h("p", {}, finding.explanation),
            h("p", {}, h("b", {}, "Try: "), finding.advice),
            isCalled && note("The time is in ", link({view: "source", fn: place.function, file: place.file, line: place.line}, {},
                shortName(model.functions[place.function].name))),
            finding.is_own && caller.line > 0 && hasSeveralCallers(scene, place.function) && placeLink(scene, caller, "called from "),
            stage > 0 && model.stages[stage].is_shown && !finding.headline.includes(model.stages[stage].name) &&
                note("In the stage ", link({view: "stages", stage}, {}, shortName(model.stages[stage].name))),
            within !== null && note(within ? `Its ${part} has ${scene.wallCosts().text(within)} in the selection.`
                : `Its ${part} has no time in the selection.`)),
        finding.cause === "strided-access" && evidence.stride_bytes && evidence.access_bytes
            ? walkPicture(evidence.stride_bytes, evidence.access_bytes) : null));
}

/** @param {Scene} scene */
function findingList(scene) {
    const {model, profile} = scene;
    if (!model.findings.length)
        return card("Findings", note(profile.isImported
            ? "An imported profile has no findings, waits or timeline. whyslow record gets them."
            : model.run.samples ? "No cause could be told for as much as 3% of the run." : "There are no samples."));
    return [
        !scene.picked().isWhole && note("Findings are judged on the whole profile. For those of a part, give whyslow report " +
            "--from, --to, --thread or --stage."),
        ...model.findings.map((finding, index) => findingCard(scene, finding, index)),
    ];
}

/** @param {Scene} scene */
function scriptCard(scene) {
    const costs = scene.costs(), {fn, file, number} = scene.profile.lines, rows = scene.scriptLines().slice(0, 6);
    return rows.length > 0 && card([link({view: "source", fn: 0, file: 0, line: 0}, {}, "Script lines"), h("small", {}, costs.words())],
        table("Script lines", [
            {title: "Line", kind: "words place-name", cell: row => lineLink(scene, row.line)},
            scene.model.scope.omits_source ? {title: "Function", kind: "name", cell: ({line}) => functionLink(scene, fn[line])}
                : {title: "Source", kind: "name", cell: ({line}) => h("code", {}, sourceLine(scene, file[line], number[line], true))},
            {title: "With libraries", help: "With all that it calls, but for the script's other lines", cell: row => costs.meter(row.seconds)},
        ], rows));
}

/** @param {Scene} scene */
export function overviewPanel(scene) {
    const costs = scene.costs(), hottest = costs.rankedFunctions().slice(0, 8), stages = shownStages(scene);
    const lists = [
        acrossRanks(scene),
        scriptCard(scene),
        stages.length > 0 && card(link({view: "stages"}, {}, "Stages"), stageTable(scene, stages, false)),
        hottest.length > 0 && card([link({view: "functions"}, {}, "Functions"), h("small", {}, costs.words())],
            table("Hot functions", functionColumns(scene).slice(0, 4), hottest)),
    ];
    const warnings = warningList(scene.model.warnings), hasFindings = scene.model.findings.length > 0;
    return [
        h("section", {class: "answer"}, h("p", {class: "verdict"}, headline(scene)), focusLedger(scene)),
        h("div", {class: "columns"},
            h("div", {}, hasFindings ? findingList(scene) : lists),
            h("div", {}, hasFindings ? lists : findingList(scene), warnings)),
    ];
}
