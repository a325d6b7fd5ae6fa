#include "profile/tracks.h"

#include "base/clock.h"

/* The longest silence within a run of samples, where no filter has taken samples out. */
#define LONGEST_GAP_NS (100 * MILLISECOND)

static const struct profile_unsampled *unsampled_at(const struct profile *profile, uint32_t index) {
    return index < profile->samples.count ? NULL : &profile->unsampled.items[index - profile->samples.count];
}

static uint32_t thread_at(const struct profile *profile, uint32_t index) {
    const struct profile_unsampled *part = unsampled_at(profile, index);
    return part ? part->thread : profile->samples.items[index].thread;
}

static uint64_t time_at(const struct profile *profile, uint32_t index) {
    return index < profile->samples.count ? profile->samples.items[index].time_ns : NEVER;
}

static int compare_samples(const void *left, const void *right, void *profile) {
    uint32_t one = *(const uint32_t *)left, other = *(const uint32_t *)right;
    int order = ORDER(thread_at(profile, one), thread_at(profile, other));
    order = order ? order : ORDER(time_at(profile, one), time_at(profile, other));
    return order ? order : ORDER(one, other);
}

static int compare_calls(const void *left, const void *right, void *profile) {
    const struct stage_span *calls = ((const struct profile *)profile)->stage_calls.items;
    const struct stage_span *one = &calls[*(const uint32_t *)left], *other = &calls[*(const uint32_t *)right];
    int order = ORDER(one->thread, other->thread);
    order = order ? order : ORDER(one->start_ns, other->start_ns);
    order = order ? order : ORDER(other->end_ns, one->end_ns);
    return order ? order : ORDER(one, other);
}

static uint32_t *order_of(const struct profile *profile, size_t count,
                          int (*compare)(const void *, const void *, void *)) {
    uint32_t *order = NEW_ARRAY(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare, (void *)profile);
    return order;
}

static void find_scales(struct tracks *tracks) {
    const struct profile *profile = tracks->profile;
    double cpu_s = 0, wait_s = 0;
    ARRAY_EACH (sample, profile->samples) {
        cpu_s += sample->cpu_s;
        wait_s += sample->wait_s;
    }
    ARRAY_EACH (part, profile->unsampled) {
        cpu_s += part->cpu_s;
        wait_s += part->wait_s;
    }
    tracks->cpu_scale = cpu_s > 0 ? 1e9 * profile->run.cpu_s / cpu_s : 0;
    tracks->wait_scale = wait_s > 0 ? 1e9 * profile->nodes.items[0].cost.total_wait_s / wait_s : 0;
}

static void name_processes(struct tracks *tracks) {
    AUTO_MAP firsts = {0};
    ARRAY_EACH (track, *tracks) {
        const struct track *first = map_pointer(&firsts, track->thread.pid);
        track->is_first_of_process = !first;
        track->process_name = (first ? first : track)->thread.name;
        if (!first)
            map_put_pointer(&firsts, track->thread.pid, track);
    }
}

struct tracks tracks_of(const struct profile *profile) {
    size_t threads = profile->threads.count, samples = profile->samples.count + profile->unsampled.count,
           calls = profile->stage_calls.count;
    struct tracks tracks = {NEW_ARRAY(struct track, threads + 1), threads, profile,
                            order_of(profile, samples, compare_samples),
                            order_of(profile, calls, compare_calls)};
    size_t sample = 0, call = 0;
    for (size_t i = 0; i < threads; i++) {
        struct track track = {profile->threads.items[i], .first_sample = sample, .first_call = call};
        while (sample < samples && thread_at(profile, tracks.sample_order[sample]) == i)
            sample++;
        while (call < calls && profile->stage_calls.items[tracks.call_order[call]].thread == i)
            call++;
        track.end_sample = sample;
        track.end_call = call;
        tracks.items[i] = track;
    }
    if (sample < samples || call < calls) {
        struct profile_thread nobody = {threads ? profile->threads.items[profile->focus].pid : 0, 0,
                                        "[no thread]", .start_ns = profile->run.from_ns,
                                        .end_ns = profile->run.to_ns};
        ARRAY_EACH (part, profile->unsampled)
            nobody.wall_s = nobody.cpu_s = nobody.state_s[STATE_KERNEL] +=
                part->thread == NO_THREAD ? part->cpu_s : 0;
        tracks.items[tracks.count++] = (struct track){nobody, sample, samples, call, calls};
    }
    find_scales(&tracks);
    name_processes(&tracks);
    return tracks;
}

