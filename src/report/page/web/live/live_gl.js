// A running GL program: its recent frames, and the editor of its shaders.
import {h, note, refill} from "../dom.js";
import {durationText} from "../figures.js";
import {limitLine, meanOfFrames, seriesCards} from "../gl/dashboard.js";
import {HISTORY_SECONDS} from "./live_panel.js";
/** @import {GlDashboard, GlFrames, GlShader} from "../gl/gl_types.js" */

/** @typedef {GlDashboard & {shader_news: number, captured_count: number}} GlPulse */
/** @typedef {(name: string, method?: string, body?: string) => Promise<Response>} Asker */

const COMPARED_SECONDS = 2, SETTLING_SECONDS = 0.1;

/** @param {GlShader} shader */
function shaderKey({pid, number}) {
    return `${pid} ${number}`;
}

export class LiveGl {
    /** @type {GlPulse | null} */
    pulse = null;
    /** @type {GlFrames[]} */
    #frames = [];
    /** @type {GlShader[]} */
    #shaders = [];
    /** @type {Map<string, string>} */
    #drafts = new Map();
    /** @type {Map<string, number>} The version of each edit that was sent. */
    #sent = new Map();
    /** @type {{at: number, seconds: number | null}} */
    #before = {at: -1, seconds: null};
    #problem = "";
    #choice = h("select", {"aria-label": "Shader", onchange: () => this.#showSource()});
    /** @type {HTMLTextAreaElement} */
    #source = h("textarea", {"aria-label": "Source", spellcheck: "false", wrap: "off",
        oninput: () => this.#drafts.set(this.#choice.value, this.#source.value),
        onkeydown: event => event.key === "Enter" && (event.ctrlKey || event.metaKey) && this.#send(this.#source.value)});
    #outcome = h("div", {class: "outcome", role: "status"});
    editor = h("section", {class: "card editor"},
        h("div", {class: "controls"}, this.#choice,
            h("button", {title: "Ctrl+Enter", onclick: () => this.#send(this.#source.value)}, "Compile and apply"),
            h("button", {onclick: () => this.#send("")}, "Revert")),
        this.#source, this.#outcome);

    /** @param {Asker} ask */
    constructor(ask) {
        this.ask = ask;
    }

    get #chosen() {
        return this.#shaders.find(shader => shaderKey(shader) === this.#choice.value);
    }

    /**
     * The rows at a window's start are cut short, so those that are known already stay.
     * @param {GlPulse} pulse
     */
    async take(pulse) {
        const hasNews = pulse.shader_news !== this.pulse?.shader_news,
            from = pulse.timeline[this.#frames.length && pulse.timeline.length > 1 ? 1 : 0]?.start_s ?? Infinity;
        const end = pulse.timeline.at(-1)?.start_s ?? 0;
        this.pulse = pulse;
        this.#frames = [...this.#frames.filter(row => row.start_s < from && row.start_s > end - HISTORY_SECONDS),
            ...pulse.timeline.filter(row => row.start_s >= from)];
        if (hasNews)
            await this.ask("shaders").then(response => response.json()).then(({shaders}) => this.#list(shaders), () => {});
        this.#showOutcome();
    }

    /** @param {GlShader[]} shaders */
    #list(shaders) {
        const chosen = this.#choice.value, hasProcesses = shaders.some(shader => shader.pid !== shaders[0].pid);
        this.#shaders = shaders;
        refill(this.#choice, shaders.map(shader => h("option", {value: shaderKey(shader)},
            `Shader ${shader.number}: ${shader.stage}, of program ${shader.program}` +
            `${hasProcesses ? ` in process ${shader.pid}` : ""}${shader.edit?.in_use ? ", edited" : ""}`)));
        this.#choice.value = chosen || (shaders.length ? shaderKey(shaders.findLast(shader => shader.stage === "fragment") ?? shaders[0]) : "");
        if (!chosen)
            this.#showSource();
    }

    #showSource() {
        const shader = this.#chosen;
        this.#source.value = this.#drafts.get(this.#choice.value) ?? shader?.edit?.source ?? shader?.source ?? "";
        this.#showOutcome();
    }

    /** @param {string} source None takes the edit back. */
    async #send(source) {
        const key = this.#choice.value;
        this.#problem = await this.ask("edit-shader", "POST", `${key}\n${source}`).then(async response => {
            this.#sent.set(key, Number(await response.text()));
            return "";
        }, error => String(error.message));
        if (!source && !this.#problem) {
            this.#drafts.delete(key);
            this.#source.value = this.#chosen?.source ?? "";
        }
        this.#showOutcome();
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    #frameTime(from, to) {
        return meanOfFrames(this.#frames.filter(row => row.start_s >= from && row.start_s + Number(row.frame_s) * row.count < to), "frame_s");
    }

    /** @param {number} at */
    #comparison(at) {
        if (this.#before.at !== at)
            this.#before = {at, seconds: this.#frameTime(at - COMPARED_SECONDS, at)};
        const end = this.#frames.at(-1)?.start_s ?? 0, after = this.#frameTime(Math.max(at + SETTLING_SECONDS, end - COMPARED_SECONDS), Infinity);
        return [this.#before.seconds !== null && ` A frame took ${durationText(this.#before.seconds)} before.`,
            after !== null && ` It takes ${durationText(after)} now.`];
    }

    #showOutcome() {
        const edit = this.#chosen?.edit, isAwaited = (this.#sent.get(this.#choice.value) ?? 0) > (edit?.version ?? 0);
        refill(this.#outcome, this.#problem ? h("p", {class: "warning"}, this.#problem)
            : !this.#chosen ? note("The program has linked no shader from source yet.")
            : isAwaited ? note("Waiting for the program to draw with this shader…")
            : !edit ? note("Uniforms keep their values and locations. One that the program's own shader does not use is 0.")
            : edit.outcome === "failed" ? [h("p", {class: "warning"}, "It did not build, so the shader stays as it was."), h("pre", {}, edit.log)]
            : h("p", {}, h("b", {}, edit.outcome === "applied" ? "Applied." : "Reverted."), this.#comparison(edit.at_s)));
    }

    dashboard() {
        const rows = this.#frames, end = rows.at(-1)?.start_s ?? 0;
        return this.pulse ? [limitLine(this.pulse), rows.length ? seriesCards(rows, rows.filter(row => row.start_s > end - COMPARED_SECONDS),
            rows[0].start_s, Math.max(end, rows[0].start_s + 5))
            : note("The program has not swapped yet.")] : [note("The program has no OpenGL ES context yet.")];
    }
}
