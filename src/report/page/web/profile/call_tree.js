// Stacks by function, as frames for the flame graph. A function that calls itself is one call, as in `report --tree`.
import {lazyFrame, passUp} from "../flame.js";
/** @import {Frame} from "../flame.js" */
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./profile.js" */

export class CallTree {
    /** @param {Profile} profile */
    constructor(profile) {
        const {nodes} = profile;
        const count = nodes.fn.length;
        this.profile = profile;
        this.ofNode = new Uint32Array(count);
        this.fn = new Uint32Array(count);
        this.parent = new Uint32Array(count);
        this.firstChild = new Uint32Array(count);
        this.nextSibling = new Uint32Array(count);
        // An open hash table of calls, by parent and function: a Map takes several times as long.
        const mask = 2 ** Math.ceil(Math.log2(2 * count)) - 1, slots = new Uint32Array(mask + 1);
        let made = 1;
        for (let node = 1; node < count; node++) {
            const above = this.ofNode[nodes.parent[node]], fn = nodes.fn[node];
            if (above && this.fn[above] === fn) {
                this.ofNode[node] = above;
                continue;
            }
            let slot = (Math.imul(above, 0x9e3779b1) ^ Math.imul(fn, 0x85ebca6b)) >>> 7 & mask;
            while (slots[slot] && (this.parent[slots[slot]] !== above || this.fn[slots[slot]] !== fn))
                slot = slot + 1 & mask;
            if (!slots[slot]) {
                this.fn[made] = fn;
                this.parent[made] = above;
                this.nextSibling[made] = this.firstChild[above];
                this.firstChild[above] = slots[slot] = made++;
            }
            this.ofNode[node] = slots[slot];
        }
        this.count = made;
    }

    /** @param {Costs} costs */
    #selfOf({nodes}) {
        const self = new Float64Array(this.count);
        for (let node = 0; node < nodes.self.length; node++)
            self[this.ofNode[node]] += nodes.self[node];
        return self;
    }

    /**
     * From each thread's entry down. A frame's id is its call.
     * @param {Costs} costs
     */
    topDown(costs) {
        const total = passUp(this.#selfOf(costs), this.parent);
        /** @type {(parent: Frame) => Frame[]} */
        const childrenOf = parent => {
            const children = [];
            for (let id = this.firstChild[parent.id]; id; id = this.nextSibling[id])
                if (total[id] > 0)
                    children.push(lazyFrame({id, name: this.profile.functionName(this.fn[id]), value: total[id], parent}, childrenOf));
            return children;
        };
        return lazyFrame({id: 0, name: "all", value: total[0], parent: null}, childrenOf);
    }

    /**
     * From the code that ran, up through its callers. A frame's id is one of the calls that it stands for.
     * @param {Costs} costs
     */
    bottomUp(costs) {
        const self = this.#selfOf(costs);
        /**
         * @param {Frame} parent
         * @param {number[]} calls
         * @param {number[]} amounts What each of them brings.
         * @returns {Frame[]}
         */
        const framesOf = (parent, calls, amounts) => {
            /** @type {Map<number, {calls: number[], amounts: number[], value: number}>} */
            const groups = new Map();
            for (let i = 0; i < calls.length; i++) {
                if (!calls[i] || !(amounts[i] > 0))
                    continue;
                let group = groups.get(this.fn[calls[i]]);
                if (!group)
                    groups.set(this.fn[calls[i]], group = {calls: [], amounts: [], value: 0});
                group.calls.push(calls[i]);
                group.amounts.push(amounts[i]);
                group.value += amounts[i];
            }
            return [...groups].map(([fn, group]) =>
                lazyFrame({id: group.calls[0], name: this.profile.functionName(fn), value: group.value, parent},
                    frame => framesOf(frame, group.calls.map(call => this.parent[call]), group.amounts)));
        };
        return lazyFrame({id: 0, name: "all", value: costs.whole, parent: null},
            root => framesOf(root, Array.from(self.keys()), Array.from(self)));
    }

    /**
     * Names a frame briefly, however deep it is: a call, and how many frames lead to it.
     * @param {Frame} frame
     * @param {boolean} isBottomUp
     */
    addressOf(frame, isBottomUp) {
        const path = [];
        for (let each = frame; each.parent; each = each.parent)
            path.push(this.fn[each.id]);
        if (!isBottomUp || !path.length)
            return path.length ? String(frame.id) : "";
        // The frame's own call is the outermost on the path, so the innermost is found by going down from it.
        let call = frame.id;
        for (const fn of path.slice(1))
            for (call = this.firstChild[call]; call && this.fn[call] !== fn;)
                call = this.nextSibling[call];
        return `${call}.${path.length}`;
    }

    /**
     * The frame of that address, or the nearest on the way to it that has any cost.
     * @param {Frame} root
     * @param {string} address
     * @param {boolean} isBottomUp
     */
    frameAt(root, address, isBottomUp) {
        const [start, depth = Infinity] = address.split(".").map(Number), path = [];
        for (let call = start < this.count ? start : 0; call && path.length < depth; call = this.parent[call])
            path.push(this.fn[call]);
        let frame = root;
        for (const fn of isBottomUp ? path : path.reverse()) {
            const child = frame.children().find(each => this.fn[each.id] === fn);
            if (!child)
                break;
            frame = child;
        }
        return frame;
    }
}
