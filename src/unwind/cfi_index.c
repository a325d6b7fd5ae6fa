/* Finds and parses the FDE for an address. */
#include "unwind/cfi.h"
#include "unwind/dwarf_codes.h"

#include <elf.h>

static uint64_t read_number(uint8_t encoding, unsigned word_size, struct cursor *cursor) {
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_WORD:
        return cursor_unsigned(cursor, word_size);
    case POINTER_ULEB:
        return cursor_uleb(cursor);
    case POINTER_SLEB:
        return (uint64_t)cursor_sleb(cursor);
    case POINTER_U16 ... POINTER_U64:
        return cursor_unsigned(cursor, (size_t)1 << ((encoding & 7) - 1));
    case POINTER_S16 ... POINTER_S64:
        return (uint64_t)cursor_signed(cursor, (size_t)1 << ((encoding & 7) - 1));
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_pointer(const struct cfi_section *section, uint8_t encoding, struct cursor *cursor) {
    uint64_t here = section->address + (uint64_t)((uintptr_t)cursor->at - (uintptr_t)section->bytes.bytes);
    uint64_t value = read_number(encoding, section->word_size, cursor);
    if ((encoding & POINTER_ORIGIN_MASK) == POINTER_FROM_HERE)
        value += here;
    else if (encoding & POINTER_ORIGIN_MASK)
        cursor_fail(cursor);
    return section->word_size == 4 ? (uint32_t)value : value;
}

/* A CIE (common information entry) or an FDE. */
struct entry {
    struct cursor body;
    bool is_common;
    uint64_t common_offset, next_offset;
};

static bool read_entry(const struct cfi_section *section, uint64_t offset, struct entry *entry) {
    struct cursor cursor = cursor_at(section->bytes, offset);
    uint64_t length = cursor_u32(&cursor);
    bool is_long = length == UINT32_MAX;
    if (is_long)
        length = cursor_u64(&cursor);
    uint64_t body_offset = section->bytes.size - cursor.left;
    entry->body = cursor_over(cursor_take(&cursor, length));
    entry->next_offset = body_offset + length;
    bool has_long_id = is_long && section->is_debug_frame;
    uint64_t id = cursor_unsigned(&entry->body, has_long_id ? 8 : 4);
    entry->is_common = id == (!section->is_debug_frame ? 0 : has_long_id ? UINT64_MAX : UINT32_MAX);
    entry->common_offset = section->is_debug_frame ? id : body_offset - id;
    return !cursor.failed && !entry->body.failed;
}

static bool read_augmentation(const char *letters, struct cursor data, struct fde *fde) {
    for (; *letters; letters++) {
        if (*letters == 'R') {
            fde->pointer_encoding = cursor_u8(&data);
        } else if (*letters == 'P') { /* the personality routine */
            uint8_t encoding = cursor_u8(&data);
            read_number(encoding, fde->section->word_size, &data);
        } else if (*letters == 'L') { /* how exception tables are pointed to */
            cursor_u8(&data);
        } else if (*letters == 'S') {
            fde->is_signal_frame = true;
        } else if (*letters != 'B' && *letters != 'G') {
            return false;
        }
    }
    return !data.failed;
}

static bool read_common(uint64_t offset, struct fde *fde, bool *has_augmentation_data) {
    struct entry entry;
    if (!read_entry(fde->section, offset, &entry) || !entry.is_common)
        return false;
    struct cursor *cursor = &entry.body;
    uint8_t version = cursor_u8(cursor);
    const char *augmentation = cursor_text(cursor);
    if (version >= 4)
        cursor_take(cursor, 2); /* the sizes of addresses and segments */
    fde->code_alignment = cursor_uleb(cursor);
    fde->data_alignment = cursor_sleb(cursor);
    fde->return_column = version == 1 ? cursor_u8(cursor) : cursor_uleb(cursor);
    *has_augmentation_data = *augmentation == 'z';
    struct span data = *has_augmentation_data ? cursor_counted(cursor) : (struct span){0};
    if (!read_augmentation(augmentation + *has_augmentation_data, cursor_over(data), fde))
        return false;
    fde->initial_program = cursor_rest(cursor);
    return !cursor->failed && version >= 1 && version <= 4;
}

static bool read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde) {
    *fde = (struct fde){.section = section};
    struct entry entry;
    bool has_augmentation_data;
    if (!read_entry(section, offset, &entry) || entry.is_common ||
        !read_common(entry.common_offset, fde, &has_augmentation_data))
        return false;
    fde->start = cfi_read_pointer(section, fde->pointer_encoding, &entry.body);
    fde->end = fde->start + read_number(fde->pointer_encoding, section->word_size, &entry.body);
    if (has_augmentation_data)
        cursor_counted(&entry.body);
    fde->program = cursor_rest(&entry.body);
    return !entry.body.failed && fde->end > fde->start;
}

