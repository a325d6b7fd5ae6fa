#include "profile/stages/code_roles.h"

#include "base/drivers.h"
#include "base/text.h"
#include "profile/hosts.h"
#include "profile/python.h"
#include "profile/ranking.h"
#include "profile/stages/phases.h"
#include "profile/windows_code.h"
#include "symbols/python_names.h"

enum { JOB_DEPTH = 6 };

/* A shared library is the user's own if it has lines, and is not installed. */
static enum code_role module_role(const struct profile_module *module, bool has_lines) {
    if (module->is_python) {
        AUTO_FREE char *package = python_package_of(module->path);
        return IS_ANY(package, "threading", "concurrent", "queue", "runpy", "contextlib") ? ROLE_GLUE
               : *package                                                                 ? ROLE_LIBRARY
                                                                                          : ROLE_USER;
    }
    if (!*module->path || module->is_interpreter || is_windows_runtime(module) ||
        STARTS_WITH_ANY(module->name, "libc.so", "libc-", "libm.so", "libm-", "libmvec", "libpthread",
                        "libdl", "librt", "libstdc++", "libc++", "libgcc_s", "libatomic", "libgfortran",
                        "libasan", "libtsan", "libubsan", "ld-", "libwhyslow", "["))
        return ROLE_GLUE;
    if (STARTS_WITH_ANY(module->name, "libtbb.", "libgomp", "libomp", "libiomp") ||
        is_windows_thread_pool(module))
        return ROLE_POOL;
    if (STARTS_WITH_ANY(module->name, "python2.", "python3.", "pypy"))
        return ROLE_LIBRARY;
    bool is_installed =
        STARTS_WITH_ANY(module->path, "/usr/lib", "/usr/local/lib", "/lib", "/opt/", "/nix/", "/system/") ||
        strstr(module->path, "-packages/") || starts_with(module->name, "libopencv_") ||
        is_installed_on_windows(module);
    return (strstr(module->name, ".so") || is_dll(module->name)) && (is_installed || !has_lines)
               ? ROLE_LIBRARY
               : ROLE_USER;
}

static enum code_role node_role(const struct profile *profile, uint32_t node, enum code_role of_module,
                                bool has_lines) {
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    const struct profile_function *function = &profile->functions.items[line->function];
    if (function->kind > FUNCTION_KIND_STRIPPED || of_module == ROLE_GLUE ||
        ends_with(function->name, "@plt"))
        return ROLE_GLUE;
    if (is_python_function(profile, line->function))
        return of_module;
    if (STARTS_WITH_ANY(function->name, "tbb::", "GOMP_", "gomp_", "__kmp", "cv::parallel_for_",
                        "cv::WorkerThread::", "Concurrency::details::"))
        return ROLE_POOL;
    if (of_module != ROLE_USER)
        return of_module;
    /* Below, libraries that are linked in. */
    bool is_in_header = strstr(line->file, "/usr/include/") || strstr(line->file, "/opencv2/") ||
                        ends_with(line->file, "/whyslow.h") ||
                        (profile_is_of_windows(profile) && is_windows_runtime_source(line->file));
    if (starts_with(function->name, "cv::") && !is_in_header && !profile->nodes.items[node].is_inlined)
        return ROLE_LIBRARY;
    bool is_foreign =
        is_in_header || is_standard_library_source(line->file) || (has_lines && !line->number) ||
        is_startup_function(profile, line->function) ||
        STARTS_WITH_ANY(function->name, "std::", "__", "_IO_", "pthread_", "execute_native_thread", "cv::");
    return is_foreign && strcmp(function->name, "main") != 0 ? ROLE_GLUE : ROLE_USER;
}

static const struct profile_function *function_at(const struct profile *profile, uint32_t node) {
    return &profile->functions.items[node_function(profile, node)];
}

/* Where the library is linked in, its own helpers look like the user's code. A callback is near its caller.
 */
static bool is_callback(const struct profile *profile, const struct stack_facts *facts, uint32_t node) {
    const struct profile_function *function = function_at(profile, node),
                                  *caller = function_at(profile, facts->user);
    return is_python_function(profile, node_function(profile, node)) ||
           function->module != function_at(profile, facts->library_call)->module ||
           (*function->file && function->file == caller->file);
}

