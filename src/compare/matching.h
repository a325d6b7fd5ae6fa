/* Finds each function and stage of one series in another, which may be of another build. */
#pragma once
#include "compare/series.h"

enum side { BEFORE, AFTER, SIDE_COUNT };

enum match_basis {
    MATCH_NAME,
    MATCH_CODE,     /* stripped or renamed, and with the same instructions */
    MATCH_PLACE,    /* stripped: it has the same rank among its caller's callees. Or a timer in its file */
    MATCH_NONE,     /* it is new, or gone */
    MATCH_ABSORBED, /* its name is on one side only, but its time seems to be in its caller on the other */
    MATCH_UNKNOWN,  /* stripped code with no counterpart */
};

struct match {
    uint32_t ids[SIDE_COUNT]; /* 0 on the side that lacks it */
    enum match_basis basis;
};

static inline bool is_comparable(const struct match *match) {
    return match->basis <= MATCH_NONE;
}

struct matching {
    ARRAY(struct match) matches;    /* item 0 stands for none */
    uint32_t *match_of[SIDE_COUNT]; /* by a series' id */
};

void match_functions(const struct series sides[SIDE_COUNT], struct matching *matching);
/* A stage that one side has only because its samples were divided otherwise gets no match. */
void match_stages(const struct series sides[SIDE_COUNT], const struct matching *functions,
                  struct matching *matching);
void matching_deinit(struct matching *matching);

const char *match_basis_name(enum match_basis basis);

/* For the two files that match. */
void matching_init(size_t before_count, size_t after_count, struct matching *matching);
/* Whether pairing these times in order is not belied by another pairing that fits far better. */
bool is_order_credible(const double *before_s, const double *after_s, size_t count);
/* Does nothing if either has a match already. */
void add_match(struct matching *matching, uint32_t before, uint32_t after, enum match_basis basis);
