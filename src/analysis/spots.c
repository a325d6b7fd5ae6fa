/* Groups the samples of user code by instruction, loop and callers. */
#include "analysis/inquiry.h"

struct spot_index {
    struct map by_stack, spots, loops;
};

static const struct studied_address *study_of(const struct capture *capture, const struct site *site) {
    const struct capture_module *module = capture_module(capture, site->module);
    return module ? names_study_at(&module->names, site->address) : NULL;
}

static uint64_t loop_key(struct site site, const struct studied_address *studied) {
    site.address = studied->loop_start;
    return hash_bytes(studied->loop_size, &site, sizeof site);
}

static uint32_t spot_of_stack(struct inquiry *inquiry, struct spot_index *index, uint32_t stack) {
    struct site site = site_of_stack(inquiry->capture, stack);
    const struct studied_address *studied = study_of(inquiry->capture, &site);
    if (!studied)
        return 0;
    uint32_t loop = map_id(&index->loops, loop_key(site, studied));
    if (!loop) {
        map_put_id(&index->loops, loop_key(site, studied), loop = (uint32_t)inquiry->loops.count);
        site.address = studied->loop_start;
        ARRAY_PUSH(inquiry->loops, (struct hot_loop){site, studied->loop_size});
    }
    uint64_t key = key_pair(loop, (uint32_t)studied->culprit);
    if (!map_id(&index->spots, key)) {
        map_put_id(&index->spots, key, (uint32_t)inquiry->spots.count);
        ARRAY_PUSH(inquiry->spots, (struct spot){studied, loop, inquiry->loops.items[loop].first_spot,
                                                 .is_sequential = true});
        inquiry->loops.items[loop].first_spot = map_id(&index->spots, key);
    }
    map_put_id(&index->by_stack, stack, map_id(&index->spots, key));
    return map_id(&index->spots, key);
}

void find_spots(struct inquiry *inquiry) {
    struct spot_index index = {0};
    ARRAY_EXTEND(inquiry->loops, 1);
    ARRAY_EXTEND(inquiry->spots, 1);
    EACH_SAMPLE (sample, clue, inquiry) {
        if (sample->state != STATE_USER)
            continue;
        clue->spot = map_id(&index.by_stack, sample->capture_stack);
        clue->spot = clue->spot ? clue->spot : spot_of_stack(inquiry, &index, sample->capture_stack);
        struct spot *spot = &inquiry->spots.items[clue->spot];
        spot->cpu_s += sample->cpu_s;
        inquiry->loops.items[spot->loop].cpu_s += sample->cpu_s;
        inquiry->loops.items[spot->loop].samples++;
    }
    ARRAY_EACH (replay, inquiry->capture->replays) {
        struct site site = site_of_stack(inquiry->capture, replay->stack);
        const struct studied_address *studied = study_of(inquiry->capture, &site);
        uint32_t id = studied ? map_id(&index.loops, loop_key(site, studied)) : 0;
        inquiry->loops.items[id].replays += id != 0;
        inquiry->loops.items[id].spinning_replays += id && replay->flags & REPLAY_SPINS;
    }
    map_deinit(&index.by_stack);
    map_deinit(&index.spots);
    map_deinit(&index.loops);
}
