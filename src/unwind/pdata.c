#include "unwind/pdata.h"

#include "binary/pe_image.h"

enum { ENTRY_SIZE = 12, LONGEST_CHAIN = 32, MOST_NEIGHBOURS = 256, IS_CHAINED = 4, WORD = 8 };
enum { RSP = 7, RIP = 16 }; /* as DWARF numbers them */

enum unwind_operation {
    PUSH_REGISTER,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_POINTER,
    SAVE_REGISTER,
    SAVE_REGISTER_FAR,
    DESCRIBE_EPILOGUE,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR,
    PUSH_MACHINE_FRAME,
};

static uint8_t dwarf_number(unsigned encoded) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return encoded < 8 ? first_eight[encoded] : (uint8_t)encoded;
}

/* Relative to the image's base. */
struct entry {
    uint32_t start, end, info;
};

struct info {
    uint8_t version, prologue_size, frame_register; /* the last is 0 for none */
    int64_t frame_offset;
    struct span codes;
    struct entry chained; /* its `info` is 0 for none */
};

static struct entry read_entry(struct cursor cursor) {
    struct entry entry = {cursor_u32(&cursor)};
    entry.end = cursor_u32(&cursor);
    entry.info = cursor_u32(&cursor);
    return entry;
}

static struct entry entry_at(struct span table, size_t index) {
    return read_entry(cursor_at(table, index * ENTRY_SIZE));
}

