#include "capture/names.h"

void module_names_deinit(struct module_names *names) {
    strings_deinit(&names->strings);
    ARRAY_FREE(names->functions);
    ARRAY_FREE(names->places);
    ARRAY_FREE(names->addresses);
    ARRAY_FREE(names->source_lines);
    ARRAY_FREE(names->studied);
    ARRAY_EACH (listing, names->listings)
        free(listing->bytes);
    ARRAY_FREE(names->listings);
    map_deinit(&names->interned);
    *names = (struct module_names){0};
}

uint32_t names_add_function(struct module_names *names, const char *name, const char *file, uint32_t flags) {
    struct named_function function = {strings_intern(&names->strings, name),
                                      strings_intern(&names->strings, file), flags};
    uint32_t id = map_intern(&names->interned, names->functions.items, names->functions.count, &function,
                             sizeof function);
    if (id > names->functions.count)
        ARRAY_PUSH(names->functions, function);
    return id;
}

uint32_t names_add_place(struct module_names *names, struct place place) {
    uint32_t id =
        map_intern(&names->interned, names->places.items, names->places.count, &place, sizeof place);
    if (id > names->places.count)
        ARRAY_PUSH(names->places, place);
    return id;
}

uint32_t names_place_at(const struct module_names *names, uint64_t address) {
    size_t before = ARRAY_COUNT_AT_MOST(names->addresses, address);
    bool is_found = before && names->addresses.items[before - 1].address == address;
    return is_found ? names->addresses.items[before - 1].place : 0;
}

const char *names_function_at(const struct module_names *names, uint64_t address) {
    uint32_t place = names_place_at(names, address);
    return place ? names_text(names, names->functions.items[names->places.items[place - 1].function - 1].name)
                 : "";
}

const struct studied_address *names_study_at(const struct module_names *names, uint64_t address) {
    size_t before = ARRAY_COUNT_AT_MOST(names->studied, address);
    return before && names->studied.items[before - 1].address == address ? &names->studied.items[before - 1]
                                                                         : NULL;
}

void names_sort_addresses(struct module_names *names) {
    ARRAY_SORT(names->addresses, compare_leading_keys);
    size_t kept = 0;
    ARRAY_EACH (named, names->addresses)
        if (!kept || names->addresses.items[kept - 1].address != named->address)
            names->addresses.items[kept++] = *named;
    names->addresses.count = kept;
}

static void put_numbers(struct buffer *body, const uint32_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_uleb(body, numbers[i]);
}
#define PUT_NUMBERS(body, ...)                                                                               \
    put_numbers(body, (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__})))

static void encode_study(const struct module_names *names, struct buffer *body) {
    buffer_uleb(body, names->studied.count);
    uint64_t last = 0;
    ARRAY_EACH (studied, names->studied) {
        buffer_uleb(body, studied->address - last);
        buffer_sleb(body, (int64_t)(studied->culprit - studied->address));
        buffer_sleb(body, (int64_t)(studied->culprit - studied->loop_start));
        PUT_NUMBERS(body, studied->loop_size, studied->vector_bits / 8U,
                    (uint32_t)studied->flags << 4 | studied->work);
        last = studied->address;
    }
    buffer_uleb(body, names->listings.count);
    ARRAY_EACH (listing, names->listings) {
        buffer_uleb(body, listing->address);
        buffer_counted(body, (struct span){listing->bytes, listing->size});
    }
}

static void decode_study(struct cursor *cursor, struct module_names *names) {
    for (uint64_t address = 0, left = cursor->left ? cursor_uleb(cursor) : 0; left && !cursor->failed;
         left--) {
        struct studied_address studied = {address += cursor_uleb(cursor)};
        studied.culprit = address + (uint64_t)cursor_sleb(cursor);
        studied.loop_start = studied.culprit - (uint64_t)cursor_sleb(cursor);
        studied.loop_size = cursor_uleb32(cursor);
        studied.vector_bits = (uint16_t)(8 * cursor_uleb32(cursor));
        uint32_t form = cursor_uleb32(cursor);
        studied.work = form % 16 < WORK_KIND_COUNT ? form % 16 : WORK_UNKNOWN;
        studied.flags = (uint8_t)(form >> 4);
        ARRAY_PUSH(names->studied, studied);
    }
    for (uint64_t left = cursor->left ? cursor_uleb(cursor) : 0; left && !cursor->failed; left--) {
        uint64_t address = cursor_uleb(cursor);
        struct span bytes = cursor_counted(cursor);
        if (bytes.size)
            ARRAY_PUSH(names->listings,
                       (struct listing){address, bytes.size, copy_bytes(bytes.bytes, bytes.size)});
    }
}

