// A profile as the page holds it. Ids are indexes, item 0 stands for none, and a node comes after its parent.
import {countText, secondsText} from "../figures.js";
import {d3} from "../libraries.js";
import {Devices} from "./devices.js";
/** @import {ProfileModel} from "../types.js" */
/** @import {Columns} from "../unpack.js" */

/** As in base/thread_state.h. From BLOCKED on, a sample is a span that ends at its time. */
export const USER = 0, KERNEL = 1, RUNNABLE = 2, BLOCKED = 3, STATE_COUNT = 14;
export const REPEATS_FUNCTION = 1, REPEATS_LINE = 2;
export const WARM_UP = 1, SLOW = 2, RECURSIVE = 4, UNFINISHED = 8;

/** States that share a colour, in the order in which they are stacked. */
export const STATE_GROUPS = [
    {colour: "running", words: "running", states: [0]},
    {colour: "kernel", words: "kernel", states: [1]},
    {colour: "queued", words: "waiting for a CPU", states: [2]},
    {colour: "outside", words: "files, pipes, paging", states: [7, 8, 9, 13]},
    {colour: "locked", words: "lock or condition", pythonWords: "GIL, lock or condition", states: [5, 11]},
    {colour: "idle", words: "other waits", states: [4, 6, 12, 10, 3]},
];

export class Profile {
    /**
     * @param {ProfileModel} model
     * @param {Columns} columns
     */
    constructor(model, columns) {
        this.model = model;
        this.isImported = Boolean(model.run.imported);
        this.start = model.scope.from_ns / 1e9;
        this.end = model.scope.to_ns / 1e9;
        this.lines = {fn: columns.ids("line.function"), file: columns.ids("line.file"), number: columns.ids("line.number")};
        this.hasPython = model.modules.some(module => module.is_python);
        /** A script's name need not end in .py. */
        this.pythonFiles = new Set(this.lines.file.filter((file, id) => file && this.moduleOf(this.lines.fn[id]).is_python));
        const line = columns.ids("node.line");
        this.nodes = {line, fn: line.map(id => this.lines.fn[id]), flags: columns.ids("node.flags"),
            parent: columns.ids("node.back").map((back, id) => id - back)};
        this.sites = {node: columns.ids("site.node"), context: columns.ids("site.context"), state: columns.ids("site.state"),
            landed: columns.ids("site.landed"), blamed: columns.ids("site.blamed"), chain: columns.ids("site.chain"),
            asking: columns.ids("site.asking")};
        this.chains = {parent: columns.ids("chain.parent"), instruction: columns.ids("chain.instruction")};
        const site = columns.ids("sample.site"), state = new Uint8Array(site.length);
        for (let i = 0; i < site.length; i++)
            state[i] = this.sites.state[site[i]];
        /** By thread, and then by time. */
        this.samples = {ends: columns.ids("thread.end"), site, state,
            time: columns.seconds("sample.time_us", 1e6), cpu: columns.seconds("sample.cpu"), wait: columns.seconds("sample.wait")};
        this.unsampled = {thread: columns.ids("unsampled.thread"), site: columns.ids("unsampled.site"),
            cpu: columns.seconds("unsampled.cpu"), wait: columns.seconds("unsampled.wait")};
        /** By stage, and then by start. `cut` is the part of a call that is outside the profile. */
        this.calls = {stage: columns.ids("call.stage"), thread: columns.ids("call.thread"), flags: columns.ids("call.flags"),
            start: columns.seconds("call.start"), length: columns.seconds("call.length"), cut: columns.seconds("call.cut")};
        /** @type {Devices | null} */
        this.devices = model.devices ? new Devices(this, model.devices, columns) : null;
        this.glImages = columns.bytes("gl.images");
        this.tallies = d3.group(model.tallies, tally => tally.stage);
        /** For each context, its stages from the innermost. */
        this.links = model.contexts.map(context => {
            const links = [];
            for (let each = context; each.stage; each = model.contexts[each.parent])
                links.push(each);
            return links;
        });
        this.frameStage = model.stages.findIndex((stage, id) => id && !model.ranks && stage.source === "frame" && stage.figures.calls);
    }

    /**
     * The indexes of a thread's samples from a time on.
     * @param {number} thread
     * @param {number} from
     */
    samplesOf(thread, from = 0) {
        const {ends, time} = this.samples;
        return [d3.bisectLeft(time, from, thread ? ends[thread - 1] : 0, ends[thread]), ends[thread]];
    }

    /** @param {number} stage */
    callsOf(stage) {
        return [d3.bisectLeft(this.calls.stage, stage), d3.bisectLeft(this.calls.stage, stage + 1)];
    }

    /** @param {number} id */
    depthOfStage(id) {
        const {stages} = this.model;
        let depth = 0;
        for (let each = stages[id].parent; each && depth < stages.length; each = stages[each].parent)
            depth++;
        return depth;
    }

    /** @param {number} id */
    stageName(id) {
        const stage = this.model.stages[id];
        return stage.source === "frame" ? "Frames" : stage.name + (stage.is_remainder ? " (the rest)" : "");
    }

    /** @param {number} id */
    threadName(id) {
        const {name, tid} = this.model.threads[id];
        return tid ? `${name} ${tid}` : name || "all";
    }

    /** @param {number} id Of a function. */
    moduleOf(id) {
        return this.model.modules[this.model.functions[id].module];
    }

    /** @param {number} id Of a function. */
    moduleName(id) {
        return this.moduleOf(id).name ?? "";
    }

    /**
     * Python gives the top level of every file the same name.
     * @param {number} id
     */
    functionName(id) {
        const {name} = this.model.functions[id];
        return name === "<module>" ? `${name} ${this.moduleName(id)}` : name;
    }

    /**
     * In seconds, or in the unit of an import.
     * @param {number} seconds
     * @param {number} whole
     */
    costText(seconds, whole) {
        return this.model.run.unit ? countText(seconds * 1e6) : secondsText(seconds, whole);
    }
}
