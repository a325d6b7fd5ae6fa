/* A profile as a page. It holds every sample, so that it can add them up again for any range, thread or
 * stage. */
#pragma once
#include "capture/capture.h"
#include "profile/profile.h"
#include "symbols/locate.h"

struct page_request {
    struct profile_filter filter; /* as the user gave it; with `counts_waits`, the page opens on wall time */
    const struct search_paths *paths; /* for the source around the lines that the capture keeps */
    bool omits_source;                /* and assembly */
    const uint64_t *rank;             /* the one that was chosen of a merged capture, or NULL */
};

/* What the profile has to be built with. */
struct profile_filter filter_for_page(struct profile_filter wanted);

void profile_page(const struct capture *capture, struct profile *profile, const struct page_request *request,
                  struct buffer *page);
