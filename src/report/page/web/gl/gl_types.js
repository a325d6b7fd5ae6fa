// What report/json/gles.c writes. docs/gles.md describes the fields.

/**
 * @typedef {Record<"frame_s" | "device_s" | "swap_s" | "stall_s" | "cpu_s" | "draw_calls" | "primitives" | "state_changes" |
 *     "uploaded_bytes" | "read_back_bytes" | "shader_compiles", number | null>} GlFigures
 */
/** @typedef {GlFigures & {frame: number, count: number, pid: number, start_s: number, longest_s: number, captured: boolean}} GlFrames */
/** @typedef {{function: string, file: string | null, line: number | null}} GlCaller */

/**
 * @typedef {object} GlDashboard
 * @property {string} renderer
 * @property {string} version
 * @property {number} frames
 * @property {string} limit_words
 * @property {GlFigures} mean
 * @property {GlFrames[]} timeline
 */

/**
 * @typedef {object} GlShader
 * @property {number} number
 * @property {number} pid
 * @property {string} stage
 * @property {number} program
 * @property {string | null} source
 * @property {{version: number, outcome: string, at_s: number, log: string, in_use: boolean, source?: string}} [edit]
 */

/**
 * @typedef {object} GlDraw
 * @property {string} call
 * @property {number} number
 * @property {number} program
 * @property {number | null} device_s
 * @property {boolean} by_host_clock
 * @property {number | null} primitives
 * @property {GlCaller[]} callers
 * @property {{name: string, problem: string | null, image_before: number, image: number, changed_pixels: number | null}} [target]
 * @property {number[]} shaders
 * @property {Record<string, (number | null)[]>} uniforms
 * @property {Record<string, string>} uniform_types
 * @property {{name: string, about: string, components: number, values: (number | null)[]}[]} attributes
 * @property {{sampler: string, unit: number, texture: number, level: number, part: string | null, about: string, image: number}[]} textures
 * @property {Record<string, string>} [state]
 */

/** @typedef {{id: number, base: number, width: number, height: number, offset: number, size: number}} GlImage */

/**
 * @typedef {object} GlCaptured
 * @property {number} frame
 * @property {boolean} swapped
 * @property {GlDraw[]} draws
 * @property {{number: number, call: string, arguments: string, error: string | null, context: number}[]} calls
 * @property {{number: number, stage: string, edited: boolean, source: string | null}[]} shaders
 * @property {GlImage[]} images
 */

/**
 * @typedef {GlDashboard & {captured: GlCaptured[], shaders: GlShader[],
 *     calls: {name: string, places: (GlCaller & {name: string, calls: number, host_s: number, bytes?: number})[]}[]}} GlModel
 */

export {};
