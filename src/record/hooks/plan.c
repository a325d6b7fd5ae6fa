#include "record/hooks/plan.h"

#include "base/file.h"
#include "base/text.h"
#include "record/hooks/x86_patch.h"

#include <elf.h>

enum { SHORT_REACH = 130, LONGEST_GAP = 64, LONGEST_TABLE = 1 << 16 };

/* What the agent has to see, whichever functions are timed. */
static const struct {
    const char *name;
    enum hook_role role;
} watched[] = {
    {"_dl_debug_state", HOOK_SEES_LOADS}, {"longjmp", HOOK_SEES_LONGJMP},
    {"__longjmp_chk", HOOK_SEES_LONGJMP}, {"dlopen", HOOK_SHOWS_CALLER},
    {"dlmopen", HOOK_SHOWS_CALLER},       {"dlsym", HOOK_SHOWS_CALLER},
    {"dlvsym", HOOK_SHOWS_CALLER},
};

struct candidate {
    struct found_function function;
    uint8_t role, name;
};

struct planner {
    struct module_plan *plan;
    const struct elf_image *image;
    struct cfi cfi;
    ARRAY(struct candidate) candidates;
    struct jumps long_jumps;
};

void wanted_function_refuse(struct wanted_function *wanted, const struct module_plan *plan, const char *why) {
    if (wanted->refused_count++)
        return;
    wanted->refusal = why;
    wanted->refused_in = path_name(plan->path);
}

void wanted_function_refuse_all(struct wanted_function *wanted, const char *module_path, const char *why) {
    if (wanted->refused_count)
        return;
    wanted->refused_count = wanted->found_count = GREATER(wanted->found_count, 1U);
    wanted->refusal = why;
    wanted->refused_in = path_name(module_path);
}

static void add_candidates(struct planner *planner, const struct function_finder *finder, const char *name,
                           enum hook_role role, size_t index) {
    struct found_functions found = {0};
    finder->find(planner->plan->searched, name, &found);
    ARRAY_EACH (function, found)
        ARRAY_PUSH(planner->candidates,
                   (struct candidate){*function, (uint8_t)(function->is_piece ? HOOK_TIMES_PIECE : role),
                                      (uint8_t)index});
    ARRAY_FREE(found);
}

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = ORDER(a->function.address, b->function.address);
    order = order ? order : ORDER(b->role, a->role);
    return order ? order : ORDER(a->name, b->name);
}

static bool is_loader(const struct module_plan *plan) {
    return starts_with(path_name(plan->path), "ld-linux") || starts_with(path_name(plan->path), "ld-2.");
}

static bool is_part_of_glibc(const struct module_plan *plan) {
    const char *name = path_name(plan->path);
    return is_loader(plan) || starts_with(name, "libc.so") || starts_with(name, "libc-2.") ||
           starts_with(name, "libdl-2.") || starts_with(name, "libpthread-2.");
}

static bool has_text_relocations(const struct elf_image *image) {
    const struct elf_segment *dynamic = elf_segment_of_type(image, PT_DYNAMIC);
    struct cursor cursor = cursor_over(dynamic ? elf_bytes_at(image, dynamic->address) : (struct span){0});
    for (uint64_t tag; (tag = cursor_u64(&cursor));) {
        uint64_t value = cursor_u64(&cursor);
        if (tag == DT_TEXTREL || (tag == DT_FLAGS && value & DF_TEXTREL))
            return true;
    }
    return false;
}

/* These read their own return address, return twice, or are what the timing itself calls. */
static bool needs_true_caller(const char *name) {
    static const char *const names[] = {
        "backtrace", "clone",    "clone3",     "dl_iterate_phdr", "dlmopen",     "dlopen",    "dlsym",
        "dlvsym",    "fentry__", "getcontext", "errno_location",  "libc_vfork",  "mcount",    "setjmp",
        "sigsetjmp", "syscall",  "vfork",      "tls_get_addr",    "swapcontext", "setcontext"};
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return starts_with(name, "Unwind_");
}

static const char *obstacle_to_timing(const struct planner *planner, const char *name) {
    if (needs_true_caller(name) || is_loader(planner->plan))
        return "it depends on who calls it, or the timing depends on it";
    if (elf_section_named(planner->image, ".go.buildinfo"))
        return "Go's runtime cannot walk a stack through a timed function";
    return has_text_relocations(planner->image) ? "the loader rewrites its code (build it with -fPIC)" : NULL;
}

