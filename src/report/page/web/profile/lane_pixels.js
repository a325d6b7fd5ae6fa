// What the lanes of the timeline share. Each adds up its samples by pixel, so that drawing costs the same at any zoom.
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

export const STAGE_TINTS = 6;

/**
 * Calls `add` for each pixel that a span touches, with how much of the pixel it covers.
 * @param {Ruler} ruler
 * @param {number} start
 * @param {number} end
 * @param {(x: number, part: number) => void} add
 */
export function spread({from, to, width}, start, end, add) {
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
export function cover(covers, row, width, left, right) {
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
export function samplesInView(profile, thread, {from, to}) {
    const [first, end] = profile.samplesOf(thread, from);
    return [first, Math.min(profile.samplesOf(thread, to)[0] + 8, end)];
}

/**
 * In whole pixels, and alike neighbours at once, which is many times as quick to draw.
 * @param {CanvasRenderingContext2D} pen
 * @param {Float32Array} tops
 * @param {Float32Array} bottoms
 */
export function fillColumns(pen, tops, bottoms) {
    for (let left = 0, right = 1; left < tops.length; left = right++) {
        const top = Math.round(tops[left]), bottom = Math.round(bottoms[left]);
        while (right < tops.length && Math.round(tops[right]) === top && Math.round(bottoms[right]) === bottom)
            right++;
        if (bottom > top)
            pen.fillRect(left, top, right - left, bottom - top);
    }
}
