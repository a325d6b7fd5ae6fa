#include "machine/replay/overlay.h"

enum { WORD = 8, LARGEST_BY_WORDS = 128 };

void overlay_reset(struct overlay *overlay, const struct program_memory *below) {
    overlay->below = below;
    map_empty(&overlay->positions);
    overlay->words.count = overlay->forgotten.count = 0;
    overlay->has_lost_write = false;
}

void overlay_deinit(struct overlay *overlay) {
    map_deinit(&overlay->positions);
    ARRAY_FREE(overlay->words);
    ARRAY_FREE(overlay->forgotten);
}

static bool overlaps(struct forgotten_range range, uint64_t address, uint64_t size) {
    return address - range.start < range.size || range.start - address < size;
}

static struct value read_below(const struct overlay *overlay, uint64_t address, unsigned size) {
    ARRAY_EACH (range, overlay->forgotten)
        if (overlaps(*range, address, size))
            return value_unknown(0);
    uint8_t bytes[WORD];
    if (!overlay->below->read(overlay->below->context, address, bytes, size))
        return value_unknown(0);
    struct cursor cursor = cursor_over((struct span){bytes, size});
    return value_known(cursor_unsigned(&cursor, size));
}

static struct value read_in_word(const struct overlay *overlay, uint64_t address, unsigned size) {
    unsigned at = address % WORD;
    uint32_t position = map_id(&overlay->positions, address - at);
    if (!position)
        return read_below(overlay, address, size);
    const struct written_word *word = &overlay->words.items[position - 1];
    unsigned written = word->written >> at & bytes_of_size(size);
    if (written == bytes_of_size(size))
        return value_part(word->value, at, size);
    struct value value = read_below(overlay, address, size);
    for (unsigned i = 0; i < size; i++)
        if (written >> i & 1)
            value_set_part(&value, i, 1, value_part(word->value, at + i, 1));
    return value;
}

static unsigned size_in_word(uint64_t address, unsigned size) {
    return LESSER(size, WORD - (unsigned)(address % WORD));
}

struct value overlay_read(const struct overlay *overlay, struct value address, unsigned size) {
    if (address.unknown)
        return value_part(value_unknown(0), 0, size);
    unsigned low = size_in_word(address.bits, size);
    struct value value = read_in_word(overlay, address.bits, low);
    if (low < size) {
        struct value high = read_in_word(overlay, address.bits + low, size - low);
        high.sources |= value.sources;
        value_set_part(&value, low, size - low, high);
    }
    if (address.guessed || overlay->has_lost_write)
        value.guessed = ALL_BYTES;
    return value_part(value, 0, size);
}

static void write_in_word(struct overlay *overlay, uint64_t address, unsigned size, struct value value) {
    unsigned at = address % WORD;
    uint32_t position = map_id(&overlay->positions, address - at);
    if (!position) {
        ARRAY_PUSH(overlay->words, (struct written_word){address - at});
        position = (uint32_t)overlay->words.count;
        map_put_id(&overlay->positions, address - at, position);
    }
    struct written_word *word = &overlay->words.items[position - 1];
    value.sources |= size < WORD ? word->value.sources : 0;
    value_set_part(&word->value, at, size, value);
    word->written |= (uint8_t)(bytes_of_size(size) << at);
}

void overlay_write(struct overlay *overlay, struct value address, unsigned size, struct value value) {
    overlay->has_lost_write |= !value_is_certain(address);
    if (address.unknown)
        return;
    unsigned low = size_in_word(address.bits, size);
    write_in_word(overlay, address.bits, low, value);
    if (low < size)
        write_in_word(overlay, address.bits + low, size - low, value_part(value, low, size - low));
}

void overlay_forget(struct overlay *overlay, struct value address, uint64_t size, uint64_t sources) {
    if (size <= LARGEST_BY_WORDS || address.unknown) {
        for (unsigned done = 0; done < LESSER(size, LARGEST_BY_WORDS); done += WORD, address.bits += WORD)
            overlay_write(overlay, address, (unsigned)LESSER(size - done, WORD), value_unknown(sources));
        return;
    }
    overlay->has_lost_write |= address.guessed != 0;
    struct forgotten_range range = {address.bits, size};
    ARRAY_PUSH(overlay->forgotten, range);
    ARRAY_EACH (word, overlay->words)
        if (overlaps(range, word->address, WORD))
            word->value = value_unknown(sources);
}

uint64_t overlay_hash(const struct overlay *overlay) {
    uint64_t hash = overlay->forgotten.count;
    ARRAY_EACH (word, overlay->words)
        hash = hash_bytes(hash + word->written, &word->value.bits, sizeof word->value.bits);
    return hash;
}
