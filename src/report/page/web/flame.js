// A flame graph of any tree. It asks only for the frames that are wide enough to see, and draws only those in view.
import {colour, penFor, writeFitted} from "./canvas.js";
import {h, showTip} from "./dom.js";
import {shortName} from "./figures.js";

/**
 * @typedef {object} Frame
 * @property {number} id For its owner's use.
 * @property {string} name
 * @property {number} value
 * @property {Frame | null} parent
 * @property {() => Frame[]} children The widest first.
 */

/**
 * @typedef {object} FlameScene
 * @property {Frame} zoomed
 * @property {(frame: Frame) => string} fill A CSS colour.
 * @property {(frame: Frame) => boolean} isDimmed
 * @property {(frame: Frame) => string[]} describe
 * @property {(frame: Frame | null) => void} zoom Null is the whole.
 * @property {(frame: Frame) => void} [open]
 */

/** @typedef {{frame: Frame, left: number, width: number}} Box In shares of the width. */

const FLAME_ROW = 19, NARROWEST_BOX = 0.5, FRAMES_AHEAD = 15000, CALLERS_IN_VIEW = 4;

export class FlameGraph {
    #canvas = h("canvas");
    #spacer = h("div", {}, this.#canvas);
    #status = h("p", {class: "flame-status", role: "status"});
    #scroller = h("div", {class: "flame scrolls", tabindex: 0, role: "application", "data-key": "flame",
        "aria-label": "Flame graph. Arrows move, Enter zooms, Escape zooms out."}, this.#spacer);
    /** @type {FlameScene | null} */
    #scene = null;
    /** @type {Box[][]} */
    #rows = [];
    #zoomedRow = 0;
    #cursor = {row: 0, index: 0};
    #mustReveal = false;
    elements = [this.#scroller, this.#status];

    constructor() {
        new ResizeObserver(() => this.#layOut()).observe(this.#scroller);
        for (const kind of ["scroll", "focus", "blur"])
            this.#scroller.addEventListener(kind, () => this.#draw());
        this.#scroller.addEventListener("keydown", event => this.#onKey(event));
        this.#canvas.addEventListener("pointerleave", () => showTip(null));
        this.#canvas.addEventListener("pointermove", event => {
            const frame = this.#frameAt(event);
            this.#canvas.style.cursor = frame ? "pointer" : "";
            showTip(event, frame && this.#scene?.describe(frame));
        });
        this.#canvas.addEventListener("click", event => {
            const frame = this.#frameAt(event);
            if (frame)
                this.#scene?.zoom(frame);
        });
    }

    /** @param {FlameScene} scene */
    show(scene) {
        this.#mustReveal = scene.zoomed.id !== this.#scene?.zoomed.id;
        this.#scene = scene;
        this.#rows = [];
        queueMicrotask(() => this.#layOut()); // by then it is in its place
    }

    #layOut() {
        if (!this.#scene || !this.#scroller.clientWidth)
            return;
        this.#rows = [];
        for (let frame = /** @type {Frame | null} */ (this.#scene.zoomed); frame; frame = frame.parent)
            this.#rows.push([{frame, left: 0, width: 1}]);
        this.#rows.reverse();
        this.#zoomedRow = this.#rows.length - 1;
        this.#extend(this.#zoomedRow + 60, FRAMES_AHEAD);
        if (this.#mustReveal || !this.#rows[this.#cursor.row]?.[this.#cursor.index])
            this.#cursor = {row: this.#zoomedRow, index: 0};
        if (this.#mustReveal)
            this.#scroller.scrollTop = (this.#zoomedRow - CALLERS_IN_VIEW) * FLAME_ROW;
        this.#mustReveal = false;
        this.#draw();
    }

    /**
     * @param {number} rows It gets at least so many, if the tree has them.
     * @param {number} frames And more, until it has added so many frames.
     */
    #extend(rows, frames) {
        const narrowest = NARROWEST_BOX / this.#scroller.clientWidth, whole = this.#scene?.zoomed.value ?? 0;
        for (let last = this.#rows[this.#rows.length - 1]; last.length && (this.#rows.length < rows || frames > 0);) {
            /** @type {Box[]} */
            const next = [];
            for (const box of last) {
                let left = box.left;
                for (const frame of box.frame.children()) {
                    const width = frame.value / whole;
                    if (!(width >= narrowest))
                        break;
                    next.push({frame, left, width});
                    left += width;
                }
            }
            this.#rows.push(last = next);
            frames -= next.length + 1;
        }
        this.#spacer.style.height = `${this.#rows.length * FLAME_ROW}px`;
    }

    #draw() {
        const scene = this.#scene, {clientWidth: width, clientHeight, scrollTop} = this.#scroller;
        if (!scene || !this.#rows.length)
            return;
        const first = Math.floor(scrollTop / FLAME_ROW), end = first + Math.ceil(clientHeight / FLAME_ROW) + 1;
        this.#extend(end + 20, 0);
        const pen = penFor(this.#canvas, width, Math.min(clientHeight, this.#rows.length * FLAME_ROW));
        for (let row = first; row < Math.min(end, this.#rows.length); row++) {
            const top = row * FLAME_ROW - scrollTop;
            for (const {frame, left, width: share} of this.#rows[row]) {
                const isDimmed = scene.isDimmed(frame), room = share * width;
                pen.globalAlpha = isDimmed ? 0.22 : row < this.#zoomedRow ? 0.5 : 1;
                pen.fillStyle = scene.fill(frame);
                pen.fillRect(left * width, top, room - Math.min(room / 3, 1), FLAME_ROW - 1);
                if (room < 28)
                    continue;
                pen.globalAlpha = 1;
                pen.fillStyle = colour(isDimmed ? "faint" : "text");
                writeFitted(pen, shortName(frame.name), left * width + 4, top + FLAME_ROW / 2, room - 8);
            }
        }
        const box = this.#rows[this.#cursor.row][this.#cursor.index];
        this.#status.textContent = scene.describe(box.frame).filter(Boolean).join("  ·  ");
        if (this.#scroller.matches(":focus-visible")) {
            Object.assign(pen, {globalAlpha: 1, lineWidth: 2, strokeStyle: colour("text")});
            pen.strokeRect(box.left * width + 1, this.#cursor.row * FLAME_ROW - scrollTop + 1,
                Math.max(box.width * width - 3, 1), FLAME_ROW - 3);
        }
    }

    /** @param {MouseEvent} event */
    #frameAt(event) {
        const at = event.offsetX / this.#scroller.clientWidth;
        const row = this.#rows[Math.floor((event.offsetY + this.#scroller.scrollTop) / FLAME_ROW)];
        return row?.find(box => at >= box.left && at < box.left + box.width)?.frame;
    }

    /**
     * @param {number} row
     * @param {(box: Box, index: number) => boolean} isWanted
     */
    #moveTo(row, isWanted) {
        const index = this.#rows[row]?.findIndex(isWanted) ?? -1;
        if (index < 0)
            return;
        this.#cursor = {row, index};
        const {scrollTop, clientHeight} = this.#scroller;
        this.#scroller.scrollTop = Math.min(Math.max(scrollTop, (row + 1) * FLAME_ROW - clientHeight), row * FLAME_ROW);
        this.#draw();
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        const {row, index} = this.#cursor, frame = this.#rows[row]?.[index]?.frame;
        /** @type {Record<string, (() => void) | false | undefined>} */
        const actions = {
            ArrowLeft: () => this.#moveTo(row, (_, each) => each === index - 1),
            ArrowRight: () => this.#moveTo(row, (_, each) => each === index + 1),
            ArrowUp: () => this.#moveTo(row - 1, box => box.frame === frame.parent),
            ArrowDown: () => this.#moveTo(row + 1, box => box.frame.parent === frame),
            Home: () => this.#moveTo(0, () => true),
            End: () => {
                this.#extend(Infinity, 0);
                this.#moveTo(this.#rows.length - 2, () => true); // the last is empty
            },
            Enter: () => this.#scene?.zoom(frame),
            Escape: this.#zoomedRow > 0 && (() => this.#scene?.zoom(null)),
            s: () => this.#scene?.open?.(frame),
        };
        const action = actions[event.key];
        if (!frame || !action || event.altKey || event.ctrlKey || event.metaKey)
            return;
        event.preventDefault();
        action();
    }
}

/**
 * A frame whose children are found when they are first wanted.
 * @param {Omit<Frame, "children">} facts
 * @param {(frame: Frame) => Frame[]} findChildren
 * @returns {Frame}
 */
export function lazyFrame({id, name, value, parent}, findChildren) {
    /** @type {Frame[] | undefined} */
    let children;
    /** @type {Frame} */
    const frame = {id, name, value, parent,
        children: () => children ??= findChildren(frame).sort((one, other) => other.value - one.value || one.id - other.id)};
    return frame;
}

/**
 * Adds each item of a tree to its parent.
 * @param {Float64Array} amounts
 * @param {ArrayLike<number>} parents
 */
export function passUp(amounts, parents) {
    for (let id = amounts.length - 1; id > 0; id--)
        amounts[parents[id]] += amounts[id];
    return amounts;
}
