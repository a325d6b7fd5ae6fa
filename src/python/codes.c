/* Checks the code objects of a stack, gives each a key, and describes those that are new. */
#include "python/frames.h"

#include <string.h>

enum { PAGE = 4096 };

static uint64_t field(const uint8_t *bytes, uint32_t offset, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes + offset, size);
    return value;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

struct text {
    uint32_t start, width; /* in bytes; the width is 0 if this is no plain string */
    uint64_t length;
};

static struct text text_of(const struct python_layout *layout, const uint8_t *head) {
    unsigned state = head[PYTHON_TEXT_STATE], width = state >> PYTHON_TEXT_WIDTH_SHIFT & 7;
    bool is_plain = state & PYTHON_TEXT_IS_COMPACT && (width == 1 || width == 2 || width == 4);
    return (struct text){state & PYTHON_TEXT_IS_ASCII ? layout->text.ascii : layout->text.other,
                         is_plain ? width : 0, field(head, PYTHON_OBJECT_LENGTH, 8)};
}

/* Python keeps the bytes of a path that are not UTF-8 as lone surrogates. */
static size_t put_character(uint32_t character, uint8_t *out) {
    if (character < 0x80 || character - 0xdc80 < 0x80) {
        *out = character ? (uint8_t)character : '?';
        return 1;
    }
    size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, character >>= 6)
        out[i] = (uint8_t)(0x80 | (character & 63));
    *out = (uint8_t)(0xff00U >> size | character);
    return size;
}

static bool read_text(struct python_reader *reader, uint64_t address, uint8_t *out, uint32_t *size) {
    uint8_t head[PYTHON_TEXT_STATE + 1];
    if (!python_read(reader->tid, address, head, sizeof head))
        return false;
    struct text text = text_of(&reader->python->layout, head);
    size_t length = text.length < MOST_PYTHON_TEXT / 4 ? (size_t)text.length : MOST_PYTHON_TEXT / 4;
    if (!text.width ||
        !python_read(reader->tid, address + text.start, reader->characters, length * text.width))
        return false;
    *size = 0;
    for (uint32_t i = 0; i < length; i++)
        *size += (uint32_t)put_character((uint32_t)field(reader->characters, i * text.width, text.width),
                                         out + *size);
    return true;
}

static bool describe(struct python_reader *reader, const uint8_t *head, uint64_t key) {
    const struct python_layout *layout = &reader->python->layout;
    struct python_code *code = &reader->code;
    code->key = key;
    code->minor = layout->minor;
    code->first_line = (uint32_t)field(head, layout->code.first_line, 4);
    if (!read_text(reader, field(head, layout->code.name, 8), code->bytes, &code->name_size) ||
        !read_text(reader, field(head, layout->code.file, 8), code->bytes + code->name_size,
                   &code->file_size))
        return false;
    uint64_t table = field(head, layout->code.line_table, 8),
             size = python_read_pointer(reader->tid, table + PYTHON_OBJECT_LENGTH);
    code->table_size = size < MOST_LINE_TABLE ? (uint32_t)size : MOST_LINE_TABLE;
    if (!python_read(reader->tid, table + PYTHON_BYTES_DATA, code->bytes + code->name_size + code->file_size,
                     code->table_size))
        return false;
    reader->codes.add(reader->codes.store, code);
    return true;
}

static void plan_read(struct python_reader *reader, size_t index, uint64_t address, void *bytes,
                      size_t size) {
    reader->local[index] = (struct iovec){bytes, size};
    reader->remote[index] = remote_bytes(address, size);
}

/* In one system call, unless some cannot be read. Those are cleared. */
static void read_planned(struct python_reader *reader, size_t count) {
    for (size_t next = 0; next < count;) {
        ssize_t got = process_vm_readv(reader->tid, reader->local + next, count - next, reader->remote + next,
                                       count - next, 0);
        for (; next < count && got >= (ssize_t)reader->local[next].iov_len; next++)
            got -= (ssize_t)reader->local[next].iov_len;
        if (next < count) {
            memset(reader->local[next].iov_base, 0, reader->local[next].iov_len);
            next++;
        }
    }
}

/* Code from exec and its strings may all take the addresses of their predecessors. Before 3.12 gave each a
 * serial number, only the texts tell, and such code is near the top. */
static void read_text_heads(struct python_reader *reader, size_t code_count) {
    const struct python_layout *layout = &reader->python->layout;
    size_t count = 2 * (code_count < CLOSELY_KEYED ? code_count : CLOSELY_KEYED);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = field(reader->code_heads[i / 2], i % 2 ? layout->code.file : layout->code.name, 8);
        size_t in_page = PAGE - address % PAGE;
        memset(reader->text_heads[i], 0, TEXT_HEAD);
        plan_read(reader, i, address, reader->text_heads[i], in_page < TEXT_HEAD ? in_page : TEXT_HEAD);
    }
    read_planned(reader, count);
}