static size_t entries_up_to(struct span table, uint64_t relative_address) {
    size_t low = 0, high = table.size / ENTRY_SIZE;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (entry_at(table, middle).start <= relative_address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The index of the entry that covers the address, plus one; or 0. */
static size_t find_entry(const struct elf_image *image, uint64_t address) {
    struct span table = pe_directory(image, PE_FUNCTIONS);
    size_t count = entries_up_to(table, address - image->pe.base);
    return count && address - image->pe.base < entry_at(table, count - 1).end ? count : 0;
}

static bool read_info(const struct elf_image *image, struct entry entry, struct info *info) {
    /* An odd address is that of another entry, whose codes serve for this one. */
    if (entry.info & 1) {
        *info = (struct info){1, .chained = read_entry(pe_cursor(image, entry.info - 1))};
        return info->chained.info;
    }
    struct cursor cursor = pe_cursor(image, entry.info);
    uint8_t form = cursor_u8(&cursor), prologue_size = cursor_u8(&cursor), count = cursor_u8(&cursor),
            frame = cursor_u8(&cursor);
    *info = (struct info){form & 7, prologue_size, frame & 15 ? dwarf_number(frame & 15) : 0,
                          (int64_t)(frame >> 4) * 16, cursor_take(&cursor, 2 * (uint64_t)count)};
    if (form >> 3 & IS_CHAINED) {
        cursor_take(&cursor, 2 * (uint64_t)(count & 1));
        info->chained = read_entry(cursor);
    }
    return !cursor.failed && (info->version == 1 || info->version == 2);
}

static struct entry first_of_chain(const struct elf_image *image, struct entry entry) {
    struct info info;
    for (int links = 0; links < LONGEST_CHAIN && read_info(image, entry, &info) && info.chained.info; links++)
        entry = info.chained;
    return entry;
}

bool pdata_find(const struct elf_image *image, uint64_t address, struct pdata_function *function) {
    struct span table = pe_directory(image, PE_FUNCTIONS);
    size_t past = find_entry(image, address), first = past - 1;
    if (!past)
        return false;
    uint32_t entry = first_of_chain(image, entry_at(table, first)).start;
    for (int steps = 0; steps < MOST_NEIGHBOURS && first && entry_at(table, first).start != entry &&
                        first_of_chain(image, entry_at(table, first - 1)).start == entry;
         steps++)
        first--;
    for (int steps = 0; steps < MOST_NEIGHBOURS && past < table.size / ENTRY_SIZE &&
                        first_of_chain(image, entry_at(table, past)).start == entry;
         steps++)
        past++;
    uint64_t base = image->pe.base;
    *function =
        (struct pdata_function){LESSER(base + entry_at(table, first).start, address),
                                GREATER(base + entry_at(table, past - 1).end, address + 1), base + entry};
    return true;
}

void pdata_narrow_to_gap(const struct elf_image *image, uint64_t address, uint64_t *start, uint64_t *end) {
    struct span table = pe_directory(image, PE_FUNCTIONS);
    size_t count = entries_up_to(table, address - image->pe.base);
    if (count && image->pe.base + entry_at(table, count - 1).end <= address)
        *start = GREATER(*start, image->pe.base + entry_at(table, count - 1).end);
    if (count < table.size / ENTRY_SIZE)
        *end = LESSER(*end, image->pe.base + entry_at(table, count).start);
}

/* A frame as it is undone. Every place is an offset from the value of one register. */
struct undoing {
    uint8_t base;
    int64_t top; /* the stack pointer, so far */
    uint32_t saved;
    int64_t places[RIP];
    bool has_machine_frame;
};

static void restore(struct undoing *frame, uint8_t number, int64_t place) {
    frame->saved |= 1U << number;
    frame->places[number] = place;
}

static void pop(struct undoing *frame, uint8_t number) {
    restore(frame, number, frame->top);
    frame->top += WORD;
}

static struct rule_row row_of(const struct undoing *frame) {
    int64_t cfa = frame->top + WORD;
    struct rule_row row = {{RULE_REGISTER, .base = frame->base, .offset = cfa},
                           .return_column = RIP,
                           .is_signal_frame = frame->has_machine_frame};
    row.registers[RIP] = (struct value_rule){RULE_AT_CFA, .offset = -WORD};
    for (unsigned number = 0; number < RIP; number++)
        if (frame->saved >> number & 1)
            row.registers[number] = (struct value_rule){RULE_AT_CFA, .offset = frame->places[number] - cfa};
    return row;
}

struct rule_row pdata_leaf_row(void) {
    return row_of(&(struct undoing){RSP});
}

struct unwind_code {
    uint8_t done_at, operation, detail;
    int64_t amount;
};

static struct unwind_code read_code(struct cursor *cursor, uint8_t version) {
    struct unwind_code code = {cursor_u8(cursor)};
    uint8_t both = cursor_u8(cursor);
    code.operation = both & 15;
    code.detail = both >> 4;
    if (code.operation == ALLOCATE_SMALL)
        code.amount = (int64_t)code.detail * WORD + WORD;
    else if (code.operation == SAVE_REGISTER_FAR || code.operation == SAVE_VECTOR_FAR ||
             (code.operation == ALLOCATE_LARGE && code.detail))
        code.amount = cursor_u32(cursor);
    else if (code.operation == SAVE_REGISTER || code.operation == SAVE_VECTOR ||
             code.operation == ALLOCATE_LARGE)
        code.amount = (int64_t)cursor_u16(cursor) * WORD;
    else if (code.operation > PUSH_MACHINE_FRAME || code.operation == DESCRIBE_EPILOGUE + 1 ||
             (code.operation == DESCRIBE_EPILOGUE && version == 1))
        cursor_fail(cursor);
    return code;
}

static bool has_set_frame_pointer(const struct info *info, uint64_t done) {
    for (struct cursor cursor = cursor_over(info->codes); cursor.left;) {
        struct unwind_code code = read_code(&cursor, info->version);
        if (code.operation == SET_FRAME_POINTER)
            return code.done_at <= done;
    }
    return info->frame_register; /* in the prologue of an earlier link */
}

/* `done` is how much of the prologue has run. The codes are in the order in which it is undone. */
static bool undo_prologue(const struct info *info, uint64_t done, struct undoing *frame) {
    if (info->frame_register && has_set_frame_pointer(info, done) && frame->base == RSP)
        *frame = (struct undoing){info->frame_register, -info->frame_offset};
    int64_t fixed_frame = frame->base == RSP ? frame->top : -info->frame_offset;
    struct cursor cursor = cursor_over(info->codes);
    while (cursor.left) {
        struct unwind_code code = read_code(&cursor, info->version);
        if (code.done_at > done)
            continue;
        if (code.operation == PUSH_REGISTER) {
            pop(frame, dwarf_number(code.detail));
        } else if (code.operation == ALLOCATE_LARGE || code.operation == ALLOCATE_SMALL) {
            frame->top += code.amount;
        } else if (code.operation == SET_FRAME_POINTER) {
            frame->top = -info->frame_offset;
        } else if (code.operation == SAVE_REGISTER || code.operation == SAVE_REGISTER_FAR) {
            restore(frame, dwarf_number(code.detail), fixed_frame + code.amount);
        } else if (code.operation == PUSH_MACHINE_FRAME) {
            frame->top += code.detail ? WORD : 0; /* an error code. Then come rip, cs, the flags and rsp */
            restore(frame, RSP, frame->top + 3 * (int64_t)WORD);
            frame->has_machine_frame = true;
        }
    }
    return !cursor.failed;
}

static bool take_byte(struct cursor *code, uint8_t mask, uint8_t wanted, uint8_t *byte) {
    if (!code->left || (*code->at & mask) != wanted)
        return false;
    *byte = cursor_u8(code);
    return true;
}

/* add rsp, N; or lea rsp, [FRAME + N]. */
static void undo_allocation(struct cursor *code, uint8_t frame_register, struct undoing *frame) {
    struct cursor rest = *code;
    uint8_t prefix = cursor_u8(&rest), operation = cursor_u8(&rest), operands = cursor_u8(&rest);
    unsigned mode = operands >> 6, base = (operands & 7U) | (prefix & 1U) << 3;
    if (prefix == 0x48 && (operation == 0x83 || operation == 0x81) && operands == 0xc4) {
        frame->top = cursor_signed(&rest, operation == 0x83 ? 1 : 4);
    } else if ((prefix & 0xfe) == 0x48 && operation == 0x8d && (operands & 0x38) == 0x20 &&
               (mode == 1 || mode == 2) && frame_register && dwarf_number(base) == frame_register) {
        cursor_take(&rest, (base & 7) == 4); /* r12 needs an index byte */
        *frame = (struct undoing){frame_register, cursor_signed(&rest, mode == 1 ? 1 : 4)};
    } else {
        return;
    }
    *code = rest;
}

/* A jump leaves the function if it goes to where a frame has not been built yet. Compilers also jump to their
 * functions' rarely run pieces, with the frame in place. */
static bool is_tail_call(const struct elf_image *image, uint64_t target) {
    size_t position = find_entry(image, target);
    struct entry entry = entry_at(pe_directory(image, PE_FUNCTIONS), position - 1);
    struct info info;
    return !position || (image->pe.base + entry.start == target && read_info(image, entry, &info) &&
                         !info.chained.info && (info.prologue_size || !info.codes.size));
}

static bool undo_epilogue(const struct elf_image *image, uint64_t address, uint8_t frame_register,
                          struct undoing *frame) {
    struct span bytes = elf_bytes_at(image, address);
    struct cursor code = cursor_over(bytes);
    undo_allocation(&code, frame_register, frame);
    uint8_t prefix = 0, byte = 0;
    for (;; prefix = 0) {
        take_byte(&code, 0xf0, 0x40, &prefix);
        if (!take_byte(&code, 0xf8, 0x58, &byte))
            break;
        pop(frame, dwarf_number((byte & 7U) | (prefix & 1U) << 3));
    }
    take_byte(&code, 0xfe, 0xf2, &byte); /* rep ret, and bnd ret */
    uint8_t operation = cursor_u8(&code);
    if (operation == 0xe9 || operation == 0xeb) {
        int64_t distance = cursor_signed(&code, operation == 0xe9 ? 4 : 1);
        return !code.failed && is_tail_call(image, address + (bytes.size - code.left) + (uint64_t)distance);
    }
    /* Of indirect jumps, those of a switch have no REX.W. */
    uint8_t operands = operation == 0xff ? cursor_u8(&code) : 0;
    return operation == 0xc3 || operation == 0xc2 || operands == 0x25 ||
           (prefix & 8 && (operands & 0x38) == 0x20);
}

bool pdata_row_at(const struct elf_image *image, uint64_t address, bool is_return, struct rule_row *row) {
    size_t position = find_entry(image, address - is_return);
    struct entry entry = entry_at(pe_directory(image, PE_FUNCTIONS), position - 1);
    struct info info;
    if (!position || !read_info(image, entry, &info))
        return false;
    struct undoing frame = {RSP};
    if (is_return || !undo_epilogue(image, address, info.frame_register, &frame)) {
        frame = (struct undoing){RSP};
        uint64_t done = address - image->pe.base - entry.start;
        for (int links = 0;; links++, done = UINT8_MAX) {
            if (links == LONGEST_CHAIN || !undo_prologue(&info, done, &frame))
                return false;
            if (!info.chained.info)
                break;
            if (!read_info(image, info.chained, &info))
                return false;
        }
    }
    *row = row_of(&frame);
    return true;
}
