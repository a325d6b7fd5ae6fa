// What the C beside this folder writes. Times are seconds unless a name says otherwise; what is unknown is null.
/** @import {GlModel} from "./gl/gl_types.js" */
/** @import {GlPulse} from "./live/live_gl.js" */

/**
 * @typedef {object} Run As in `report --json`.
 * @property {string} engine
 * @property {number | null} wall_s
 * @property {number | null} cpu_s
 * @property {boolean} [imported]
 * @property {string | null} [unit]
 * @property {number | null} paused_s
 * @property {number | null} samples
 * @property {number} lost_samples
 * @property {number | null} overhead_s
 * @property {number | null} complete_stacks
 * @property {boolean} finished
 * @property {number | null} exit_status
 */

/**
 * @typedef {object} Scope What the page was made of.
 * @property {number} from_ns
 * @property {number} to_ns
 * @property {boolean} is_part
 * @property {number | null} rank
 * @property {string | null} thread
 * @property {string | null} stage
 * @property {number} focus
 * @property {number} cpu_count
 * @property {number} period_s
 * @property {boolean} opens_on_wall
 * @property {boolean} omits_source
 * @property {boolean} has_estimated_totals
 * @property {boolean} has_estimated_stacks
 */

/**
 * @typedef {object} Finding
 * @property {string} cause
 * @property {boolean} is_plain_work
 * @property {number} share
 * @property {number} stage
 * @property {string} headline
 * @property {string} explanation
 * @property {string} advice
 * @property {Place} place
 * @property {Place} caller The nearest in the program's own code, unless the place is in that.
 * @property {boolean} is_own
 * @property {Record<string, number | undefined>} evidence
 */

/**
 * @typedef {object} StageFigures
 * @property {number} wall_s
 * @property {number | null} error_s
 * @property {number} cpu_s
 * @property {number | null} calls
 * @property {number} warmup_calls
 * @property {boolean} is_prorated
 * @property {number | null} median_s
 * @property {number | null} p95_s
 */

/**
 * @typedef {object} Stage
 * @property {string} name
 * @property {string} source
 * @property {number} parent
 * @property {number} threads
 * @property {boolean} is_shown
 * @property {boolean} is_remainder
 * @property {boolean} is_doubtful
 * @property {number[]} activity_s
 * @property {StageFigures} figures
 * @property {Spread} [spread]
 */

/**
 * @typedef {object} Tallied Calls that were counted together.
 * @property {number} stage
 * @property {number} thread
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number} calls
 * @property {number} wall_s
 * @property {boolean} is_warm_up
 * @property {[number, number][]} lengths Nanoseconds, and about how many calls took that long.
 */

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {number} module
 * @property {string} kind
 * @property {number} host
 * @property {number} host_share
 * @property {number} [calls]
 * @property {Spread} [spread]
 * @property {number} [given_total_s]
 * @property {number | null} [given_error_s]
 */

/**
 * @typedef {object} Instruction
 * @property {number} id
 * @property {string} address
 * @property {string} text
 * @property {number} file
 * @property {number} line
 * @property {number} depth Of loops.
 * @property {boolean} [is_foreign]
 * @property {string} [loop]
 * @property {string} [accesses]
 * @property {string} [inlined]
 */

/** @typedef {{function: number, file: number, line: number}} Place */
/** @typedef {{least: number, mean: number, most: number, most_at: number, imbalance: number}} Spread Across ranks. */
/** @typedef {{kind: string, message: string}} Warning */
/** @typedef {{start_s: number, length_s: number, cpu_loads: number[], resident_bytes: number | null}} Moment */
/** @typedef {{function: number, host: string, instructions: (Instruction | null)[]}} Listing A null is a gap. */
/**
 * @typedef {{pid: number, tid: number, name: string, is_main: boolean, start_ns: number, end_ns: number,
 *     state_s: number[]}} Thread
 */

