#include "exchange/import/perf/sample.h"

#include <linux/perf_event.h>

enum { WORD = sizeof(uint64_t), BRANCH_SIZE = 3 * WORD };
/* Older headers lack these. */
enum { FORMAT_LOST = 1 << 4, BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

static size_t size_of_fields(uint64_t present, uint64_t fields) {
    return WORD * (size_t)__builtin_popcountll(present & fields);
}

static uint64_t word_at(const struct perf_facts *facts, struct span bytes, uint64_t offset) {
    struct cursor cursor = perf_cursor(facts, span_part(bytes, offset, WORD));
    return cursor_u64(&cursor);
}

/* All of a file's events have the id in the same place. NULL if it is none of theirs. */
static const struct perf_source *source_of(const struct perf_facts *facts, struct perf_record record) {
    if (facts->sources.count <= 1)
        return facts->sources.items;
    uint64_t type = facts->sources.items[0].sample_type, offset;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return facts->sources.items;
    bool is_at_edge = type & PERF_SAMPLE_IDENTIFIER;
    if (record.type == PERF_RECORD_SAMPLE)
        offset = is_at_edge ? 0
                            : size_of_fields(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                       PERF_SAMPLE_ADDR);
    else
        offset = record.body.size - WORD -
                 (is_at_edge ? 0 : size_of_fields(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    uint64_t id = word_at(facts, record.body, offset);
    uint32_t position = id ? map_id(&facts->source_by_id, id) : 1;
    return position ? &facts->sources.items[position - 1] : NULL;
}

uint64_t perf_record_time(const struct perf_facts *facts, struct perf_record record) {
    const struct perf_source *source = source_of(facts, record);
    uint64_t type = source ? source->sample_type : 0;
    if (!(type & PERF_SAMPLE_TIME) || !source->dates_all_records)
        return 0;
    if (record.type == PERF_RECORD_SAMPLE)
        return word_at(facts, record.body,
                       size_of_fields(type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    return word_at(facts, record.body,
                   record.body.size - size_of_fields(type, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                               PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                                               PERF_SAMPLE_IDENTIFIER));
}

static struct span take_array(struct cursor *cursor, uint64_t count, size_t item_size) {
    return cursor_take(cursor, LESSER(count, UINT32_MAX) * item_size);
}

static size_t times_size(uint64_t format) {
    return size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
}

static size_t count_size(uint64_t format) {
    return WORD + size_of_fields(format, PERF_FORMAT_ID | FORMAT_LOST) +
           (format & PERF_FORMAT_GROUP ? 0 : times_size(format));
}

static struct span take_counts(struct cursor *cursor, uint64_t format) {
    if (!(format & PERF_FORMAT_GROUP))
        return cursor_take(cursor, count_size(format));
    uint64_t count = cursor_u64(cursor);
    cursor_take(cursor, times_size(format));
    return take_array(cursor, count, count_size(format));
}

static void skip_branches(struct cursor *cursor, uint64_t type) {
    uint64_t count = cursor_u64(cursor);
    cursor_take(cursor, size_of_fields(type, BRANCH_HARDWARE_INDEX));
    take_array(cursor, count, BRANCH_SIZE + size_of_fields(type, BRANCH_COUNTERS));
}

bool perf_parse_sample(const struct perf_facts *facts, struct perf_record record,
                       struct perf_sample *sample) {
    const struct perf_source *source = source_of(facts, record);
    if (!source)
        return false;
    uint64_t type = source->sample_type;
    struct cursor cursor = perf_cursor(facts, record.body);
    *sample = (struct perf_sample){source};
    cursor_take(&cursor, size_of_fields(type, PERF_SAMPLE_IDENTIFIER));
    sample->address = type & PERF_SAMPLE_IP ? cursor_u64(&cursor) : 0;
    sample->pid = type & PERF_SAMPLE_TID ? cursor_u32(&cursor) : UINT32_MAX;
    sample->tid = type & PERF_SAMPLE_TID ? cursor_u32(&cursor) : UINT32_MAX;
    sample->time_ns = type & PERF_SAMPLE_TIME ? cursor_u64(&cursor) : 0;
    cursor_take(&cursor, size_of_fields(type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                                  PERF_SAMPLE_CPU));
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : source->period;
    if (type & PERF_SAMPLE_READ)
        sample->counts = take_counts(&cursor, source->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = take_array(&cursor, cursor_u64(&cursor), WORD);
    if (type & PERF_SAMPLE_RAW)
        cursor_take(&cursor, cursor_u32(&cursor));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&cursor, source->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER && cursor_u64(&cursor) != PERF_SAMPLE_REGS_ABI_NONE)
        sample->registers = cursor_take(&cursor, size_of_fields(source->user_registers, UINT64_MAX));
    if (type & PERF_SAMPLE_STACK_USER) {
        struct span room = cursor_take(&cursor, cursor_u64(&cursor));
        sample->stack = room.size ? span_part(room, 0, cursor_u64(&cursor)) : room;
    }
    return !cursor.failed;
}

bool perf_user_registers(const struct perf_facts *facts, const struct perf_sample *sample,
                         const struct arch *arch, struct registers *registers) {
    uint64_t present = sample->registers.size ? sample->source->user_registers : 0;
    registers->known = 0;
    for (unsigned number = 0; number < arch->register_count; number++) {
        uint64_t bit = register_bit(arch->perf_number[number]);
        if (present & bit)
            register_set(
                registers, number,
                arch_word(arch, word_at(facts, sample->registers, size_of_fields(present, bit - 1))));
    }
    return register_is_known(registers, arch->stack_pointer) &&
           register_is_known(registers, arch->program_counter);
}

bool perf_next_count(const struct perf_facts *facts, const struct perf_sample *sample, size_t *position,
                     struct perf_count *count) {
    uint64_t format = sample->source->read_format;
    if (*position >= sample->counts.size || !(format & PERF_FORMAT_ID))
        return false;
    count->value = word_at(facts, sample->counts, *position);
    count->id = word_at(facts, sample->counts,
                        *position + WORD + (format & PERF_FORMAT_GROUP ? 0 : times_size(format)));
    *position += count_size(format);
    return true;
}
