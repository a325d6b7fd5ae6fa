// The page of one profile. A new view is a row in PROFILE_PANELS, and a new row of the timeline is one in lanes.js.
import {h, refill} from "../dom.js";
import {groupedText, pluralText, secondsText, shortName} from "../figures.js";
import {glPanel} from "../gl/dashboard.js";
import {framePanel} from "../gl/frame_panel.js";
import {Shell} from "../shell.js";
import {chooser, followState, link, state} from "../state.js";
import {devicesPanel} from "./devices_panel.js";
import {flamePanel} from "./flame_panel.js";
import {functionsPanel} from "./functions.js";
import {threadsPanel} from "./ledger.js";
import {overviewPanel} from "./overview.js";
import {Profile} from "./profile.js";
import {ranksPanel} from "./ranks.js";
import {sceneOf} from "./scene.js";
import {sourcePanel} from "./source.js";
import {stagesPanel} from "./stages.js";
import {Timeline} from "./timeline.js";
/** @import {Child} from "../dom.js" */
/** @import {Panel} from "../shell.js" */
/** @import {ProfileModel} from "../types.js" */
/** @import {Columns} from "../unpack.js" */
/** @import {Scene} from "./scene.js" */

/** @type {(Omit<Panel, "render"> & {draw: (scene: Scene) => Child | Child[]})[]} */
export const PROFILE_PANELS = [
    {id: "overview", title: "Overview", draw: overviewPanel},
    {id: "flame", title: "Flame graph", draw: flamePanel, searches: true, fills: true},
    {id: "functions", title: "Functions", draw: functionsPanel, searches: true, fills: true},
    {id: "source", title: "Source", draw: sourcePanel, fills: true},
    {id: "stages", title: "Stages", draw: stagesPanel, fills: true},
    {id: "threads", title: "Threads", draw: threadsPanel},
];

/** @type {(typeof PROFILE_PANELS[0] & {applies: (model: ProfileModel) => unknown})[]} */
export const OPTIONAL_PANELS = [
    {id: "opencl", title: "OpenCL", draw: devicesPanel, applies: model => model.devices},
    {id: "gl", title: "GL", draw: glPanel, applies: model => model.gl},
    {id: "frame", title: "Frame", draw: framePanel, fills: true, applies: model => model.gl?.captured.length},
    {id: "ranks", title: "Ranks", draw: ranksPanel, applies: model => model.ranks},
];

/** @param {ProfileModel} model */
function runFacts({run, scope, threads}) {
    const longest = Math.max(run.wall_s ?? 0, run.cpu_s ?? 0), overhead = 100 * (run.overhead_s ?? 0) / longest;
    return [
        run.wall_s !== null && `${secondsText(run.wall_s, longest)} wall`,
        run.cpu_s !== null && `${secondsText(run.cpu_s, longest)} ${run.imported ? "sampled" : "CPU"}`,
        (!run.imported || threads.length > 1) && pluralText(threads.length, "thread"),
        run.paused_s && run.paused_s >= 0.01 && `${secondsText(run.paused_s, longest)} not recorded`,
        run.exit_status && `exit status ${run.exit_status}`,
        run.samples === null ? `from ${run.engine}` : `${pluralText(run.samples, "sample")} ${run.imported ? "from" : "by"} ${run.engine}`,
        run.lost_samples && `${groupedText(run.lost_samples)} lost`,
        run.samples && run.complete_stacks !== null && `${Math.floor(1000 * run.complete_stacks + 1e-6) / 10}% whole stacks`,
        overhead > 0 && `overhead ${overhead >= 0.75 ? `about ${overhead.toFixed(0)}%` : "under 1%"}`,
        scope.is_part && `only from ${scope.from_ns / 1e9} s to ${(scope.to_ns / 1e9).toFixed(3)} s`,
        scope.rank !== null && `only rank ${scope.rank}`,
        scope.thread && `only the thread ${scope.thread}`,
        scope.stage && `only the stage ${scope.stage}`,
    ].filter(Boolean).join(" · ");
}

/**
 * What is selected, each with a way to drop it, and the choice of measure.
 * @param {Scene} scene
 */
function selectionTools({profile, picked, costs}) {
    const {hasRange, from, to, thread, stage} = picked().filter;
    /** @type {(changes: Parameters<typeof link>[0], words: string) => HTMLElement} */
    const chip = (changes, words) => link(changes, {class: "chip", "aria-label": `Stop showing only ${words}`}, h("span", {}, words), " ×");
    return [
        hasRange && chip({from: -1, to: -1}, `${Number(from.toFixed(6))} – ${Number(to.toFixed(6))} s`),
        thread >= 0 && chip({thread: -1}, profile.threadName(thread)),
        stage > 0 && chip({within: 0}, shortName(profile.stageName(stage))),
        !profile.isImported && chooser("Measure", costs().countsWaits ? "wall" : "cpu",
            [["cpu", "CPU time"], ["wall", "Wall time"]], measure => ({measure})),
    ];
}

export class ProfileView {
    /**
     * @param {ProfileModel} model
     * @param {Columns} columns
     */
    constructor(model, columns) {
        const profile = new Profile(model, columns);
        this.scene = sceneOf(profile);
        this.timeline = !profile.isImported && profile.end > profile.start ? new Timeline(profile) : null;
        /** @type {Panel[]} */
        this.panels = [...PROFILE_PANELS, ...OPTIONAL_PANELS.filter(panel => panel.applies(model))]
            .map(panel => ({...panel, render: () => panel.draw(this.scene)}));
    }

    /**
     * Fills all of the shell but its panel.
     * @param {Shell} shell
     */
    surround(shell) {
        const {model} = this.scene;
        refill(shell.facts, runFacts(model), model.warnings.length > 0 &&
            [" · ", link({view: "overview"}, {class: "warns", onclick: () => setTimeout(() =>
                document.querySelector("main .warning")?.scrollIntoView({block: "center"}))}, pluralText(model.warnings.length, "warning"))]);
        refill(shell.tools, selectionTools(this.scene));
        // A captured frame is one moment, and its picture wants the room.
        const timeline = state.view === "frame" ? null : this.timeline;
        if (shell.dock.firstChild !== (timeline?.element ?? null))
            refill(shell.dock, timeline?.element);
        timeline?.show();
    }
}

/**
 * @param {ProfileModel} model
 * @param {Columns} columns
 */
export function showProfile(model, columns) {
    const shell = new Shell(), view = new ProfileView(model, columns);
    shell.title.textContent = shell.title.title = model.command || "Profile";
    refill(shell.actions, location.protocol === "http:" &&
        h("a", {class: "button", href: location.pathname, download: "whyslow.html", title: "As one file that works offline"}, "Save"));
    refill(shell.banner, model.warnings.filter(warning => ["damaged", "cut-short"].includes(warning.kind))
        .map(warning => h("p", {class: "warning"}, warning.message)));
    followState(() => {
        view.surround(shell);
        shell.show(view.panels);
    });
}
