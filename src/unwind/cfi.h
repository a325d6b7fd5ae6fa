/* A module's call frame information: .eh_frame, and .debug_frame for code that it leaves out.
 * Each FDE (frame description entry) covers one function, which is also how stripped code is grouped. */
#pragma once
#include "binary/elf_image.h"
#include "unwind/rule.h"

struct cfi_entry {
    uint64_t start, offset;
};

struct cfi_section {
    struct span bytes;
    uint64_t address;
    unsigned word_size;
    bool is_debug_frame;
    /* The linker's sorted table from .eh_frame_hdr. Static programs have none, and get `index` instead. */
    struct span table;
    uint64_t table_origin;
    bool is_indexed;
    ARRAY(struct cfi_entry) index;
};

struct cfi {
    struct cfi_section sections[2];
};

struct fde {
    uint64_t start, end;
    const struct cfi_section *section;
    struct span initial_program, program;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool is_signal_frame;
};

void cfi_init(const struct elf_image *image, struct cfi *cfi);
void cfi_deinit(struct cfi *cfi);

bool cfi_find(struct cfi *cfi, uint64_t address, struct fde *fde);
/* Narrows [*start, *end) to the stretch around `address` that no FDE covers. */
void cfi_narrow_to_gap(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);

/* Runs the FDE's program up to `address`. False if it is damaged. */
bool cfi_row_at(const struct fde *fde, uint64_t address, struct rule_row *row);

/* `cursor` is inside the section. */
uint64_t cfi_read_pointer(const struct cfi_section *section, uint8_t encoding, struct cursor *cursor);
