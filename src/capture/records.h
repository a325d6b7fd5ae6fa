/* The records of a capture. docs/capture-format.md specifies them; every number here is part of the format.
 *
 * Times count from the start of the run. Ids start at 1, and 0 means none. A reader skips kinds that it does
 * not know and fields past those that it knows, so both can be added without a new version. */
#pragma once
#include "base/buffer.h"
#include "base/stack_status.h"
#include "base/thread_state.h"
#include "capture/device_records.h"
#include "capture/gl_records.h"
#include "capture/replays.h"

enum record_kind {
    RECORD_RUN = 1,
    RECORD_MODULE,
    RECORD_LANE,
    RECORD_FRAMES,
    RECORD_STACKS,
    RECORD_SAMPLES,
    RECORD_LANE_END,
    RECORD_LOSS,
    RECORD_NOTE,
    RECORD_RUN_END,
    RECORD_NAMES,
    RECORD_CLOSE,
    RECORD_BLOB,
    RECORD_REGION,
    RECORD_RAW_SAMPLE,
    RECORD_LEDGER,
    RECORD_LABEL,
    RECORD_COUNTER,
    RECORD_EVENT,
    RECORD_STAGE,
    RECORD_STAGE_CALLS,
    RECORD_STAGE_TALLY,
    RECORD_CALL_COUNTS,
    RECORD_REPLAY,
    RECORD_MACHINE,
    RECORD_GIVEN_TOTAL,
    RECORD_PART,
    RECORD_QUEUE,
    RECORD_OPERATION,
    RECORD_COMMAND,
    RECORD_DEVICE_WAIT,
    RECORD_GL_FRAMES,
    RECORD_GL_GPU_TIME,
    RECORD_GL_ITEM,
    RECORD_KIND_COUNT,
};

enum run_flag {
    RUN_SAMPLES_KERNEL = 1, /* one source of samples sees both user and kernel time */
    RUN_SAMPLES_EVENLY = 2, /* there is one for every period, unless a loss says otherwise */
    RUN_TELLS_KERNEL = 4,   /* a sample's state can be trusted, page faults included */
    RUN_SEES_ALL_THREADS = 8,
    RUN_ATTACHED = 16,
    RUN_IMPORTED = 32, /* there are only samples: no ledger, waits, gauges or replays */
    RUN_HAS_NO_TIMES =
        64, /* nor wall time. A sample is a sum, of as many as it has periods, if that is known */
    RUN_IS_NOT_TIME = 128,       /* CPU weights are NS_PER_COUNT for each of the run's unit */
    RUN_STACKS_AS_GIVEN = 256,   /* by the source, which does not say whether they are whole */
    RUN_NEEDS_NO_BLAME = 512,    /* samples do not land after the instruction that they are the cost of */
    RUN_STACKS_ESTIMATED = 1024, /* from a call graph. If there are samples, so are the functions' totals */
    RUN_MERGED = 2048,           /* there are only parts */
    RUN_ON_WINDOWS = 4096,       /* the ledger is estimated from samples, except for the CPU time */
};

#define NS_PER_COUNT 1000

struct run_record {
    uint64_t start_unix_ns, start_monotonic_ns;
    const char *engine;
    uint64_t period_ns, flags, cpu_count;
    const char *host;
    struct span command;                /* each word ends with a NUL */
    const char *unit;                   /* with RUN_IS_NOT_TIME: such as "cycles" */
    uint64_t rank_plus_one, rank_count; /* from a launcher; 0 if unknown */
};

enum module_kind {
    MODULE_FILE = 1,
    MODULE_VDSO,
    MODULE_GENERATED,  /* addresses are the process's own; the path is that of its perf map */
    MODULE_UNREADABLE, /* addresses are offsets in the file */
    MODULE_KERNEL,     /* its build id is the boot id, since its addresses last only as long */
    MODULE_LISTED,     /* an imported file gave its names, and its addresses only number them */
    MODULE_PYTHON,     /* a source file; see python_address */
};

enum { PYTHON_LINE_BITS = 24 };

/* `function` is a label. */
static inline uint64_t python_address(uint32_t function, uint32_t line) {
    return (uint64_t)function << PYTHON_LINE_BITS | (line >> PYTHON_LINE_BITS ? 0 : line);
}

#define KERNEL_ADDRESS_MASK (((uint64_t)1 << 48) - 1)

struct module_record {
    uint64_t id, kind, arch;
    const char *path;
    struct span build_id;
    uint64_t fingerprint; /* where there is no build id */
    uint64_t modified_unix_ns;
    uint64_t python_version; /* as sys.hexversion, if it is an interpreter whose frames are read */
    uint64_t is_pe;          /* and its build id, if any, is the GUID and age of its PDB file */
};

/* As opposed to a program of some other use, which has one linked in. */
bool is_only_interpreter(const struct module_record *module);

