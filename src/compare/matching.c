#include "compare/matching.h"

void matching_init(size_t before_count, size_t after_count, struct matching *matching) {
    *matching =
        (struct matching){.match_of = {NEW_ARRAY(uint32_t, before_count), NEW_ARRAY(uint32_t, after_count)}};
    ARRAY_EXTEND(matching->matches, 1);
}

void add_match(struct matching *matching, uint32_t before, uint32_t after, enum match_basis basis) {
    if (matching->match_of[BEFORE][before] || matching->match_of[AFTER][after])
        return;
    if (before)
        matching->match_of[BEFORE][before] = (uint32_t)matching->matches.count;
    if (after)
        matching->match_of[AFTER][after] = (uint32_t)matching->matches.count;
    ARRAY_PUSH(matching->matches, (struct match){{before, after}, basis});
}

void matching_deinit(struct matching *matching) {
    ARRAY_FREE(matching->matches);
    free(matching->match_of[BEFORE]);
    free(matching->match_of[AFTER]);
}

const char *match_basis_name(enum match_basis basis) {
    static const char *const names[] = {"name", "code", "place", "none", "absorbed", "unknown"};
    return names[basis];
}

static bool are_near(double one, double other, double factor) {
    return one <= factor * other && other <= factor * one;
}

bool is_order_credible(const double *before_s, const double *after_s, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count && !are_near(before_s[i], after_s[i], 1.5); j++)
            if (!are_near(before_s[j], after_s[j], 1.5) && are_near(before_s[i], after_s[j], 1.25))
                return false;
    return true;
}