/**
 * @typedef {object} DevicesModel Its columns hold ids of these.
 * @property {boolean} is_on_cpu
 * @property {string[]} queues
 * @property {{name: string, kind: string}[]} operations
 * @property {string[]} texts
 */

/**
 * @typedef {object} ProfileModel
 * @property {"profile"} kind
 * @property {Run} run
 * @property {Scope} scope
 * @property {string} command
 * @property {string[]} verdict One line, or none.
 * @property {string[]} stage_notes
 * @property {string[]} state_words
 * @property {Thread[]} threads
 * @property {Finding[]} findings
 * @property {Stage[]} stages
 * @property {{parent: number, stage: number, is_borrowed: boolean}[]} contexts
 * @property {Tallied[]} tallies
 * @property {GlModel | null} gl
 * @property {DevicesModel} [devices] If it used OpenCL.
 * @property {Moment[]} timeline
 * @property {Warning[]} warnings
 * @property {{name: string | null, is_program: boolean, is_python: boolean, remedy: string | null}[]} modules
 *     Of Python, the program is the script and not its interpreter.
 * @property {{line: number, tid: number, wait_s: number}[]} gil_holders
 * @property {Func[]} functions
 * @property {Listing[]} assembly
 * @property {{path: string, lines: Record<number, string | undefined>}[]} files
 * @property {{number: number, host: string, wall_s: number, cpu_s: number, mpi_s: number}[]} [ranks] If it is merged.
 * @property {string} [rank_word]
 * @property {{name: string, spread: Spread}[]} [spreads]
 */

/**
 * @typedef {object} Recent The last moments of a running program.
 * @property {number} end_s
 * @property {number} wall_s
 * @property {number} cpu_s
 * @property {number} samples
 * @property {number} lost_samples
 * @property {number | null} frames_per_s
 * @property {Moment[]} timeline
 * @property {{name: string, wall_s: number, cpu_s: number, median_s: number | null}[]} stages
 * @property {{file: string, line: number, source: string, total_s: number}[]} script_lines
 * @property {{name: string, module: string | null, runs_under: string | null, self_s: number, total_s: number}[]} functions
 */

/** @typedef {{state: "recording" | "paused" | "over", recent?: Recent, gl?: GlPulse}} Pulse */
/** @typedef {{kind: "live", command: string, capture: string, has_gl: boolean}} LiveModel */

/**
 * @typedef {object} ComparedRow As the text has it, and the ratio as numbers. A null `high` is infinite.
 * @property {string} name
 * @property {boolean} is_heading
 * @property {string} before
 * @property {string} after
 * @property {string} ratio
 * @property {string} interval
 * @property {string | null} verdict
 * @property {string} change
 * @property {number | null} low
 * @property {number | null} value
 * @property {number | null} high
 */

/**
 * @typedef {object} ComparisonModel
 * @property {"comparison"} kind
 * @property {string | null} unit
 * @property {string} answer
 * @property {string} method
 * @property {string | null} gate
 * @property {string} cpu_change
 * @property {{words: string, wall_s: (number | null)[]}[]} sides
 * @property {ComparedRow[]} chief_rows
 * @property {ComparedRow[]} all_rows
 * @property {Warning[]} explanations
 * @property {Warning[]} warnings
 * @property {{name: string, change: string, is_comparable: boolean}[]} functions
 */

/** @typedef {Record<"wall_s" | "speedup" | "speedup_low" | "speedup_high" | "efficiency", number | null>} SweptTime */
/** @typedef {{name: string, best: number | null, limit: string | null, times: SweptTime[]}} SweptRow */

/**
 * @typedef {object} SweepModel
 * @property {"sweep"} kind
 * @property {string} command
 * @property {string | null} variable Null for threads.
 * @property {string[]} settings
 * @property {number} base
 * @property {string} answer
 * @property {string} method
 * @property {SweptRow[]} rows
 * @property {Warning[]} warnings
 */

/** @typedef {ProfileModel | LiveModel | ComparisonModel | SweepModel} Model */

export {};
