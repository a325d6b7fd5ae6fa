/* Every piece of code that the program has mapped. Files are held open from then on, so that they can be
 * named at the end whatever has become of their paths. */
#pragma once
#include "capture/writer.h"
#include "record/mapped_file.h"
#include "record/python/state.h"
#include "unwind/unwinder.h"

struct generated_code;

struct recorded_module {
    struct module_record record; /* its id is 0 until it is written, which is when a frame needs it */
    struct mapped_file file;     /* for generated code, only the descriptor of the perf map */
    bool can_unwind;
    struct unwind_module unwinder;
    struct generated_code *generated;
    struct python_binary python;
    struct map frame_ids; /* by address << 1 | is_return */
    struct map hits;      /* user-mode samples, by address */
    uint64_t self_samples;
    size_t mapping_count; /* in live processes */
    uint64_t stamp;       /* on Windows: of its headers */
};

struct module_table {
    struct capture_writer *writer;
    ARRAY(struct recorded_module *) all;
    struct map by_identity;
    uint64_t written_count;
    size_t open_count, open_limit;
    bool reads_python, is_imported, has_noted_debug_runtime;
};

void module_table_init(struct capture_writer *writer, struct module_table *table);
void module_table_deinit(struct module_table *table);

/* It has no file yet. */
struct recorded_module *module_table_add(struct module_table *table, enum module_kind kind, const char *path,
                                         struct span build_id);
/* NULL if the mapping is not of a binary, and so holds generated code. */
struct recorded_module *module_for_mapping(struct module_table *table, pid_t pid,
                                           const struct mapping *mapping);
/* One for all the generated code of a process. */
struct recorded_module *module_for_generated_code(struct module_table *table, pid_t pid,
                                                  const struct arch *arch);
struct recorded_module *module_for_kernel(struct module_table *table);
/* An address in the process, less the same in the module. */
uint64_t module_bias(const struct recorded_module *module, const struct mapping *mapping);

/* The module's id in the capture. */
uint32_t module_write(struct module_table *table, struct recorded_module *module);

/* For the innermost frame of a sample of CPU time. */
void module_count_hit(const struct unwound_frame *frame, enum thread_state state);

/* Steps through the frames that have been written for it, starting with *position at 0. */
bool module_next_frame(const struct recorded_module *module, size_t *position, struct frame *frame);

/* Call now and then, between samples: bounds the caches, and looks for perf maps. */
void module_table_tend(struct module_table *table);
void module_table_bound_caches(struct module_table *table);
/* Lets go of its file. */
void module_release(struct recorded_module *module);
void module_find_perf_map(struct recorded_module *module);
