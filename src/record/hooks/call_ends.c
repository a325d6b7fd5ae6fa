#include "record/hooks/call_ends.h"

#include "record/hooks/plan.h"
#include "record/hooks/x86_patch.h"

#include <elf.h>

enum { MOST_PARTS = 16, MOST_RETURN_SITES = 3, DIRECT_CALL = 0xe8 };

struct part {
    uint64_t start, end;
};

/* A function is its body, and the cold parts that this jumps to. */
struct sweep {
    const struct elf_image *image;
    struct cfi cfi;
    struct part parts[MOST_PARTS];
    size_t part_count;
    bool loops_to_start;
    struct call_ends *ends;
};

/* True too if that is unknown, as in a PLT. */
static bool has_no_frame_at(struct sweep *sweep, uint64_t address) {
    struct fde fde;
    struct rule_row row;
    return !cfi_find(&sweep->cfi, address, &fde) || !cfi_row_at(&fde, address, &row) ||
           row.cfa.kind != RULE_REGISTER || starts_like_a_function(&fde, address, sweep->image->arch);
}

static void follow_jump(struct sweep *sweep, uint64_t target) {
    sweep->loops_to_start |= target == sweep->parts[0].start;
    for (size_t i = 0; i < sweep->part_count; i++)
        if (target >= sweep->parts[i].start && target < sweep->parts[i].end)
            return;
    struct fde fde;
    if (has_no_frame_at(sweep, target) || sweep->part_count == MOST_PARTS ||
        !cfi_find(&sweep->cfi, target, &fde))
        sweep->ends->has_tail_calls = true;
    else
        sweep->parts[sweep->part_count++] = (struct part){fde.start, fde.end};
}

static void sweep_part(struct sweep *sweep, struct part part) {
    for (uint64_t at = part.start; at < part.end && elf_code_segment(sweep->image, at);) {
        struct instruction instruction = x86_decode(sweep->image->arch, elf_bytes_at(sweep->image, at), at);
        if (instruction.flow == FLOW_RETURN)
            ARRAY_PUSH(sweep->ends->returns, at);
        else if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
            follow_jump(sweep, instruction.target);
        else if (instruction.flow == FLOW_JUMP_COMPUTED || instruction.flow == FLOW_JUMP_IMPORTED)
            sweep->ends->has_tail_calls |= has_no_frame_at(sweep, at);
        at += GREATER(instruction.size, 1U);
    }
}

/* Where a caller comes by a jump, as from a catch block, a breakpoint would end a call that never returned.
 */
static bool is_reached_only_by_return(struct sweep *sweep, uint64_t site) {
    struct fde caller;
    if (!cfi_find(&sweep->cfi, site - 1, &caller) || site >= caller.end)
        return false;
    struct jumps jumps = {0}, tables = {0};
    x86_find_jumps(span_part(elf_bytes_at(sweep->image, caller.start), 0, caller.end - caller.start),
                   caller.start, &jumps, &tables);
    ARRAY_EACH (segment, sweep->image->segments)
        if (segment->type == PT_LOAD && segment->flags & PF_X)
            x86_find_long_jumps(elf_bytes_at(sweep->image, segment->address), segment->address, &site, 1,
                                &jumps);
    bool is_only = !tables.count;
    ARRAY_EACH (jump, jumps)
        is_only &= jump->target != site;
    ARRAY_FREE(jumps);
    ARRAY_FREE(tables);
    return is_only;
}

static void find_return_sites(struct sweep *sweep, uint64_t function, struct addresses *sites) {
    ARRAY_EACH (segment, sweep->image->segments) {
        if (segment->type != PT_LOAD || !(segment->flags & PF_X))
            continue;
        struct span code = elf_bytes_at(sweep->image, segment->address);
        for (size_t at = 0; at + JUMP_SIZE <= code.size; at++) {
            if (code.bytes[at] != DIRECT_CALL)
                continue;
            struct cursor distance = cursor_at(code, at + 1);
            uint64_t site = segment->address + at + JUMP_SIZE;
            if (site + (uint64_t)cursor_signed(&distance, 4) == function)
                ARRAY_PUSH(*sites, site);
        }
    }
    bool are_usable = sites->count <= MOST_RETURN_SITES;
    ARRAY_EACH (site, *sites)
        are_usable = are_usable && is_reached_only_by_return(sweep, *site);
    sites->count = are_usable ? sites->count : 0;
}

const char *call_ends_find(const struct elf_image *image, const struct found_function *function,
                           struct call_ends *ends) {
    *ends = (struct call_ends){0};
    struct sweep sweep = {image, .part_count = 1, .ends = ends};
    cfi_init(image, &sweep.cfi);
    uint64_t size;
    const char *refusal =
        DECODES_X86 ? measure_function(image, &sweep.cfi, function, &size) : "it cannot be decoded";
    if (!refusal) {
        sweep.parts[0] = (struct part){function->address, function->address + size};
        for (size_t i = 0; i < sweep.part_count; i++)
            sweep_part(&sweep, sweep.parts[i]);
        find_return_sites(&sweep, function->address, &ends->return_sites);
    }
    cfi_deinit(&sweep.cfi);
    return sweep.loops_to_start ? "it jumps to its own start, which a breakpoint cannot tell from a call"
                                : refusal;
}

void call_ends_deinit(struct call_ends *ends) {
    ARRAY_FREE(ends->returns);
    ARRAY_FREE(ends->return_sites);
}
