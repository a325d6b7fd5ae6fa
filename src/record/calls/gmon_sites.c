#include "record/calls/gmon_sites.h"

#include "unwind/module.h"

enum { LONGEST_PROLOGUE = 128 };

static enum call_kind call_before(const struct elf_image *image, uint64_t address, uint64_t *target) {
    struct code code = code_of_image(image);
    enum call_kind kind = image->arch ? code_call_before(&code, address, target) : CALL_NONE;
    *target = kind == CALL_DIRECT ? arch_code_address(image->arch, *target) : 0;
    return kind;
}

bool gmon_arc_follows_call(const struct elf_image *image, const struct gmon_arc *arc) {
    uint64_t target;
    return call_before(image, arch_code_address(image->arch, arc->to_address), &target) != CALL_NONE;
}

uint64_t gmon_arc_site(const struct elf_image *image, const struct gmon_arc *arc) {
    uint64_t site = arc->from_address + image->word_size, least_distance = UINT64_MAX;
    for (uint64_t at = arc->from_address; at < arc->from_address + 2ULL * image->word_size; at++) {
        uint64_t target = 0;
        enum call_kind kind = call_before(image, at, &target);
        uint64_t distance =
            kind == CALL_DIRECT ? LESSER(arc->to_address - target, LONGEST_PROLOGUE + 1) : LONGEST_PROLOGUE;
        if (kind != CALL_NONE && distance < least_distance) {
            least_distance = distance;
            site = at;
        }
    }
    return site;
}
