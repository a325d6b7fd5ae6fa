// Adds up the samples of a range, a thread and a stage, as profile/lanes.c does for --from, --to, --thread and --stage.
import {state} from "../state.js";
import {BLOCKED, RUNNABLE, STATE_COUNT} from "./profile.js";
/** @import {Profile} from "./profile.js" */

/** About the time between two looks at a thread, by which a wait's length is uncertain. */
const WAIT_PRECISION = 0.003;

/**
 * What the address asks for, as far as this profile has it.
 * @param {Profile} profile
 */
export function wantedFilter({start, end, model, isImported}) {
    const from = Math.max(state.from, start), to = state.to < 0 ? end : Math.min(state.to, end);
    const hasRange = !isImported && from < to && (from > start || to < end);
    return {hasRange, from: hasRange ? from : start, to: hasRange ? to : end,
        thread: model.threads[state.thread] ? state.thread : -1, stage: model.stages[state.within]?.is_shown ? state.within : 0};
}

/** @typedef {ReturnType<typeof wantedFilter>} Filter */

/**
 * @param {Float64Array} all
 * @param {number} first
 */
function everyFourth(all, first) {
    const some = new Float64Array(all.length / 4);
    for (let i = 0; i < some.length; i++)
        some[i] = all[4 * i + first];
    return some;
}

export class Picked {
    /**
     * @param {Profile} profile
     * @param {Filter} filter
     */
    constructor(profile, filter) {
        const count = profile.sites.node.length;
        this.profile = profile;
        this.filter = filter;
        this.isWhole = !filter.hasRange && filter.thread < 0 && !filter.stage;
        /** For each site its CPU time, waits, samples and squares, side by side, so that a sample touches one cache line. */
        const sums = new Float64Array(4 * count);
        this.isInStage = profile.links.map(links => !filter.stage || links.some(each => each.stage === filter.stage));
        /** For each thread, its time in each state. */
        this.states = profile.model.threads.map((_, id) =>
            filter.thread < 0 || filter.thread === id ? this.#addThread(id, sums) : new Float64Array(STATE_COUNT));
        this.cpu = everyFourth(sums, 0);
        this.wait = everyFourth(sums, 1);
        this.samples = everyFourth(sums, 2);
        this.squares = everyFourth(sums, 3);
        if (!filter.stage)
            this.#addUnsampled();
    }

    /**
     * @param {number} thread
     * @param {Float64Array} sums
     */
    #addThread(thread, sums) {
        const {site, time, cpu, wait, state: stateOf} = this.profile.samples, {context} = this.profile.sites;
        const {isInStage, filter: {hasRange, stage}} = this, seconds = new Float64Array(STATE_COUNT);
        const from = hasRange ? this.filter.from : -Infinity, to = hasRange ? this.filter.to : Infinity;
        const [first, last] = this.profile.samplesOf(thread, from), [later] = this.profile.samplesOf(thread, to);
        for (let i = first; i < later; i++) {
            if (stateOf[i] >= BLOCKED || (stage > 0 && !isInStage[context[site[i]]]))
                continue;
            const at = 4 * site[i], doubt = cpu[i] > 0 ? cpu[i] + wait[i] : Math.min(wait[i], WAIT_PRECISION);
            sums[at] += cpu[i];
            sums[at + 1] += wait[i];
            sums[at + 2] += cpu[i] > 0 ? 1 : 0;
            sums[at + 3] += doubt * doubt;
            seconds[stateOf[i]] += cpu[i];
            seconds[RUNNABLE] += wait[i];
        }
        // A wait may end long after the range, and still be partly in it.
        for (let i = first; i < last; i++) {
            const part = stateOf[i] < BLOCKED ? 0 : Math.min(time[i], to) - Math.max(time[i] - wait[i], from);
            if (part > 0 && isInStage[context[site[i]]]) {
                sums[4 * site[i] + 1] += part;
                sums[4 * site[i] + 3] += Math.min(part, WAIT_PRECISION) ** 2;
                seconds[stateOf[i]] += part;
            }
        }
        return seconds;
    }

    /** Such time has no moment. In a range, it fills what the samples leave of each thread's life. */
    #addUnsampled() {
        const {unsampled, model: {threads}, sites} = this.profile, {hasRange, from, to, thread: only} = this.filter;
        const amounts = new Float64Array(threads.length);
        unsampled.thread.forEach((thread, i) => {
            if (thread < threads.length)
                amounts[thread] += unsampled.cpu[i] + unsampled.wait[i];
        });
        const shares = threads.map((thread, id) => {
            const life = Math.min(thread.end_ns / 1e9, to) - Math.max(thread.start_ns / 1e9, from);
            const gap = this.states[id].reduce((left, seconds) => left - seconds, life);
            return only >= 0 && only !== id ? 0 : hasRange ? Math.min(Math.max(gap / amounts[id] || 0, 0), 1) : 1;
        });
        unsampled.thread.forEach((thread, i) => {
            const share = shares[thread] ?? Number(this.isWhole), site = unsampled.site[i];
            this.cpu[site] += share * unsampled.cpu[i];
            this.wait[site] += share * unsampled.wait[i];
            if (thread < threads.length)
                this.states[thread][sites.state[site]] += share * (unsampled.cpu[i] + unsampled.wait[i]);
        });
    }

    /**
     * @param {number} id
     * @returns {ArrayLike<number> & Iterable<number>}
     */
    statesOf(id) {
        const {hasRange, stage, thread} = this.filter;
        // The ledger also knows how time without samples divides between user and kernel.
        return !hasRange && !stage && (thread < 0 || thread === id) ? this.profile.model.threads[id].state_s : this.states[id];
    }
}
