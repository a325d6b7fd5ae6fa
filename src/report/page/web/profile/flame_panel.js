import {colour} from "../canvas.js";
import {h, note, swatch} from "../dom.js";
import {finePercentText} from "../figures.js";
import {FlameGraph} from "../flame.js";
import {matchesSearch} from "../shell.js";
import {change, chooser, link, state} from "../state.js";
/** @import {Scene} from "./scene.js" */

const FLAME_KINDS = [["own", "the program"], ["library", "libraries"], ["system", "kernel"], ["other", "waits, or unknown"]];
const PYTHON_FLAME_KINDS = [["own", "your code"], ["python", "Python libraries"], ["library", "native code"], ...FLAME_KINDS.slice(2)];
/** @type {FlameGraph | undefined} */
let profileFlame;

/**
 * @param {Scene} scene
 * @param {number} id
 */
function flameKindOf({profile, model}, id) {
    const {kind, name} = model.functions[id], module = profile.moduleOf(id);
    if (kind === "kernel" || kind === "system-call")
        return "system";
    if (!id || (kind !== "named" && kind !== "stripped"))
        return "other";
    if (module.is_python)
        return module.is_program && name !== "[import]" ? "own" : "python";
    if (!module.name)
        return name.startsWith("[") ? "other" : "own";
    return module.is_program ? "own" : "library";
}

/**
 * The cost of the stacks that have any of those functions.
 * @param {Scene} scene
 * @param {boolean[]} isMatch
 */
function matchedCost({profile: {nodes}, costs}, isMatch) {
    const isBelow = new Uint8Array(nodes.fn.length), {self} = costs().nodes;
    let seconds = 0;
    for (let id = 1; id < isBelow.length; id++) {
        isBelow[id] = isMatch[nodes.fn[id]] ? 1 : isBelow[nodes.parent[id]];
        seconds += isBelow[id] * self[id];
    }
    return seconds;
}

/** @param {Scene} scene */
export function flamePanel(scene) {
    const costs = scene.costs(), tree = scene.tree(), isBottomUp = state.flame === "up";
    if (!(costs.whole > 0))
        return note("There are no samples here.");
    const zoomed = tree.frameAt(isBottomUp ? scene.bottomUp() : scene.topDown(), state.zoom, isBottomUp);
    const isMatch = state.search ? scene.model.functions.map((_, id) => matchesSearch(scene.profile.functionName(id))) : null;
    const matched = isMatch ? matchedCost(scene, isMatch) : 0;
    /** @param {number} call */
    const sourceOf = call => ({view: "source", fn: tree.fn[call], file: 0, line: 0});
    profileFlame ??= new FlameGraph();
    profileFlame.show({
        zoomed,
        // Two shades tell neighbours apart.
        fill: frame => colour(`flame-${flameKindOf(scene, tree.fn[frame.id])}${tree.fn[frame.id] % 2 ? "-2" : ""}`),
        isDimmed: frame => Boolean(isMatch && !isMatch[tree.fn[frame.id]]),
        describe: frame => [frame.name,
            `${costs.text(frame.value)}, ${finePercentText(frame.value / costs.whole)} of the ${costs.words()}`,
            scene.profile.moduleName(tree.fn[frame.id])],
        zoom: frame => change({zoom: frame ? tree.addressOf(frame, isBottomUp) : ""}),
        open: frame => change(sourceOf(frame.id)),
    });
    return [
        h("div", {class: "controls"},
            chooser("Direction", isBottomUp ? "up" : "", [["", "Top-down"], ["up", "Bottom-up"]], flame => ({flame, zoom: ""})),
            zoomed.parent && [link({zoom: ""}, {}, "Zoom out"), link(sourceOf(zoomed.id), {}, "Source"),
                link({view: "functions", fn: tree.fn[zoomed.id]}, {}, "Callers")],
            isMatch && h("b", {class: "matches"}, `${costs.text(matched)} (${finePercentText(matched / costs.whole)}) is in or under a match`),
            scene.model.scope.has_estimated_stacks && h("b", {}, "These stacks are estimated from a call graph."),
            h("span", {class: "legend wide"}, (scene.profile.hasPython ? PYTHON_FLAME_KINDS : FLAME_KINDS)
                .map(([kind, words]) => swatch(`flame-${kind}`, words)))),
        ...profileFlame.elements,
    ];
}
