// What every kind of page has: a title, tabs, a search box, keys, and a place for the chosen panel.
import {h, note, refill, showTip} from "./dom.js";
import {change, link, state} from "./state.js";
/** @import {Child} from "./dom.js" */

/**
 * @typedef {object} Panel
 * @property {string} id
 * @property {string} title
 * @property {() => Child | Child[]} render
 * @property {boolean} [searches]
 * @property {boolean} [fills] It takes just the height that there is, and scrolls its own parts.
 */

const KEYS = [
    ["1 2 3 …", "Choose a tab"],
    ["/", "Search"],
    ["Escape", "Zoom out, or else clear the search and the selection"],
    ["t", "Go to the timeline"],
    ["← →", "Timeline: move the range. With Shift, move its end"],
    ["+ −", "Timeline: zoom. So does the wheel, with Ctrl"],
    ["← → ↑ ↓ Enter", "Flame graph: move, and zoom"],
    ["s", "Flame graph: go to the source"],
];

function helpDialog() {
    const dialog = h("dialog", {"aria-label": "Help"},
        h("h2", {}, "Keys"),
        h("dl", {}, KEYS.flatMap(([keys, meaning]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, meaning)])),
        note("The address holds all that you have chosen, so you can send a view with the file."),
        h("details", {}, h("summary", {}, "This page has d3-array and Prism in it. Their licences"),
            h("pre", {}, document.getElementById("licences")?.textContent)),
        h("button", {onclick: () => dialog.close()}, "Close"));
    return dialog;
}

export class Shell {
    title = h("h1");
    facts = h("p", {class: "facts"});
    actions = h("div", {class: "actions"});
    tools = h("div", {class: "tools"});
    banner = h("div", {class: "banner"});
    dock = h("div", {class: "dock"});
    #tabs = h("nav", {"aria-label": "Views"});
    #main = h("main", {tabindex: -1});
    #search = h("input", {type: "search", placeholder: "Search functions", "aria-label": "Search functions",
        spellcheck: "false", oninput: () => change({search: this.#search.value}, "replace")});
    #help = helpDialog();
    /** @type {Panel[]} */
    #panels = [];

    constructor() {
        const otherTheme = () => change({theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark"}, "replace");
        document.body.prepend(h("div", {id: "page"},
            h("header", {},
                h("div", {class: "subject"}, this.title, this.facts), this.actions,
                h("button", {class: "round", title: "Light or dark", "aria-label": "Light or dark", onclick: otherTheme}, "◐"),
                h("button", {class: "round", title: "Keys and licences", "aria-label": "Keys and licences",
                    onclick: () => this.#help.showModal()}, "?")),
            h("div", {class: "toolbar"}, this.#tabs, this.#search, this.tools),
            this.banner, this.#main, this.dock), this.#help);
        addEventListener("keydown", event => this.#onKey(event));
    }

    /** @param {Panel[]} panels The first is the usual one. */
    show(panels) {
        const chosen = panels.find(panel => panel.id === state.view) ?? panels[0];
        this.#panels = panels;
        const tabs = panels.map(panel => link({view: panel.id, all: 0}, {"aria-current": panel === chosen && "page"}, panel.title));
        // A live page comes here twice a second, and a link that is replaced during a click loses that.
        if (tabs.length !== this.#tabs.children.length || tabs.some((tab, index) => !tab.isEqualNode(this.#tabs.children[index])))
            refill(this.#tabs, tabs);
        this.#search.hidden = !chosen.searches;
        if (this.#search.value !== state.search)
            this.#search.value = state.search;
        const top = this.#main.dataset.view === chosen.id ? this.#main.scrollTop : 0;
        this.#main.dataset.view = chosen.id;
        this.#main.classList.toggle("fills", Boolean(chosen.fills));
        showTip(null);
        const content = chosen.render();
        // An editor would lose its caret.
        if (content !== this.#main.firstChild)
            refill(this.#main, content);
        this.#main.scrollTop = top;
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || this.#help.open ||
            event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement || event.target instanceof HTMLTextAreaElement)
            return;
        const numbered = this.#panels[Number(event.key) - 1], searching = this.#panels.find(panel => panel.searches);
        if (numbered) {
            change({view: numbered.id, all: 0});
            /** @type {HTMLElement} */ (this.#main.querySelector(".flame") ?? this.#main).focus();
        } else if (event.key === "/" && searching) {
            if (this.#search.hidden)
                change({view: searching.id});
            this.#search.select();
            this.#search.focus();
        } else if (event.key === "Escape") {
            change(state.search ? {search: ""} : {from: -1, to: -1, thread: -1, within: 0});
        } else if (event.key === "t") {
            /** @type {HTMLElement | null} */ (this.dock.querySelector("[role=application]"))?.focus();
        } else if (event.key === "?") {
            this.#help.showModal();
        } else {
            return;
        }
        event.preventDefault();
    }
}

/** @param {string} name */
export function matchesSearch(name) {
    return name.toLowerCase().includes(state.search.toLowerCase());
}
