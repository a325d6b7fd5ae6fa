/* Rounds a series of amounts so that they still add up: each is off by less than one, and so is every sum of
 * neighbours. All zeroes is the start of a series. */
#pragma once
#include <stdint.h>

struct rounding {
    double owed;
};

static inline uint64_t round_next(struct rounding *rounding, double amount) {
    const double most = 9e18; /* a damaged capture can claim anything */
    double due = rounding->owed + (amount > 0 ? amount : 0);
    uint64_t whole = (uint64_t)(due < most ? due + 0.5 : most);
    rounding->owed = due < most ? due - (double)whole : 0;
    return whole;
}