bool starts_like_a_function(const struct fde *fde, uint64_t address, const struct arch *arch) {
    struct rule_row row;
    if (!cfi_row_at(fde, address, &row))
        return false;
    const struct value_rule *return_address = &row.registers[row.return_column];
    return !row.is_signal_frame && row.cfa.kind == RULE_REGISTER && row.cfa.base == arch->stack_pointer &&
           row.cfa.offset == arch->word_size && return_address->kind == RULE_AT_CFA &&
           return_address->offset == -(int64_t)arch->word_size;
}

/* A table holds distances from its own start, or addresses. Its end is unknown, so this may read too far. */
static void add_table(const struct elf_image *image, uint64_t table, struct patch_site *site) {
    if (table != site->address)
        ARRAY_PUSH(site->jumps, (struct jump){table});
    for (unsigned width = 4; width <= 8; width *= 2) {
        struct cursor cursor = cursor_over(elf_bytes_at(image, table));
        for (size_t i = 0; i < LONGEST_TABLE; i++) {
            uint64_t target = (uint64_t)cursor_signed(&cursor, width) + (width == 4 ? table : 0);
            if (cursor.failed || !elf_code_segment(image, target))
                break;
            if (target - site->address < MOST_MOVED)
                ARRAY_PUSH(site->jumps,
                           (struct jump){target, target == site->address ? target + site->size - 1 : 0});
        }
    }
}

/* Assembly may enter a function past its start, as mempcpy does memcpy, and so may the function's cold part.
 */
static void find_jumps(struct planner *planner, struct patch_site *site) {
    struct jumps tables = {0};
    x86_find_jumps(span_part(site->bytes, 0, site->size), site->address, &site->jumps, &tables);
    ARRAY_EACH (table, tables)
        add_table(planner->image, table->target, site);
    ARRAY_EACH (jump, planner->long_jumps)
        if (jump->target - site->address < MOST_MOVED && jump->source - site->address >= site->size)
            ARRAY_PUSH(site->jumps, *jump);
    struct fde fde;
    for (uint64_t at = site->address - SHORT_REACH; at < site->address + MOST_MOVED + SHORT_REACH; at++) {
        if (at - site->address < site->size || !cfi_find(&planner->cfi, at, &fde))
            continue;
        x86_find_jumps(span_part(elf_bytes_at(planner->image, fde.start), 0, fde.end - fde.start), fde.start,
                       &site->jumps, &tables);
        at = fde.end - 1;
    }
    ARRAY_FREE(tables);
}

static void find_gaps(struct planner *planner, struct patch_site *site) {
    struct fde fde;
    uint64_t end = site->address + site->size, before = 0;
    while (site->gap_after < LONGEST_GAP && site->size + site->gap_after < site->bytes.size &&
           !cfi_find(&planner->cfi, end + site->gap_after, &fde))
        site->gap_after++;
    while (before < LONGEST_GAP && !cfi_find(&planner->cfi, site->address - before - 1, &fde))
        before++;
    if (before == LONGEST_GAP)
        return;
    /* The function before may have needed some of it. */
    size_t count = planner->plan->patches.count;
    if (count)
        before = LESSER(before, site->address - planner->plan->patches.items[count - 1].address - JUMP_SIZE);
    site->gap_before = span_part(elf_bytes_at(planner->image, site->address - before), 0, before);
}

const char *measure_function(const struct elf_image *image, struct cfi *cfi,
                             const struct found_function *function, uint64_t *size) {
    struct fde fde;
    *size = function->size;
    if (function->is_ifunc)
        return "the loader chooses its code for the processor (give the name that the report shows for that)";
    if (cfi_find(cfi, function->address, &fde)) {
        if (!starts_like_a_function(&fde, function->address, image->arch))
            return "it is not entered by a call";
        *size = GREATER(*size, fde.end - function->address);
    }
    if (!*size || *size > elf_bytes_at(image, function->address).size ||
        !elf_code_segment(image, function->address))
        return "its symbol has no size";
    return NULL;
}

