// What the selected samples cost, by stack, function, line and instruction. A recursive stack counts once.
import {errorText, percentText} from "../figures.js";
import {passUp} from "../flame.js";
import {d3} from "../libraries.js";
import {meter} from "../table.js";
import {REPEATS_FUNCTION, REPEATS_LINE} from "./profile.js";
/** @import {Picked} from "./selection.js" */

/** @param {number} count */
function selfAndTotal(count) {
    return {self: new Float64Array(count), total: new Float64Array(count)};
}

export class Costs {
    /**
     * @param {Picked} picked
     * @param {boolean} countsWaits
     */
    constructor(picked, countsWaits) {
        const {profile} = picked, {nodes, sites, model} = profile;
        this.profile = profile;
        this.picked = picked;
        this.countsWaits = countsWaits;
        this.bySite = countsWaits ? picked.cpu.map((cpu, site) => cpu + picked.wait[site]) : picked.cpu;
        const self = new Float64Array(nodes.line.length), samples = new Float64Array(nodes.line.length);
        for (let site = 0; site < sites.node.length; site++) {
            self[sites.node[site]] += this.bySite[site];
            samples[sites.node[site]] += picked.samples[site];
        }
        const total = passUp(self.slice(), nodes.parent);
        passUp(samples, nodes.parent);
        this.nodes = {self, total};
        this.whole = total[0];
        this.sampleCount = samples[0];
        this.functions = {...selfAndTotal(model.functions.length), samples: new Float64Array(model.functions.length)};
        this.lines = selfAndTotal(profile.lines.fn.length);
        for (let id = 1; id < total.length; id++) {
            const fn = nodes.fn[id], line = nodes.line[id], flags = nodes.flags[id];
            this.functions.self[fn] += self[id];
            this.lines.self[line] += self[id];
            this.functions.total[fn] += flags & REPEATS_FUNCTION ? 0 : total[id];
            this.functions.samples[fn] += flags & REPEATS_FUNCTION ? 0 : samples[id];
            this.lines.total[line] += flags & REPEATS_LINE ? 0 : total[id];
        }
        if (profile.isImported && picked.isWhole)
            this.functions.total.set(model.functions.map(fn => fn.given_total_s ?? 0));
    }

    /** The functions that have any, by self time. */
    rankedFunctions() {
        const {self, total} = this.functions;
        return d3.range(1, self.length).filter(id => total[id] > 0)
            .sort((one, other) => self[other] - self[one] || total[other] - total[one]);
    }

    /**
     * The sampling error of a function's total, as profile_error_s has it.
     * @param {number} id
     */
    errorOf(id) {
        const count = this.functions.samples[id], all = this.sampleCount, z = 1.96;
        if (this.profile.isImported || this.countsWaits || !count) {
            const given = this.picked.isWhole ? this.profile.model.functions[id].given_error_s : null;
            return given ? errorText(given / this.whole) : "";
        }
        const doubt = z * z / 2 + z * Math.sqrt(count * Math.max(1 - count / all, 0) + z * z / 4);
        return errorText(Math.min(doubt, all) * this.functions.total[id] / count / this.whole);
    }

    /** @param {number} seconds */
    text(seconds) {
        return this.profile.costText(seconds, this.whole);
    }

    /**
     * @param {number} seconds
     * @param {number} whole
     */
    meter(seconds, whole = this.whole) {
        return seconds > 0 ? meter(this.text(seconds), percentText(seconds / whole), seconds / whole) : "–";
    }

    /** What the shares are of. */
    words() {
        return this.profile.model.run.unit ?? (this.countsWaits ? "wall time of all threads" : "CPU time");
    }

    /**
     * Who calls a function and what it calls, each with its part of the total. Recursion is taken at the outermost call.
     * @param {number} id
     */
    neighboursOf(id) {
        const {fn, parent, flags} = this.profile.nodes, {total} = this.nodes;
        const callers = new Float64Array(this.functions.self.length), callees = callers.slice();
        const isBelowCallee = new Uint8Array(fn.length);
        for (let node = 1; node < fn.length; node++) {
            const above = parent[node];
            if (fn[node] === id && !(flags[node] & REPEATS_FUNCTION))
                callers[fn[above]] += total[node];
            const isCallee = !isBelowCallee[above] && fn[above] === id && fn[node] !== id;
            isBelowCallee[node] = isCallee ? 1 : isBelowCallee[above];
            callees[fn[node]] += isCallee ? total[node] : 0;
        }
        return {callers, callees};
    }

    /** The lines of a Python script, by their cost with that of the libraries that they call. As in profile/totals.c. */
    scriptLines() {
        const {profile} = this, {nodes, lines} = profile;
        if (!profile.hasPython)
            return [];
        const owners = new Uint32Array(nodes.line.length), seconds = new Float64Array(lines.fn.length);
        for (let id = 1; id < owners.length; id++) {
            const module = profile.moduleOf(nodes.fn[id]), line = nodes.line[id];
            owners[id] = module.is_python && module.is_program && lines.number[line] ? line : owners[nodes.parent[id]];
            seconds[owners[id]] += this.nodes.self[id];
        }
        return d3.range(1, seconds.length).filter(line => seconds[line] > 0).map(line => ({line, seconds: seconds[line]}))
            .sort((one, other) => other.seconds - one.seconds);
    }

    /** By instruction: what is blamed on it, what landed on it, and what is in its calls. */
    byInstruction() {
        const {sites, chains, model} = this.profile;
        const count = 1 + (d3.max(model.assembly, listing => d3.max(listing.instructions, each => each?.id ?? 0) ?? 0) ?? 0);
        const own = new Float64Array(count), raw = own.slice(), below = own.slice();
        const byChain = new Float64Array(chains.parent.length);
        this.bySite.forEach((seconds, site) => {
            own[sites.blamed[site]] += seconds;
            raw[sites.landed[site]] += seconds;
            byChain[sites.chain[site]] += seconds;
        });
        passUp(byChain, chains.parent).forEach((seconds, chain) => below[chains.instruction[chain]] += seconds);
        return {own, raw, below};
    }
}
