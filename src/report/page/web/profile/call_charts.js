// How long a stage's calls took: as a histogram, and one after another, which shows the warm-up.
import {colour, drawLine, plot} from "../canvas.js";
import {h, note, swatch} from "../dom.js";
import {countText, durationText, pluralText, tickText} from "../figures.js";
import {d3} from "../libraries.js";
import {SLOW, WARM_UP} from "./profile.js";
/** @import {Axis} from "../canvas.js" */
/** @import {StageFigures} from "../types.js" */
/** @import {StageCalls} from "./stage_figures.js" */

/** By a call's group. */
const CALL_COLOURS = ["running", "outside", "queued"];
const HISTOGRAM_BINS = 40;

/** @param {StageCalls} timed */
function lengthAxis(timed) {
    let low = Infinity, high = 0;
    timed.eachLength(seconds => {
        low = Math.min(low, seconds);
        high = Math.max(high, seconds);
    });
    return {low: Math.max(low, 1e-9) / 1.1, high: Math.max(high, 1e-9) * 1.1, isLogarithmic: true, text: tickText};
}

/**
 * @param {StageCalls} timed
 * @param {Axis} lengths
 * @param {string} thing
 */
function histogram(timed, lengths, thing) {
    const bins = d3.range(0, HISTOGRAM_BINS).map(() => [0, 0, 0]), span = Math.log(lengths.high / lengths.low);
    timed.eachLength((seconds, calls, flags) =>
        bins[Math.max(Math.floor(HISTOGRAM_BINS * Math.log(seconds / lengths.low) / span), 0)][flags & (WARM_UP | SLOW)] += calls);
    const [, high] = d3.nice(0, Math.max(d3.max(bins, bin => d3.sum(bin)) ?? 0, 3), 3);
    /** @param {number} index */
    const edge = index => lengths.low * Math.exp(span * index / HISTOGRAM_BINS);
    return plot(`Histogram of ${thing}s by duration`, 160, {...lengths, title: "duration"}, {low: 0, high, text: countText}, (pen, x, y) => {
        bins.forEach((bin, index) => {
            let top = y(0);
            bin.forEach((calls, group) => {
                const height = calls && Math.max(y(0) - y(calls), 2); // so that one slow call among many shows
                pen.fillStyle = colour(CALL_COLOURS[group]);
                pen.fillRect(x(edge(index)), top -= height, x(edge(index + 1)) - x(edge(index)) - 1, height);
            });
        });
    });
}

/**
 * Visits the stored calls and the tallies in order of time, with how many calls came before each.
 * @param {StageCalls} timed
 * @param {(before: number, count: number, seconds: number, group: number) => void} visit
 */
function eachInOrder({stored, tallied, calls}, visit) {
    const tallies = [...tallied].sort((one, other) => one.tally.start_ns - other.tally.start_ns);
    let before = 0, next = 0;
    /** @param {number} time */
    const visitTalliesBefore = time => {
        for (; next < tallies.length && tallies[next].tally.start_ns / 1e9 < time; next++) {
            const {tally, share} = tallies[next];
            visit(before, share * tally.calls, tally.wall_s / tally.calls, tally.is_warm_up ? WARM_UP : 0);
            before += share * tally.calls;
        }
    };
    for (const i of stored) {
        visitTalliesBefore(calls.start[i]);
        const around = tallies[next - 1];
        const later = around ? (around.tally.end_ns - 1e9 * calls.start[i]) / (around.tally.end_ns - around.tally.start_ns + 1) : 0;
        // Among tallied calls, a brief one is stored because a sample fell in it, and is longer for that.
        if (!around || calls.length[i] >= 1e-3)
            visit(before - (later > 0 ? Math.min(later, around.share) * around.tally.calls : 0), 1,
                calls.length[i] + calls.cut[i], calls.flags[i] & (WARM_UP | SLOW));
        before++;
    }
    visitTalliesBefore(Infinity);
}

/**
 * @param {StageCalls} timed
 * @param {Axis} lengths
 * @param {number | null} median
 * @param {string} thing
 */
function series(timed, lengths, median, thing) {
    const count = timed.stored.length + d3.sum(timed.tallied, ({tally, share}) => share * tally.calls);
    const across = {low: 0.5, high: count + 0.5, text: countText, title: `${thing} number`,
        ticks: d3.ticks(1, Math.max(count, 1), 5).filter(Number.isInteger)};
    return plot(`Duration against ${thing} number`, 170, across, lengths, (pen, x, y) => {
        const size = count < 300 ? 5 : 3, columns = Math.ceil(x(across.high)) + 1, isDrawn = new Uint8Array(columns * 200);
        if (median)
            drawLine(pen, "faint", [[x(across.low), y(median)], [x(across.high), y(median)]], [4, 3]);
        eachInOrder(timed, (before, calls, seconds, group) => {
            const left = x(before + 1), top = y(Math.max(seconds, lengths.low)), pixel = Math.round(top) * columns + Math.round(left);
            if (isDrawn[pixel] > group && calls === 1)
                return;
            isDrawn[pixel] = group + 1;
            pen.fillStyle = colour(CALL_COLOURS[group]);
            pen.fillRect(left - size / 2, top - size / 2, Math.max(x(before + calls) - left, 0) + size, size);
        });
    });
}

/**
 * @param {StageCalls} timed
 * @param {StageFigures} figures
 * @param {string} thing "call" or "frame".
 */
export function callCharts(timed, figures, thing) {
    if (!timed.stored.length && !timed.tallied.length)
        return note(`No ${thing} of it ended here.`);
    const lengths = lengthAxis(timed);
    return [
        h("p", {class: "legend calls"},
            h("b", {}, (figures.is_prorated ? "~" : "") + pluralText(timed.count, thing)),
            swatch("running", figures.median_s === null ? "usual" : `usual, median ${durationText(figures.median_s)}`),
            timed.warmUpCount > 0 && swatch("outside", `warm-up: ${pluralText(timed.warmUpCount, thing)}`),
            swatch("queued", "slow")),
        series(timed, lengths, figures.median_s, thing),
        histogram(timed, lengths, thing),
        timed.tallied.length > 0 && note("Most of these were too many to store one by one. A line stands for their mean, and the " +
            "histogram is estimated from those that were timed."),
    ];
}
