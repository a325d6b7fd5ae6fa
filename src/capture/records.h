/* The records of a capture. docs/capture-format.md specifies them; every number here is part of the format.
 *
 * Times count from the start of the run. Ids start at 1, and 0 means none. A reader skips kinds that it does
 * not know and fields past those that it knows, so both can be added without a new version. */
#pragma once
#include "base/buffer.h"
#include "base/stack_status.h"
#include "base/thread_state.h"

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
    RECORD_KIND_COUNT,
};

enum run_flag {
    RUN_SAMPLES_KERNEL = 1, /* one source of samples sees both user and kernel time */
    RUN_SAMPLES_EVENLY = 2, /* there is one for every period, unless a loss says otherwise */
    RUN_TELLS_KERNEL = 4,   /* a sample's state can be trusted, page faults included */
    RUN_SEES_ALL_THREADS = 8,
    RUN_ATTACHED = 16,
};

struct run_record {
    uint64_t start_unix_ns, start_monotonic_ns;
    const char *engine;
    uint64_t period_ns, flags, cpu_count;
    const char *host;
    struct span command; /* each word ends with a NUL */
};

enum module_kind {
    MODULE_FILE = 1,
    MODULE_VDSO,
    MODULE_GENERATED,  /* addresses are the process's own; the path is that of its perf map */
    MODULE_UNREADABLE, /* addresses are offsets in the file */
    MODULE_KERNEL,     /* its build id is the boot id, since its addresses last only as long */
};

#define KERNEL_ADDRESS_MASK (((uint64_t)1 << 48) - 1)

struct module_record {
    uint64_t id, kind, arch;
    const char *path;
    struct span build_id;
    uint64_t fingerprint; /* where there is no build id */
    uint64_t modified_unix_ns;
};

enum lane_kind { LANE_THREAD = 1 };

/* A later record with the same id replaces this one, as when a thread is renamed. */
struct lane_record {
    uint64_t id, kind, pid, tid, start_ns;
    const char *name;
    uint64_t entry_frame; /* the function that the thread was started with */
};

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

enum label_kind { LABEL_SYSTEM_CALL = 1, LABEL_KERNEL_WORK };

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

enum loss_kind { LOSS_SAMPLES = 1, LOSS_EVENTS, LOSS_THROTTLES, LOSS_THROTTLED_NS, LOSS_KIND_COUNT };

struct loss_record {
    uint64_t time_ns, kind, amount;
};

#define NOTE_HIDDEN_PROCESS "hidden-process"
#define NOTE_THINNED "thinned"

/* A warning that only the recorder could know of. */
struct note_record {
    const char *kind, *message;
};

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
    uint32_t lane, stack, stage;
    uint8_t state, end, repairs, weight_kind;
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
void sample_batch_encode(struct sample_batch *batch, struct buffer *body);
struct sample_batch sample_batch_decode(struct cursor *body);
void sample_encode(const struct sample *sample, struct sample_batch *batch, struct buffer *body);
struct sample sample_decode(struct sample_batch *batch, struct cursor *body);