enum lane_kind { LANE_THREAD = 1 };
enum lane_flag {
    LANE_KERNEL_BY_TICKS = 1, /* and so RUN_SAMPLES_KERNEL does not hold for it */
    LANE_IS_FIRST = 2,        /* of its process. On Linux its id tells that */
};

/* A later record with the same id replaces this one, as when a thread is renamed. */
struct lane_record {
    uint64_t id, kind, pid, tid, start_ns;
    const char *name;
    uint64_t entry_frame; /* the function that the thread was started with */
    uint64_t creator;     /* a lane */
    uint64_t flags;
};

static inline bool lane_is_first(const struct lane_record *lane) {
    return lane->tid == lane->pid || lane->flags & LANE_IS_FIRST;
}

struct lane_end_record {
    uint64_t lane, time_ns;
    uint64_t cpu_ns;       /* 0 if unknown */
    uint64_t tail_ns;      /* the part of it after the last full period on each CPU */
    uint64_t cpus_used;    /* each has its own sampling timer */
    uint64_t is_estimated; /* nothing told its last counts */
};

/* The scheduler's counts for a thread, from its start until then. The rest of that time it was blocked. */
struct ledger_record {
    uint64_t lane, time_ns, cpu_ns, runnable_ns;
    uint64_t user_ticks, kernel_ticks, timeslices;
};

enum label_kind { LABEL_SYSTEM_CALL = 1, LABEL_KERNEL_WORK, LABEL_PYTHON_FUNCTION, LABEL_PYTHON_NOTE };
enum { MOST_LABELS = 1 << 18 };

#define PYTHON_LABEL_COLLECTION "[garbage collection]"
#define PYTHON_LABEL_UNKNOWN "[Python frames unknown]"
#define PYTHON_LABEL_TOO_DEEP "[outer Python frames]"

/* What a frame of the kind FRAME_LABEL stands for. */
struct label_record {
    uint64_t id, kind;
    const char *text;
};

/* The first three are levels. The others are what has been added since the reading before. */
enum counter_kind {
    COUNTER_RESIDENT_BYTES = 1,
    COUNTER_SWAPPED_BYTES,
    COUNTER_CPU_KHZ,
    COUNTER_CPU_BUSY_NS,
    COUNTER_CPU_STOLEN_NS,
    COUNTER_MINOR_FAULTS,
    COUNTER_MAJOR_FAULTS,
    COUNTER_READ_BYTES,
    COUNTER_WRITTEN_BYTES,
    COUNTER_DISK_READ_BYTES,
    COUNTER_DISK_WRITTEN_BYTES,
    COUNTER_THROTTLED_NS,
    COUNTER_READ_CALLS,
    COUNTER_WRITE_CALLS,
    COUNTER_KIND_COUNT,
};

struct counter_record {
    uint64_t time_ns, kind, cpu, value;
};

#define MAX_EVENTS 6

/* An event of -e. A later record with the same id replaces this one, and has the count. */
struct event_record {
    uint64_t id;
    const char *name;
    uint64_t count;
    uint64_t counted_ppm; /* for how much of the time it had a hardware counter */
};

enum stage_kind {
    STAGE_MARKED = 1,
    STAGE_FUNCTION,
    STAGE_TIMER,  /* named by its stack */
    STAGE_REGION, /* a library's own account of one of its functions */
    STAGE_FRAME,
    STAGE_WANTED,    /* a function that was asked for; if none of that name was timed, samples stand in */
    STAGE_WITHDRAWN, /* takes back the earlier record of its id, and all its calls */
};

/* Stages of one kind and name are one, whatever their ids. */
struct stage_record {
    uint64_t id, kind;
    const char *name;
    uint64_t stack;
};

/* A call that takes this long is stored by itself. */
#define ALWAYS_STORED_NS 1000000U

/* The calls since the tally before that are not stored one by one. */
struct stage_tally_record {
    uint64_t time_ns, lane, stage, calls, total_ns, longest_ns;
    struct span histogram;  /* pairs of a bucket and about how many calls are in it; see base/histogram.h */
    uint64_t start_ns;      /* none of the calls ended earlier */
    uint64_t untimed_calls; /* besides `calls`: recursive, or with no end seen */
};

/* The calls that instrumented code made in a stretch of time. */
struct call_counts_record {
    uint64_t start_ns, end_ns;
    struct span arcs; /* see capture/counted_calls.h */
};

/* What a function cost with its callees, as an imported file measured it. Those of one function add up. */
struct given_total_record {
    uint64_t lane, frame, weight_kind, weight;
};

/* The pieces with one id, in their order, are the file of a capture that was merged. */
struct part_record {
    uint64_t id, rank_plus_one;
    const char *name;
    struct span piece;
};

/* What is 0 is unknown. A later record replaces this one. */
enum floating_point { FLOATING_POINT_UNKNOWN, FLOATING_POINT_IN_HARDWARE, FLOATING_POINT_ABSENT };

struct machine_record {
    uint64_t cache_bytes[3];     /* for data, by level; the last is the largest */
    uint64_t memory_bytes_per_s; /* that one thread can stream, reads and writes together */
    uint64_t widest_vector_bits, floating_point;
};

