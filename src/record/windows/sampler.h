/* The pause engine on Windows: decides when each thread is looked at, and makes samples of what it sees.
 *
 * Running or waiting, a thread is looked at equally often, so that neither is favoured. Only one that has
 * long been in one wait gets fewer looks, and all those together get a fixed share of the recorder's time. */
#pragma once
#include "record/windows/snapshot.h"

struct sampler {
    struct family *family;
    const struct guardian *guardian;
    uint64_t period_ns;
    bool is_rate_chosen;
    uint8_t *room;
    struct map native_calls;
    uint64_t random_state, quiet_due_ns;
    double stopping_ns, holding_ns; /* what those usually take */
    uint64_t held_ns, running_ns;   /* over all looks at running threads */
    uint64_t look_count;
    size_t refusing_count; /* of threads */
};

/* With a rate of 0, the default. */
void sampler_init(struct family *family, const struct guardian *guardian, double rate_hz,
                  struct sampler *sampler);
void sampler_deinit(struct sampler *sampler);

/* Looks at the threads that are due. Returns when it wants to be called next. */
uint64_t sampler_poll(struct sampler *sampler);
void sampler_write_notes(const struct sampler *sampler);
