// Colours source text, a line at a time, since the page has only parts of a file.
import {h} from "./dom.js";
import {Prism} from "./libraries.js";
/** @import {Child} from "./dom.js" */
/** @import {Token} from "./libraries.js" */

/**
 * @param {string} text One line.
 * @param {string} language "python", or a file's ending.
 */
export function highlighted(text, language) {
    const {rust, go, c, cpp, python} = Prism.languages;
    const grammar = new Map([["python", python], ["py", python], ["rs", rust], ["go", go], ["c", c]]).get(language);
    /** @type {(token: Token) => Child} */
    const shown = token => typeof token === "string" ? token
        : h("span", {class: `token-${token.type}`}, [token.content].flat().map(shown));
    return Prism.tokenize(text, grammar ?? cpp).map(shown);
}

/**
 * Whether a line of Python is part of a docstring of several lines, going by the nearest quotes on each side.
 * @param {Record<number, string | undefined>} lines
 * @param {number} number
 */
export function isInDocstring(lines, number) {
    /** @type {(at: number, step: number) => string} */
    const nearest = (at, step) => {
        for (let steps = 0; steps < 100 && lines[at]?.includes('"""') === false; steps++)
            at += step;
        const text = lines[at]?.trim() ?? "";
        if (text.split('"""').length !== 2)
            return lines[at] === undefined ? "unknown" : "other";
        if (text === '"""')
            return lines[at - 1]?.endsWith(":") || at === 1 ? "opens" : "closes";
        return text.startsWith('"""') ? "opens" : /[^=(,\s]\s*"""$/.test(text) ? "closes" : "other";
    };
    const above = nearest(number, -1), below = nearest(number, 1);
    return lines[number]?.includes('"""') ? above !== "other"
        : above === "opens" ? below === "closes" || below === "unknown" : above === "unknown" && below === "closes";
}