enum loss_kind {
    LOSS_SAMPLES = 1,
    LOSS_EVENTS,
    LOSS_THROTTLES,
    LOSS_THROTTLED_NS,
    LOSS_SKIPPED,
    LOSS_PYTHON_FRAMES, /* that were caught half-built */
    LOSS_PYTHON_STACKS,
    LOSS_KIND_COUNT
};

struct loss_record {
    uint64_t time_ns, kind, amount;
};

#define NOTE_HIDDEN_PROCESS "hidden-process"
#define NOTE_THINNED "thinned"
#define NOTE_DAMAGED "damaged"
#define NOTE_CUT_SHORT "cut-short"

/* A warning that only the recorder could know of. */
struct note_record {
    const char *kind, *message;
};

/* Of the file that was imported. */
static inline bool note_is_about_damage(const struct note_record *note) {
    return !strcmp(note->kind, NOTE_DAMAGED) || !strcmp(note->kind, NOTE_CUT_SHORT);
}

struct run_end_record {
    uint64_t time_ns, exit_status, signal;
    uint64_t reaped_cpu_ns; /* as `time` would report it */
    uint64_t recorder_cpu_ns, recorder_peak_bytes, sample_cost_ns;
    uint64_t paused_ns; /* left out of every time in the capture */
    uint64_t dumped_core, is_exit_unknown;
};

enum blob_kind { BLOB_MODULE_IMAGE = 1 };

struct blob_record {
    uint64_t kind, owner;
    struct span bytes;
};

/* One mapping of a layout: a process's executable mappings at some moment. */
struct region_record {
    uint64_t layout, start, end, bias, module;
};

struct raw_sample_record {
    uint64_t time_ns, lane, layout, arch;
    uint64_t known_registers;
    struct span registers; /* 8 bytes for each known one, in DWARF order */
    struct span stack;     /* from the stack pointer up */
};

/* `record` is the struct for `kind`. Decoded text and bytes point into `body`. */
void record_encode(enum record_kind kind, const void *record, struct buffer *body);
bool record_decode(enum record_kind kind, struct span body, void *record);

/* Frames, stacks and samples are many, so each of their records holds a batch. */

enum frame_kind { FRAME_MISSING, FRAME_EXACT, FRAME_RETURN, FRAME_LABEL /* the address is its id */ };

struct frame {
    uint64_t address;
    uint32_t module;
    uint8_t kind;
};

/* The address of the instruction that the frame is running. */
static inline uint64_t frame_running_address(const struct frame *frame) {
    return frame->address - (frame->kind == FRAME_RETURN);
}

struct stack_node {
    uint32_t parent; /* an earlier stack; 0 for an outermost frame */
    uint32_t frame;
};

enum weight_kind {
    WEIGHT_CPU_NS = 1,
    WEIGHT_WAIT_NS,         /* that ended at the sample's time */
    WEIGHT_FIRST_EVENT = 8, /* for the event with id 1 */
    WEIGHT_KIND_COUNT = WEIGHT_FIRST_EVENT + MAX_EVENTS,
};

struct sample {
    uint64_t time_ns; /* stored in whole microseconds */
    uint64_t weight;
    uint32_t lane, stack;
    uint32_t seen_us; /* how long before its time the thread was seen in this wait */
    uint32_t client; /* the lane whose stack it refers to, and so may be working for; or that holds the GIL */
    uint32_t held_in; /* with STATE_GIL: the frame that its holder is in */
    uint8_t state, end, repairs, weight_kind;
};

enum call_ending {
    CALL_RETURNED,
    CALL_LEFT_OPEN,  /* when its thread ended */
    CALL_CUT,        /* by the end of the recording */
    CALL_STILL_OPEN, /* so far: the last such records count if the capture has no end */
};

struct stage_call {
    uint64_t start_ns, end_ns;
    uint32_t lane, stage;
    uint8_t ending;
};

/* What the samples of a batch are stored relative to. */
struct sample_batch {
    uint64_t weight_kind, usual_weight;
    uint64_t last_time_us;
};

void frame_encode(const struct frame *frame, struct buffer *body);
struct frame frame_decode(struct cursor *body);
void stack_encode(uint32_t id, struct stack_node node, struct buffer *body);
struct stack_node stack_decode(uint32_t id, struct cursor *body);
/* A batch is its lane and then its calls. `last_end_ns` starts at 0. */
void stage_call_encode(const struct stage_call *call, uint64_t *last_end_ns, struct buffer *body);
struct stage_call stage_call_decode(uint64_t *last_end_ns, struct cursor *body);
void sample_batch_encode(struct sample_batch *batch, struct buffer *body);
struct sample_batch sample_batch_decode(struct cursor *body);
void sample_encode(const struct sample *sample, struct sample_batch *batch, struct buffer *body);
struct sample sample_decode(struct sample_batch *batch, struct cursor *body);
