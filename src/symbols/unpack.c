#include "symbols/unpack.h"

#include <elf.h>

#define MAX_UNPACKED_SECTION ((uint64_t)4 << 30)

static const char *const needed_sections[] = {
    ".debug_info", ".debug_abbrev",      ".debug_str",    ".debug_line",     ".debug_line_str",
    ".debug_addr", ".debug_str_offsets", ".debug_ranges", ".debug_rnglists",
};

bool has_compressed_dwarf(const struct elf_file *file) {
    for (size_t i = 0; i < COUNT_OF(needed_sections); i++) {
        const struct elf_section *section = elf_section_named(&file->image, needed_sections[i]);
        if (section && section->flags & SHF_COMPRESSED)
            return true;
    }
    return false;
}

static bool append_section(const struct elf_section *section, unsigned word_size, struct buffer *unpacked) {
    if (!(section->flags & SHF_COMPRESSED)) {
        buffer_bytes(unpacked, section->bytes.bytes, section->bytes.size);
        return true;
    }
    struct cursor cursor = cursor_over(section->bytes);
    uint32_t method = (uint32_t)cursor_unsigned(&cursor, word_size);
    uint64_t size = cursor_unsigned(&cursor, word_size);
    cursor_take(&cursor, word_size); /* the alignment */
    struct span packed = cursor_rest(&cursor);
    if (cursor.failed || size > MAX_UNPACKED_SECTION)
        return false;
    ARRAY_RESERVE(*unpacked, unpacked->count + size);
    uint8_t *into = unpacked->items + unpacked->count;
    unpacked->count += size;
    return inflate_section(method, packed, into, size);
}

bool unpack_dwarf(const struct elf_file *file, struct buffer *unpacked) {
    Elf64_Shdr sections[COUNT_OF(needed_sections) + 2] = {0};
    uint16_t count = 1;
    AUTO_BUFFER names = {0};
    buffer_byte(&names, 0);
    ARRAY_EXTEND(*unpacked, sizeof(Elf64_Ehdr) + sizeof sections);
    for (size_t i = 0; i < COUNT_OF(needed_sections); i++) {
        const struct elf_section *section = elf_section_named(&file->image, needed_sections[i]);
        size_t offset = unpacked->count;
        if (!section)
            continue;
        if (!append_section(section, file->image.word_size, unpacked))
            return false;
        sections[count++] = (Elf64_Shdr){(uint32_t)names.count, SHT_PROGBITS, .sh_offset = offset,
                                         .sh_size = unpacked->count - offset};
        buffer_terminated(&names, needed_sections[i]);
    }
    sections[count] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = unpacked->count, .sh_size = names.count};
    buffer_bytes(unpacked, names.items, names.count);
    /* DWARF gives its own address size, so a 64-bit wrapper serves for every file. */
    Elf64_Ehdr header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_DYN,
                         .e_version = EV_CURRENT,
                         .e_shoff = sizeof header,
                         .e_ehsize = sizeof header,
                         .e_shentsize = sizeof *sections,
                         .e_shnum = (uint16_t)(count + 1),
                         .e_shstrndx = count};
    memcpy(unpacked->items, &header, sizeof header);
    memcpy(unpacked->items + sizeof header, sections, sizeof sections);
    return true;
}
