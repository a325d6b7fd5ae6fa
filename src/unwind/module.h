/* What the unwinder knows about one module, and its cache: one site for each address it has met.
 * Addresses here are the module's own, so the cache serves every process that maps it. */
#pragma once
#include "machine/code.h"
#include "unwind/cfi.h"

struct code_site {
    uint64_t address;
    const struct frame_rule *rule;         /* from CFI; NULL if there is none */
    const struct frame_rule *derived_rule; /* from following the code; see site_derived_rule */
    const struct frame_rule *rough_rule;   /* for where that finds none; it may be wrong in a prologue */
    uint64_t function_start;               /* by the FDE; 0 if there is none */
    uint32_t function_size;
    bool is_return; /* the address follows the instruction that is running */
    bool is_thread_entry;
    bool has_tried_deriving;
    /* For return addresses only: */
    uint8_t call_kind;
    uint64_t call_target;
    const struct code_site *last_callee; /* site_calls remembers one answer */
    enum answer last_answer;
};

struct unwind_module {
    struct code code;
    const struct elf_image *image; /* NULL for generated code */
    struct cfi cfi;
    uint64_t thread_entries[3]; /* in ntdll.dll, whose unwind data does not mark them */
    struct map sites;
    struct arena storage;
};

struct code code_of_image(const struct elf_image *image);
void unwind_module_init(const struct elf_image *image, struct unwind_module *module);
/* For code that a program made while running. The caller forgets it whenever it may have changed. */
void unwind_module_init_generated(struct code code, struct unwind_module *module);
void unwind_module_deinit(struct unwind_module *module);

/* Empties the cache, which ends the life of its sites. */
void unwind_module_forget(struct unwind_module *module);

struct code_site *unwind_module_new_site(struct unwind_module *module, uint64_t address, bool is_return);

static inline struct code_site *unwind_module_site(struct unwind_module *module, uint64_t address,
                                                   bool is_return) {
    struct code_site *site = map_pointer(&module->sites, address << 1 | is_return);
    return site ? site : unwind_module_new_site(module, address, is_return);
}

/* NULL if no return can be reached from the site. */
const struct frame_rule *site_derived_rule(struct unwind_module *module, struct code_site *site);

/* Whether the call before `caller` can have led to `callee`, tail calls allowed. */
enum answer site_calls(struct unwind_module *module, struct code_site *caller,
                       const struct unwind_module *callee_module, const struct code_site *callee);
