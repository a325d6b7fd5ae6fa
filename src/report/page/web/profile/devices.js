// OpenCL's commands and the waits for them, as profile/devices/model.h has them.
/** @import {DevicesModel} from "../types.js" */
/** @import {Columns} from "../unpack.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Filter} from "./selection.js" */

/**
 * @param {Columns} columns
 * @param {string} kind
 */
function spansOf(columns, kind) {
    return {context: columns.ids(`${kind}.context`), thread: columns.ids(`${kind}.thread`), place: columns.ids(`${kind}.place`),
        start: columns.seconds(`${kind}.start`), length: columns.seconds(`${kind}.length`), cost: columns.seconds(`${kind}.cost`)};
}

export class Devices {
    /**
     * @param {Profile} profile
     * @param {DevicesModel} model
     * @param {Columns} columns
     */
    constructor(profile, model, columns) {
        this.profile = profile;
        this.model = model;
        /** By queue, and then by start. One may stand for several. */
        this.commands = {...spansOf(columns, "command"), queue: columns.ids("command.queue"),
            operation: columns.ids("command.operation"), isCompile: columns.ids("command.is_compile"),
            shape: columns.ids("command.shape"), calls: columns.ids("command.calls"), untimed: columns.ids("command.untimed"),
            bytes: columns.seconds("command.bytes", 1), device: columns.seconds("command.device"), queued: columns.seconds("command.queued")};
        this.waits = {...spansOf(columns, "device_wait"), awaited: columns.ids("device_wait.awaited")};
    }

    /**
     * Calls `add` for each span that the filter leaves any of, with how much.
     * @param {ReturnType<typeof spansOf>} spans
     * @param {Filter} filter
     * @param {(index: number, share: number) => void} add
     */
    eachPicked({context, thread, start, length}, filter, add) {
        const isInStage = this.profile.links.map(links => !filter.stage || links.some(link => link.stage === filter.stage));
        for (let i = 0; i < start.length; i++) {
            const share = !filter.hasRange ? 1 : length[i] ? (Math.min(start[i] + length[i], filter.to) - Math.max(start[i], filter.from)) / length[i]
                : Number(start[i] >= filter.from && start[i] < filter.to);
            if (share > 0 && isInStage[context[i]] && (filter.thread < 0 || thread[i] === filter.thread))
                add(i, share);
        }
    }

    /**
     * By stage: the device time of what it queued.
     * @param {Filter} filter
     */
    stageSeconds(filter) {
        const seconds = new Float64Array(this.profile.model.stages.length), {commands} = this;
        this.eachPicked(commands, filter, (i, share) => {
            for (const {stage} of this.profile.links[commands.context[i]])
                seconds[stage] += share * commands.device[i];
        });
        return seconds;
    }

    /** @param {number} index */
    commandName(index) {
        const {name, kind} = this.model.operations[this.commands.operation[index]];
        return this.commands.isCompile[index] ? `compiling ${name}` : kind === "kernel" || kind === "build" ? name : kind;
    }
}
