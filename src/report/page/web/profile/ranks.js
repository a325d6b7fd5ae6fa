// A merged capture across its ranks. These figures are always of the whole profile.
import {card, h, note} from "../dom.js";
import {shortName} from "../figures.js";
import {d3} from "../libraries.js";
import {meter, table} from "../table.js";
/** @import {Spread} from "../types.js" */
/** @import {Scene} from "./scene.js" */

/**
 * @param {Scene} scene
 * @param {string} title
 * @param {{name: string, spread?: Spread}[]} items
 * @param {number} most
 */
function spreadCard({profile, model, picked}, title, items, most) {
    const rows = items.flatMap(({name, spread}) => spread?.most ? [{name, ...spread}] : []), longest = d3.max(rows, row => row.most) ?? 0;
    /** @param {number} seconds */
    const text = seconds => profile.costText(seconds, longest);
    return rows.length > 0 && card([title, !picked().isWhole && h("small", {}, "in the whole profile")], table(title, [
        {title: "What", kind: "name", cell: row => shortName(row.name)},
        {title: "Least", kind: "wide", cell: row => text(row.least)},
        {title: "Mean", cell: row => text(row.mean)},
        {title: "Most", cell: row => text(row.most)},
        {title: "At", kind: "faint wide", cell: row => String(model.ranks?.[row.most_at].number)},
        {title: "Imbalance", help: "How far the most is over the mean",
            cell: row => meter("", `+${(100 * row.imbalance).toFixed(0)}%`, row.imbalance)},
    ], rows.filter(row => row.most > 0.01 * longest), {most}));
}

/** @param {Scene} scene */
export function acrossRanks(scene) {
    const {ranks, spreads = [], rank_word: word} = scene.model;
    return ranks && spreadCard(scene, `Across ${ranks.length} ${word}s`, spreads, 10);
}

/** @param {Scene} scene */
export function ranksPanel(scene) {
    const {profile, model: {ranks = [], rank_word: word, stages, functions}} = scene;
    const longest = d3.max(ranks, rank => Math.max(rank.wall_s, rank.cpu_s)) ?? 0;
    /** @type {(items: {name: string, spread?: Spread}[]) => typeof items} */
    const byMost = items => [...items].sort((one, other) => (other.spread?.most ?? 0) - (one.spread?.most ?? 0));
    /** @param {number} seconds */
    const cell = seconds => meter(profile.costText(seconds, longest), "", seconds / longest);
    return h("div", {class: "columns"},
        h("div", {}, acrossRanks(scene), card("Each", table("Ranks", [
            {title: "Number", kind: "name", order: rank => -rank.number,
                cell: rank => [String(rank.number), h("small", {}, rank.host)]},
            ranks.some(rank => rank.wall_s) && {title: "Wall", order: rank => rank.wall_s, cell: rank => cell(rank.wall_s)},
            {title: scene.model.run.unit ? "Total" : "CPU", order: rank => rank.cpu_s, cell: rank => cell(rank.cpu_s)},
            ranks.some(rank => rank.mpi_s) && {title: "In MPI", kind: "wide", order: rank => rank.mpi_s, cell: rank => cell(rank.mpi_s)},
        ], ranks, {sort: "Number", most: 64}),
        note(`For the calls, frames and assembly of one ${word}, make its page with --rank N.`))),
        h("div", {}, spreadCard(scene, "Stages", byMost(stages.filter(stage => stage.is_shown)), 10),
            spreadCard(scene, "Functions, with their callees", byMost(functions), 25)));
}
