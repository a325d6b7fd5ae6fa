// The page of a running recording: its pulse twice a second, and on demand the whole profile so far.
import {h, note, refill} from "../dom.js";
import {seriesSwitches} from "../gl/dashboard.js";
import {OPTIONAL_PANELS, PROFILE_PANELS, ProfileView} from "../profile/profile_page.js";
import {Shell} from "../shell.js";
import {change, followState, state} from "../state.js";
import {unpack} from "../unpack.js";
import {LiveGl} from "./live_gl.js";
import {HISTORY_SECONDS, livePanel} from "./live_panel.js";
/** @import {LiveModel, Pulse, Recent} from "../types.js" */

const PULSE_MS = 400, RETRY_MS = 100;

/** @param {number} milliseconds */
function rest(milliseconds) {
    return new Promise(resolve => setTimeout(resolve, milliseconds));
}

/**
 * @param {string} name
 * @param {string} method
 * @param {string} [body]
 */
async function ask(name, method = "GET", body = undefined) {
    const response = await fetch(name, {method, body});
    if (!response.ok)
        throw new Error(await response.text());
    return response;
}

/** The run so far, as a page that works offline. */
async function fetchPage() {
    for (;; await rest(RETRY_MS)) {
        const response = await ask("page"), text = await response.text();
        if (response.status === 200)
            return text;
    }
}

