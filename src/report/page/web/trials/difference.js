// The differential flame graph. A stack has a colour only if its function is known to have changed in that direction.
import {colour} from "../canvas.js";
import {h, note, swatch} from "../dom.js";
import {countText, secondsText} from "../figures.js";
import {FlameGraph, lazyFrame, passUp} from "../flame.js";
import {d3} from "../libraries.js";
import {matchesSearch} from "../shell.js";
import {change, chooser, link, state} from "../state.js";
/** @import {Frame} from "../flame.js" */
/** @import {ComparisonModel} from "../types.js" */
/** @import {Columns} from "../unpack.js" */

export class Difference {
    #flame = new FlameGraph();

    /**
     * @param {ComparisonModel} model
     * @param {Columns} columns
     */
    constructor(model, columns) {
        const before = columns.seconds("call.before"), after = columns.seconds("call.after");
        this.model = model;
        this.parent = columns.ids("call.parent");
        this.fn = columns.ids("call.function");
        this.children = d3.group(d3.range(1, this.parent.length), id => this.parent[id]);
        /** With the larger of each, what is new and what is gone both have a width. */
        this.either = passUp(before.map((seconds, id) => Math.max(seconds, after[id])), this.parent);
        this.before = passUp(before, this.parent);
        this.after = passUp(after, this.parent);
    }

    /** @param {number} id */
    #functionOf(id) {
        return this.model.functions[this.fn[id] - 1] ?? {name: "all", change: this.model.cpu_change, is_comparable: true};
    }

    /** @param {Frame} frame */
    #fill({id}) {
        const gain = this.after[id] - this.before[id], direction = gain > 0 ? "slower" : "faster";
        const size = Math.abs(gain) / Math.max(this.before[id], this.after[id]);
        return colour(gain && this.#functionOf(id).change === direction
            ? `${direction}-${size > 0.5 ? 3 : size > 0.15 ? 2 : 1}` : "flame-other");
    }

    /** @param {Frame} frame */
    #describe({id, name}) {
        const {unit} = this.model, fn = this.#functionOf(id), whole = Math.min(this.before[0], this.after[0]);
        const [before, after] = [this.before[id], this.after[id]].map(seconds => unit ? countText(seconds * 1e6) : secondsText(seconds, whole));
        return [name, `${before} → ${after} ${unit ?? "of CPU time"} on this stack, on average`,
            !fn.is_comparable ? "it has no counterpart on the other side" : `${id ? "over all its stacks" : "in all"}: ${fn.change}`];
    }

    render() {
        const widths = state.flame === "before" ? this.before : state.flame === "after" ? this.after : this.either;
        if (!(this.either[0] > 0))
            return note("Neither side has any samples.");
        /** @type {(id: number, parent: Frame | null) => Frame} */
        const frameOf = (id, parent) => lazyFrame({id, name: this.#functionOf(id).name, value: widths[id], parent},
            frame => (this.children.get(id) ?? []).map(child => frameOf(child, frame)));
        const path = [];
        for (let id = Number(state.zoom); this.parent[id] !== undefined && id; id = this.parent[id])
            path.push(id);
        const zoomed = path.reduceRight((frame, id) => frame.children().find(each => each.id === id && each.value > 0) ?? frame,
            frameOf(0, null));
        this.#flame.show({zoomed, fill: frame => this.#fill(frame), describe: frame => this.#describe(frame),
            isDimmed: frame => !matchesSearch(frame.name), zoom: frame => change({zoom: frame?.id ? String(frame.id) : ""})});
        return [
            h("div", {class: "controls"}, "Width",
                chooser("Width", widths === this.either ? "" : state.flame, [["", "The larger"], ["before", "Before"], ["after", "After"]],
                    flame => ({flame})),
                zoomed.parent && link({zoom: ""}, {}, "Zoom out"),
                h("span", {class: "legend"}, swatch("slower-3", "slower"), swatch("faster-3", "faster"),
                    swatch("flame-other", "no change is certain"))),
            ...this.#flame.elements,
        ];
    }
}