static void build_index(struct cfi_section *section) {
    struct entry entry;
    struct fde fde;
    /* The linker points the FDEs of discarded functions at address 0. */
    for (uint64_t offset = 0; read_entry(section, offset, &entry); offset = entry.next_offset)
        if (read_fde(section, offset, &fde) && fde.start)
            ARRAY_PUSH(section->index, (struct cfi_entry){fde.start, offset});
    ARRAY_SORT(section->index, compare_leading_keys);
    section->is_indexed = true;
}

static size_t entry_count(struct cfi_section *section) {
    if (section->table.size)
        return section->table.size / 8;
    if (!section->is_indexed)
        build_index(section);
    return section->index.count;
}

static struct cfi_entry entry_at(const struct cfi_section *section, size_t position) {
    if (!section->table.size)
        return section->index.items[position];
    struct cursor cursor = cursor_at(section->table, position * 8);
    uint64_t start = section->table_origin + (uint64_t)cursor_signed(&cursor, 4);
    return (struct cfi_entry){start,
                              section->table_origin + (uint64_t)cursor_signed(&cursor, 4) - section->address};
}

static size_t entries_up_to(struct cfi_section *section, uint64_t address) {
    size_t low = 0, high = entry_count(section);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (entry_at(section, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Assemblers emit empty FDEs, which may sort after a real one with the same start. */
static bool last_fde_up_to(struct cfi_section *section, uint64_t address, struct fde *fde) {
    size_t position = entries_up_to(section, address);
    for (int tries = 0; position && tries < 4; tries++)
        if (read_fde(section, entry_at(section, --position).offset, fde))
            return true;
    return false;
}

bool cfi_find(struct cfi *cfi, uint64_t address, struct fde *fde) {
    for (size_t i = 0; i < COUNT_OF(cfi->sections); i++)
        if (last_fde_up_to(&cfi->sections[i], address, fde) && address >= fde->start && address < fde->end)
            return true;
    return false;
}

void cfi_narrow_to_gap(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end) {
    for (struct cfi_section *section = cfi->sections; section < cfi->sections + COUNT_OF(cfi->sections);
         section++) {
        struct fde before;
        if (last_fde_up_to(section, address, &before) && before.end <= address)
            *start = GREATER(*start, before.end);
        size_t next = entries_up_to(section, address);
        if (next < entry_count(section))
            *end = LESSER(*end, entry_at(section, next).start);
    }
}

static bool locate_by_header(const struct elf_image *image, struct cfi_section *section) {
    const struct elf_segment *segment = elf_segment_of_type(image, PT_GNU_EH_FRAME);
    if (!segment)
        return false;
    struct cfi_section header = {elf_bytes_at(image, segment->address), segment->address, image->word_size};
    struct cursor cursor = cursor_over(header.bytes);
    uint8_t version = cursor_u8(&cursor), pointer_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor), table_encoding = cursor_u8(&cursor);
    section->address = cfi_read_pointer(&header, pointer_encoding, &cursor);
    section->bytes = elf_bytes_at(image, section->address);
    if (cursor.failed || version != 1 || !section->bytes.size)
        return false;
    if (count_encoding != POINTER_OMITTED && table_encoding == (POINTER_FROM_DATA | POINTER_S32)) {
        uint64_t count = (uint32_t)read_number(count_encoding, image->word_size, &cursor);
        section->table = cursor_take(&cursor, count * 8);
        section->table_origin = segment->address;
    }
    return true;
}

static void locate_by_name(const struct elf_image *image, const char *name, struct cfi_section *section) {
    const struct elf_section *found = elf_section_named(image, name);
    bool is_usable = found && !(found->flags & SHF_COMPRESSED);
    section->bytes = is_usable ? found->bytes : (struct span){0};
    section->address = is_usable ? found->address : 0;
}

void cfi_init(const struct elf_image *image, struct cfi *cfi) {
    *cfi = (struct cfi){
        {{.word_size = image->word_size}, {.word_size = image->word_size, .is_debug_frame = true}}};
    if (!locate_by_header(image, &cfi->sections[0]))
        locate_by_name(image, ".eh_frame", &cfi->sections[0]);
    locate_by_name(image, ".debug_frame", &cfi->sections[1]);
}

void cfi_deinit(struct cfi *cfi) {
    for (size_t i = 0; i < COUNT_OF(cfi->sections); i++)
        ARRAY_FREE(cfi->sections[i].index);
}