static const char *plan_patch(struct planner *planner, const struct candidate *candidate) {
    const struct found_function *function = &candidate->function;
    struct patch_site site = {function->address, elf_bytes_at(planner->image, function->address)};
    const char *refusal = measure_function(planner->image, &planner->cfi, function, &site.size);
    if (refusal)
        return refusal;
    find_gaps(planner, &site);
    find_jumps(planner, &site);
    struct patch patch = {.role = candidate->role, .name = candidate->name};
    refusal = x86_plan_patch(&site, &patch);
    if (!refusal)
        ARRAY_PUSH(planner->plan->patches, patch);
    ARRAY_FREE(site.jumps);
    return refusal;
}

static void find_long_jumps(struct planner *planner) {
    ARRAY(uint64_t) starts = {0};
    ARRAY_EACH (candidate, planner->candidates)
        if (candidate->role <= HOOK_TIMES_PIECE)
            ARRAY_PUSH(starts, candidate->function.address);
    ARRAY_EACH (segment, planner->image->segments)
        if (starts.count && segment->type == PT_LOAD && segment->flags & PF_X)
            x86_find_long_jumps(elf_bytes_at(planner->image, segment->address), segment->address,
                                starts.items, starts.count, &planner->long_jumps);
    ARRAY_FREE(starts);
}

static void plan_candidates(struct planner *planner, struct wanted_functions *all_wanted) {
    ARRAY_SORT(planner->candidates, compare_candidates);
    find_long_jumps(planner);
    ARRAY_EACH (candidate, planner->candidates) {
        const struct candidate *before = candidate > planner->candidates.items ? candidate - 1 : NULL;
        bool is_taken = before && before->function.address == candidate->function.address;
        if (is_taken && before->role == candidate->role && before->name == candidate->name)
            continue;
        if (candidate->role > HOOK_TIMES_PIECE) {
            if (!plan_patch(planner, candidate) && candidate->role == HOOK_SEES_LOADS)
                planner->plan->hides_loads = false;
            continue;
        }
        struct wanted_function *wanted = &all_wanted->items[candidate->name];
        const char *refusal = is_taken ? "its code is already being watched under another name"
                                       : obstacle_to_timing(planner, wanted->name);
        wanted->found_count++;
        if (refusal || (refusal = plan_patch(planner, candidate)))
            wanted_function_refuse(wanted, planner->plan, refusal);
    }
}

struct module_plan *module_plan_open(const struct function_finder *finder, pid_t pid,
                                     const struct mapping *mapping) {
    struct module_plan *plan = NEW(struct module_plan);
    *plan = (struct module_plan){copy_text(mapping->path), {.fd = -1}};
    if (*plan->path != '/' || !mapped_file_open(pid, mapping, &plan->file) || !plan->file.is_elf ||
        plan->file.image.arch != arch_by_id(ARCH_X86_64))
        return plan;
    plan->searched = finder->open(finder->context, &plan->file, plan->path);
    close_fd(&plan->file.fd);
    return plan;
}

struct module_plan *module_plan_create(const struct function_finder *finder, pid_t pid,
                                       const struct mapping *mapping, struct wanted_functions *wanted) {
    struct module_plan *plan = module_plan_open(finder, pid, mapping);
    if (!DECODES_X86 || !plan->searched)
        return plan;
    struct planner planner = {plan, &plan->file.image};
    for (size_t i = 0; i < wanted->count; i++)
        add_candidates(&planner, finder, wanted->items[i].name, HOOK_TIMES, i);
    plan->hides_loads = is_loader(plan);
    for (size_t i = 0; i < COUNT_OF(watched) && is_part_of_glibc(plan); i++)
        add_candidates(&planner, finder, watched[i].name, watched[i].role, 0);
    cfi_init(planner.image, &planner.cfi);
    plan_candidates(&planner, wanted);
    cfi_deinit(&planner.cfi);
    ARRAY_FREE(planner.candidates);
    ARRAY_FREE(planner.long_jumps);
    return plan;
}

void module_plan_destroy(const struct function_finder *finder, struct module_plan *plan) {
    if (plan->searched)
        finder->close(plan->searched);
    mapped_file_close(&plan->file);
    ARRAY_FREE(plan->patches);
    free(plan->path);
    free(plan);
}
