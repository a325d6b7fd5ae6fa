/* How much of each tally a filter selects. A tally tells neither when its calls came nor which stages they
 * were in, but the stored calls that samples fell in are a fair draw from its time. */
#pragma once
#include "profile/stages/stage_costs.h"

struct tally_share {
    double share;
    bool is_estimated;
    bool is_by_parent; /* its calls may be of other lengths there, so only the time can be divided */
};

/* One for each of the capture's tallies, for the caller to free. The filter's thread is not looked at. */
struct tally_share *find_tally_shares(const struct stage_costs *costs);