static uint64_t mix_text(uint64_t hash, const struct python_layout *layout, const uint8_t *head) {
    struct text text = text_of(layout, head);
    for (size_t at = 0; at < text.length * text.width && text.start + at < TEXT_HEAD; at++)
        hash = hash * 33 + head[text.start + at];
    return mix(hash, text.length);
}

/* 0 if it is no code object. */
static uint64_t key_of(struct python_reader *reader, uint64_t address, size_t index, bool has_text_heads) {
    const struct python_layout *layout = &reader->python->layout;
    const uint8_t *head = reader->code_heads[index];
    if (field(head, PYTHON_OBJECT_TYPE, 8) != reader->python->code_type)
        return 0;
    uint64_t key = mix(mix(reader->salt, address), field(head, layout->code.first_line, 4));
    const uint32_t offsets[] = {layout->code.name, layout->code.file, layout->code.line_table,
                                layout->minor > 10 ? PYTHON_OBJECT_LENGTH : PYTHON_OBJECT_TYPE};
    for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++)
        key = mix(key, field(head, offsets[i], 8));
    key = layout->code.serial ? mix(key, field(head, layout->code.serial, 4)) : key;
    for (size_t i = 0; has_text_heads && i < 2; i++)
        key = mix_text(key, layout, reader->text_heads[2 * index + i]);
    key |= 1;
    return reader->codes.has(reader->codes.store, key) || describe(reader, head, key) ? key : 0;
}

enum condition { WHOLE, NOT_STARTED, BROKEN };

static enum condition find_offset(const struct python_layout *layout, const uint8_t *head, bool is_generator,
                                  struct python_frame *frame) {
    if (layout->minor == 10)
        return frame->offset < 0 ? NOT_STARTED : WHOLE;
    frame->offset = (int64_t)((uint64_t)frame->offset - frame->code - layout->code.instructions);
    if (frame->offset < -2 || frame->offset / 2 > (int64_t)field(head, PYTHON_OBJECT_LENGTH, 8))
        return BROKEN;
    return is_generator || frame->offset >= 2 * (int64_t)field(head, layout->code.first_traceable, 4)
               ? WHOLE
               : NOT_STARTED;
}

/* Returns the end of the frames that it covers, and how many code objects they have. */
static uint32_t plan_batch(struct python_reader *reader, uint32_t first, size_t *count) {
    const struct python_stack *stack = &reader->stack;
    const struct python_layout *layout = &reader->python->layout;
    size_t size = layout->minor > 10 ? layout->code.instructions : layout->code.line_table + sizeof(uint64_t);
    uint32_t end = first;
    for (*count = 0; end < stack->count && *count < CODE_BATCH; end++)
        if (end == first || stack->frames[end].code != stack->frames[end - 1].code) {
            plan_read(reader, *count, stack->frames[end].code, reader->code_heads[*count], size);
            ++*count;
        }
    return end;
}

static bool holds_gil(const struct python_reader *reader) {
    uint64_t thread_state = reader->stack.thread_state;
    struct python_gil gil =
        python_read_gil(reader->tid, python_gil_of(reader->python, reader->tid, thread_state));
    return gil.is_locked && gil.last_holder == thread_state;
}

void python_identify_codes(struct python_reader *reader) {
    const struct python_layout *layout = &reader->python->layout;
    struct python_stack *stack = &reader->stack;
    uint32_t kept = 0, is_collecting = 0;
    for (uint32_t at = 0; at < stack->count;) {
        size_t count;
        uint32_t first = at, end = plan_batch(reader, first, &count);
        plan_read(reader, count,
                  reader->interpreter + layout->shared.collector + layout->shared.is_collecting,
                  &is_collecting, sizeof is_collecting);
        read_planned(reader, count + 1);
        bool has_texts = !first && !layout->code.serial;
        if (has_texts)
            read_text_heads(reader, count);
        uint64_t address = 0, key = 0;
        for (size_t index = SIZE_MAX; at < end; at++) {
            struct python_frame frame = stack->frames[at];
            if (at == first || frame.code != address) {
                index++;
                key = key_of(reader, address = frame.code, index, has_texts && index < CLOSELY_KEYED);
            }
            enum condition condition =
                key ? find_offset(layout, reader->code_heads[index], reader->is_generator[at], &frame)
                    : BROKEN;
            frame.code = key;
            if (condition == WHOLE)
                stack->frames[kept++] = frame;
            else if (!at || condition == BROKEN)
                stack->flags |= at ? PYTHON_UNREADABLE : PYTHON_HALF_BUILT;
        }
    }
    stack->count = kept;
    stack->flags |= is_collecting == 1 && holds_gil(reader) ? PYTHON_COLLECTING : 0;
}
