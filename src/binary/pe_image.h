/* Windows' programs and libraries. Each section is also a segment, at the address that the file asks for,
 * which is the one that its DWARF uses. */
#pragma once
#include "binary/elf_image.h"

enum pe_machine { PE_X86 = 0x14c, PE_X86_64 = 0x8664 };
enum pe_directory { PE_EXPORTS, PE_IMPORTS, PE_FUNCTIONS = 3, PE_DEBUG = 6, PE_MANAGED = 14 };

/* False if the bytes are not PE. They need only be as long as the headers. Only x86-64 gets an `arch`. */
bool pe_image_init(struct span file, struct elf_image *image);

/* Empty if there is none. */
struct span pe_directory(const struct elf_image *image, enum pe_directory directory);

static inline struct cursor pe_cursor(const struct elf_image *image, uint32_t relative_address) {
    return cursor_over(elf_bytes_at(image, image->pe.base + relative_address));
}

enum { PE_GUID_SIZE = 16 };

struct pe_debug_link {
    struct span id;   /* a GUID and an age, which are its build id; empty if there are none */
    const char *path; /* of its PDB file, as the linker wrote it; or "" */
};

struct pe_debug_link pe_debug_link(const struct elf_image *image);

struct pe_export {
    uint64_t address;
    const char *name;
};

/* Steps through the exports that have a name and are code, starting with *position at 0. */
bool pe_next_export(const struct elf_image *image, uint32_t *position, struct pe_export *export);
