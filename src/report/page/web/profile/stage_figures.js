// The figures of the stages in a range or a thread, as profile/stages/call_times.c has them.
import {d3} from "../libraries.js";
import {RECURSIVE, UNFINISHED, WARM_UP} from "./profile.js";
import {Picked} from "./selection.js";
/** @import {StageFigures} from "../types.js" */
/** @import {Profile} from "./profile.js" */
/** @import {Filter} from "./selection.js" */

/** The calls of one stage that a filter selects. */
export class StageCalls {
    wall = 0;
    count = 0;
    warmUpCount = 0;
    isProrated = false;

    /**
     * @param {Profile} profile
     * @param {number} stage
     * @param {Filter} filter
     */
    constructor(profile, stage, {from, to, thread, hasRange}) {
        const {calls} = profile, [first, end] = profile.callsOf(stage);
        const stored = new Uint32Array(end - first);
        let kept = 0;
        for (let i = first; i < end; i++) {
            const start = calls.start[i], finish = start + calls.length[i];
            if ((thread >= 0 && calls.thread[i] !== thread) || (hasRange && (finish < from || start >= to)))
                continue;
            this.count++;
            if (calls.flags[i] & RECURSIVE)
                continue;
            this.wall += Math.min(finish, to) - Math.max(start, from);
            this.warmUpCount += calls.flags[i] & WARM_UP;
            if (!(calls.flags[i] & UNFINISHED))
                stored[kept++] = i;
        }
        this.calls = calls;
        /** Indexes of the calls whose length is known. */
        this.stored = stored.subarray(0, kept);
        this.tallied = (profile.tallies.get(stage) ?? []).flatMap(tally => {
            const start = tally.start_ns / 1e9, finish = tally.end_ns / 1e9;
            const share = !hasRange ? 1 : finish > start ? (Math.min(finish, to) - Math.max(start, from)) / (finish - start)
                : Number(finish >= from && finish < to);
            return share > 0 && (thread < 0 || tally.thread === thread) ? [{tally, share}] : [];
        });
        for (const {tally, share} of this.tallied) {
            this.wall += share * tally.wall_s;
            this.count += Math.round(share * tally.calls);
            this.warmUpCount += tally.is_warm_up ? Math.round(share * tally.calls) : 0;
            this.isProrated ||= share < 1;
        }
    }

    /** @param {(seconds: number, calls: number, flags: number) => void} visit */
    eachLength(visit) {
        const {length, cut, flags} = this.calls;
        for (const i of this.stored)
            visit(length[i] + cut[i], 1, flags[i]);
        for (const {tally, share} of this.tallied)
            for (const [nanoseconds, calls] of tally.lengths)
                visit(nanoseconds / 1e9, share * calls, tally.is_warm_up ? WARM_UP : 0);
    }

    /**
     * Of the calls after the warm-up, by nearest rank. A histogram finds where each is, so that little is sorted.
     * @param {number[]} shares
     */
    quantiles(shares) {
        const float = new Float32Array(1), bits = new Uint32Array(float.buffer), counts = new Float64Array(1 << 15);
        /** @param {number} seconds */
        const bucketOf = seconds => {
            float[0] = seconds;
            return bits[0] >>> 16;
        };
        this.eachLength((seconds, calls, flags) => counts[bucketOf(seconds)] += flags & WARM_UP ? 0 : calls);
        const all = d3.sum(counts);
        return shares.map(share => {
            let left = share * all - 1e-9, bucket = 0;
            for (; bucket < counts.length && counts[bucket] < left; bucket++)
                left -= counts[bucket];
            /** @type {Map<number, number>} */
            const near = new Map();
            this.eachLength((seconds, calls, flags) => {
                if (!(flags & WARM_UP) && bucketOf(seconds) === bucket)
                    near.set(seconds, (near.get(seconds) ?? 0) + calls);
            });
            const lengths = Float64Array.from(near.keys()).sort();
            return lengths.find(seconds => (left -= near.get(seconds) ?? 0) <= 0) ?? lengths.at(-1) ?? null;
        });
    }
}

/**
 * They are not filtered by stage, since they are how one is chosen.
 * @param {Picked} picked
 * @returns {StageFigures[]}
 */
export function stageFiguresOf(picked) {
    const {profile, filter} = picked, {stages, scope} = profile.model;
    if (!filter.hasRange && filter.thread < 0)
        return stages.map(stage => stage.figures);
    const {cpu, wait, squares} = filter.stage ? new Picked(profile, {...filter, stage: 0}) : picked;
    const byContext = profile.links.map(() => ({cpu: 0, wait: 0, squares: 0}));
    profile.sites.context.forEach((context, site) => {
        byContext[context].cpu += cpu[site];
        byContext[context].wait += wait[site];
        byContext[context].squares += squares[site];
    });
    const sums = stages.map(() => ({cpu: 0, wall: 0, squares: 0}));
    byContext.forEach((sum, context) => {
        for (const {stage, is_borrowed: isBorrowed} of profile.links[context]) {
            sums[stage].cpu += sum.cpu;
            sums[stage].wall += isBorrowed ? 0 : sum.cpu + sum.wait;
            sums[stage].squares += isBorrowed ? 0 : sum.squares;
        }
    });
    return stages.map((stage, id) => {
        const sum = sums[id], timed = new StageCalls(profile, id, filter), isSampled = stage.source === "sampled";
        const hasCount = stage.figures.calls !== null;
        const [median, p95] = hasCount && timed.count && !profile.model.ranks ? timed.quantiles([0.5, 0.95]) : [null, null];
        const rest = Math.max(1 - sum.wall / profile.end / Math.max(stage.threads, 1), 0);
        return {wall_s: isSampled ? sum.wall : timed.wall, cpu_s: sum.cpu, calls: hasCount ? timed.count : null,
            error_s: isSampled ? 1.96 * Math.sqrt(sum.squares * rest) + 2 * scope.period_s : null,
            warmup_calls: timed.warmUpCount, is_prorated: timed.isProrated || stage.figures.is_prorated,
            median_s: median, p95_s: p95};
    });
}
