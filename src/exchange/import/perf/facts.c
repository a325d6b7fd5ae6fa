#include "exchange/import/perf/facts.h"

#include <linux/perf_event.h>

enum feature {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOST,
    FEATURE_RELEASE,
    FEATURE_MACHINE = 6,
    FEATURE_CPUS,
    FEATURE_COMMAND = 11,
    FEATURE_EVENTS
};
enum attribute_bit {
    BIT_INHERIT = 1,
    BIT_EXCLUDE_USER = 4,
    BIT_EXCLUDE_KERNEL,
    BIT_FREQUENCY = 10,
    BIT_PRECISE = 15,
    BIT_SAMPLE_ID_ALL = 18
};
enum { BUILD_ID_FIELD_SIZE = 24, MISC_BUILD_ID_SIZE = 1 << 15 };

void perf_facts_deinit(struct perf_facts *facts) {
    ARRAY_FREE(facts->sources);
    ARRAY_FREE(facts->command);
    map_deinit(&facts->source_by_id);
    map_deinit(&facts->build_id_by_path);
    strings_deinit(&facts->texts);
}

/* Big-endian compilers fill bit fields from the top. */
static unsigned bit_field(const struct perf_facts *facts, uint64_t word, enum attribute_bit first,
                          unsigned width) {
    return (unsigned)(word >> (facts->is_big_endian ? 64 - first - width : first)) & ((1U << width) - 1);
}

bool perf_facts_add_source(struct perf_facts *facts, struct span attributes, struct span ids) {
    if (attributes.size < PERF_ATTR_SIZE_VER0 || facts->sources.count == MAX_PERF_SOURCES)
        return false;
    struct cursor cursor = perf_cursor(facts, attributes);
    struct perf_source source = {cursor_u32(&cursor)};
    cursor_take(&cursor, 4); /* the size */
    source.config = cursor_u64(&cursor);
    source.period = cursor_u64(&cursor);
    source.sample_type = cursor_u64(&cursor);
    source.read_format = cursor_u64(&cursor);
    uint64_t bits = cursor_u64(&cursor);
    cursor_take(&cursor, 24); /* waking and breakpoints. Older files end here, and the rest reads as 0 */
    source.branch_sample_type = cursor_u64(&cursor);
    source.user_registers = cursor_u64(&cursor);
    source.period = bit_field(facts, bits, BIT_FREQUENCY, 1) ? 0 : source.period;
    source.precision = bit_field(facts, bits, BIT_PRECISE, 2);
    source.is_inherited = bit_field(facts, bits, BIT_INHERIT, 1);
    source.excludes_kernel = bit_field(facts, bits, BIT_EXCLUDE_KERNEL, 1);
    source.excludes_user = bit_field(facts, bits, BIT_EXCLUDE_USER, 1);
    source.dates_all_records = bit_field(facts, bits, BIT_SAMPLE_ID_ALL, 1);
    ARRAY_PUSH(facts->sources, source);
    for (cursor = perf_cursor(facts, ids); cursor.left >= sizeof(uint64_t);)
        map_put_id(&facts->source_by_id, cursor_u64(&cursor), (uint32_t)facts->sources.count);
    return true;
}

static const char *take_string(struct perf_facts *facts, struct cursor *cursor) {
    struct cursor text = cursor_over(cursor_take(cursor, cursor_u32(cursor)));
    return strings_text(&facts->texts, strings_intern(&facts->texts, cursor_text(&text)));
}

void perf_facts_add_build_id(struct perf_facts *facts, uint16_t misc, struct span body) {
    struct cursor cursor = perf_cursor(facts, body);
    cursor_take(&cursor, 4); /* the machine's id */
    struct span field = cursor_take(&cursor, BUILD_ID_FIELD_SIZE);
    const char *path = cursor_text(&cursor);
    if (cursor.failed || (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL)
        return;
    size_t size = misc & MISC_BUILD_ID_SIZE ? LESSER(field.bytes[MAX_BUILD_ID_SIZE], MAX_BUILD_ID_SIZE)
                                            : MAX_BUILD_ID_SIZE;
    struct span id = {arena_copy(&facts->texts.storage, field.bytes, size), size};
    map_put_pointer(&facts->build_id_by_path, strings_intern(&facts->texts, path),
                    arena_copy(&facts->texts.storage, &id, sizeof id));
}

static void read_build_ids(struct perf_facts *facts, struct cursor *cursor) {
    while (cursor->left) {
        cursor_take(cursor, 4); /* the record's type */
        uint16_t misc = cursor_u16(cursor);
        perf_facts_add_build_id(facts, misc,
                                cursor_take(cursor, cursor_u16(cursor) - sizeof(struct perf_event_header)));
    }
}

/* They are in the order of the attributes. */
static void read_event_names(struct perf_facts *facts, struct cursor *cursor) {
    uint32_t count = cursor_u32(cursor), attributes_size = cursor_u32(cursor);
    for (size_t i = 0; i < LESSER(count, facts->sources.count); i++) {
        cursor_take(cursor, attributes_size);
        uint64_t id_count = cursor_u32(cursor);
        const char *name = take_string(facts, cursor);
        cursor_take(cursor, id_count * sizeof(uint64_t));
        facts->sources.items[i].name = *name ? name : NULL;
    }
}

bool perf_feature_matters(uint64_t feature) {
    return feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENTS;
}

bool perf_facts_add_feature(struct perf_facts *facts, uint64_t feature, struct span body) {
    struct cursor cursor = perf_cursor(facts, body);
    if (feature == FEATURE_BUILD_ID) {
        read_build_ids(facts, &cursor);
    } else if (feature == FEATURE_HOST) {
        facts->host = take_string(facts, &cursor);
    } else if (feature == FEATURE_RELEASE) {
        facts->release = take_string(facts, &cursor);
    } else if (feature == FEATURE_MACHINE) {
        facts->machine = take_string(facts, &cursor);
    } else if (feature == FEATURE_CPUS) {
        cursor_take(&cursor, 4); /* those available come before those online */
        facts->cpu_count = cursor_u32(&cursor);
    } else if (feature == FEATURE_COMMAND) {
        for (uint32_t left = cursor_u32(&cursor); left && cursor.left; left--)
            ARRAY_PUSH(facts->command, take_string(facts, &cursor));
    } else if (feature == FEATURE_EVENTS) {
        read_event_names(facts, &cursor);
    }
    return !cursor.failed;
}

struct span perf_build_id_of(struct perf_facts *facts, const char *path) {
    const struct span *id = map_pointer(&facts->build_id_by_path, strings_intern(&facts->texts, path));
    return id ? *id : (struct span){0};
}

bool perf_build_id_is(struct span recorded, struct span true_one) {
    size_t size = LESSER(true_one.size, recorded.size);
    for (size_t i = size; i < recorded.size; i++)
        if (recorded.bytes[i])
            return false;
    return size && !memcmp(recorded.bytes, true_one.bytes, size);
}
