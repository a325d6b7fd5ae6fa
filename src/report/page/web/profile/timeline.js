// The timeline, on which a range is chosen. It draws only the lanes in view, and a new range only moves its shades.
import {colour, penFor, writeFitted} from "../canvas.js";
import {h, refill, showTip, swatch} from "../dom.js";
import {d3} from "../libraries.js";
import {change, state, writeAddress} from "../state.js";
import {lanesOf} from "./lanes.js";
import {STATE_GROUPS} from "./profile.js";
import {wantedFilter} from "./selection.js";
/** @import {Describer, Lane, Ruler} from "./lane_pixels.js" */
/** @import {Profile} from "./profile.js" */

const AXIS_HEIGHT = 18, SHORTEST_SPAN = 2e-5, GRIP = 6;

export class Timeline {
    #canvas = h("canvas");
    #shade = h("div", {class: "shade"}, h("i"));
    #spacer = h("div", {}, h("div", {class: "sticks"}, this.#canvas, this.#shade));
    #scroller = h("div", {class: "lanes", tabindex: 0, role: "application",
        "aria-label": "Timeline. Arrows move the range, with Shift its end. Plus and minus zoom."}, this.#spacer);
    #controls = h("div", {class: "controls"});
    /** @type {{top: number, lane: Lane, describe: Describer}[]} */
    #drawn = [];
    #drawnFor = "";
    /** @type {{anchor: number, x: number, hasMoved: boolean} | null} */
    #drag = null;
    element = h("section", {"aria-label": "Timeline"}, this.#controls, this.#scroller);

    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.lanes = lanesOf(profile);
        this.#spacer.style.height = `${AXIS_HEIGHT + d3.sum(this.lanes, lane => lane.height) + 4}px`;
        new ResizeObserver(() => this.#draw()).observe(this.#scroller);
        this.#scroller.addEventListener("scroll", () => this.#draw());
        this.#scroller.addEventListener("keydown", event => this.#onKey(event));
        this.#canvas.addEventListener("pointerdown", event => this.#onPress(event));
        this.#canvas.addEventListener("pointermove", event => this.#onMove(event));
        this.#canvas.addEventListener("pointerup", event => this.#onRelease(event));
        this.#canvas.addEventListener("pointercancel", () => this.#drag = null);
        this.#canvas.addEventListener("pointerleave", () => showTip(null));
        this.#canvas.addEventListener("wheel", event => this.#onWheel(event), {passive: false});
    }

    get #gutter() {
        return this.#scroller.clientWidth < 600 ? 84 : 132;
    }

    /** @returns {Ruler} */
    get #ruler() {
        const [from, to] = state.span.split("_").map(Number), {start, end} = this.profile;
        const isZoomed = from >= start && to <= end && to - from >= SHORTEST_SPAN / 2;
        return {from: isZoomed ? from : start, to: isZoomed ? to : end, width: Math.max(this.#scroller.clientWidth - this.#gutter - 12, 1)};
    }

    /** @param {number} time */
    #xOf(time) {
        const {from, to, width} = this.#ruler;
        return (time - from) / (to - from) * width;
    }

    /** @param {MouseEvent} event */
    #timeAt(event) {
        const {from, to, width} = this.#ruler;
        return from + Math.min(Math.max((event.offsetX - this.#gutter) / width, 0), 1) * (to - from);
    }

    /**
     * With no more digits than a pixel can tell.
     * @param {number} time
     */
    #rounded(time) {
        const {from, to} = this.#ruler;
        return Number(time.toFixed(Math.min(Math.max(Math.ceil(3 - Math.log10(to - from)), 0), 6)));
    }

    show() {
        const {hasRange, from, to} = wantedFilter(this.profile);
        const isOpen = state.timeline ? state.timeline === "open" : innerHeight > 560;
        /** @type {(key: "from" | "to", value: number) => HTMLElement} */
        const field = (key, value) => h("label", {class: "wide"}, `${key} `, h("input", {inputmode: "decimal", "data-key": key,
            value: this.#rounded(value), onchange: ({target}) => queueMicrotask(() =>
                change({[key]: target.value && Number(target.value) >= 0 ? Number(target.value) : -1}))}));
        this.#scroller.hidden = !isOpen;
        refill(this.#controls,
            h("button", {class: "fold", "aria-expanded": String(isOpen), "data-key": "fold",
                onclick: () => change({timeline: isOpen ? "closed" : "open"}, "replace")}, "Timeline"),
            isOpen && [field("from", from), field("to", to),
                hasRange ? h("button", {"data-key": "zoom", onclick: () => this.#zoomTo(from, to)}, "Zoom to range")
                    : h("span", {class: "faint"}, "Drag to choose a range"),
                this.profile.model.ranks && h("span", {class: "faint"}, "Each counts from its own start"),
                state.span && h("button", {"data-key": "unzoom", onclick: () => this.#zoomTo(0, Infinity)}, "Whole run"),
                h("span", {class: "legend wide"}, STATE_GROUPS.map(group =>
                    swatch(group.colour, (this.profile.hasPython && group.pythonWords) || group.words)))]);
        this.#draw();
    }

    #draw() {
        const {clientWidth, clientHeight, scrollTop} = this.#scroller, filter = wantedFilter(this.profile);
        if (!clientWidth)
            return;
        const ruler = this.#ruler, gutter = this.#gutter;
        this.#shade.hidden = !filter.hasRange;
        this.#shade.style.cssText = `left: ${gutter}px; width: ${ruler.width}px; --from: ${Math.max(this.#xOf(filter.from), -9)}px; ` +
            `--to: ${Math.min(this.#xOf(filter.to), ruler.width + 9)}px`;
        const key = [clientWidth, clientHeight, scrollTop, state.span, filter.thread, document.documentElement.dataset.theme].join();
        if (key === this.#drawnFor)
            return;
        this.#drawnFor = key;
        this.#drawn = [];
        const pen = penFor(this.#canvas, clientWidth, clientHeight);
        let top = AXIS_HEIGHT - scrollTop;
        for (const lane of this.lanes) {
            if (top + lane.height > AXIS_HEIGHT && top < clientHeight) {
                pen.save();
                pen.globalAlpha = filter.thread >= 0 && (lane.thread ?? filter.thread) !== filter.thread ? 0.3 : 1;
                pen.fillStyle = colour(lane.thread === undefined || lane.label.startsWith("↳") ? "faint" : "text");
                writeFitted(pen, lane.label, 12, top + lane.height / 2, gutter - 16);
                pen.translate(gutter, top);
                pen.beginPath();
                pen.rect(0, 0, ruler.width, lane.height);
                pen.clip();
                this.#drawn.push({top, lane, describe: lane.draw(pen, ruler)});
                pen.restore();
            }
            top += lane.height;
        }
        this.#drawAxis(pen, ruler);
    }

    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {Ruler} ruler
     */
    #drawAxis(pen, {from, to, width}) {
        const count = Math.max(width / 110, 2), decimals = Math.max(-Math.floor(Math.log10(d3.tickStep(from, to, count))), 0);
        pen.clearRect(0, 0, this.#scroller.clientWidth, AXIS_HEIGHT);
        pen.fillStyle = colour("faint");
        for (const tick of d3.ticks(from, to, count)) {
            const x = Math.round(this.#xOf(tick)), text = `${tick.toFixed(decimals)} s`;
            pen.fillRect(this.#gutter + x, 4, 1, AXIS_HEIGHT - 6);
            if (x + pen.measureText(text).width < width)
                pen.fillText(text, this.#gutter + x + 4, AXIS_HEIGHT / 2);
        }
    }

    /**
     * Keeps its length, as far as the run allows.
     * @param {number} from
     * @param {number} length
     */
    #keptInRun(from, length) {
        const {start, end} = this.profile, kept = Math.min(Math.max(length, SHORTEST_SPAN), end - start);
        const first = Math.min(Math.max(from, start), end - kept);
        return [first, first + kept];
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    #zoomTo(from, to) {
        const [first, last] = this.#keptInRun(from, to - from), {start, end} = this.profile;
        const span = `${Math.ceil(first * 1e6) / 1e6}_${Math.floor(last * 1e6) / 1e6}`;
        // No panel depends on it.
        state.span = last - first < 0.999 * (end - start) ? span : "";
        writeAddress("replace");
        this.show();
    }

    /**
     * @param {number} time It stays where it is.
     * @param {number} factor
     */
    #zoomAbout(time, factor) {
        const {from, to} = this.#ruler;
        this.#zoomTo(time - (time - from) * factor, time + (to - time) * factor);
    }

    /** @param {MouseEvent} event */
    #laneAt(event) {
        return this.#drawn.find(({top, lane}) => event.offsetY >= Math.max(top, AXIS_HEIGHT) && event.offsetY < top + lane.height);
    }

    /**
     * If the pointer is on one edge of the range, the time of the other.
     * @param {MouseEvent} event
     */
    #otherEdge(event) {
        const {hasRange, from, to} = wantedFilter(this.profile), x = event.offsetX - this.#gutter;
        return !hasRange ? null : Math.abs(x - this.#xOf(from)) < GRIP ? to : Math.abs(x - this.#xOf(to)) < GRIP ? from : null;
    }

    /** @param {PointerEvent} event */
    #onPress(event) {
        if (event.button)
            return;
        this.#canvas.setPointerCapture(event.pointerId);
        this.#drag = {anchor: this.#otherEdge(event) ?? this.#timeAt(event), x: event.offsetX, hasMoved: false};
    }

    /** @param {PointerEvent} event */
    #onMove(event) {
        const drag = this.#drag, x = Math.floor(event.offsetX - this.#gutter), drawn = this.#laneAt(event);
        if (drag && (drag.hasMoved ||= Math.abs(event.offsetX - drag.x) > 3)) {
            const [from, to] = [drag.anchor, this.#timeAt(event)].map(time => this.#rounded(time)).sort((one, other) => one - other);
            change({from, to}, "passing");
        } else if (!drag) {
            const lines = x >= 0 && x < this.#ruler.width && drawn ? drawn.describe(x) : [];
            this.#canvas.style.cursor = x < 0 ? "pointer" : this.#otherEdge(event) === null ? "crosshair" : "ew-resize";
            showTip(event, lines.length ? [...lines, `at ${this.#rounded(this.#timeAt(event))} s`] : []);
        }
    }

    /** @param {PointerEvent} event */
    #onRelease(event) {
        const drag = this.#drag, thread = this.#laneAt(event)?.lane.thread;
        this.#drag = null;
        if (drag?.hasMoved)
            writeAddress("push");
        else if (drag && event.offsetX >= this.#gutter)
            change({from: -1, to: -1});
        else if (drag && thread !== undefined)
            change({thread: thread === state.thread ? -1 : thread});
    }

    /** @param {WheelEvent} event */
    #onWheel(event) {
        const {from, to, width} = this.#ruler, sideways = event.deltaX / width * (to - from);
        if (event.ctrlKey || event.metaKey)
            this.#zoomAbout(this.#timeAt(event), Math.exp(Math.min(Math.max(event.deltaY, -60), 60) / 150));
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY) && state.span)
            this.#zoomTo(from + sideways, to + sideways);
        else
            return;
        event.preventDefault();
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const ruler = this.#ruler, {hasRange, from, to} = wantedFilter(this.profile), step = (ruler.to - ruler.from) / 20;
        const direction = {ArrowLeft: -1, ArrowRight: 1}[event.key], factor = {"+": 0.5, "=": 0.5, "-": 2}[event.key];
        if (event.altKey || event.ctrlKey || event.metaKey || !(direction || factor))
            return;
        event.preventDefault();
        if (direction) {
            const [first, last] = !hasRange ? [ruler.from, ruler.from + 2 * step]
                : event.shiftKey ? [from, Math.min(Math.max(to + direction * step, from + step / 4), this.profile.end)]
                    : this.#keptInRun(from + direction * step, to - from);
            change({from: this.#rounded(first), to: this.#rounded(last)}, "replace");
        } else if (factor) {
            this.#zoomAbout(hasRange ? (from + to) / 2 : (ruler.from + ruler.to) / 2, factor);
        }
    }
}