void names_encode(const struct module_names *names, struct buffer *body) {
    PUT_NUMBERS(body, names->module, names->level);
    buffer_uleb(body, names->strings.texts.count);
    ARRAY_EACH (text, names->strings.texts)
        buffer_terminated(body, *text);
    PUT_NUMBERS(body, names->remedy, names->problem);
    buffer_uleb(body, names->functions.count);
    ARRAY_EACH (function, names->functions)
        PUT_NUMBERS(body, function->name, function->file, function->flags);
    buffer_uleb(body, names->places.count);
    ARRAY_EACH (place, names->places)
        PUT_NUMBERS(body, place->function, place->file, place->line, place->inlined_at);
    buffer_uleb(body, names->addresses.count);
    uint64_t last = 0;
    ARRAY_EACH (named, names->addresses) {
        buffer_uleb(body, named->address - last);
        buffer_uleb(body, named->place);
        last = named->address;
    }
    buffer_uleb(body, names->source_lines.count);
    ARRAY_EACH (line, names->source_lines)
        PUT_NUMBERS(body, line->file, line->line, line->text);
    encode_study(names, body);
}

static uint32_t read_id(struct cursor *cursor, size_t least, size_t most) {
    uint32_t id = cursor_uleb32(cursor);
    if (id < least || id > most)
        cursor_fail(cursor);
    return id;
}

static uint32_t read_text_id(struct cursor *cursor, const struct module_names *names) {
    return read_id(cursor, 0, names->strings.texts.count);
}

static void decode_places(struct cursor *cursor, struct module_names *names) {
    ARRAY(uint8_t) depths = {0};
    ARRAY_PUSH(depths, 0);
    for (uint64_t left = cursor_uleb(cursor); left && !cursor->failed; left--) {
        struct place place = {.function = read_id(cursor, 1, names->functions.count)};
        place.file = read_text_id(cursor, names);
        place.line = cursor_uleb32(cursor);
        place.inlined_at = read_id(cursor, 0, names->places.count);
        if (cursor->failed || depths.items[place.inlined_at] > MAX_INLINE_DEPTH) {
            cursor_fail(cursor);
            break;
        }
        ARRAY_PUSH(depths, (uint8_t)(depths.items[place.inlined_at] + 1));
        ARRAY_PUSH(names->places, place);
    }
    ARRAY_FREE(depths);
}

bool names_decode(struct span body, struct module_names *names) {
    struct cursor cursor = cursor_over(body);
    *names = (struct module_names){.module = cursor_uleb32(&cursor)};
    names->level = cursor_uleb32(&cursor);
    for (uint64_t id = 1, count = cursor_uleb(&cursor); id <= count && !cursor.failed; id++)
        if (strings_intern(&names->strings, cursor_text(&cursor)) != id)
            cursor_fail(&cursor);
    names->remedy = read_text_id(&cursor, names);
    names->problem = read_text_id(&cursor, names);
    for (uint64_t left = cursor_uleb(&cursor); left && !cursor.failed; left--) {
        struct named_function function = {.name = read_text_id(&cursor, names)};
        function.file = read_text_id(&cursor, names);
        function.flags = cursor_uleb32(&cursor);
        ARRAY_PUSH(names->functions, function);
    }
    decode_places(&cursor, names);
    for (uint64_t address = 0, left = cursor_uleb(&cursor); left && !cursor.failed; left--) {
        address += cursor_uleb(&cursor);
        ARRAY_PUSH(names->addresses,
                   (struct named_address){address, read_id(&cursor, 1, names->places.count)});
    }
    for (uint64_t left = cursor_uleb(&cursor); left && !cursor.failed; left--) {
        struct source_line line = {.file = read_text_id(&cursor, names)};
        line.line = cursor_uleb32(&cursor);
        line.text = read_text_id(&cursor, names);
        ARRAY_PUSH(names->source_lines, line);
    }
    decode_study(&cursor, names);
    if (cursor.failed)
        module_names_deinit(names);
    return !cursor.failed;
}
