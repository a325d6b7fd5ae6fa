/* The patches for one module, at its own addresses, which serve every process that loads it. */
#pragma once
#include "channel/hooks.h"
#include "record/hooks/finder.h"
#include "unwind/cfi.h"

struct wanted_function {
    const char *name;
    size_t found_count, refused_count;
    const char *refusal, *refused_in;      /* the first, and its module */
    size_t examined_count, compared_count; /* how many modules have been searched for each of these: */
    const char *inlined_in;
    struct near_names near;
};

struct wanted_functions {
    struct wanted_function *items;
    size_t count, capacity;
};

struct module_plan {
    char *path;
    struct mapped_file file;
    struct searched_module *searched; /* NULL if the file cannot be read */
    ARRAY(struct patch) patches;
    bool hides_loads; /* it is the loader, and cannot be patched */
};

/* Ready to be searched, but without patches. */
struct module_plan *module_plan_open(const struct function_finder *finder, pid_t pid,
                                     const struct mapping *mapping);
struct module_plan *module_plan_create(const struct function_finder *finder, pid_t pid,
                                       const struct mapping *mapping, struct wanted_functions *wanted);
void module_plan_destroy(const struct function_finder *finder, struct module_plan *plan);
void wanted_function_refuse(struct wanted_function *wanted, const struct module_plan *plan, const char *why);
/* Refuses every function of the name, unless that has been done. The path has to last. */
void wanted_function_refuse_all(struct wanted_function *wanted, const char *module_path, const char *why);

bool starts_like_a_function(const struct fde *fde, uint64_t address, const struct arch *arch);
/* Returns NULL, or else why it is no function whose calls can be timed. */
const char *measure_function(const struct elf_image *image, struct cfi *cfi,
                             const struct found_function *function, uint64_t *size);
