#include "exchange/import/gmon_match.h"

#include "base/text.h"
#include "record/calls/gmon_sites.h"

#include <elf.h>
#include <inttypes.h>

enum { RANGE_ROUNDING = 16, LONGEST_PROLOGUE = 256 };

bool is_linked_statically(const struct elf_image *image) {
    return !elf_segment_of_type(image, PT_INTERP);
}

struct landmarks {
    bool has_symbols, starts_profiling;
    uint64_t text_end; /* the linker's etext, or 0 */
};

static struct landmarks find_landmarks(const struct elf_image *image) {
    struct landmarks found = {0};
    ARRAY_EACH (section, image->sections) {
        struct symbol symbol;
        bool is_table = section->type == SHT_SYMTAB || section->type == SHT_DYNSYM;
        for (uint64_t index = 1; is_table && symbol_read(image, section, index, &symbol); index++) {
            const char *name = symbol.name + strspn(symbol.name, "_");
            found.has_symbols = true;
            found.starts_profiling |= starts_with(name, "monstartup") || starts_with(name, "mcleanup");
            found.text_end = !strcmp(name, "etext") && symbol.address ? symbol.address : found.text_end;
        }
    }
    return found;
}

static uint64_t end_of_code(const struct elf_image *image) {
    uint64_t end = 0;
    ARRAY_EACH (section, image->sections)
        if (section->flags & SHF_EXECINSTR)
            end = GREATER(end, section->address + section->size);
    const struct elf_segment *segment = elf_code_segment(image, image->entry_address);
    return end || !segment ? end : segment->address + segment->memory_size;
}

bool gmon_arc_fits(struct gmon_program program, const struct gmon_arc *arc) {
    if (program.image->arch)
        return gmon_arc_follows_call(program.image, arc);
    /* With no decoder, it is at least near the start of a function. */
    const struct symbol *callee = symbol_covering(program.symbols, arc->to_address);
    return callee ? arc->to_address - callee->address < LONGEST_PROLOGUE
                  : elf_code_segment(program.image, arc->to_address) != NULL;
}

static bool has_other_word_size(struct span file, unsigned word_size, const struct gmon *as_read) {
    struct gmon other;
    if ((!as_read->is_cut && !as_read->unread_bytes) || !gmon_init(file, word_size == 8 ? 4 : 8, &other))
        return false;
    gmon_deinit(&other);
    return true;
}

#define OTHER_BUILD "does not match %s: "
#define GIVE_SAME " Give the build that wrote it, or run this one again."

static bool check_addresses(const struct gmon *gmon, struct gmon_program program, struct error *error) {
    struct landmarks landmarks = find_landmarks(program.image);
    if (landmarks.has_symbols && !landmarks.starts_profiling)
        return FAIL(error, OTHER_BUILD "that program was not linked with -pg, so it cannot have written it.",
                    program.path);
    uint64_t end = landmarks.text_end ? landmarks.text_end : end_of_code(program.image), covered = 0;
    ARRAY_EACH (histogram, gmon->histograms)
        covered = GREATER(covered, histogram->high_address);
    if (covered && covered - end >= RANGE_ROUNDING)
        return FAIL(error,
                    OTHER_BUILD "it is of code that ends at 0x%" PRIx64
                                ", and that program's ends at 0x%" PRIx64 "." GIVE_SAME,
                    program.path, covered, end);
    size_t misfit_count = 0;
    ARRAY_EACH (arc, gmon->arcs)
        misfit_count += !gmon_arc_fits(program, arc);
    /* A few are damage. */
    return 5 * misfit_count <= gmon->arcs.count ||
           FAIL(error,
                OTHER_BUILD "%zu of its %zu calls lead to places where that program counts none." GIVE_SAME,
                program.path, misfit_count, gmon->arcs.count);
}

bool gmon_read_for(struct span file, struct gmon_program program, struct gmon *gmon, struct error *error) {
    const struct elf_image *image = program.image;
    gmon_init_partial(file, image->word_size, gmon);
    if (gmon->version != GMON_VERSION)
        return FAIL(error, "has version %" PRIu32 " of the gmon format, and this whyslow reads version %d.",
                    gmon->version, GMON_VERSION);
    if (gmon->is_big_endian != image->is_big_endian)
        return FAIL(error,
                    OTHER_BUILD "it is from a %s-endian machine, and that program is not for one." GIVE_SAME,
                    program.path, gmon->is_big_endian ? "big" : "little");
    if (has_other_word_size(file, image->word_size, gmon))
        return FAIL(error, OTHER_BUILD "it is of a %d-bit program, and that one is %u-bit." GIVE_SAME,
                    program.path, image->word_size == 8 ? 32 : 64, 8 * image->word_size);
    if (!gmon->histograms.count && !gmon->arcs.count)
        return FAIL(error, "is damaged or cut short, and nothing in it can be read. Run the program again.");
    return check_addresses(gmon, program, error);
}
