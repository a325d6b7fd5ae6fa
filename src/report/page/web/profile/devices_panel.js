// What the program asked of OpenCL in the selection, and who waited for it.
import {card, h, note} from "../dom.js";
import {bytesText, durationText, groupedText, percentText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {meter, table} from "../table.js";
/** @import {Devices} from "./devices.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Filter} from "./selection.js" */

/**
 * One for each operation and place.
 * @param {Devices} devices
 * @param {Filter} filter
 */
function commandRows(devices, filter) {
    const {commands, model: {operations, texts}} = devices;
    /** @type {Map<string, {name: string, kind: string, place: string, shapes: Set<string>, seconds: number, queued: number,
     *     calls: number, untimed: number, bytes: number}>} */
    const rows = new Map();
    devices.eachPicked(commands, filter, (i, share) => {
        const key = `${commands.operation[i]} ${commands.place[i]} ${commands.isCompile[i]}`, {name, kind} = operations[commands.operation[i]];
        const row = rows.get(key) ?? {name, kind: commands.isCompile[i] ? "first launch" : kind, place: texts[commands.place[i]],
            shapes: new Set(), seconds: 0, queued: 0, calls: 0, untimed: 0, bytes: 0};
        const counted = commands.calls[i] > 1 ? share : 1;
        rows.set(key, row);
        row.shapes.add(texts[commands.shape[i]]);
        row.seconds += share * commands.cost[i];
        row.queued += counted * commands.queued[i];
        row.calls += counted * commands.calls[i];
        row.untimed += counted * commands.untimed[i];
        row.bytes += counted * commands.bytes[i];
    });
    return [...rows.values()].sort((one, other) => other.seconds - one.seconds);
}

/**
 * @param {number} seconds
 * @param {Filter} filter
 */
function timeCell(seconds, {from, to}) {
    return meter(durationText(seconds), percentText(seconds / (to - from)), seconds / (to - from));
}

/**
 * @param {Devices} devices
 * @param {Filter} filter
 */
function commandsCard(devices, filter) {
    const rows = commandRows(devices, filter);
    /** @type {(row: typeof rows[0], seconds: number) => string} */
    const eachText = (row, seconds) => row.calls > row.untimed && seconds ? durationText(seconds / (row.calls - row.untimed)) : "";
    return card("Kernels, transfers and builds", !rows.length ? note("None was asked for in this selection.") : table("Commands", [
        {title: "Command", kind: "name", order: row => row.name, cell: row => [shortName(row.name), h("small", {}, row.kind)]},
        {title: "Time", help: "On the device; a build's is its call's, and a first launch's is an estimate of compiling", order: row => row.seconds,
            cell: row => row.calls && row.untimed >= row.calls ? "unknown" : timeCell(row.seconds, filter)},
        {title: "Calls", order: row => row.calls, cell: row => row.calls ? groupedText(Math.round(row.calls)) : ""},
        {title: "Each", kind: "wide", cell: row => eachText(row, row.seconds)},
        {title: "In queue", kind: "wide", help: "On average, from its call to its start", cell: row => eachText(row, row.queued)},
        {title: "Size", kind: "faint wide", help: "Bytes, or work items and the size of their groups",
            cell: row => row.bytes ? bytesText(row.bytes) : [...row.shapes][0] + (row.shapes.size > 1 ? ` and ${row.shapes.size - 1} more` : "")},
        {title: "From", kind: "words wide", order: row => row.place, cell: row => row.place},
    ], rows, {sort: "Time", most: 40}),
    devices.model.is_on_cpu && note("The device is the CPU. Its threads' time is in the run's CPU time, but stages have it only as device time."));
}

/**
 * @param {Devices} devices
 * @param {Filter} filter
 */
function waitsCard(devices, filter) {
    const {waits, model: {texts}} = devices;
    /** @type {{place: string, awaited: string, seconds: number}[]} */
    const parts = [];
    devices.eachPicked(waits, filter, (i, share) =>
        parts.push({place: texts[waits.place[i]], awaited: texts[waits.awaited[i]], seconds: share * waits.cost[i]}));
    const rows = [...d3.group(parts, part => `${part.place}\n${part.awaited}`).values()]
        .map(like => ({...like[0], seconds: d3.sum(like, part => part.seconds)})).sort((one, other) => other.seconds - one.seconds);
    return rows.length > 0 && card("Who waited for what", table("Waits for OpenCL", [
        {title: "In", kind: "words", cell: row => row.place},
        {title: "Waited", cell: row => timeCell(row.seconds, filter)},
        {title: "For", kind: "name", cell: row => row.awaited},
    ], rows, {most: 15}));
}

/** @param {Scene} scene */
export function devicesPanel({profile: {devices}, picked}) {
    return devices && [commandsCard(devices, picked().filter), waitsCard(devices, picked().filter)];
}
