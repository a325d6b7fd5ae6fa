/* What timing a function by its name needs from the symbols. Recording is built without them, so whoever
 * starts a session passes this in. It is called from a thread of its own. */
#pragma once
#include "record/mapped_file.h"

struct found_function {
    uint64_t address, size; /* the size is 0 if unknown */
    bool is_piece;          /* split off the function, whose start may be inlined into its callers */
    bool is_ifunc;          /* not the function, but the code that chooses one */
};

struct found_functions {
    struct found_function *items;
    size_t count, capacity;
};

struct near_name {
    uint64_t distance;
    char *text;
};

/* The nearest come first. */
struct near_names {
    struct near_name items[3];
    size_t count;
};

struct searched_module;

struct function_finder {
    const void *context;
    /* The file outlives the result. */
    struct searched_module *(*open)(const void *context, const struct mapped_file *file, const char *path);
    void (*close)(struct searched_module *module);
    void (*find)(const struct searched_module *module, const char *name, struct found_functions *found);
    void (*add_near_names)(const struct searched_module *module, const char *name, struct near_names *near);
    /* False too if its debug info does not say, or not quickly. */
    bool (*inlines)(const struct searched_module *module, const char *name);
    /* Shows a message at once. */
    PRINTF_LIKE(1, 2) void (*tell)(const char *format, ...);
};
