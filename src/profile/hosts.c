#include "profile/hosts.h"

#include "base/text.h"

enum { FARTHEST_HOST = 256 };

bool is_startup_function(const struct profile *profile, uint32_t function) {
    static const char *const prefixes[] = {"__libc_start_", "__libc_init", "start_thread", "__pthread_start"};
    static const char *const names[] = {"_start", "_start_c", "clone", "clone3", "__clone", "__clone3"};
    const char *name = profile->functions.items[function].name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static uint32_t physical_function(const struct profile *profile, uint32_t node) {
    while (profile->nodes.items[node].is_inlined)
        node = profile->nodes.items[node].parent;
    return node_function(profile, node);
}

/* A library's hidden kernel is called back through a thread pool: cv::resize says more about it than
 * cv::parallel_for_. So a name in its own module comes before a nearer one elsewhere. */
static uint32_t named_caller(const struct profile *profile, uint32_t node) {
    uint32_t module = profile->functions.items[node_function(profile, node)].module, nearest = 0;
    for (int steps = 0; node && steps < FARTHEST_HOST; node = profile->nodes.items[node].parent, steps++) {
        uint32_t id = node_function(profile, node);
        const struct profile_function *function = &profile->functions.items[id];
        if (function->kind != FUNCTION_KIND_NAMED || is_startup_function(profile, id))
            continue;
        if (!module || function->module == module)
            return id;
        nearest = nearest ? nearest : id;
    }
    return nearest;
}

struct candidate {
    uint32_t function, host;
    double seconds;
};

/* Goes by self time, because the rows that show hosts are ranked by it. */
void find_hosts(struct profile *profile) {
    AUTO_MAP positions = {0};
    ARRAY(struct candidate) candidates = {0};
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        double seconds = profile->nodes.items[id].cost.self_s;
        if (seconds == 0)
            continue;
        uint32_t function = node_function(profile, id);
        bool is_named = profile->functions.items[function].kind == FUNCTION_KIND_NAMED;
        uint32_t host = is_named ? physical_function(profile, id) : named_caller(profile, id);
        uint32_t position = map_id(&positions, key_pair(function, host));
        if (position && candidates.items) {
            candidates.items[position - 1].seconds += seconds;
        } else if (host && host != function) {
            ARRAY_PUSH(candidates, (struct candidate){function, host, seconds});
            map_put_id(&positions, key_pair(function, host), (uint32_t)candidates.count);
        }
    }
    ARRAY_EACH (candidate, candidates) {
        struct profile_function *function = &profile->functions.items[candidate->function];
        double share = candidate->seconds / function->cost.self_s;
        if (share > function->host_share) {
            function->host = candidate->host;
            function->host_share = share;
        }
    }
    ARRAY_FREE(candidates);
}
