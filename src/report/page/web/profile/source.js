// A function's source and assembly, with the cost of each line and instruction after blame is corrected.
import {card, h, note} from "../dom.js";
import {baseName, finePercentText, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {change, link, state} from "../state.js";
import {highlighted, isInDocstring} from "../syntax.js";
import {chosenFunction, functionFacts, neighbourTable} from "./functions.js";
/** @import {Child} from "../dom.js" */
/** @import {Instruction, Listing} from "../types.js" */
/** @import {Scene} from "./scene.js" */

const LINES_AROUND = 6, INSTRUCTIONS_AROUND = 6, USUAL_CODE_ROWS = 250;
/** The function and line that were last scrolled to, so that the reader's own scrolling is left alone. */
let revealedPlace = "";

/**
 * @param {Scene} scene
 * @param {number} file
 * @param {number} number
 * @param {boolean} isAlone Then it needs no indentation.
 */
export function sourceLine({profile, model}, file, number, isAlone = false) {
    const {path, lines} = model.files[file], text = (isAlone ? lines[number]?.trim() : lines[number]) ?? "";
    const language = profile.pythonFiles.has(file) ? "python" : path.slice(path.lastIndexOf(".") + 1);
    return language === "python" && !isAlone && isInDocstring(lines, number)
        ? h("span", {class: "token-string"}, text) : highlighted(text, language);
}

/**
 * @param {number} seconds
 * @param {number} whole
 * @param {boolean} isFaint
 */
function shareCell(seconds, whole, isFaint = false) {
    const share = seconds / whole;
    return share >= 0.0005 ? h("td", {class: isFaint ? "faint wide" : "heat", style: `--share: ${100 * Math.min(share, 1)}%`},
        finePercentText(share)) : h("td", {class: isFaint && "wide"});
}

/** @param {[title: string, help: string, kind?: string][]} titles */
function codeHeadings(titles) {
    return h("thead", {}, h("tr", {}, titles.map(([title, help, kind]) => h("th", {title: help, class: kind, scope: "col"}, title))));
}

/**
 * Where the rest of a wrapped line starts. At the margin, it would look like the end of a block.
 * @param {string} text
 */
function indentOf(text) {
    return text.replaceAll("\t", "    ").search(/\S|$/) + 2;
}

/** @param {number} columns */
function gapRow(columns) {
    return h("tr", {class: "gap"}, h("td", {colspan: columns, class: "text"}, "⋯"));
}

/**
 * @param {Scene} scene
 * @param {number} file
 * @param {number[]} ids Of the function's lines in that file.
 * @param {number} whole
 */
function sourceTable(scene, file, ids, whole) {
    const {profile, model, costs} = scene;
    const {path, lines} = model.files[file], {self, total} = costs().lines;
    const byNumber = new Map(ids.map(id => [profile.lines.number[id], id])), marked = file === state.file ? state.line : 0;
    const anchors = [...ids].sort((one, other) => total[other] - total[one])
        .slice(0, state.all ? Infinity : USUAL_CODE_ROWS / 4).map(id => profile.lines.number[id]).concat(marked || []);
    const numbers = [...new Set(anchors.flatMap(number => d3.range(number - LINES_AROUND, number + LINES_AROUND + 1)))]
        .filter(number => lines[number] !== undefined || byNumber.has(number) || (number && number === marked))
        .sort((one, other) => one - other);
    const title = profile.pythonFiles.has(file) ? "Mark it" : "Mark its instructions";
    const rows = numbers.flatMap((number, index) => {
        const id = byNumber.get(number) ?? 0;
        return [index > 0 && numbers[index - 1] + 1 < number && lines[number] !== undefined && gapRow(4),
            h("tr", {class: number === marked ? "chosen" : id && total[id] >= 0.2 * whole ? "hot" : false},
                shareCell(id && self[id], whole), shareCell(id && total[id] - self[id], whole),
                h("td", {class: "faint"}, id ? link({file, line: number}, {title}, String(number)) : String(number)),
                h("td", {class: "text hangs", style: `--indent: ${indentOf(lines[number] ?? "")}ch`}, sourceLine(scene, file, number)))];
    });
    return [h("h3", {title: path}, baseName(path), h("small", {}, path)),
        h("table", {class: "listing", "aria-label": "Source"}, codeHeadings([["Cost", "In this line's own code"],
            ["Below", "In what it calls, inlined code too, and in the kernel"], ["Line", ""], ["", "", "text"]]), h("tbody", {}, rows)),
        anchors.length < ids.length && note(link({all: 1}, {}, "Show the cheaper lines too"))];
}

/**
 * @param {Scene} scene
 * @param {number} id
 */
function sourcePane(scene, id) {
    const {profile: {lines}, model} = scene, costs = scene.costs(), whole = costs.functions.total[id];
    const own = d3.range(1, lines.fn.length).filter(line => lines.fn[line] === id && lines.number[line]);
    const files = [...d3.group(own, line => lines.file[line])]
        .sort((one, other) => d3.sum(other[1], line => costs.lines.total[line]) - d3.sum(one[1], line => costs.lines.total[line]));
    const hasText = own.some(line => model.files[lines.file[line]].lines[lines.number[line]]);
    const remedy = model.modules[model.functions[id].module].remedy;
    const lack = !own.length ? `It has no lines. ${remedy ?? ""}` : model.scope.omits_source ? "This page was made without source text."
        : hasText ? "" : remedy || "Its source was not found. Name the folder that holds it with --source DIR.";
    return h("section", {class: "card scrolls", "data-key": `source ${id}`},
        lack && h("p", {class: "note lack"}, lack),
        files.flatMap(([file, ids]) => sourceTable(scene, file, ids, whole)),
        !scene.profile.moduleOf(id).is_python && neighbourTable(scene, id, "Callees", costs.neighboursOf(id).callees, "source"));
}

/**
 * In the place of the assembly, which a Python function does not have.
 * @param {Scene} scene
 * @param {number} id
 */
function neighbourPane(scene, id) {
    const {callers, callees} = scene.costs().neighboursOf(id);
    return h("section", {class: "card scrolls", "data-key": `neighbours ${id}`},
        neighbourTable(scene, id, "Callees", callees, "source"), neighbourTable(scene, id, "Callers", callers, "source"));
}

/** @param {Instruction} instruction */
function isOfMarkedLine({file, line}) {
    return line > 0 && line === state.line && file === state.file;
}

/**
 * All of a short listing. Of a long one, the costliest and the marked, with what is around them.
 * @param {Scene} scene
 * @param {Listing} listing
 */
function chooseInstructions(scene, {instructions}) {
    const {own, below} = scene.instructions();
    if (state.all || instructions.length <= USUAL_CODE_ROWS / 2)
        return new Set(instructions.keys());
    const weights = instructions.map(each => !each || each.is_foreign ? 0 : own[each.id] + below[each.id] + 1e-12 * Number(isOfMarkedLine(each)));
    /** @type {Set<number>} */
    const shown = new Set();
    for (const index of [...weights.keys()].filter(each => weights[each] > 0).sort((one, other) => weights[other] - weights[one]))
        for (let near = index - INSTRUCTIONS_AROUND; shown.size < USUAL_CODE_ROWS && near <= index + INSTRUCTIONS_AROUND; near++)
            shown.add(near);
    return shown;
}

/**
 * @param {Scene} scene
 * @param {Listing} listing
 * @param {number} whole
 */
function assemblyTable(scene, listing, whole) {
    const {own, raw, below} = scene.instructions(), shown = chooseInstructions(scene, listing);
    /** @type {(depth: number, ...children: Child[]) => HTMLElement} */
    const textCell = (depth, ...children) => h("td", {class: "text loops", style: `--depth: ${Math.min(depth, 6)}`}, ...children);
    const rows = listing.instructions.flatMap((each, index) => {
        const before = shown.has(index - 1) ? listing.instructions[index - 1] : null;
        if (!each || !shown.has(index))
            return before ? [gapRow(6)] : [];
        const notes = [each.accesses, each.inlined && each.inlined !== before?.inlined && `in ${shortName(each.inlined)}`].filter(Boolean);
        return [
            each.loop && h("tr", {class: "remark"}, h("td", {colspan: 2}), h("td", {colspan: 2, class: "wide"}), h("td"),
                textCell(each.depth, each.loop)),
            h("tr", {class: each.is_foreign ? "faint" : isOfMarkedLine(each) ? "marked" : own[each.id] >= 0.2 * whole && "hot"},
                shareCell(own[each.id], whole), shareCell(below[each.id], whole), shareCell(raw[each.id], whole, true),
                h("td", {class: "faint wide"}, each.address),
                h("td", {class: "faint"}, each.line > 0 && each.line !== before?.line && String(each.line)),
                textCell(each.depth, each.text, notes.length > 0 && h("em", {}, notes.join("; ")))),
        ];
    });
    return [h("h3", {}, "Assembly", listing.host && h("small", {}, `as inlined in ${shortName(listing.host)}`)),
        h("table", {class: "listing", "aria-label": "Assembly"}, codeHeadings([["Cost", "What the time was spent on"],
            ["Below", "In what it calls, and in the kernel"], ["Raw", "Where samples landed, which is just after the cost", "wide"],
            ["Address", "", "wide"], ["Line", ""], ["", "", "text"]]), h("tbody", {}, rows)),
        listing.instructions.some((_, index) => !shown.has(index)) && note(link({all: 1}, {}, "Show all of it"))];
}

/** Scrolls each pane to its marked row, or else to its hottest. */
function revealCode() {
    for (const pane of document.querySelectorAll(".source .scrolls")) {
        const rows = [...pane.querySelectorAll("tr.chosen, tr.marked")], all = rows.length ? rows : [...pane.querySelectorAll("tr")];
        /** @param {Element} row */
        const heatOf = row => parseFloat(row.querySelector(".heat")?.textContent ?? "0");
        const most = d3.max(all, heatOf), row = all.find(each => heatOf(each) === most);
        const offset = (row?.getBoundingClientRect().top ?? 0) - pane.getBoundingClientRect().top;
        if (row && (offset < 0 || offset > 0.8 * pane.clientHeight))
            pane.scrollTop += offset - pane.clientHeight / 2;
    }
}

/** @param {Scene} scene */
export function sourcePanel(scene) {
    const {profile, model} = scene, costs = scene.costs();
    // A script spends little in its own code, so by self time its functions would come last.
    const ofScript = [...new Set(scene.scriptLines().map(({line}) => profile.lines.fn[line]))], id = chosenFunction(scene, ofScript[0]);
    if (!id)
        return card("Source", note("There are no samples here."));
    const listings = model.assembly.filter(listing => listing.function === id), whole = costs.functions.total[id];
    const offered = [...new Set([...ofScript.slice(0, 20), ...costs.rankedFunctions().slice(0, 40), id])];
    const place = `${id} ${state.file} ${state.line}`;
    if (place !== revealedPlace || !document.querySelector(".source"))
        queueMicrotask(revealCode);
    revealedPlace = place;
    /** @param {{target: HTMLSelectElement}} event */
    const onchange = event => change({fn: Number(event.target.value), file: 0, line: 0, all: 0});
    return [
        h("div", {class: "controls"},
            h("select", {class: "code", "aria-label": "Function", "data-key": "function", onchange}, offered.map(each =>
                h("option", {value: each, selected: each === id}, shortName(profile.functionName(each)).slice(0, 90)))),
            h("span", {class: "faint"}, `${functionFacts(scene, id)}. Shares are of the function.`),
            link({view: "functions", fn: id}, {}, "Callers")),
        h("div", {class: `panes source${profile.moduleOf(id).is_python ? " script" : ""}`}, sourcePane(scene, id),
            profile.moduleOf(id).is_python ? neighbourPane(scene, id) : h("section", {class: "card scrolls", "data-key": `assembly ${id}`},
                listings.flatMap(listing => assemblyTable(scene, listing, whole)),
                !listings.length && note(model.scope.omits_source ? "This page was made without assembly."
                    : scene.profile.isImported && !model.assembly.length ? "The imported profile has no code."
                        : model.ranks ? `Assembly belongs to one ${model.rank_word}. Make its page with --rank N.`
                            : "Its code is not here: few samples fell in it, or its file could not be read."))),
    ];
}
