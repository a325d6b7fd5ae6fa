// What one draw of a captured frame worked with.
import {h, note} from "../dom.js";
import {baseName, shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {link, state} from "../state.js";
import {highlighted} from "../syntax.js";
import {table} from "../table.js";
/** @import {Child} from "../dom.js" */
/** @import {GlCaptured, GlDraw} from "./gl_types.js" */
/** @import {FrameImages} from "./images.js" */

/** @typedef {{frame: GlCaptured, draw: GlDraw, images: FrameImages}} ChosenDraw */

const MOST_SHOWN_NUMBERS = 256;

/**
 * @param {(number | null)[]} values
 * @param {number} each How many go in one pair of brackets.
 */
function numbersText(values, each) {
    const texts = values.slice(0, MOST_SHOWN_NUMBERS).map(value => value === null ? "not finite" : String(Number(value.toPrecision(6))));
    return !texts.length ? "not read" : each <= 1 ? texts.join(", ")
        : d3.range(0, texts.length,
            each).map(at => `(${texts.slice(at, at + each).join(", ")})`).join(" ") + (values.length > texts.length ? " …" : "");
}

/** @param {ChosenDraw} chosen */
function inputsView({draw}) {
    const uniforms = Object.entries(draw.uniforms).map(([name, values]) => ({name, about: draw.uniform_types[name], values,
        components: Number(/(?:vec|mat(?:\dx)?)(\d)/.exec(draw.uniform_types[name])?.[1] ?? 1)}));
    /** @type {(title: string, rows: typeof uniforms) => Child | Child[]} */
    const list = (title, rows) => rows.length > 0 && table(title, [
        {title, kind: "words", cell: row => [h("code", {}, row.name), h("div", {class: "faint"}, row.about)]},
        {title: "Values", kind: "name values", cell: row => numbersText(row.values, row.components)},
    ], rows);
    return uniforms.length + draw.attributes.length ? [list("Uniforms", uniforms), list("Attributes", draw.attributes),
        draw.attributes.length > 0 && note("Attributes are shown for the first vertices of the draw.")].flat() : note("It uses no program.");
}

/** @param {ChosenDraw} chosen */
function texturesView({draw, images}) {
    return !draw.textures.length ? note("It samples no texture.") : [...d3.group(draw.textures, each => each.sampler).values()].map(parts =>
        h("div", {}, h("h3", {}, h("code", {}, parts[0].sampler), h("small", {}, `texture ${parts[0].texture}, unit ${parts[0].unit}`)),
            note(parts[0].about),
            h("div", {class: "mips"}, parts.map(part => h("figure", {title: part.about},
                images.canvas(part.image, `${part.sampler}, level ${part.level}`, {showsAlpha: state.picture === "alpha"}),
                h("figcaption", {}, `level ${part.level}${part.part ? `, ${part.part}` : ""}${part.image ? "" : ", not shown"}`))))));
}

/** @param {ChosenDraw} chosen */
function shadersView({frame, draw}) {
    return !draw.shaders.length ? note(draw.program ? "Its program was not linked from source." : "It uses no program.")
        : draw.shaders.map(number => {
        const shader = frame.shaders.find(each => each.number === number);
        return h("div", {}, h("h3", {}, `Shader ${number}`, h("small", {}, `${shader?.stage ?? ""}${shader?.edited ? ", edited" : ""}`)),
            shader?.source ? h("pre", {class: "shader"}, highlighted(shader.source, "c")) : note("Its source is left out."));
    });
}

/** @param {ChosenDraw} chosen */
function stateView({frame, draw}) {
    const before = frame.draws[frame.draws.indexOf(draw) - 1]?.state;
    return draw.state ? table("State", [
        {title: "State", kind: "words", cell: ([name]) => name},
        {title: "Value", kind: "name",
            cell: ([name, value]) => before && before[name] !== value ? [h("b", {}, value), h("small", {}, `was ${before[name]}`)] : value},
    ], Object.entries(draw.state)) : note("It was not read.");
}

/** @param {ChosenDraw} chosen */
function stackView({draw}) {
    return table("Callers", [
        {title: "Called from", kind: "name", cell: caller => shortName(caller.function)},
        {title: "Line", kind: "words", cell: ({file, line}) => line ? `${baseName(file ?? "")}:${line}` : ""},
    ], draw.callers);
}

/** @param {ChosenDraw} chosen */
function programsView({frame, draw}) {
    return table("Programs", [
        {title: "Program", kind: "words", cell: ([program, draws]) => [String(program), h("small", {}, `shaders ${draws[0].shaders.join(", ")}`)]},
        {title: "Its draws", kind: "name values",
            cell: ([, draws]) => draws.flatMap(each => [link({draw: frame.draws.indexOf(each) + 1}, {}, `#${each.number}`), " "])},
    ], [...d3.group(frame.draws.filter(each => each.program), each => each.program)], {isChosen: ([program]) => program === draw.program});
}

/** @type {[string, string, (chosen: ChosenDraw) => Child | Child[]][]} */
export const DRAW_DETAILS = [["inputs", "Inputs", inputsView], ["textures", "Textures", texturesView], ["shaders", "Shaders", shadersView],
    ["state", "State", stateView], ["stack", "Stack", stackView], ["programs", "Programs", programsView]];
