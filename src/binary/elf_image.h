/* The parts of an ELF file that recording needs: segments, sections and the build id.
 * It reads 32- and 64-bit files of either byte order in place, and trusts nothing in them.
 * binary/pe_image.h describes Windows' files in the same terms, so that the layers above need not tell. */
#pragma once
#include "arch/arch.h"
#include "base/cursor.h"

struct elf_segment {
    uint32_t type, flags;
    uint64_t file_offset, address, file_size, memory_size;
};

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, file_offset, size;
    struct span bytes; /* empty if they are not in this file */
};

struct pe_headers {
    uint64_t base; /* where it asks to be loaded. Its own addresses count from there */
    uint32_t memory_size, time_stamp, checksum;
    uint16_t machine;
    bool is_library, is_cut; /* the latter: the file ends within a section */
    struct span directories;
    struct span symbols, strings; /* COFF's, which MinGW leaves in */
};

struct elf_image {
    struct span file;
    const struct arch *arch; /* NULL if it is not supported */
    unsigned word_size;
    bool is_big_endian;
    uint64_t entry_address;
    ARRAY(struct elf_segment) segments;
    ARRAY(struct elf_section) sections; /* none if the table is missing or damaged */
    uint64_t section_table_offset, section_header_size;
    bool is_pe;
    struct pe_headers pe;
};

/* False if the bytes are not ELF. The image points into them. */
bool elf_image_init(struct span file, struct elf_image *image);
void elf_image_deinit(struct elf_image *image);

static inline struct cursor elf_cursor(const struct elf_image *image, struct span bytes, uint64_t offset) {
    return cursor_in_order(span_from(bytes, offset), image->is_big_endian);
}

const struct elf_section *elf_section_named(const struct elf_image *image, const char *name);
const struct elf_segment *elf_segment_of_type(const struct elf_image *image, uint32_t type);
/* The bytes from `address` to the end of its segment. */
struct span elf_bytes_at(const struct elf_image *image, uint64_t address);
/* Little-endian, as the code of every supported processor is; 0 if it is not in the file. */
static inline uint32_t elf_u32_at(const struct elf_image *image, uint64_t address) {
    return (uint32_t)span_number(elf_bytes_at(image, address), 0, sizeof(uint32_t));
}
/* The executable segment that holds `address`, or NULL. */
const struct elf_segment *elf_code_segment(const struct elf_image *image, uint64_t address);
/* What to add to a file offset in an executable mapping of that range to get the file's own address. */
bool elf_offset_to_address(const struct elf_image *image, uint64_t file_offset, uint64_t size,
                           uint64_t *difference);

struct elf_export {
    uint64_t address, size; /* 0 if there is none of that name */
};

struct elf_export elf_export(const struct elf_image *image, const char *name);

struct span elf_build_id(const struct elf_image *image);
/* Tells builds apart where there is no build id. Stripping does not change it. Never 0. */
uint64_t elf_code_fingerprint(const struct elf_image *image);
