// All that the panels show for the current state. Each part is worked out when it is first wanted, and then kept.
import {state} from "../state.js";
import {CallTree} from "./call_tree.js";
import {Costs} from "./costs.js";
import {Picked, wantedFilter} from "./selection.js";
import {stageFiguresOf} from "./stage_figures.js";
/** @import {Profile} from "./profile.js" */

/**
 * Remembers the latest result, for as long as the key stays the same.
 * @template T
 * @param {() => unknown} keyOf
 * @param {() => T} make
 */
function latest(keyOf, make) {
    /** @type {{key: unknown, value: T} | undefined} */
    let kept;
    return () => {
        const key = keyOf();
        if (!kept || kept.key !== key)
            kept = {key, value: make()};
        return kept.value;
    };
}

/** @param {Profile} profile */
export function sceneOf(profile) {
    const countsWaits = () =>
        !profile.isImported && (state.measure ? state.measure === "wall" : profile.model.scope.opens_on_wall);
    const picked = latest(() => JSON.stringify(wantedFilter(profile)), () => new Picked(profile, wantedFilter(profile)));
    const cpuCosts = latest(picked, () => new Costs(picked(), false));
    const wallCosts = latest(picked, () => new Costs(picked(), true));
    const costs = () => countsWaits() ? wallCosts() : cpuCosts();
    const tree = latest(() => profile, () => new CallTree(profile));
    return {
        profile, model: profile.model, picked, costs, wallCosts, tree,
        stages: latest(picked, () => stageFiguresOf(picked())),
        scriptLines: latest(costs, () => costs().scriptLines()),
        instructions: latest(costs, () => costs().byInstruction()),
        topDown: latest(costs, () => tree().topDown(costs())),
        bottomUp: latest(costs, () => tree().bottomUp(costs())),
    };
}

/** @typedef {ReturnType<typeof sceneOf>} Scene */
