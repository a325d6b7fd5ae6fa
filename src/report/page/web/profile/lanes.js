// The rows of the timeline. Each adds up its samples by pixel, so that drawing costs the same at any zoom.
import {colour, drawLine, writeFitted} from "../canvas.js";
import {bytesText, durationText, percentText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {RUNNABLE, SLOW, STATE_COUNT, STATE_GROUPS, WARM_UP} from "./profile.js";
/** @import {Devices} from "./devices.js" */
/** @import {Profile} from "./profile.js" */

/** @typedef {{from: number, to: number, width: number}} Ruler The time that is in view, and its pixels. */
/** @typedef {(x: number) => string[]} Describer */

/**
 * @typedef {object} Lane
 * @property {string} label
 * @property {number} height
 * @property {number} [thread]
 * @property {(pen: CanvasRenderingContext2D, ruler: Ruler) => Describer} draw With its corner at 0, 0.
 */

const STAGE_TINTS = 6, MOST_STAGE_ROWS = 3, FEW_THREADS = 16, MOST_QUEUES = 32;

/**
 * Calls `add` for each pixel that a span touches, with how much of the pixel it covers.
 * @param {Ruler} ruler
 * @param {number} start
 * @param {number} end
 * @param {(x: number, part: number) => void} add
 */
function spread({from, to, width}, start, end, add) {
    const scale = width / (to - from), left = Math.max((start - from) * scale, 0), right = Math.min((end - from) * scale, width);
    for (let x = Math.floor(left); x < right; x++)
        add(x, Math.min(x + 1, right) - Math.max(x, left));
}

/**
 * The same for the inner loops, which run a million times: it adds to one row of `covers`.
 * @param {Float32Array} covers
 * @param {number} row
 * @param {number} width
 * @param {number} left In pixels, as is the right.
 * @param {number} right
 */
function cover(covers, row, width, left, right) {
    const x = right | 0;
    if (left >= x && x < width && right > 0) {
        covers[row * width + x] += right - left;
        return;
    }
    for (let each = Math.floor(Math.max(left, 0)); each < right && each < width; each++)
        covers[row * width + each] += Math.min(each + 1, right) - Math.max(each, left);
}

/**
 * @param {Profile} profile
 * @param {number} thread
 * @param {Ruler} ruler
 * @returns {[number, number]} The samples that may be in view. A wait may end long after.
 */
function samplesInView(profile, thread, {from, to}) {
    const [first, end] = profile.samplesOf(thread, from);
    return [first, Math.min(profile.samplesOf(thread, to)[0] + 8, end)];
}

/**
 * The model shares a wait for a CPU evenly among the samples of its stretch. The gaps between them show when it was.
 * @param {Profile} profile
 * @returns {Float32Array} For each sample, how much of the gap before it is that wait.
 */
function queuedBefore({samples: {ends, time, cpu, wait}}) {
    const queued = new Float32Array(time.length);
    ends.forEach((end, thread) => {
        const start = thread ? ends[thread - 1] : 0;
        for (let first = start, next = start; first < end; first = next) {
            let waited = 0, gaps = 0;
            for (; next < end && (!cpu[next] || !waited || Math.abs(wait[next] - wait[first]) <= 0.01 * wait[first]); next++) {
                if (!cpu[next] || !wait[next])
                    continue;
                first = waited ? first : next;
                waited += wait[next];
                gaps += queued[next] = next > start ? Math.max(time[next] - cpu[next] - time[next - 1], 0) : 0;
            }
            for (let i = first; i < next && gaps > waited; i++)
                queued[i] *= waited / gaps;
        }
    });
    return queued;
}

/**
 * In whole pixels, and alike neighbours at once, which is many times as quick to draw.
 * @param {CanvasRenderingContext2D} pen
 * @param {Float32Array} tops
 * @param {Float32Array} bottoms
 */
function fillColumns(pen, tops, bottoms) {
    for (let left = 0, right = 1; left < tops.length; left = right++) {
        const top = Math.round(tops[left]), bottom = Math.round(bottoms[left]);
        while (right < tops.length && Math.round(tops[right]) === top && Math.round(bottoms[right]) === bottom)
            right++;
        if (bottom > top)
            pen.fillRect(left, top, right - left, bottom - top);
    }
}

/**
 * Adds what a thread's samples cover of each pixel, in a row for each state.
 * @param {Profile} profile
 * @param {number} thread
 * @param {Float32Array} queued
 * @param {Ruler} ruler
 * @param {Float32Array} covers
 */
function coverStates(profile, thread, queued, ruler, covers) {
    const {state, time, cpu, wait} = profile.samples, {from, to, width} = ruler, scale = width / (to - from);
    const [first, end] = samplesInView(profile, thread, ruler);
    for (let i = first; i < end; i++) {
        const right = (time[i] - from) * scale, left = right - (cpu[i] || wait[i]) * scale;
        cover(covers, state[i], width, left, right);
        if (queued[i] > 0)
            cover(covers, RUNNABLE, width, left - queued[i] * scale, left);
    }
}

/**
 * @param {Profile} profile
 * @param {number} thread
 * @param {Float32Array} queued
 * @returns {Lane}
 */
function stateLane(profile, thread, queued) {
    const height = 16;
    return {label: profile.threadName(thread), thread, height, draw(pen, ruler) {
        const {width} = ruler, covers = new Float32Array(STATE_COUNT * width), wholes = new Float32Array(width);
        coverStates(profile, thread, queued, ruler, covers);
        for (let i = 0; i < covers.length; i++)
            wholes[i % width] += covers[i];
        // Samples come at uneven times, so a pixel that is mostly covered is drawn full.
        /** @type {(state: number, x: number) => number} */
        const shareOf = (state, x) => covers[state * width + x] / Math.max(wholes[x], 0.5);
        const tops = new Float32Array(width).fill(height - 1);
        for (const group of STATE_GROUPS) {
            pen.fillStyle = colour(group.colour);
            const bottoms = tops.slice();
            for (const state of group.states)
                for (let x = 0; x < width; x++)
                    tops[x] -= shareOf(state, x) * (height - 2);
            fillColumns(pen, tops, bottoms);
        }
        return x => [profile.threadName(thread), ...profile.model.state_words.flatMap((words, state) =>
            shareOf(state, x) > 0.02 ? [`${words} ${percentText(shareOf(state, x))}`] : [])];
    }};
}

/**
 * For each pixel, the stage that has most of it, and whether that is warming up or a call starts there.
 * @param {Profile} profile
 * @param {number} thread
 * @param {Set<number>} stages
 * @param {Float32Array} queued
 * @param {Ruler} ruler
 */
function electStages(profile, thread, stages, queued, ruler) {
    const {samples: {site, time, cpu, wait}, calls, model} = profile;
    const winners = new Uint32Array(ruler.width), leads = new Float32Array(ruler.width), covers = new Float32Array(ruler.width);
    const isWarm = new Uint8Array(ruler.width), starts = new Uint8Array(ruler.width + 1), scale = ruler.width / (ruler.to - ruler.from);
    let stage = 0, flags = 0;
    /** @type {(x: number, part: number) => void} */
    const vote = (x, part) => {
        covers[x] += part;
        isWarm[x] |= flags & WARM_UP;
        leads[x] += winners[x] === stage ? part : -part;
        if (leads[x] < 0) {
            winners[x] = stage;
            leads[x] = -leads[x];
        }
    };
    /** @param {number} id */
    const isSeenBySamples = id => model.stages[id].source === "sampled" || profile.tallies.has(id);
    const byContext = profile.links.map(links =>
        links.find(each => !each.is_borrowed && stages.has(each.stage) && isSeenBySamples(each.stage))?.stage ?? 0);
    const [first, end] = byContext.some(Boolean) ? samplesInView(profile, thread, ruler) : [0, 0];
    const {context} = profile.sites, hair = 0.1 / scale;
    // Samples that follow each other in one stage vote together.
    for (let i = first; i < end; i++) {
        const start = time[i] - (cpu[i] || wait[i]) - queued[i];
        stage = byContext[context[site[i]]];
        while (i + 1 < end && byContext[context[site[i + 1]]] === stage && time[i + 1] - time[i] < hair + cpu[i + 1])
            i++;
        if (stage)
            spread(ruler, start, time[i], vote);
    }
    for (stage of stages) {
        for (let [i, last] = profile.callsOf(stage); i < last && calls.start[i] < ruler.to; i++) {
            if (calls.thread[i] !== thread)
                continue;
            flags = calls.flags[i];
            spread(ruler, calls.start[i], calls.start[i] + calls.length[i], vote);
            if (calls.length[i] * scale > 4 && calls.start[i] > ruler.from)
                starts[Math.floor((calls.start[i] - ruler.from) * scale)] = 1;
        }
    }
    return {winners: winners.map((each, x) => covers[x] > 0.15 ? each : 0), isWarm, starts};
}

/**
 * @param {Profile} profile
 * @param {number} thread
 * @param {Set<number>} stages Those of one depth.
 * @param {Float32Array} queued
 * @param {boolean} isFirst
 * @returns {Lane}
 */
function stageLane(profile, thread, stages, queued, isFirst) {
    const {stages: all} = profile.model, height = 16;
    const tints = new Map([...stages].sort((one, other) => all[other].figures.wall_s - all[one].figures.wall_s)
        .map((id, rank) => [id, (rank + 2 * profile.depthOfStage(id)) % STAGE_TINTS]));
    return {label: isFirst ? "↳ stages" : "", thread, height, draw(pen, ruler) {
        const {winners, isWarm, starts} = electStages(profile, thread, stages, queued, ruler);
        for (let left = 0, right = 1; left < ruler.width; left = right++) {
            while (right < ruler.width && winners[right] === winners[left] && !starts[right])
                right++;
            if (!winners[left])
                continue;
            pen.fillStyle = colour(`stage-${tints.get(winners[left])}`);
            pen.fillRect(left, 0, right - left - Number(right - left > 4), height - 1);
            pen.fillStyle = colour("text");
            writeFitted(pen, shortName(profile.stageName(winners[left])), left + 3, height / 2, right - left - 6);
        }
        pen.fillStyle = colour("outside");
        isWarm.forEach((warm, x) => warm && pen.fillRect(x, height - 4, 1, 3));
        return x => winners[x] ? [profile.stageName(winners[x]), isWarm[x] ? "warm-up" : ""] : [];
    }};
}

/**
 * For each thread, its stages by their depth. A depth at which it hardly ever was gets no row, nor a worker's only phase.
 * @param {Profile} profile
 */
function stagesByThread(profile) {
    const {samples, sites, links, model} = profile;
    return model.threads.map((_, thread) => {
        const byContext = new Float64Array(links.length);
        for (let [i, end] = profile.samplesOf(thread); i < end; i++)
            byContext[sites.context[samples.site[i]]] += samples.cpu[i] + samples.wait[i];
        /** @type {Map<number, number>} */
        const seconds = new Map();
        byContext.forEach((amount, context) => {
            for (const {stage, is_borrowed: isBorrowed} of amount ? links[context] : [])
                if (!isBorrowed && model.stages[stage].is_shown)
                    seconds.set(stage, (seconds.get(stage) ?? 0) + amount);
        });
        return [...d3.group(seconds.keys(), id => profile.depthOfStage(id))].sort((one, other) => one[0] - other[0])
            .filter(([, ids]) => d3.sum(ids, id => seconds.get(id) ?? 0) > 0.01 * d3.sum(byContext))
            .filter(([, ids]) => thread === model.scope.focus || ids.length > 1 || model.stages[ids[0]].source !== "sampled")
            .map(([, ids]) => new Set(ids));
    });
}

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
