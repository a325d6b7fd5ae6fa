/* From a capture, merged or not, to a profile with its findings. */
#pragma once
#include "capture/capture.h"
#include "profile/profile.h"
#include "symbols/locate.h"

/* The error goes after the capture's name. The profile needs profile_deinit either way. */
bool examine_capture(const struct capture *capture, struct profile_filter filter,
                     const struct search_paths *paths, struct profile *profile, struct error *error);

/* Replaces a merged capture by one of its parts. On failure it is left as it was. */
bool choose_rank(struct capture *capture, uint64_t number, const struct search_paths *paths,
                 struct error *error);
