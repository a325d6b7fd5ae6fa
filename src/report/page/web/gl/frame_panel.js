// The frame debugger: a captured frame's calls, its target after each draw, and what that draw worked with.
import {h, note, refill} from "../dom.js";
import {durationText, groupedText, pluralText} from "../figures.js";
import {d3} from "../libraries.js";
import {chooser, link, state, writeAddress} from "../state.js";
import {meter, table} from "../table.js";
import {DRAW_DETAILS} from "./draw_details.js";
import {FrameImages} from "./images.js";
/** @import {ChosenDraw} from "./draw_details.js" */
/** @import {GlCaptured} from "./gl_types.js" */
/** @import {Scene} from "../profile/scene.js" */

/** How many calls are listed on each side of the chosen one. */
const CALLS_AROUND = 300;

/** @type {WeakMap<GlCaptured, FrameImages>} */
const imagesOfFrames = new WeakMap();

/** @param {ChosenDraw} chosen */
function targetView({draw, images}) {
    const {target} = draw, changed = target?.changed_pixels ?? null, mode = state.picture || "changes";
    const facts = [target && `into ${target.name}`, draw.program && `program ${draw.program}`,
        draw.primitives !== null && pluralText(draw.primitives, "primitive"),
        changed !== null && `${pluralText(changed, "pixel")} changed`,
        draw.device_s !== null && `${durationText(draw.device_s)} ${draw.by_host_clock ? "by the host's clock" : "on the GPU"}`];
    return [h("p", {class: "draw-facts"}, h("b", {}, `#${draw.number} ${draw.call}`), ` ${facts.filter(Boolean).join(" · ")}`),
        h("div", {class: "target"}, (target && images.canvas(mode === "before" ? target.image_before : target.image,
            `${target.name}, ${mode === "before" ? "before" : "after"} the draw`,
            {before: mode === "changes" ? target.image_before : 0, showsAlpha: mode === "alpha"}))
                ?? note(`There is no image${target?.problem ? `: ${target.problem}` : " of this call"}.`))];
}

/**
 * @param {GlCaptured} frame
 * @param {number} number Of the chosen call.
 */
function traceView({calls, draws}, number) {
    const positions = new Map(draws.map((draw, index) => [draw.number, index])), longest = d3.max(draws, draw => draw.device_s) ?? 0;
    const middle = Math.max(calls.findIndex(call => call.number === number), 0), hasContexts = calls.some(call => call.context !== calls[0].context);
    const rows = state.all ? calls : calls.slice(Math.max(middle - CALLS_AROUND, 0), middle + CALLS_AROUND);
    return [...table("Calls", [
        {title: "#", kind: "faint", cell: call => String(call.number)},
        hasContexts && {title: "Context", kind: "faint", cell: call => String(call.context)},
        {title: "Call", kind: "name values", cell: call => {
            const index = positions.get(call.number);
            return [index === undefined ? call.call : link({draw: index + 1}, {}, h("b", {}, call.call)), h("span", {class: "faint"}, call.arguments),
                call.error && h("b", {class: "gl-error"}, ` ${call.error}`)];
        }},
        {title: "GPU", cell: call => {
            const seconds = draws[positions.get(call.number) ?? -1]?.device_s;
            return seconds ? meter(durationText(seconds), "", seconds / longest) : "";
        }},
    ], rows, {isChosen: call => call.number === number}),
    rows.length < calls.length && note(`These are ${groupedText(rows.length)} of ${groupedText(calls.length)} calls, around the chosen draw.`)];
}

/**
 * The scrubber is not drawn again as it moves, which would end the drag.
 * @param {Scene} scene
 */
export function framePanel({model, profile}) {
    const captured = model.gl?.captured ?? [], frame = captured[state.frame - 1] ?? captured.at(-1);
    if (!frame)
        return note("No frame was captured. Record with --gl-frame N.");
    const images = imagesOfFrames.get(frame) ?? new FrameImages(frame, profile.glImages), {draws} = frame;
    const [detail, , detailView] = DRAW_DETAILS.find(([id]) => id === state.detail) ?? DRAW_DETAILS[0];
    const picture = h("div", {class: "picture"}), details = h("div", {class: "scrolls"}), trace = h("section", {class: "card scrolls trace"});
    const errors = frame.calls.filter(call => call.error).length;
    imagesOfFrames.set(frame, images);
    /** @param {number} position */
    const show = position => {
        const draw = draws[position - 1];
        refill(trace, traceView(frame, draw?.number ?? 0));
        refill(picture, draw ? targetView({frame, draw, images}) : note("Nothing was drawn in this frame."));
        refill(details, draw && detailView({frame, draw, images}));
        requestAnimationFrame(() => trace.querySelector(".chosen")?.scrollIntoView({block: "nearest"}));
    };
    const first = state.draw && state.draw <= draws.length ? state.draw : draws.length;
    const scrubber = h("input",
        {type: "range", min: 1, max: draws.length, value: first, "aria-label": "Draw", "data-key": "scrubber", oninput: () => {
        show(state.draw = Number(scrubber.value));
        writeAddress("replace");
    }});
    show(first);
    return h("div", {class: "debugger"},
        h("section", {class: "card stage"},
            h("div", {class: "controls"},
                captured.length > 1 ? chooser("Frame", String(captured.indexOf(frame) + 1),
                    captured.map((each, index) => [String(index + 1), `Frame ${each.frame}`]),
                    value => ({frame: Number(value), draw: 0})) : h("h2", {}, `Frame ${frame.frame}`),
                h("span", {class: "faint"}, [pluralText(frame.calls.length, "call"), errors && pluralText(errors, "error"),
                    !frame.swapped && "no swap ended it"].filter(Boolean).join(", ")),
                chooser("Picture", state.picture || "changes", [["changes", "Changes"], ["after", "After"], ["before", "Before"], ["alpha", "Alpha"]],
                    value => ({picture: value}))),
            draws.length > 0 && scrubber, picture),
        h("section", {class: "card inspector"},
            chooser("Details", detail, DRAW_DETAILS.map(([id, title]) => [id, title]), value => ({detail: value})), details),
        trace);
}
