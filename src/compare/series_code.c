#include "compare/series_code.h"

#include "capture/capture.h"
#include "machine/routine.h"
#include "profile/hosts.h"

enum { FEWEST_INSTRUCTIONS = 8 };

static const struct capture_module *source_of(const struct capture *capture,
                                              const struct profile_module *module) {
    ARRAY_EACH (source, capture->modules)
        if (*module->path && !strcmp(source->record.path, module->path))
            return source;
    return NULL;
}

static uint64_t build_of(const struct capture_module *source) {
    return source ? hash_bytes(source->record.fingerprint, source->record.build_id.bytes,
                               source->record.build_id.size)
                  : 0;
}

/* It leaves out registers and addresses, which change whenever other code does. */
static uint64_t shape_at(const struct capture_module *source, uint64_t address) {
    const struct arch *arch = source ? arch_by_id(source->record.arch) : NULL;
    size_t position = arch ? ARRAY_COUNT_AT_MOST(source->names.listings, address) : 0;
    const struct listing *listing = position ? &source->names.listings.items[position - 1] : NULL;
    if (!listing || address - listing->address >= listing->size)
        return 0;
    uint64_t hash = 0;
    size_t count = 0;
    struct routine routine;
    routine_init(arch, (struct span){listing->bytes, listing->size}, listing->address, &routine);
    ARRAY_EACH (each, routine.operations) {
        if (!each->size)
            break;
        if (each->is_padding)
            continue;
        uint16_t traits[] = {each->kind, each->flow, each->loads, each->stores, each->vector_bits};
        hash = hash_bytes(hash, traits, sizeof traits);
        count++;
    }
    routine_deinit(&routine);
    return count >= FEWEST_INSTRUCTIONS ? hash : 0;
}

static const char *module_stem(struct series *series, const struct profile_module *module) {
    const char *name = module->name && !module->is_program ? module->name : "";
    size_t length = strcspn(name, ".");
    while (length && strchr("0123456789-_", name[length - 1]))
        length--;
    AUTO_FREE char *stem = copy_text_part(name, length);
    return series_text(series, stem);
}

static uint32_t add_function(struct series *series, const struct profile *profile, uint32_t from,
                             const struct capture_module *source) {
    const struct profile_function *function = &profile->functions.items[from];
    uint32_t key = strings_intern(&series->strings, function->name), id = map_id(&series->function_ids, key);
    if (!id) {
        map_put_id(&series->function_ids, key, id = (uint32_t)series->functions.count);
        ARRAY_PUSH(series->functions,
                   (struct series_function){strings_text(&series->strings, key),
                                            module_stem(series, &profile->modules.items[function->module]),
                                            "", function->kind, build_of(source),
                                            .is_startup = is_startup_function(profile, from)});
    }
    if (function->kind == FUNCTION_KIND_STRIPPED && function->host)
        series->functions.items[id].host = series_text(series, profile->functions.items[function->host].name);
    return id;
}

struct source {
    const struct capture_module *module;
};

static void note_code(struct series *series, const struct profile *profile, const struct source *sources,
                      const uint32_t *function_ids) {
    AUTO_FREE bool *is_seen = NEW_ARRAY(bool, profile->functions.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        uint32_t outer = id;
        while (profile->nodes.items[outer].is_inlined)
            outer = profile->nodes.items[outer].parent;
        uint32_t from = node_function(profile, outer);
        struct series_function *function = &series->functions.items[function_ids[from]];
        function->has_lines |= profile->lines.items[node->line].number != 0;
        if (!node->address || is_seen[from] || function->shape)
            continue;
        is_seen[from] = true;
        function->address = node->address;
        function->shape = shape_at(sources[profile->functions.items[from].module].module, node->address);
    }
}

static void add_stacks(struct series *series, const struct profile *profile, const uint32_t *function_ids,
                       struct series_run *run) {
    AUTO_FREE uint32_t *ids = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        if (node->cost.total_s <= 0)
            continue;
        struct series_node wanted = {ids[node->parent], function_ids[node_function(profile, id)],
                                     node->is_inlined};
        ids[id] = map_intern(&series->node_ids, series->nodes.items + 1, series->nodes.count - 1, &wanted,
                             sizeof wanted);
        if (ids[id] == series->nodes.count)
            ARRAY_PUSH(series->nodes, wanted);
        if (node->cost.self_s > 0)
            ARRAY_PUSH(run->nodes, (struct node_time){ids[id], node->cost.self_s});
    }
}

uint32_t *add_code(struct series *series, const struct capture *capture, const struct profile *profile,
                   struct series_run *run) {
    if (!series->functions.count)
        ARRAY_PUSH(series->functions, (struct series_function){"", "", ""});
    ARRAY_EXTEND(series->nodes, 1);
    AUTO_FREE struct source *sources = NEW_ARRAY(struct source, profile->modules.count);
    for (size_t id = 1; id < profile->modules.count; id++)
        sources[id].module = source_of(capture, &profile->modules.items[id]);
    uint32_t *ids = NEW_ARRAY(uint32_t, profile->functions.count);
    for (uint32_t id = 1; id < profile->functions.count; id++)
        ids[id] = add_function(series, profile, id, sources[profile->functions.items[id].module].module);
    note_code(series, profile, sources, ids);
    add_stacks(series, profile, ids, run);
    return ids;
}