static void enter_python(const struct profile *profile, uint32_t node, struct stack_facts *facts) {
    const char *name = function_at(profile, node)->name;
    bool is_python = is_python_function(profile, node_function(profile, node));
    facts->script = is_python ? node : facts->script;
    if (!strcmp(name, PYTHON_IMPORT_NAME))
        facts->chore = CHORE_IMPORT;
    else if (!strcmp(name, PYTHON_LABEL_COLLECTION) && facts->chore != CHORE_IMPORT)
        facts->chore = CHORE_COLLECTION;
    else if (is_python && facts->role == ROLE_USER)
        facts->chore = CHORE_NONE;
    else if (!strcmp(name, WORKER_NAME))
        *facts = (struct stack_facts){.user = facts->user,
                                      .script = facts->script,
                                      .chore = facts->chore == CHORE_IMPORT ? CHORE_IMPORT : CHORE_WORKER};
}

static bool is_better_call(const struct profile *profile, uint32_t earlier, uint32_t node) {
    /* A decorator's wrapper gives way to the function that it wraps. */
    if (strstr(function_at(profile, earlier)->name, ".<locals>."))
        return is_python_function(profile, node_function(profile, node));
    return function_at(profile, node)->kind == FUNCTION_KIND_NAMED &&
           (function_at(profile, earlier)->kind != FUNCTION_KIND_NAMED ||
            is_binding_of(profile, node_function(profile, earlier), node_function(profile, node)));
}

static void enter_frame(const struct profile *profile, uint32_t node, struct stack_facts *facts) {
    const struct profile_function *function = function_at(profile, node);
    const char *module = profile->modules.items[function->module].name;
    if (facts->role == ROLE_USER && facts->library_call && !is_callback(profile, facts, node))
        facts->role = ROLE_LIBRARY;
    if (profile->nodes.items[node].is_under_python)
        enter_python(profile, node, facts);
    /* What a driver does within a call is part of that call, and no stage. */
    facts->device_call = function->is_device_call && !facts->device_call ? node
                         : facts->role == ROLE_USER                      ? 0
                                                                         : facts->device_call;
    facts->role = facts->device_call ? ROLE_GLUE : facts->role;
    facts->is_driver_thread |=
        !facts->root && !facts->is_loading && (is_opencl_driver(module) || is_gl_driver(module));
    facts->is_loading |=
        !facts->root && (starts_with(module, "ld-") || !strcmp(function->name, "LdrInitializeThunk"));
    if (facts->role == ROLE_GLUE)
        return;
    uint32_t id = node_function(profile, node);
    /* Without a name, a program's entry point looks like any of its functions. */
    uint32_t parent = profile->nodes.items[node].parent;
    bool is_entry = (!parent || !strcmp(function_at(profile, parent)->name, "BaseThreadInitThunk")) &&
                    function->kind == FUNCTION_KIND_STRIPPED && facts->role == ROLE_USER;
    if (is_entry) {
        facts->role = ROLE_GLUE;
        return;
    }
    if (!facts->root)
        facts->is_pool_thread =
            !facts->is_loading && (facts->role == ROLE_POOL ||
                                   STARTS_WITH_ANY(module, "libopencv_core", "opencv_core", "opencv_world"));
    facts->root = facts->root ? facts->root : id;
    if (!profile->nodes.items[node].is_inlined)
        facts->work = facts->role == ROLE_POOL ? 0 : id;
    if (facts->role != ROLE_POOL && facts->job_depth < JOB_DEPTH) {
        facts->job = (uint32_t)hash_bytes(facts->job, &id, sizeof id);
        facts->job_depth++;
    }
    if (facts->role == ROLE_USER) {
        facts->user = node;
        facts->library_call = 0;
        facts->is_under_pool = facts->is_loading = false;
    } else if (facts->role == ROLE_POOL) {
        facts->is_in_pool = facts->is_under_pool = true;
    } else if (facts->user && !facts->is_under_pool &&
               (!facts->library_call || is_better_call(profile, facts->library_call, node))) {
        if (!facts->library_call)
            facts->is_call_nameless = function->kind != FUNCTION_KIND_NAMED;
        facts->library_call = node;
    }
}

