#include "binary/elf_image.h"

#include "base/checksum.h"
#include "binary/pe_image.h"

#include <elf.h>

static struct elf_segment read_segment(struct cursor *cursor, unsigned word_size) {
    struct elf_segment segment = {.type = cursor_u32(cursor)};
    if (word_size == 8)
        segment.flags = cursor_u32(cursor);
    segment.file_offset = cursor_unsigned(cursor, word_size);
    segment.address = cursor_unsigned(cursor, word_size);
    cursor_take(cursor, word_size); /* the physical address */
    segment.file_size = cursor_unsigned(cursor, word_size);
    segment.memory_size = cursor_unsigned(cursor, word_size);
    if (word_size == 4)
        segment.flags = cursor_u32(cursor);
    return segment;
}

static bool read_section(const struct elf_image *image, uint64_t index, struct span names,
                         struct elf_section *section) {
    struct cursor cursor = elf_cursor(image, span_from(image->file, image->section_table_offset),
                                      index * image->section_header_size);
    struct cursor name = cursor_at(names, cursor_u32(&cursor));
    section->name = cursor_text(&name);
    section->type = cursor_u32(&cursor);
    section->flags = cursor_unsigned(&cursor, image->word_size);
    section->address = cursor_unsigned(&cursor, image->word_size);
    section->file_offset = cursor_unsigned(&cursor, image->word_size);
    section->size = cursor_unsigned(&cursor, image->word_size);
    section->link = cursor_u32(&cursor);
    section->bytes =
        span_part(image->file, section->file_offset, section->type == SHT_NOBITS ? 0 : section->size);
    return !cursor.failed;
}

static void read_sections(struct elf_image *image, uint64_t count, uint64_t names_index) {
    struct elf_section first, names, section;
    if (!image->section_table_offset || image->section_header_size < sizeof(Elf32_Shdr) ||
        !read_section(image, 0, (struct span){0}, &first))
        return;
    /* Counts that do not fit the file header are kept in the first section's. */
    if (!count)
        count = first.size;
    if (!read_section(image, names_index == SHN_XINDEX ? first.link : names_index, (struct span){0}, &names))
        return;
    for (uint64_t i = 0; i < count && read_section(image, i, names.bytes, &section); i++)
        ARRAY_PUSH(image->sections, section);
}

