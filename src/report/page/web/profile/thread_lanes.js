// A thread's lanes in the timeline: its states, and its stages.
import {colour, writeFitted} from "../canvas.js";
import {percentText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {cover, fillColumns, samplesInView, spread, STAGE_TINTS} from "./lane_pixels.js";
import {RUNNABLE, STATE_COUNT, STATE_GROUPS, WARM_UP} from "./profile.js";
/** @import {Lane, Ruler} from "./lane_pixels.js" */
/** @import {Profile} from "./profile.js" */

/**
 * The model shares a wait for a CPU evenly among the samples of its stretch. The gaps between them show when it was.
 * @param {Profile} profile
 * @returns {Float32Array} For each sample, how much of the gap before it is that wait.
 */
export function queuedBefore({samples: {ends, time, cpu, wait}}) {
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
export function stateLane(profile, thread, queued) {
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
export function stageLane(profile, thread, stages, queued, isFirst) {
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
export function stagesByThread(profile) {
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
