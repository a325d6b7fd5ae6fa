#include "binary/pe_image.h"

#include <elf.h>

enum {
    SIGNATURE_OFFSET_AT = 0x3c,
    MAGIC_32 = 0x10b,
    MAGIC_64 = 0x20b,
    IS_DLL = 0x2000,
    SECTION_SIZE = 40,
    SYMBOL_SIZE = 18,
    DEBUG_ENTRY_SIZE = 28,
    DEBUG_CODEVIEW = 2,
    SECTION_IS_DISCARDABLE = 0x02000000,
    SECTION_IS_EXECUTABLE = 0x20000000,
};

/* A long name is in the string table. One of eight letters has no end of its own. */
static const char *section_name(const struct elf_image *image, struct span field) {
    static const char *const full_length[] = {".buildid", ".textbss"};
    char text[9] = "";
    for (size_t i = 0; i < field.size; i++)
        text[i] = (char)field.bytes[i];
    struct cursor name =
        *text == '/' ? cursor_at(image->pe.strings, strtoull(text + 1, NULL, 10)) : cursor_over(field);
    for (size_t i = 0; i < COUNT_OF(full_length); i++)
        if (!strcmp(text, full_length[i]))
            return full_length[i];
    return cursor_text(&name);
}

static void add_section(struct elf_image *image, struct cursor header) {
    const char *name = section_name(image, cursor_take(&header, 8));
    uint64_t memory_size = cursor_u32(&header), address = image->pe.base + cursor_u32(&header);
    uint64_t padded_size = cursor_u32(&header), file_offset = cursor_u32(&header);
    cursor_take(&header, 12); /* relocations and line numbers */
    uint32_t traits = cursor_u32(&header);
    memory_size = memory_size ? memory_size : padded_size;
    uint64_t file_size = file_offset ? LESSER(padded_size, memory_size) : 0;
    bool is_code = traits & SECTION_IS_EXECUTABLE, is_kept = !(traits & SECTION_IS_DISCARDABLE);
    struct span bytes = span_part(image->file, file_offset, file_size);
    image->pe.is_cut |= bytes.size < file_size;
    ARRAY_PUSH(image->sections,
               (struct elf_section){name, SHT_PROGBITS, 0,
                                    (is_code ? SHF_EXECINSTR : 0U) | (is_kept ? SHF_ALLOC : 0U), address,
                                    file_offset, memory_size, bytes});
    ARRAY_PUSH(image->segments, (struct elf_segment){PT_LOAD, is_code ? PF_X : 0, file_offset, address,
                                                     file_size, memory_size});
}

static void read_optional_header(struct elf_image *image, struct span header) {
    bool is_wide = span_number(header, 0, 2) == MAGIC_64;
    image->word_size = is_wide ? 8 : 4;
    image->arch = is_wide && image->pe.machine == PE_X86_64 ? arch_by_id(ARCH_X86_64) : NULL;
    image->pe.base = span_number(header, is_wide ? 24 : 28, image->word_size);
    image->pe.memory_size = (uint32_t)span_number(header, 56, 4);
    image->pe.checksum = (uint32_t)span_number(header, 64, 4);
    struct span directories = span_from(header, is_wide ? 112 : 96);
    uint64_t count = span_number(header, is_wide ? 108 : 92, 4);
    image->pe.directories = span_part(directories, 0, LESSER(8 * count, directories.size));
}

bool pe_image_init(struct span file, struct elf_image *image) {
    *image = (struct elf_image){.file = file};
    struct cursor header = cursor_at(file, span_number(file, SIGNATURE_OFFSET_AT, 4));
    if (span_number(file, 0, 2) != ('M' | 'Z' << 8) || cursor_u32(&header) != ('P' | 'E' << 8))
        return false;
    image->pe.machine = cursor_u16(&header);
    uint16_t section_count = cursor_u16(&header);
    image->pe.time_stamp = cursor_u32(&header);
    uint64_t symbols_at = cursor_u32(&header), symbols_size = (uint64_t)cursor_u32(&header) * SYMBOL_SIZE;
    uint16_t optional_size = cursor_u16(&header);
    image->pe.is_library = cursor_u16(&header) & IS_DLL;
    struct span optional = cursor_take(&header, optional_size);
    uint64_t magic = span_number(optional, 0, 2);
    if (header.failed || (magic != MAGIC_32 && magic != MAGIC_64))
        return false;
    image->is_pe = true;
    read_optional_header(image, optional);
    if (symbols_at) {
        image->pe.symbols = span_part(file, symbols_at, symbols_size);
        image->pe.strings = span_from(file, symbols_at + symbols_size);
    }
    for (; section_count && header.left >= SECTION_SIZE; section_count--)
        add_section(image, cursor_over(cursor_take(&header, SECTION_SIZE)));
    image->pe.is_cut |= section_count > 0;
    return true;
}

static uint64_t directory_address(const struct elf_image *image, enum pe_directory directory) {
    return image->pe.base + span_number(image->pe.directories, 8 * (uint64_t)directory, 4);
}

struct span pe_directory(const struct elf_image *image, enum pe_directory directory) {
    struct span rest = elf_bytes_at(image, directory_address(image, directory));
    return span_part(rest, 0,
                     LESSER(span_number(image->pe.directories, 8 * (uint64_t)directory + 4, 4), rest.size));
}

struct pe_debug_link pe_debug_link(const struct elf_image *image) {
    for (struct cursor entries = cursor_over(pe_directory(image, PE_DEBUG)); entries.left;) {
        struct span entry = cursor_take(&entries, DEBUG_ENTRY_SIZE);
        struct cursor link = pe_cursor(image, (uint32_t)span_number(entry, 20, 4));
        link.left = (size_t)LESSER(link.left, span_number(entry, 16, 4));
        if (span_number(entry, 12, 4) != DEBUG_CODEVIEW ||
            !span_equal(cursor_take(&link, 4), (struct span){(const uint8_t *)"RSDS", 4}))
            continue;
        struct span id = cursor_take(&link, PE_GUID_SIZE + sizeof(uint32_t));
        return (struct pe_debug_link){id, cursor_text(&link)};
    }
    return (struct pe_debug_link){.path = ""};
}

static struct span table_at(const struct elf_image *image, struct span exports, uint64_t field) {
    return elf_bytes_at(image, image->pe.base + span_number(exports, field, 4));
}

bool pe_next_export(const struct elf_image *image, uint32_t *position, struct pe_export *export) {
    struct span exports = pe_directory(image, PE_EXPORTS), addresses = table_at(image, exports, 28),
                names = table_at(image, exports, 32), ordinals = table_at(image, exports, 36);
    for (uint64_t count = LESSER(span_number(exports, 24, 4), names.size / 4); *position < count;) {
        uint64_t index = (*position)++;
        struct cursor name = pe_cursor(image, (uint32_t)span_number(names, 4 * index, 4));
        *export = (struct pe_export){image->pe.base +
                                         span_number(addresses, 4 * span_number(ordinals, 2 * index, 2), 4),
                                     cursor_text(&name)};
        bool is_forwarded = export->address - directory_address(image, PE_EXPORTS) < exports.size;
        if (*export->name && !is_forwarded && elf_code_segment(image, export->address))
            return true;
    }
    return false;
}
