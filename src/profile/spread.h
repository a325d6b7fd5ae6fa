/* One time, across the ranks of a merged capture. */
#pragma once
#include "base/memory.h"

struct spread {
    double least, mean, most;
    size_t most_at; /* the index of a rank */
    /* While it is being added up, in which `mean` is a sum: */
    size_t count, latest_at;
    double latest;
};

static inline void spread_settle(struct spread *spread) {
    spread->least = spread->count == 1 ? spread->latest : LESSER(spread->least, spread->latest);
}

/* Ranks come in order. The times of one rank add up. */
static inline void spread_add(struct spread *spread, double seconds, size_t rank) {
    if (!spread->count || rank != spread->latest_at) {
        spread_settle(spread);
        spread->count++;
        spread->latest_at = rank;
        spread->latest = 0;
    }
    spread->latest += seconds;
    spread->mean += seconds;
    if (spread->latest > spread->most) {
        spread->most = spread->latest;
        spread->most_at = rank;
    }
}

/* A rank that was never added has no time. */
static inline void spread_finish(struct spread *spread, size_t rank_count) {
    spread_settle(spread);
    spread->least = spread->count < rank_count ? 0 : spread->least;
    spread->mean /= (double)rank_count;
}

/* How far the most is over the mean. */
static inline double spread_imbalance(const struct spread *spread) {
    return spread->mean > 0 ? GREATER(spread->most / spread->mean - 1, 0) : 0;
}
