/* The rules for each family of causes, and the words for their findings. */
#pragma once
#include "analysis/inquiry.h"
#include "base/figure.h"
#include "profile/windows_code.h"

/* A finding in the making. */
struct wording {
    const struct inquiry *inquiry;
    const struct suspicion *suspicion;
    const struct profile_sample *sample; /* a typical one */
    const struct spot *spot;             /* its; the spot with id 0 if it has none */
    const struct hot_loop *loop;
    const char *subject;           /* the function to name: the user's own, or the library's that it called */
    const char *errand;            /* the function that does the work for it, or "" */
    bool is_in_library, is_spread; /* the latter: over many functions */
    struct profile_finding *finding;
    struct buffer headline, explanation, advice;
    bool keeps_advice; /* it holds for a script too */
};

void add_evidence(struct wording *wording, const char *name, double value);
/* Adds its finding to the profile, and frees its text. */
void publish_finding(struct profile *profile, struct wording *wording);

struct cause_kind {
    const char *name;
    double saving; /* the part of its time that acting on it usually saves */
    enum activity activity;
    bool is_gathered;                          /* small ones all over the program join the largest */
    void (*describe)(struct wording *wording); /* NULL if it rests on no samples */
};

extern const struct cause_kind cause_kinds[CAUSE_COUNT];

/* Of a stack's innermost function. */
static inline const char *name_at(const struct profile *profile, uint32_t node) {
    return profile->functions.items[node_function(profile, node)].name;
}

static inline const struct profile_module *module_at(const struct profile *profile, uint32_t node) {
    return &profile->modules.items[profile->functions.items[node_function(profile, node)].module];
}

/* memory.c and sharing.c */
/* These two set the causes of spots. */
void judge_accesses(struct inquiry *inquiry);
void judge_sharing(struct inquiry *inquiry);
void describe_strided_access(struct wording *wording);
void describe_irregular_access(struct wording *wording);
void describe_memory_bandwidth(struct wording *wording);
void mention_possible_bandwidth(struct wording *wording);
void describe_false_sharing(struct wording *wording);

/* upkeep.c */
/* What a sample in the kernel, and in no system call, is due to. */
enum cause cause_of_faults(const struct inquiry *inquiry);
enum pages pages_of_fault(const struct capture *capture, uint32_t stack);
void describe_copying(struct wording *wording);
void describe_allocation(struct wording *wording);
void describe_page_faults(struct wording *wording);
void describe_swapping(struct wording *wording);

/* threads.c and imbalance.c */
bool is_spinning(const struct inquiry *inquiry, const struct profile_sample *sample, const struct clue *clue);
bool is_locked_out(const struct inquiry *inquiry, const struct profile_sample *sample);
/* Adds the places at which threads meet on a mutex. */
void find_contended_places(const struct inquiry *inquiry, struct map *places);
void charge_spinning(struct inquiry *inquiry);
void charge_lock_waits(struct inquiry *inquiry);
void charge_oversubscription(struct inquiry *inquiry);
void charge_imbalance(struct inquiry *inquiry);
void describe_lock_contention(struct wording *wording);
void describe_spin_wait(struct wording *wording);
void describe_load_imbalance(struct wording *wording);
void describe_oversubscription(struct wording *wording);

/* outside.c */
enum cause cause_of_system_call(const struct inquiry *inquiry, uint32_t node);
void charge_idle_time(struct inquiry *inquiry);
void describe_io_wait(struct wording *wording);
void describe_sleep(struct wording *wording);
void describe_system_calls(struct wording *wording);

/* code.c */
void charge_warm_up(struct inquiry *inquiry);
void describe_warm_up(struct wording *wording);
void describe_unoptimized_build(struct wording *wording);
void describe_instrumentation(struct wording *wording);
void describe_slow_arithmetic(struct wording *wording);

/* soft_float.c */
void describe_soft_float(struct wording *wording);

/* python.c */
static inline uint64_t chore_key(enum chore chore) {
    return key_pair(UINT32_MAX, chore);
}

void judge_scripts(struct inquiry *inquiry);
/* CAUSE_NONE leaves it to the native code. */
enum cause cause_in_script(const struct inquiry *inquiry, const struct profile_sample *sample);
/* The Python frame to blame for that cause, or 0. */
uint32_t place_in_script(const struct inquiry *inquiry, uint32_t node, enum cause cause);
void describe_interpreter(struct wording *wording);
/* False, with nothing written, unless the finding is of a kind that only a script can have. */
bool describe_in_script(struct wording *wording);
/* Replaces advice that only native code could follow. */
void advise_script(struct wording *wording);

/* device_time.c, devices.c and gles.c */
/* Before any other rule looks at them. */
void set_aside_device_samples(struct inquiry *inquiry);
/* After the other charges. */
void add_device_findings(struct inquiry *inquiry);
/* Adds to the first finding what limits a GL program's frames. */
void tell_frame_limit(struct profile *profile);

/* plain_work.c */
void describe_scalar_compute(struct wording *wording);
void describe_vector_compute(struct wording *wording);
