// A picture of a strided access: memory as rows of one stride each, and the little of each that is used.
import {h, svg} from "../dom.js";
import {groupedText} from "../figures.js";
import {d3} from "../libraries.js";

const CACHE_LINE = 64;

/**
 * @param {number} stride In bytes, as is the size of one access.
 * @param {number} size
 */
export function walkPicture(stride, size) {
    const rows = 5, left = 30, top = 18, pitch = 17, height = 12, width = 170;
    const lineWidth = Math.max(width * CACHE_LINE / Math.max(stride, CACHE_LINE), 52);
    const usedWidth = Math.max(lineWidth * Math.min(size / CACHE_LINE, 1), 3);
    const words = `Each access is ${groupedText(stride)} bytes from the last, and takes ${size} of the ${CACHE_LINE} bytes that are fetched.`;
    const row = (/** @type {number} */ index) => {
        const y = top + index * pitch, middle = y + height / 2;
        return svg("g", {},
            svg("rect", {x: left, y, width, height, rx: 2, fill: "var(--line)"}),
            svg("rect", {x: left, y, width: lineWidth, height, rx: 2, fill: "var(--kernel)", opacity: 0.55}),
            svg("rect", {x: left, y, width: usedWidth, height, fill: "var(--queued)"}),
            index + 1 < rows && svg("path", {fill: "none", stroke: "var(--text)",
                d: `M${left - 3} ${middle + 1}c-15 0 -15 ${pitch - 3} 0 ${pitch - 3}m-4 -3l4 3l-4 3`}));
    };
    return h("figure", {class: "walk"},
        svg("svg", {viewBox: "0 0 204 120", role: "img", "aria-label": words},
            svg("path", {fill: "none", stroke: "var(--faint)", d: `M${left} 13v-5h28M${left + width} 13v-5h-28`}),
            svg("text", {x: left + width / 2, y: 12, "text-anchor": "middle"}, `${groupedText(stride)} bytes`),
            d3.range(0, rows).map(row),
            svg("text", {x: left + width / 2, y: 115, "text-anchor": "middle"}, `each takes ${size} of ${CACHE_LINE} bytes`)));
}
