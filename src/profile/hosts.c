#include "profile/hosts.h"

#include "base/text.h"
#include "profile/python.h"
#include "profile/windows_code.h"

enum { FARTHEST_HOST = 256 };

bool is_startup_function(const struct profile *profile, uint32_t function) {
    static const char *const prefixes[] = {"__libc_start_", "__libc_init", "start_thread", "__pthread_start"};
    static const char *const names[] = {"_start",      "_start_c", "clone",          "clone3",
                                        "__clone",     "__clone3", "runtime.goexit", "runtime.goexit.abi0",
                                        "runtime.main"};
    const char *name = profile->functions.items[function].name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return is_windows_startup(name);
}

bool is_standard_library_source(const char *file) {
    if (ends_with(file, ".rs"))
        return starts_with(file, "/rustc/") || strstr(file, "/src/rustc-");
    return (ends_with(file, ".go") || ends_with(file, ".s")) &&
           (STARTS_WITH_ANY(file, "/usr/lib/go", "/usr/share/go-", "/usr/local/go/") ||
            strstr(file, "/src/runtime/") || strstr(file, "/src/sync/") ||
            strstr(file, "/src/internal/bytealg/"));
}

static bool is_plumbing(const struct profile *profile, const struct profile_line *line) {
    static const char *const modules[] = {"libc.so", "libc-",    "libpthread", "libstdc++",
                                          "libc++",  "ld-linux", "[vdso]"};
    const struct profile_function *function = &profile->functions.items[line->function];
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (starts_with(profile->modules.items[function->module].name, modules[i]))
            return true;
    if (profile_is_of_windows(profile) && (is_windows_runtime(&profile->modules.items[function->module]) ||
                                           is_windows_runtime_source(line->file)))
        return true;
    if (is_python_function(profile, line->function))
        return profile->modules.items[function->module].is_python_library;
    /* The last two are for a C library that is linked in. */
    return function->kind > FUNCTION_KIND_STRIPPED ||
           profile->modules.items[function->module].is_interpreter || !strcmp(function->name, WORKER_NAME) ||
           starts_with(line->file, "/usr/include/") || is_standard_library_source(line->file) ||
           starts_with(function->name, "std::") || is_startup_function(profile, line->function) ||
           starts_with(function->name, "__") || starts_with(function->name, "pthread_");
}

uint32_t asking_line(const struct profile *profile, uint32_t node) {
    while (profile->nodes.items[node].is_in_device_call)
        node = profile->nodes.items[node].parent;
    uint32_t stripped = 0, innermost = 0;
    for (int steps = 0; node && steps < FARTHEST_HOST; node = profile->nodes.items[node].parent, steps++) {
        uint32_t line = profile->nodes.items[node].line;
        enum function_kind kind = profile->functions.items[node_function(profile, node)].kind;
        bool is_own = !is_plumbing(profile, &profile->lines.items[line]);
        if (is_own && kind == FUNCTION_KIND_NAMED)
            return line;
        bool is_telling = is_own || is_python_function(profile, node_function(profile, node));
        stripped = is_telling && !stripped ? line : stripped;
        innermost = kind <= FUNCTION_KIND_STRIPPED && !innermost ? line : innermost;
    }
    return stripped ? stripped : innermost;
}

static uint32_t physical_function(const struct profile *profile, uint32_t node) {
    while (profile->nodes.items[node].is_inlined)
        node = profile->nodes.items[node].parent;
    return node_function(profile, node);
}

/* A library's hidden kernel is called back through a thread pool: cv::resize says more about it than
 * cv::parallel_for_. So a name in its own module comes before a nearer one elsewhere. */
static uint32_t named_caller(const struct profile *profile, uint32_t node) {
    const struct profile_function *own = &profile->functions.items[node_function(profile, node)];
    if (own->kind != FUNCTION_KIND_STRIPPED)
        return profile->lines.items[asking_line(profile, node)].function;
    uint32_t module = own->module, nearest = 0;
    for (int steps = 0; node && steps < FARTHEST_HOST; node = profile->nodes.items[node].parent, steps++) {
        uint32_t id = node_function(profile, node);
        const struct profile_function *function = &profile->functions.items[id];
        if (!strcmp(function->name, WORKER_NAME))
            break;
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

/* Self time, because the rows that show hosts are ranked by it. A system call's time is all below it. */
static double hosted_seconds(const struct profile_function *function, const struct cost *cost) {
    if (function->kind == FUNCTION_KIND_SYSTEM_CALL)
        return function->cost.total_s > 0 ? cost->total_s : cost->total_wait_s;
    return cost->self_s;
}

void find_hosts(struct profile *profile) {
    AUTO_MAP positions = {0};
    ARRAY(struct candidate) candidates = {0};
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        uint32_t function = node_function(profile, id);
        double seconds = hosted_seconds(&profile->functions.items[function], &profile->nodes.items[id].cost);
        if (seconds == 0)
            continue;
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
        double share = candidate->seconds / hosted_seconds(function, &function->cost);
        if (share > function->host_share) {
            function->host = candidate->host;
            function->host_share = share;
        }
    }
    ARRAY_FREE(candidates);
}
