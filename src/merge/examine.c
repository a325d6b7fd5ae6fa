#include "merge/examine.h"

#include "analysis/analysis.h"
#include "base/progress.h"
#include "base/text.h"
#include "finish/finish.h"
#include "merge/sum.h"
#include "profile/warnings.h"

#include <inttypes.h>

struct numbered_part {
    uint64_t number;
    const struct capture_part *part;
};

/* By their ranks if each has one of its own, and otherwise as they were given. The caller frees them. */
static struct numbered_part *number_parts(const struct capture *capture, bool *are_ranks) {
    size_t count = capture->parts.count;
    struct numbered_part *parts = NEW_ARRAY(struct numbered_part, count);
    AUTO_MAP ranks = {0};
    ARRAY_EACH (part, capture->parts)
        if (part->rank_plus_one)
            map_put_id(&ranks, part->rank_plus_one, 1);
    *are_ranks = ranks.count == count;
    for (size_t i = 0; i < count; i++) {
        const struct capture_part *part = &capture->parts.items[i];
        parts[i] = (struct numbered_part){(*are_ranks ? part->rank_plus_one : part->id) - 1, part};
    }
    qsort(parts, count, sizeof *parts, compare_leading_keys);
    return parts;
}

static bool open_part(const struct capture_part *part, const struct search_paths *paths,
                      struct capture *capture, struct error *error) {
    if (!capture_decode(buffer_span(&part->bytes), capture, error))
        return false;
    finish_capture(capture, paths);
    return true;
}

static bool is_sound(const struct profile *profile, struct error *error) {
    return profile_validate(profile, error) ||
           FAIL(error, "gives times that cannot be right (%s). Record it again.", error->message);
}

static bool examine_one(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                        struct error *error) {
    if (!profile_build(capture, filter, profile, error) || !is_sound(profile, error))
        return false;
    analyze(capture, profile);
    return true;
}

static void warn_of_gaps(const struct capture *capture, size_t unreadable, uint64_t rank_count,
                         struct profile *profile) {
    size_t first = profile->warnings.count;
    if (unreadable || capture->damaged_bytes || capture->missing_chunks)
        warn(profile, "damaged",
             "The merged file is damaged, so parts may be missing or too short. Copy it again, or merge "
             "again.");
    else if (!capture->is_closed)
        warn(profile, "cut-short", "The merged file is cut short, so parts may be missing. Copy it again.");
    for (; first < profile->warnings.count; first++)
        profile->warnings.items[first].is_about_damage = true;
    if (profile->has_ranks && rank_count > capture->parts.count)
        warn(profile, "ranks-missing",
             "Only %s of the job's %s ranks are here, so the others may be slower still.",
             grouped(capture->parts.count).text, grouped(rank_count).text);
}

/* False if its times cannot be right. One that the filter finds nothing in still counts, with no time. */
static bool add_part(struct sum *sum, const struct numbered_part *numbered, const struct capture *capture,
                     struct profile_filter filter, struct error *error) {
    struct profile *profile = sum->profile, part;
    bool is_selected = profile_build(capture, filter, &part, error);
    bool counts = !is_selected || is_sound(&part, error);
    if (counts)
        ARRAY_PUSH(profile->ranks,
                   (struct profile_rank){numbered->number, profile_text(profile, numbered->part->name),
                                         profile_text(profile, capture->run.host), .exit_status = -1});
    if (counts && is_selected) {
        analyze(capture, &part);
        sum_add(sum, &part);
    }
    profile_deinit(&part);
    return counts;
}

static bool examine_parts(const struct capture *capture, struct profile_filter filter,
                          const struct search_paths *paths, struct profile *profile, struct error *error) {
    struct sum sum;
    sum_init(filter, profile, &sum);
    AUTO_FREE struct numbered_part *parts = number_parts(capture, &profile->has_ranks);
    struct progress progress = progress_start();
    size_t unreadable = 0;
    uint64_t rank_count = 0;
    error_format(error, "is a merged capture with nothing readable in it. Merge again.");
    for (size_t i = 0; i < capture->parts.count; i++) {
        progress_update(&progress, "reading part %zu of %zu", i + 1, capture->parts.count);
        struct capture inner;
        struct error ignored;
        if (!open_part(parts[i].part, paths, &inner, &ignored)) {
            unreadable++;
            continue;
        }
        rank_count = GREATER(rank_count, inner.run.rank_count);
        unreadable += !add_part(&sum, &parts[i], &inner, filter, error);
        capture_deinit(&inner);
    }
    progress_end(&progress);
    bool has_any = sum.added;
    warn_of_gaps(capture, unreadable, rank_count, profile);
    if (has_any)
        sum_finish(&sum);
    sum_deinit(&sum);
    return has_any && is_sound(profile, error);
}

bool examine_capture(const struct capture *capture, struct profile_filter filter,
                     const struct search_paths *paths, struct profile *profile, struct error *error) {
    return capture->run.flags & RUN_MERGED ? examine_parts(capture, filter, paths, profile, error)
                                           : examine_one(capture, filter, profile, error);
}

bool choose_rank(struct capture *capture, uint64_t number, const struct search_paths *paths,
                 struct error *error) {
    if (!capture->parts.count)
        return FAIL(error, "is not a merged capture, so --rank does not apply.");
    bool are_ranks;
    AUTO_FREE struct numbered_part *parts = number_parts(capture, &are_ranks);
    size_t position = count_at_most(parts, capture->parts.count, sizeof *parts, number);
    if (!position || parts[position - 1].number != number)
        return FAIL(error, "has no rank %" PRIu64 ". `whyslow report --ranks` lists those that it has.",
                    number);
    struct capture chosen;
    if (!open_part(parts[position - 1].part, paths, &chosen, error))
        return FAIL(error, "has a rank %" PRIu64 " that %s", number, error->message);
    capture_deinit(capture);
    *capture = chosen;
    return true;
}
