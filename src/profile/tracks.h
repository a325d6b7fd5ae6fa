/* A profile as each thread's story in order of time. All of the profile's time is on one track or another. */
#pragma once
#include "profile/profile.h"
#include "profile/rounding.h"

struct track {
    struct profile_thread thread;
    size_t first_sample, end_sample, first_call, end_call;
    const char *process_name; /* that of its first thread here */
    bool is_first_of_process;
};

struct tracks {
    struct track
        *items; /* as the profile's threads, and then one for time that is no known thread's, if any */
    size_t count;
    const struct profile *profile;
    uint32_t *sample_order; /* indexes past the profile's samples are of its unsampled time */
    uint32_t *call_order;
    double cpu_scale, wait_scale; /* undo the drift of the samples' single precision */
};

struct tracks tracks_of(const struct profile *profile);
void tracks_deinit(struct tracks *tracks);
#define AUTO_TRACKS __attribute__((cleanup(tracks_deinit))) struct tracks

/* Samples never overlap, so one may be shorter than the time that it stands for. */
struct track_sample {
    uint64_t start_ns, end_ns;
    uint64_t cpu_ns, wait_ns;
    uint32_t node, context;
    enum thread_state state;
    bool has_time; /* unsampled time has none, and comes last, at the thread's end */
};

struct track_reader {
    const struct tracks *tracks;
    const struct track *track;
    size_t position;
    uint64_t last_end_ns;
    struct rounding cpu, wait;
};

bool track_next_sample(struct track_reader *reader, struct track_sample *sample);

/* What the profile's costs count of it. */
static inline uint64_t counted_ns(const struct profile *profile, const struct track_sample *sample) {
    return sample->cpu_ns + (profile->counts_waits ? sample->wait_ns : 0);
}

struct stage_spans {
    struct stage_span *items;
    size_t count, capacity;
};

/* Its calls and frames, and then its runs of samples: each by their start, and outer before inner. Runs nest
 * within each other, but may straddle calls. */
struct stage_spans track_spans(const struct tracks *tracks, const struct track *track);
void stage_spans_deinit(struct stage_spans *spans);
#define AUTO_STAGE_SPANS __attribute__((cleanup(stage_spans_deinit))) struct stage_spans
