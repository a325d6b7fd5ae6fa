// The parts of d3-array and Prism that the page uses. Their scripts come before it.

/** @typedef {string | {type: string, content: string | Token[]}} Token */

/**
 * @typedef {object} Libraries
 * @property {object} d3
 * @property {(start: number, stop: number, count: number) => number[]} d3.ticks
 * @property {(start: number, stop: number, count: number) => number} d3.tickStep
 * @property {(start: number, stop: number, count: number) => [number, number]} d3.nice
 * @property {(sorted: ArrayLike<number>, value: number, low?: number, high?: number) => number} d3.bisectLeft
 * @property {<T>(items: Iterable<T>, of?: (item: T) => number) => number} d3.sum
 * @property {<T>(items: Iterable<T>, of?: (item: T) => number | null) => number | undefined} d3.max
 * @property {<T>(items: Iterable<T>, of?: (item: T) => number | null) => number | undefined} d3.min
 * @property {<T, K>(items: Iterable<T>, key: (item: T) => K) => Map<K, T[]>} d3.group
 * @property {(start: number, stop: number, step?: number) => number[]} d3.range
 * @property {{languages: Record<string, object>, tokenize: (text: string, grammar: object) => Token[]}} Prism
 */

export const {d3, Prism} = /** @type {Libraries} */ (/** @type {unknown} */ (window));
