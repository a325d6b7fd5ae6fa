// The rows of the timeline, in their order, and those that are of the whole run.
import {colour, drawLine, writeFitted} from "../canvas.js";
import {bytesText, durationText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {cover, fillColumns, samplesInView, spread, STAGE_TINTS} from "./lane_pixels.js";
import {SLOW, WARM_UP} from "./profile.js";
import {queuedBefore, stageLane, stagesByThread, stateLane} from "./thread_lanes.js";
/** @import {Devices} from "./devices.js" */
/** @import {Lane, Ruler} from "./lane_pixels.js" */
/** @import {Profile} from "./profile.js" */

const FEW_THREADS = 16, MOST_STAGE_ROWS = 3, MOST_QUEUES = 32;

/**
 * @param {Profile} profile
 * @returns {Lane}
 */
function frameLane(profile) {
    const {calls} = profile, [first, end] = profile.callsOf(profile.frameStage), height = 24;
    const tallest = 3 * (profile.model.stages[profile.frameStage].figures.median_s ?? 1);
    return {label: "Frames", height, draw(pen, ruler) {
        const longest = new Int32Array(ruler.width).fill(-1);
        for (let i = first; i < end; i++)
            spread(ruler, calls.start[i], calls.start[i] + calls.length[i], x => {
                longest[x] = longest[x] < 0 || calls.length[i] > calls.length[longest[x]] ? i : longest[x];
            });
        longest.forEach((i, x) => {
            if (i < 0 || (longest[x + 1] !== i && longest[x - 2] === i))
                return;
            const tall = Math.max(Math.min(calls.length[i] / tallest, 1) * (height - 3), 1);
            pen.fillStyle = colour(calls.flags[i] & WARM_UP ? "outside" : calls.flags[i] & SLOW ? "queued" : "faint");
            pen.fillRect(x, height - 2 - tall, 1, tall);
        });
        pen.fillStyle = colour("on-outside");
        const isWarm = Array.from(longest, i => i >= 0 && (calls.flags[i] & WARM_UP) > 0 && calls.length[i] > tallest / 2);
        writeFitted(pen, "warm-up", isWarm.indexOf(true) + 3, height - 9, isWarm.filter(Boolean).length - 4);
        return x => {
            const i = longest[x], hasNumber = !profile.tallies.has(profile.frameStage) && !profile.model.scope.is_part;
            return i < 0 ? [] : [`Frame${hasNumber ? ` ${i - first + 1}` : ""}: ${durationText(calls.length[i] + calls.cut[i])}`,
                calls.flags[i] & WARM_UP ? "warm-up" : calls.flags[i] & SLOW ? "slow" : ""];
        };
    }};
}

/**
 * Each pixel shows the command that has most of it, as tall as the queue was busy.
 * @param {Devices} devices
 * @param {number} queue
 * @param {number[]} indexes Of its commands.
 * @returns {Lane}
 */
function queueLane(devices, queue, indexes) {
    const {commands, model} = devices, height = 16;
    /** @param {number} i */
    const tintOf = i => ({kernel: `stage-${commands.operation[i] % STAGE_TINTS}`, build: "outside"})[
        commands.isCompile[i] ? "build" : model.operations[commands.operation[i]].kind] ?? "locked";
    return {label: queue ? `OpenCL ${model.queues[queue]}` : "OpenCL builds", height, draw(pen, ruler) {
        const winners = new Int32Array(ruler.width).fill(-1), leads = new Float32Array(ruler.width), busy = new Float32Array(ruler.width);
        for (const i of indexes)
            spread(ruler, commands.start[i], commands.start[i] + commands.length[i], (x, part) => {
                const amount = part * Math.min(commands.cost[i] / commands.length[i], 1);
                busy[x] += amount;
                winners[x] = amount > leads[x] ? i : winners[x];
                leads[x] = Math.max(leads[x], amount);
            });
        for (let left = 0, right = 1; left < ruler.width; left = right++) {
            const i = winners[left];
            while (right < ruler.width && winners[right] === i)
                right++;
            if (i < 0)
                continue;
            const tall = Math.max(Math.min(Number(d3.max(busy.subarray(left, right))), 1) * (height - 1), 3);
            pen.fillStyle = colour(tintOf(i));
            pen.fillRect(left, height - 1 - tall, right - left - Number(right - left > 4), tall);
            pen.fillStyle = colour(tintOf(i) === "outside" ? "on-outside" : "text");
            writeFitted(pen, shortName(devices.commandName(i)), left + 3, height / 2, right - left - 6);
        }
        return x => {
            const i = winners[x], count = commands.calls[i] > 1 ? ` ×${commands.calls[i]}` : "";
            return i < 0 ? [model.queues[queue]] : [`${devices.commandName(i)}${count}: ${durationText(commands.cost[i])}`,
                commands.bytes[i] ? bytesText(commands.bytes[i]) : model.texts[commands.shape[i]], `From ${model.texts[commands.place[i]]}`];
        };
    }};
}

/**
 * The busiest queues, in their order.
 * @param {Devices} devices
 */
function queueLanes(devices) {
    const {queue, cost} = devices.commands;
    return [...d3.group(d3.range(0, queue.length), i => queue[i])].map(([id, indexes]) => ({id, indexes, seconds: d3.sum(indexes, i => cost[i])}))
        .sort((one, other) => other.seconds - one.seconds).slice(0, MOST_QUEUES).sort((one, other) => one.id - other.id)
        .map(({id, indexes}) => queueLane(devices, id, indexes));
}

/**
 * @param {Profile} profile
 * @param {Ruler} ruler
 * @param {number} x
 */
function momentAt({model}, {from, to, width}, x) {
    const time = from + (x + 0.5) / width * (to - from);
    return model.timeline.find(moment => time >= moment.start_s && time < moment.start_s + moment.length_s);
}

/**
 * @param {Profile} profile
 * @param {number} thread
 * @param {Ruler} ruler
 * @param {Float32Array} covers
 */
function coverRunning(profile, thread, ruler, covers) {
    const {time, cpu} = profile.samples, {from, to, width} = ruler, scale = width / (to - from);
    const [first, end] = samplesInView(profile, thread, ruler);
    for (let i = first; i < end; i++)
        cover(covers, 0, width, (time[i] - cpu[i] - from) * scale, (time[i] - from) * scale);
}

/**
 * @param {Profile} profile
 * @returns {Lane}
 */
function loadLane(profile) {
    const {model} = profile, height = 28;
    return {label: "CPU load", height, draw(pen, ruler) {
        // A column has to hold several samples, or it would show only their jitter.
        const scale = ruler.width / (ruler.to - ruler.from), step = Math.max(Math.round(8 * model.scope.period_s * scale), 3);
        const columns = Math.ceil(ruler.width / step), coarse = {...ruler, width: columns, to: ruler.from + columns * step / scale};
        const busy = new Float32Array(columns);
        for (let thread = 0; thread < model.threads.length; thread++)
            coverRunning(profile, thread, coarse, busy);
        const most = Math.min(Math.max(Math.ceil(d3.max(busy) ?? 0), 2), model.ranks ? Infinity : Math.max(model.scope.cpu_count, 1));
        /** @param {number} load */
        const y = load => height - 2 - Math.min(load / most, 1) * (height - 4);
        pen.fillStyle = colour("load");
        busy.forEach((load, x) => pen.fillRect(x * step, y(load), step, y(0) - y(load)));
        drawLine(pen, "faint", model.timeline.flatMap(moment => [moment.start_s, moment.start_s + moment.length_s]
            .map(at => [(at - ruler.from) * scale, y(d3.sum(moment.cpu_loads))])), [2, 2]);
        return x => {
            const moment = momentAt(profile, ruler, x);
            return [`About ${busy[Math.floor(x / step)].toFixed(1)} CPUs busy, by the samples`,
                moment ? `Dotted, the whole machine: ${d3.sum(moment.cpu_loads).toFixed(1)}` : ""];
        };
    }};
}

/**
 * @param {Profile} profile
 * @param {number} peak
 * @returns {Lane}
 */
function memoryLane(profile, peak) {
    const height = 20;
    return {label: `Memory ${bytesText(peak)}`, height, draw(pen, ruler) {
        const bytes = new Float64Array(ruler.width);
        profile.model.timeline.forEach((moment, index, all) => {
            // The last reading comes after the program has ended, and finds no size.
            const resident = moment.resident_bytes ?? all[index - 1]?.resident_bytes ?? 0;
            spread(ruler, moment.start_s, moment.start_s + moment.length_s, x => bytes[x] = Math.max(bytes[x], resident));
        });
        pen.fillStyle = colour("memory");
        const bottoms = new Float32Array(ruler.width).fill(height - 2);
        fillColumns(pen, bottoms.map((bottom, x) => bottom - bytes[x] / peak * (height - 4)), bottoms);
        return x => bytes[x] ? [`${bytesText(bytes[x])} resident`] : [];
    }};
}

/**
 * The run's gauges, and then the threads: the main one first, and the others by their CPU time. Ranks stay in order.
 * @param {Profile} profile
 */
export function lanesOf(profile) {
    const {threads, timeline, scope, ranks} = profile.model, stages = stagesByThread(profile), queued = queuedBefore(profile);
    const peak = d3.max(timeline, moment => moment.resident_bytes);
    /** @param {number} id */
    const weight = id => ranks ? -id : id === scope.focus ? Number.MAX_VALUE : threads[id].state_s[0] + threads[id].state_s[1];
    return [
        loadLane(profile), ...peak ? [memoryLane(profile, peak)] : [], ...profile.frameStage > 0 ? [frameLane(profile)] : [],
        ...profile.devices ? queueLanes(profile.devices) : [],
        ...d3.range(0, threads.length).sort((one, other) => weight(other) - weight(one)).flatMap((thread, rank) => [
            stateLane(profile, thread, queued),
            ...stages[thread].slice(0, rank < FEW_THREADS ? MOST_STAGE_ROWS : 1).map((ids, row) => stageLane(profile, thread, ids, queued, !row)),
        ]),
    ];
}
