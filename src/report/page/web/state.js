// What the reader has chosen. It is all in the address, after the #, so that a view can be sent, and Back works.
import {h} from "./dom.js";
/** @import {Attributes, Child} from "./dom.js" */

/** A value that is as here is left out of the address. */
const USUAL_STATE = {
    view: "",
    measure: "",
    from: -1,
    to: -1,
    thread: -1,
    within: 0, // the stage that everything is filtered by
    stage: 0, // the stage whose calls are shown
    fn: 0,
    file: 0,
    line: 0,
    search: "",
    sort: "",
    flame: "",
    zoom: "",
    span: "", // what the timeline is zoomed to
    all: 0,
    timeline: "",
    hide: "", // series of the GL dashboard
    frame: 0, // a captured one, and its draw; 0 for the last
    draw: 0,
    picture: "",
    detail: "",
    theme: "",
};

/** @typedef {typeof USUAL_STATE} State */

/** @returns {State} */
function stateInAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    return /** @type {State} */ (Object.fromEntries(Object.entries(USUAL_STATE).map(([key, usual]) => {
        const text = given.get(key);
        if (!text || typeof usual === "string")
            return [key, text || usual];
        const value = key === "from" || key === "to" ? Number(text) : Math.trunc(Number(text));
        return [key, Number.isFinite(value) && value >= 0 ? value : usual];
    })));
}

export const state = stateInAddress();
/** @type {() => void} */
let renderState = () => {};

/** @param {Partial<State>} changes */
function addressWith(changes) {
    const entries = Object.entries({...state, ...changes})
        .filter(([key, value]) => value !== USUAL_STATE[/** @type {keyof State} */ (key)]);
    return `#${new URLSearchParams(entries.map(([key, value]) => [key, String(value)]))}`;
}

/** @param {"push" | "replace"} kind */
export function writeAddress(kind) {
    const address = addressWith({});
    if (address !== (location.hash || "#"))
        history[kind === "push" ? "pushState" : "replaceState"](null, "", address);
}

/**
 * @param {Partial<State>} changes
 * @param {"push" | "replace" | "passing"} kind A passing change is not written to the address.
 */
export function change(changes, kind = "push") {
    Object.assign(state, changes);
    if (kind !== "passing")
        writeAddress(kind);
    renderState();
}

/** @param {() => void} render Called now, and after every change. */
export function followState(render) {
    const darkness = matchMedia("(prefers-color-scheme: dark)");
    renderState = () => {
        const isDark = state.theme ? state.theme === "dark" : darkness.matches;
        document.documentElement.dataset.theme = isDark ? "dark" : "light";
        render();
    };
    darkness.addEventListener("change", renderState);
    addEventListener("popstate", () => change(stateInAddress(), "passing"));
    renderState();
}

/**
 * A link to another state, which can also be copied, or opened in another tab.
 * @param {Partial<State>} changes
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function link(changes, attributes, ...children) {
    /** @param {MouseEvent} event */
    const onclick = event => {
        if (event.ctrlKey || event.metaKey || event.shiftKey)
            return;
        event.preventDefault();
        change(changes);
    };
    return h("a", {href: addressWith(changes), "data-key": JSON.stringify(changes), onclick, ...attributes}, ...children);
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {string} chosen
 * @param {[value: string, words: string][]} choices
 * @param {(value: string) => Partial<State>} changesFor
 */
export function chooser(label, chosen, choices, changesFor) {
    return h("div", {class: "chooser", role: "group", "aria-label": label}, choices.map(([value, words]) =>
        h("button", {"aria-pressed": String(value === chosen), "data-key": `${label} ${value}`,
            onclick: () => change(changesFor(value))}, words)));
}