/* By function: the stage that stands in for one that --stage could not time. */
static uint32_t *find_wanted(struct stage_map *map) {
    uint32_t *stages = NEW_ARRAY(uint32_t, map->whole.functions.count);
    for (uint32_t id = 1; id < map->stages.count; id++) {
        const char *name = map->stages.items[id].name;
        if (map->stages.items[id].source != SOURCE_WANTED || stage_map_find(map, SOURCE_FUNCTION, name))
            continue;
        for (uint32_t function = 1; function < map->whole.functions.count; function++)
            if (name_likeness(map->whole.functions.items[function].name, name) >= SAME_WHEN_SHORT)
                stages[function] = id;
    }
    return stages;
}

static struct stack_facts *follow_roles(const struct profile *profile, const uint8_t *module_roles,
                                        const bool *has_lines) {
    struct stack_facts *all = NEW_ARRAY(struct stack_facts, profile->nodes.count);
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        struct stack_facts *facts = &all[node];
        uint32_t module = function_at(profile, node)->module;
        *facts = all[profile->nodes.items[node].parent];
        facts->role = (uint8_t)node_role(profile, node, module_roles[module], has_lines[module]);
        enter_frame(profile, node, facts);
    }
    return all;
}

/* The library to which a stripped program hands nearly all of its run, from its first function; or 0. */
static uint32_t launched_module(const struct profile *profile, const struct stack_facts *all) {
    AUTO_FREE double *call_s = NEW_ARRAY(double, profile->nodes.count);
    uint32_t best = 0;
    double all_s = 0;
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        double seconds = all[node].user ? profile->nodes.items[node].cost.self_s : 0;
        all_s += seconds;
        call_s[all[node].library_call] += seconds;
        best = call_s[all[node].library_call] > call_s[best] ? all[node].library_call : best;
    }
    uint32_t user = all[best].user;
    bool is_launcher = best && function_at(profile, user)->kind == FUNCTION_KIND_STRIPPED &&
                       !all[profile->nodes.items[user].parent].user;
    return is_launcher && call_s[best] > 0.95 * all_s ? function_at(profile, best)->module : 0;
}

static double share_in_named_calls(const struct profile *profile, const struct stack_facts *all) {
    double named_s = 0, all_s = 1e-9;
    for (uint32_t node = 1; node < profile->nodes.count; node++) {
        double seconds = all[node].user ? profile->nodes.items[node].cost.self_s : 0;
        all_s += seconds;
        named_s += all[node].library_call &&
                           function_at(profile, all[node].library_call)->kind == FUNCTION_KIND_NAMED
                       ? seconds
                       : 0;
    }
    return named_s / all_s;
}

struct stack_facts *find_roles(const struct profile *profile) {
    AUTO_FREE bool *has_lines = NEW_ARRAY(bool, profile->modules.count);
    ARRAY_EACH (line, profile->lines)
        has_lines[profile->functions.items[line->function].module] |= line->number != 0;
    AUTO_FREE uint8_t *module_roles = NEW_ARRAY(uint8_t, profile->modules.count);
    for (size_t id = 0; id < profile->modules.count; id++)
        module_roles[id] = (uint8_t)module_role(&profile->modules.items[id], has_lines[id]);
    struct stack_facts *all = follow_roles(profile, module_roles, has_lines);
    /* Some programs, such as ImageMagick's, are only a launcher. The real one is a library that calls others.
     */
    uint32_t launched = launched_module(profile, all);
    if (!launched)
        return all;
    module_roles[launched] = ROLE_USER;
    struct stack_facts *deeper = follow_roles(profile, module_roles, has_lines);
    bool is_better = share_in_named_calls(profile, deeper) > 0.8;
    free(is_better ? all : deeper);
    return is_better ? deeper : all;
}

struct stack_facts *find_stack_facts(struct stage_map *map) {
    const struct profile *profile = &map->whole;
    AUTO_FREE uint32_t *wanted = find_wanted(map);
    struct stack_facts *all = find_roles(profile);
    for (uint32_t node = 1; node < profile->nodes.count; node++)
        all[node].wanted =
            context_extend(map, (struct stage_context){all[profile->nodes.items[node].parent].wanted,
                                                       wanted[node_function(profile, node)]});
    find_phases(profile, all);
    return all;
}
