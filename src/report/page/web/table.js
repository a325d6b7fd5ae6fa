import {h, note} from "./dom.js";
import {groupedText} from "./figures.js";
import {change, link, state} from "./state.js";
/** @import {Child} from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [kind] Classes: "name" takes the spare width, and "wide" is left out where there is little room.
 * @property {string} [help]
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => number | string} [order] Makes it sortable. Numbers start with the highest.
 */

const MOST_ROWS = 3000;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} sort A column's title, after "-" if it is reversed.
 */
function sortedRows(columns, rows, sort) {
    const order = columns.find(column => column.title === sort.replace(/^-/, ""))?.order;
    if (!order)
        return rows;
    const sign = sort.startsWith("-") ? -1 : 1;
    return rows.map(row => ({row, key: order(row)}))
        .sort((one, other) => sign * (typeof one.key === "number"
            ? Number(other.key) - one.key : Number(one.key > String(other.key)) - Number(one.key < String(other.key))))
        .map(each => each.row);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string | undefined} sort
 */
function heading({title, kind, help, order}, sort) {
    if (!order || sort === undefined)
        return h("th", {class: kind, title: help, scope: "col"}, title);
    const descends = (sort === title) !== Boolean(kind?.includes("name") || kind?.includes("words"));
    return h("th", {class: kind, title: help, scope: "col",
        "aria-sort": sort.replace(/^-/, "") === title && (descends ? "descending" : "ascending")},
    h("button", {"data-key": `sort ${title}`, onclick: () => change({sort: sort === title ? `-${title}` : title})}, title));
}

/**
 * @template Row
 * @param {string} label
 * @param {(Column<Row> | false)[]} offered
 * @param {Row[]} rows
 * @param {{sort?: string, most?: number, isChosen?: (row: Row) => boolean}} options `sort` is the usual order.
 */
export function table(label, offered, rows, {sort, most = MOST_ROWS, isChosen} = {}) {
    const columns = offered.filter(column => column !== false);
    if (sort !== undefined && columns.some(column => column.order && column.title === state.sort.replace(/^-/, "")))
        sort = state.sort;
    const shown = sortedRows(columns, rows, sort ?? "").slice(0, state.all ? MOST_ROWS : most);
    return [
        h("table", {"aria-label": label},
            h("thead", {}, h("tr", {}, columns.map(column => heading(column, sort)))),
            h("tbody", {}, shown.map(row => h("tr", {class: isChosen?.(row) && "chosen"},
                columns.map(column => h("td", {class: column.kind}, column.cell(row))))))),
        shown.length < rows.length && note(`${groupedText(rows.length - shown.length)} more. `,
            shown.length < MOST_ROWS && link({all: 1}, {}, "Show them")),
    ];
}

/**
 * A figure and its share, over a bar.
 * @param {string} figure
 * @param {string} percent
 * @param {number} share
 */
export function meter(figure, percent, share) {
    return h("span", {class: "meter", style: `--share: ${(100 * Math.min(share || 0, 1)).toFixed(1)}%`},
        h("span", {}, figure), " ", h("b", {}, percent));
}
