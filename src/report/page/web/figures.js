// Times, sizes and shares, written as the text report writes them.

/**
 * With as many decimals as suit a run of that length, so that a column lines up.
 * @param {number} seconds
 * @param {number} whole
 */
export function secondsText(seconds, whole) {
    return whole < 0.1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(whole < 2 ? 3 : whole < 200 ? 2 : 1)} s`;
}

/**
 * @param {number} value
 * @param {string[]} units Each is a thousand of the one before.
 * @returns {[number, number]} The value in a unit that suits it, and the index of that.
 */
function inUnits(value, units) {
    let step = 0;
    for (; value >= 999.5 && step + 1 < units.length; step++)
        value /= 1000;
    return [value, step];
}

/** @param {number} seconds */
export function durationText(seconds) {
    const units = ["ns", "µs", "ms", "s"];
    const [value, step] = inUnits(seconds * 1e9, units);
    return `${value.toFixed(step ? Number(value < 9.995) + Number(value < 99.95) : 0)} ${units[step]}`;
}

/** @param {number} seconds A round number, as on an axis. */
export function tickText(seconds) {
    return seconds ? durationText(seconds).replace(/(\.\d*?)0+ /, "$1 ").replace(". ", " ") : "0";
}

/** @param {number} share */
export function percentText(share) {
    return share > 0 && share < 0.005 ? "<1%" : `${(100 * (share || 0)).toFixed(0)}%`;
}

/** @param {number} share */
export function finePercentText(share) {
    return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * (share || 0)).toFixed(1)}%`;
}

/** @param {number} share Half a 95% interval. */
export function errorText(share) {
    const points = 100 * share;
    return `±${points <= 0.9 ? (Math.ceil(10 * points) / 10).toFixed(1) : points.toFixed(0)}`;
}

/**
 * @param {number} amount
 * @param {string[]} units
 */
function scaledText(amount, units) {
    const [value, step] = inUnits(amount, units);
    return `${value.toFixed(Number(step > 0 && value < 9.95))} ${units[step]}`;
}

/** @param {number} bytes */
export function bytesText(bytes) {
    return scaledText(bytes, ["B", "kB", "MB", "GB", "TB"]);
}

/** @param {number} count */
export function groupedText(count) {
    return count.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} count */
export function countText(count) {
    return count >= 1e6 ? scaledText(count, ["", "k", "M", "G", "T"]) : groupedText(count);
}

/**
 * @param {number} count
 * @param {string} thing
 */
export function pluralText(count, thing) {
    return `${groupedText(count)} ${thing}${count === 1 ? "" : "s"}`;
}

/** @param {string} path */
export function baseName(path) {
    return path.slice(path.lastIndexOf("/") + 1);
}

/**
 * Without a library's version, and if it is long without its template arguments. Python's <module> and <locals> stay.
 * @param {string} name
 */
export function shortName(name) {
    if (name.length < 48 || /operator|(^|\.)</.test(name))
        return name.replace(/\.so[.\d]*(?=\+0x)/, "");
    let depth = 0, short = "";
    for (const character of name) {
        depth -= Number(character === ">");
        short += depth ? "" : character === "<" ? "<…" : character;
        depth += Number(character === "<");
    }
    return depth ? name : short;
}