void tracks_deinit(struct tracks *tracks) {
    free(tracks->items);
    free(tracks->sample_order);
    free(tracks->call_order);
}

bool track_next_sample(struct track_reader *reader, struct track_sample *sample) {
    const struct tracks *tracks = reader->tracks;
    const struct track *track = reader->track;
    if (track->first_sample + reader->position == track->end_sample)
        return false;
    uint32_t index = tracks->sample_order[track->first_sample + reader->position++];
    const struct profile_unsampled *part = unsampled_at(tracks->profile, index);
    const struct profile_sample *taken = part ? NULL : &tracks->profile->samples.items[index];
    *sample =
        part ? (struct track_sample){.end_ns = track->thread.end_ns, .node = part->node, .state = part->state}
             : (struct track_sample){.end_ns = LESSER(taken->time_ns, track->thread.end_ns),
                                     .node = taken->node,
                                     .context = taken->context,
                                     .state = taken->state,
                                     .has_time = true};
    sample->cpu_ns = round_next(&reader->cpu, tracks->cpu_scale * (part ? part->cpu_s : taken->cpu_s));
    sample->wait_ns = round_next(&reader->wait, tracks->wait_scale * (part ? part->wait_s : taken->wait_s));
    uint64_t earliest_ns = GREATER(reader->last_end_ns, track->thread.start_ns);
    reader->last_end_ns = sample->end_ns = GREATER(sample->end_ns, earliest_ns);
    sample->start_ns =
        GREATER(elapsed_ns(part ? 0 : sample->cpu_ns + sample->wait_ns, sample->end_ns), earliest_ns);
    return true;
}

/* The stages of a context that only samples can place on this thread, innermost first. */
static void list_untimed(const struct profile *profile, uint32_t context, struct stage_spans *chain) {
    chain->count = 0;
    EACH_LINK (link, profile, context) {
        const struct profile_stage *stage = &profile->stages.items[link->stage];
        if (stage->is_shown && (link->tenure || is_sampled_source(stage->source)))
            ARRAY_PUSH(*chain, (struct stage_span){.stage = link->stage,
                                                   .kind = link->tenure ? SPAN_BORROWED : SPAN_SAMPLED});
    }
}

static uint64_t longest_gap_ns(const struct profile *profile) {
    ARRAY_EACH (stage, profile->stages)
        if (stage->is_selected)
            return 2 * profile->run.period_ns;
    return LONGEST_GAP_NS;
}

static void add_runs(const struct tracks *tracks, const struct track *track, struct stage_spans *spans) {
    AUTO_STAGE_SPANS chain = {0};
    ARRAY(size_t) open = {0}; /* indexes of spans, outermost first */
    uint64_t gap_ns = longest_gap_ns(tracks->profile);
    struct track_sample sample;
    for (struct track_reader reader = {tracks, track};
         track_next_sample(&reader, &sample) && sample.has_time;) {
        list_untimed(tracks->profile, sample.context, &chain);
        for (size_t depth = 0; depth < chain.count; depth++) {
            struct stage_span span = chain.items[chain.count - 1 - depth];
            const struct stage_span *last = depth < open.count ? &spans->items[open.items[depth]] : NULL;
            if (!last || last->stage != span.stage || last->kind != span.kind ||
                sample.start_ns - last->end_ns > gap_ns) {
                span.start_ns = sample.start_ns;
                span.thread = (uint32_t)(track - tracks->items);
                open.count = depth;
                ARRAY_PUSH(open, spans->count);
                ARRAY_PUSH(*spans, span);
            }
            spans->items[open.items[depth]].end_ns = sample.end_ns;
        }
        open.count = chain.count;
    }
    ARRAY_FREE(open);
}

struct stage_spans track_spans(const struct tracks *tracks, const struct track *track) {
    struct stage_spans spans = {0};
    for (size_t i = track->first_call; i < track->end_call; i++)
        ARRAY_PUSH(spans, tracks->profile->stage_calls.items[tracks->call_order[i]]);
    add_runs(tracks, track, &spans);
    return spans;
}

void stage_spans_deinit(struct stage_spans *spans) {
    ARRAY_FREE(*spans);
}
