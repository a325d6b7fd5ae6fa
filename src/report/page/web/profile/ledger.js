// Where each thread's wall time went.
import {card, h, note, splitBar, swatch} from "../dom.js";
import {percentText, secondsText} from "../figures.js";
import {d3} from "../libraries.js";
import {link} from "../state.js";
import {meter, table} from "../table.js";
import {functionLink, lineLink} from "./functions.js";
import {BLOCKED, KERNEL, RUNNABLE, STATE_COUNT, STATE_GROUPS, USER} from "./profile.js";
/** @import {Scene} from "./scene.js" */

/**
 * @param {Scene} scene
 * @param {number} thread
 */
function statesToShow({model, picked}, thread) {
    const seconds = picked().statesOf(thread), {from, to} = picked().filter;
    return STATE_GROUPS.flatMap(group => group.states.map(id => ({colour: group.colour, amount: seconds[id],
        words: model.state_words[id], figure: secondsText(seconds[id], to - from),
        title: `${model.state_words[id]} ${secondsText(seconds[id], to - from)}`})));
}

/**
 * The selected thread, or else the main one.
 * @param {Scene} scene
 */
export function focusLedger(scene) {
    const {thread} = scene.picked().filter, id = thread < 0 ? scene.model.scope.focus : thread;
    if (scene.profile.isImported || !scene.model.threads[id] || (scene.model.ranks && thread < 0))
        return null;
    const parts = statesToShow(scene, id), whole = d3.sum(parts, part => part.amount);
    return h("div", {class: "ledger"}, splitBar(parts), h("p", {class: "legend"},
        h("b", {}, scene.model.threads[id].is_main && !scene.model.ranks ? "Main thread" : `Thread ${scene.profile.threadName(id)}`),
        !whole && "has no time in this selection",
        parts.filter(part => part.amount > 0.005 * whole).sort((one, other) => other.amount - one.amount)
            .map(part => swatch(part.colour, `${part.words} `, h("b", {}, part.figure)))));
}

/** @param {Scene} scene */
function threadTable(scene) {
    const {profile, model} = scene, picked = scene.picked(), {from, to, thread: only} = picked.filter;
    const rows = model.threads.map((_, id) => {
        const seconds = picked.statesOf(id), wall = d3.sum(seconds), cpu = seconds[USER] + seconds[KERNEL];
        return {id, wall, cpu, user: seconds[USER], kernel: seconds[KERNEL], queued: seconds[RUNNABLE],
            blocked: d3.sum(Array.from(seconds).slice(BLOCKED))};
    }).filter(row => row.wall > 0 || row.id === only);
    const allCpu = d3.sum(rows, row => row.cpu), hasLedger = !profile.isImported;
    /** @type {(title: string, key: "wall" | "user" | "kernel" | "queued" | "blocked") => false | import("../table.js").Column<typeof rows[0]>} */
    const timeColumn = (title, key) => hasLedger && {title, kind: key === "wall" ? "" : "wide", order: row => row[key],
        cell: row => row[key] > 0 ? secondsText(row[key], to - from) : "–"};
    return table("Threads", [
        {title: "Thread", kind: hasLedger ? "words" : "name", order: row => profile.threadName(row.id), cell: ({id}) =>
            link({thread: id === only ? -1 : id}, {title: "Show only this thread", "data-key": `thread ${id}`}, profile.threadName(id))},
        {title: "Process", kind: "wide faint", cell: row => String(model.threads[row.id].pid || "")},
        {title: model.run.unit ? "Total" : "CPU", order: row => row.cpu,
            cell: row => meter(profile.costText(row.cpu, hasLedger ? to - from : allCpu), percentText(row.cpu / allCpu), row.cpu / allCpu)},
        timeColumn("Wall", "wall"), timeColumn("User", "user"), timeColumn("Kernel", "kernel"),
        timeColumn("For a CPU", "queued"), timeColumn("Blocked", "blocked"),
        hasLedger && {title: "States", kind: "rest wide", cell: row => splitBar(statesToShow(scene, row.id))},
    ], rows, {sort: model.run.unit ? "Total" : "CPU", most: 50, isChosen: row => row.id === only});
}

/** @param {Scene} scene */
function waitTable(scene) {
    const {profile: {sites, lines}, model} = scene, {wait, filter} = scene.picked(), wall = filter.to - filter.from;
    /** @type {Map<number, {line: number, state: number, seconds: number}>} */
    const waits = new Map();
    sites.state.forEach((state, site) => {
        if (state < BLOCKED || !(wait[site] > 0))
            return;
        const line = sites.asking[site], key = line * STATE_COUNT + state;
        waits.set(key, {line, state, seconds: (waits.get(key)?.seconds ?? 0) + wait[site]});
    });
    if (!waits.size)
        return note("No thread was seen blocked.");
    return table("Waits", [
        {title: "Function", kind: "words", cell: row => row.line ? functionLink(scene, lines.fn[row.line]) : "[unknown]"},
        {title: "Blocked", help: "Summed over threads, as a share of the wall time",
            cell: row => meter(secondsText(row.seconds, wall), percentText(row.seconds / wall), row.seconds / wall)},
        {title: "Kind", kind: "words wide", cell: row => swatch(
            STATE_GROUPS.find(group => group.states.includes(row.state))?.colour ?? "idle", model.state_words[row.state])},
        {title: "At", kind: "rest wide", cell: row => lineLink(scene, row.line)},
    ], [...waits.values()].sort((one, other) => other.seconds - one.seconds), {most: 20});
}

/** @param {Scene} scene */
function gilCard(scene) {
    const {profile, model} = scene, wall = profile.end - profile.start;
    const threads = new Map(model.threads.map((thread, id) => [thread.tid, id]));
    return card(["Who held the GIL", !scene.picked().isWhole && h("small", {}, "in the whole profile")], table("GIL holders", [
        {title: "Function", kind: "words", cell: ({line}) => line ? functionLink(scene, profile.lines.fn[line]) : "[changing hands, or unknown]"},
        {title: "Others waited", help: "Summed over threads, as a share of the wall time",
            cell: row => meter(secondsText(row.wait_s, wall), percentText(row.wait_s / wall), row.wait_s / wall)},
        {title: "Thread", kind: "words wide", cell: ({tid}) => tid > 0 && threads.has(tid) && profile.threadName(Number(threads.get(tid)))},
        {title: "At", kind: "rest", cell: row => lineLink(scene, row.line)},
    ], model.gil_holders, {most: 20}));
}

/** @param {Scene} scene */
export function threadsPanel(scene) {
    return [
        card("Threads", threadTable(scene)),
        card("Waits", scene.profile.isImported ? note("An imported profile has no waits. whyslow record sees them.") : waitTable(scene)),
        scene.model.gil_holders.length > 0 && gilCard(scene),
    ];
}
