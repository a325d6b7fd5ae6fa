#include "record/address_space.h"

static void count_mapping(const struct code_region *region, int change) {
    ((struct recorded_module *)region->owner)->mapping_count += (size_t)change;
}

static struct code_region region_of(uint64_t start, uint64_t end, uint64_t bias,
                                    struct recorded_module *module) {
    return (struct code_region){start, end, bias, module->can_unwind ? &module->unwinder : NULL, module};
}

void address_space_map(struct code_regions *regions, const struct mapping *mapping,
                       struct recorded_module *module) {
    uint64_t start = mapping->start, end = start + mapping->size;
    if (end <= start)
        return;
    size_t first = ARRAY_COUNT_AT_MOST(*regions, start), past = ARRAY_COUNT_AT_MOST(*regions, end - 1);
    if (first && regions->items[first - 1].end > start)
        first--;

    /* The regions from `first` to `past` give way to the new one, and to what is left of them at each side.
     */
    struct code_region pieces[3];
    size_t count = 0;
    if (first < past && regions->items[first].start < start) {
        pieces[count] = regions->items[first];
        pieces[count++].end = start;
    }
    pieces[count++] = region_of(start, end, module_bias(module, mapping), module);
    if (first < past && regions->items[past - 1].end > end) {
        pieces[count] = regions->items[past - 1];
        pieces[count++].start = end;
    }
    for (size_t i = first; i < past; i++)
        count_mapping(&regions->items[i], -1);
    for (size_t i = 0; i < count; i++)
        count_mapping(&pieces[i], 1);

    size_t following = regions->count - past;
    ARRAY_RESERVE(*regions, first + count + following);
    memmove(regions->items + first + count, regions->items + past, following * sizeof *pieces);
    memcpy(regions->items + first, pieces, count * sizeof *pieces);
    regions->count = first + count + following;
}

void address_space_remove(struct code_regions *regions, const struct code_region *region) {
    size_t index = (size_t)(region - regions->items);
    count_mapping(region, -1);
    memmove(regions->items + index, region + 1, (--regions->count - index) * sizeof *region);
}

void address_space_copy(const struct code_regions *from, struct recorded_module *generated,
                        struct code_regions *to) {
    ARRAY_EACH (region, *from) {
        struct recorded_module *module = region->owner;
        ARRAY_PUSH(
            *to, region_of(region->start, region->end, region->bias, module->generated ? generated : module));
        count_mapping(&to->items[to->count - 1], 1);
    }
}

void address_space_clear(struct code_regions *regions) {
    ARRAY_EACH (region, *regions)
        count_mapping(region, -1);
    ARRAY_FREE(*regions);
}
