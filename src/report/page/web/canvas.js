// Drawing: sharp on any screen, and in the theme's colours.
import {h} from "./dom.js";
import {d3} from "./libraries.js";

export const CANVAS_FONT = "11.5px system-ui, sans-serif";

/** @type {Map<string, string>} */
const knownColours = new Map();

/** @param {string} name One of the style's variables. */
export function colour(name) {
    const key = `${document.documentElement.dataset.theme} ${name}`;
    const value = knownColours.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
    knownColours.set(key, value);
    return value;
}

/**
 * Clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function penFor(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = CANVAS_FONT;
    pen.textBaseline = "middle";
    return pen;
}

/**
 * Writes as much of the text as fits.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
export function writeFitted(pen, text, x, y, room) {
    if (room < 20)
        return;
    let shown = text.slice(0, room / 3);
    for (let width; shown.length > 2 && (width = pen.measureText(shown).width) > room;)
        shown = `${shown.slice(0, Math.min(shown.length - 2, shown.length * room / width - 1))}…`;
    if (shown.length > 2 || shown === text)
        pen.fillText(shown, x, y);
}

/**
 * @typedef {object} Axis
 * @property {number} low
 * @property {number} high
 * @property {(value: number) => string} text
 * @property {boolean} [isLogarithmic]
 * @property {number[]} [ticks]
 * @property {string} [title]
 */

/** @typedef {(pen: CanvasRenderingContext2D, x: (value: number) => number, y: (value: number) => number) => void} Plotter */

/**
 * @param {Axis} axis
 * @param {number} start
 * @param {number} end
 * @returns {(value: number) => number}
 */
function scaleOf({low, high, isLogarithmic}, start, end) {
    const bend = isLogarithmic ? Math.log : Number;
    const origin = bend(low), factor = (end - start) / (bend(high) - origin || 1);
    return value => start + (bend(value) - origin) * factor;
}

/**
 * @param {Axis} axis
 * @param {number} count About how many there is room for.
 */
function ticksOf({low, high, isLogarithmic, ticks}, count) {
    if (ticks || !isLogarithmic || high < 8 * low)
        return ticks ?? d3.ticks(low, high, count);
    const decades = d3.range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)) + 1);
    const span = Math.log10(high / low), every = Math.ceil(span / count);
    return decades.filter(decade => !(decade % every))
        .flatMap(decade => (3 * span > count + 1 ? [1] : [1, 2, 5]).map(factor => factor * 10 ** decade))
        .filter(tick => tick >= low && tick <= high);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} width
 * @param {number} height
 * @param {Axis} across
 * @param {Axis} up
 */
function drawAxes(pen, width, height, across, up) {
    const top = 8, bottom = height - (across.title ? 36 : 20), upTicks = ticksOf(up, Math.max((bottom - top) / 36, 2));
    const left = 12 + Math.max(30, d3.max(upTicks, tick => pen.measureText(up.text(tick)).width) ?? 0), right = width - 18;
    const x = scaleOf(across, left, right), y = scaleOf(up, bottom, top);
    pen.textAlign = "right";
    for (const tick of upTicks) {
        pen.fillStyle = colour("line");
        pen.fillRect(left, Math.round(y(tick)), right - left, 1);
        pen.fillStyle = colour("faint");
        pen.fillText(up.text(tick), left - 6, y(tick));
    }
    pen.textAlign = "center";
    pen.fillStyle = colour("faint");
    for (const tick of ticksOf(across, Math.max((right - left) / 90, 2))) {
        pen.fillRect(Math.round(x(tick)), bottom, 1, 4);
        pen.fillText(across.text(tick), x(tick), bottom + 13);
    }
    pen.fillText(across.title ?? "", (left + right) / 2, bottom + 28);
    pen.textAlign = "left";
    return {x, y};
}

/**
 * A chart as wide as its place.
 * @param {string} label What it shows, for those who cannot see it.
 * @param {number} height
 * @param {Axis} across
 * @param {Axis} up
 * @param {Plotter} draw
 */
export function plot(label, height, across, up, draw) {
    const canvas = h("canvas", {role: "img", "aria-label": label});
    const frame = h("div", {class: "plot", style: `height: ${height}px`}, canvas);
    const observer = new ResizeObserver(() => {
        if (!frame.isConnected) {
            observer.disconnect();
            return;
        }
        const pen = penFor(canvas, frame.clientWidth, height);
        const {x, y} = drawAxes(pen, frame.clientWidth, height, across, up);
        draw(pen, x, y);
    });
    observer.observe(frame);
    return frame;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} name Of its colour.
 * @param {number[][]} points
 * @param {number[]} dashes
 */
export function drawLine(pen, name, points, dashes = []) {
    pen.strokeStyle = colour(name);
    pen.lineWidth = dashes.length ? 1 : 1.75;
    pen.lineJoin = "round";
    pen.setLineDash(dashes);
    pen.beginPath();
    for (const [x, y] of points)
        pen.lineTo(x, y);
    pen.stroke();
    pen.setLineDash([]);
}