class LivePage {
    #shell = new Shell();
    /** @type {Pulse["state"] | "gone"} */
    #state = "recording";
    /** @type {Recent[]} */
    #history = [];
    /** @type {{text: string, view: ProfileView} | null} */
    #snapshot = null;
    #isLoading = false;
    #isStale = true;
    #problem = "";
    #status = h("span", {class: "status", role: "status"});
    #pause = h("button", {onclick: () => this.#attempt(ask(this.#state === "paused" ? "resume" : "pause", "POST"))});
    #stop = h("button", {title: "End the recording. The program runs on", onclick: () => this.#attempt(ask("stop", "POST"))}, "Stop");
    #save = h("button", {title: "The run so far, as one file that works offline", onclick: () => this.#attempt(this.#download())}, "Save");
    #gl = new LiveGl(ask);
    #awaitedFrames = Infinity;
    #captureFrame = h("button", {onclick: () => {
        this.#awaitedFrames = (this.#gl.pulse?.captured_count ?? 0) + 1;
        this.#attempt(ask("capture-frame", "POST"));
    }});

    /** @param {LiveModel} model */
    constructor(model) {
        this.model = model;
        this.#shell.title.textContent = this.#shell.title.title = model.command;
        this.#shell.actions.append(this.#status, this.#captureFrame, this.#pause, this.#stop, this.#save);
    }

    get #isGoingOn() {
        return this.#state === "recording" || this.#state === "paused";
    }

    get #showsPulse() {
        return this.#isGoingOn && ![...PROFILE_PANELS, ...OPTIONAL_PANELS].some(panel => panel.id === state.view);
    }

    /** @param {Promise<unknown>} work */
    async #attempt(work) {
        this.#problem = await work.then(() => "", error => String(error.message));
        this.render();
    }

    async #download() {
        const text = this.#state === "gone" && this.#snapshot ? this.#snapshot.text : await fetchPage();
        const href = URL.createObjectURL(new Blob([text], {type: "text/html"}));
        h("a", {href, download: "whyslow.html"}).click();
        setTimeout(() => URL.revokeObjectURL(href), 60000);
    }

    async #load() {
        this.#isLoading = true;
        this.#isStale = false;
        try {
            const text = await fetchPage(), {model, columns} = await unpack(new DOMParser().parseFromString(text, "text/html"));
            if (model.kind !== "profile")
                return;
            // It is cut short only in that it goes on, which the banner says.
            model.warnings = model.warnings.filter(warning => warning.kind !== "cut-short" || !this.#isGoingOn);
            // A page that was begun before the recording ended is not its last.
            this.#isStale ||= !this.#isGoingOn && !model.run.finished && text !== this.#snapshot?.text;
            const before = this.#snapshot?.view.scene.model;
            this.#snapshot = {text, view: new ProfileView(model, columns)};
            if (before) {
                // Ids belong to one profile.
                /** @type {(old: {name: string}[], now: {name: string}[], id: number) => number} */
                const moved = (old, now, id) => id && Math.max(now.findIndex(each => each.name === old[id]?.name), 0);
                change({fn: moved(before.functions, model.functions, state.fn), file: 0, line: 0, zoom: "",
                    stage: moved(before.stages, model.stages, state.stage), within: moved(before.stages, model.stages, state.within),
                    thread: model.threads.findIndex(each => each.tid === before.threads[state.thread]?.tid)}, "replace");
            }
        } finally {
            this.#isLoading = false;
        }
    }

    #renderControls() {
        const time = this.#history.at(-1)?.end_s;
        const words = {recording: "Recording", paused: "Paused", over: "Finished", gone: "Disconnected"}[this.#state];
        if (this.#status.dataset.state !== this.#state) {
            this.#status.dataset.state = this.#state;
            this.#status.textContent = words;
            this.#pause.textContent = this.#state === "paused" ? "Resume" : "Pause";
        }
        this.#pause.hidden = this.#stop.hidden = !this.#isGoingOn;
        const captureWords = this.#awaitedFrames < Infinity ? "Capturing…" : "Capture next frame";
        if (this.#captureFrame.textContent !== captureWords)
            this.#captureFrame.textContent = captureWords;
        this.#captureFrame.hidden = !this.#isGoingOn || !this.model.has_gl;
        this.#save.hidden = this.#state === "gone" && !this.#snapshot;
        if (this.#showsPulse || !this.#snapshot)
            refill(this.#shell.facts, time ? `${time.toFixed(1)} s recorded to ${this.model.capture}` : this.model.capture);
    }

    #renderBanner() {
        const end = this.#snapshot?.view.scene.profile.end;
        const refresh = () => {
            this.#isStale = true;
            this.render();
        };
        refill(this.#shell.banner,
            this.#state === "gone" ? !this.#snapshot?.view.scene.model.run.finished &&
                h("p", {class: "warning"}, `whyslow has gone, so this is as far as the page got. The rest is in ${this.model.capture}.`)
                : this.#problem && h("p", {class: "warning"}, this.#problem),
            !this.#showsPulse && this.#isGoingOn && end !== undefined && h("p", {}, `This is the run until ${end.toFixed(1)} s. `,
                h("button", {"data-key": "update", onclick: refresh}, this.#isLoading ? "Updating…" : "Update")));
    }

    render() {
        const view = this.#snapshot?.view;
        if (this.#showsPulse)
            this.#isStale = true;
        else if (this.#isStale && !this.#isLoading && this.#state !== "gone")
            this.#attempt(this.#load());
        if (view && !this.#showsPulse) {
            view.surround(this.#shell);
        } else {
            // Buttons that are replaced twice a second would lose clicks.
            const switches = this.model.has_gl && this.#showsPulse && state.view !== "shaders" ? h("div", {class: "switches"}, seriesSwitches())
                : null;
            refill(this.#shell.tools);
            if (!switches?.isEqualNode(this.#shell.dock.firstChild))
                refill(this.#shell.dock, switches);
        }
        this.#renderControls();
        this.#renderBanner();
        const live = {id: "live", title: "Live", render: () => livePanel(this.#history, this.model.has_gl ? this.#gl.dashboard() : [])};
        const editor = {id: "shaders", title: "Shaders", fills: true, render: () => this.#gl.editor};
        const waiting = () => note(this.#isLoading ? "Reading the run…" : "There is nothing to show.");
        this.#shell.show([...this.#isGoingOn || (this.#state === "gone" && !view) ? [live] : [],
            ...this.#isGoingOn && this.model.has_gl ? [editor] : [],
            ...view?.panels ?? PROFILE_PANELS.map(panel => ({...panel, render: waiting})),
            ...OPTIONAL_PANELS.filter(({id}) => id === state.view && !view?.panels.some(panel => panel.id === id)).map(panel =>
                ({...panel, render: waiting}))]);
    }

    async listen() {
        while (this.#isGoingOn) {
            const next = rest(PULSE_MS), before = this.#state;
            /** @type {Pulse | null} */
            const pulse = await ask("pulse").then(response => response.json()).catch(() => null);
            const recent = pulse?.recent;
            this.#state = pulse?.state ?? "gone";
            if (recent)
                this.#history = [...this.#history.filter(each => each.end_s < recent.end_s && each.end_s > recent.end_s - HISTORY_SECONDS), recent];
            this.#isStale ||= this.#state !== before && this.#state !== "recording";
            if (pulse?.gl)
                await this.#gl.take(pulse.gl);
            if (pulse?.gl && pulse.gl.captured_count >= this.#awaitedFrames) {
                this.#awaitedFrames = Infinity;
                this.#isStale = true;
                change({view: "frame", frame: 0, draw: 0});
            } else if (this.#showsPulse || this.#state !== before) {
                this.render();
            }
            await next;
        }
    }
}

/** @param {LiveModel} model */
export function showLive(model) {
    const page = new LivePage(model);
    followState(() => page.render());
    page.listen();
}