bool elf_image_init(struct span file, struct elf_image *image) {
    *image = (struct elf_image){.file = file};
    struct cursor header = cursor_over(file);
    const uint8_t *identity = cursor_take(&header, EI_NIDENT).bytes;
    if (!identity || memcmp(identity, ELFMAG, SELFMAG) != 0 ||
        (identity[EI_DATA] != ELFDATA2LSB && identity[EI_DATA] != ELFDATA2MSB) ||
        (identity[EI_CLASS] != ELFCLASS32 && identity[EI_CLASS] != ELFCLASS64))
        return false;
    unsigned word_size = image->word_size = identity[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    header.is_big_endian = image->is_big_endian = identity[EI_DATA] == ELFDATA2MSB;
    cursor_take(&header, 2); /* type */
    uint16_t machine = cursor_u16(&header);
    image->arch = image->is_big_endian ? NULL : arch_by_elf(machine, word_size);
    cursor_take(&header, 4); /* version */
    image->entry_address = cursor_unsigned(&header, word_size);
    struct span segment_table = span_from(file, cursor_unsigned(&header, word_size));
    image->section_table_offset = cursor_unsigned(&header, word_size);
    cursor_take(&header, 6); /* flags, header size */
    uint64_t segment_size = cursor_u16(&header), segment_count = cursor_u16(&header);
    image->section_header_size = cursor_u16(&header);
    uint64_t section_count = cursor_u16(&header), names_index = cursor_u16(&header);
    if (header.failed)
        return false;

    for (uint64_t i = 0; i < segment_count && segment_size >= sizeof(Elf32_Phdr); i++) {
        struct cursor cursor = elf_cursor(image, segment_table, i * segment_size);
        struct elf_segment segment = read_segment(&cursor, word_size);
        if (!cursor.failed)
            ARRAY_PUSH(image->segments, segment);
    }
    read_sections(image, section_count, names_index);
    return true;
}

void elf_image_deinit(struct elf_image *image) {
    ARRAY_FREE(image->segments);
    ARRAY_FREE(image->sections);
}

const struct elf_section *elf_section_named(const struct elf_image *image, const char *name) {
    ARRAY_EACH (section, image->sections)
        if (!strcmp(section->name, name))
            return section;
    return NULL;
}

const struct elf_segment *elf_segment_of_type(const struct elf_image *image, uint32_t type) {
    ARRAY_EACH (segment, image->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

static struct span segment_bytes(const struct elf_image *image, const struct elf_segment *segment) {
    struct span rest = span_from(image->file, segment->file_offset);
    return span_part(rest, 0, LESSER(segment->file_size, rest.size));
}

struct span elf_bytes_at(const struct elf_image *image, uint64_t address) {
    ARRAY_EACH (segment, image->segments)
        if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
            return span_from(segment_bytes(image, segment), address - segment->address);
    return (struct span){0};
}

static bool is_code(const struct elf_segment *segment) {
    return segment->type == PT_LOAD && (segment->flags & PF_X);
}

const struct elf_segment *elf_code_segment(const struct elf_image *image, uint64_t address) {
    ARRAY_EACH (segment, image->segments)
        if (is_code(segment) && address - segment->address < segment->memory_size)
            return segment;
    return NULL;
}

bool elf_offset_to_address(const struct elf_image *image, uint64_t file_offset, uint64_t size,
                           uint64_t *difference) {
    /* lld lets segments share a page of the file, so the executable one is looked for first. */
    for (int any_kind = 0; any_kind < 2; any_kind++) {
        ARRAY_EACH (segment, image->segments) {
            if ((any_kind ? segment->type == PT_LOAD : is_code(segment)) &&
                segment->file_offset < file_offset + size &&
                file_offset < segment->file_offset + segment->file_size) {
                *difference = segment->address - segment->file_offset;
                return true;
            }
        }
    }
    return false;
}

static struct span build_id_in_notes(const struct elf_image *image, struct span notes) {
    for (struct cursor cursor = elf_cursor(image, notes, 0); cursor.left;) {
        uint32_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor), type = cursor_u32(&cursor);
        struct span name = cursor_take(&cursor, name_size);
        cursor_take(&cursor, -name_size % 4);
        struct span contents = cursor_take(&cursor, size);
        if (type == NT_GNU_BUILD_ID && span_equal(name, (struct span){(const uint8_t *)"GNU", 4}))
            return contents;
        cursor_take(&cursor, -size % 4);
    }
    return (struct span){0};
}

struct span elf_build_id(const struct elf_image *image) {
    if (image->is_pe)
        return pe_debug_link(image).id;
    /* Sections come first: in a separate debug file the segments may no longer point at anything. */
    struct span id = {0};
    ARRAY_EACH (section, image->sections)
        if (!id.size && section->type == SHT_NOTE)
            id = build_id_in_notes(image, section->bytes);
    ARRAY_EACH (segment, image->segments)
        if (!id.size && segment->type == PT_NOTE)
            id = build_id_in_notes(image, segment_bytes(image, segment));
    return id;
}

uint64_t elf_code_fingerprint(const struct elf_image *image) {
    uint32_t checksum = 0;
    uint64_t size = 0;
    ARRAY_EACH (segment, image->segments) {
        if (!is_code(segment))
            continue;
        /* Stripping rewrites the file header, which older linkers put in the code's segment. */
        checksum = checksum_update(checksum, span_from(segment_bytes(image, segment),
                                                       segment->file_offset ? 0 : sizeof(Elf64_Ehdr)));
        size += segment->file_size;
    }
    return (size + 1) << 32 | checksum;
}

struct elf_export elf_export(const struct elf_image *image, const char *name) {
    const struct elf_section *table = elf_section_named(image, ".dynsym");
    struct span names = table && table->link < image->sections.count
                            ? image->sections.items[table->link].bytes
                            : (struct span){0};
    size_t length = strlen(name) + 1;
    bool is_wide = image->word_size == 8;
    if (!names.size || !memmem(names.bytes, names.size, name, length))
        return (struct elf_export){0};
    for (struct cursor entries = elf_cursor(image, table->bytes, 0); entries.left;) {
        struct span entry = cursor_take(&entries, is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
        struct cursor start = elf_cursor(image, entry, 0),
                      section = elf_cursor(image, entry, is_wide ? 6 : 14),
                      extent = elf_cursor(image, entry, is_wide ? 8 : 4);
        if (!span_equal(span_part(names, cursor_u32(&start), length),
                        (struct span){(const uint8_t *)name, length}) ||
            cursor_u16(&section) == SHN_UNDEF)
            continue;
        uint64_t address = cursor_unsigned(&extent, image->word_size);
        return (struct elf_export){address, cursor_unsigned(&extent, image->word_size)};
    }
    return (struct elf_export){0};
}
