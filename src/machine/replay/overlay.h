/* A program's memory as a replay sees it: its own writes, over what can be read of the real thing. */
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "machine/replay/value.h"

struct program_memory {
    /* Up to eight bytes. False if they cannot be had. */
    bool (*read)(void *context, uint64_t address, void *bytes, size_t size);
    /* As code.bytes_at. */
    struct span (*code_at)(void *context, uint64_t address);
    bool (*is_constant)(void *context, uint64_t address);
    /* Otherwise it is data that a wrong guess or newer memory has put in place of a pointer. */
    bool (*may_be_address)(void *context, uint64_t address);
    /* Optional: whether so much has been read that the replay should end. */
    bool (*is_spent)(void *context);
    void *context;
};

struct written_word {
    uint64_t address;
    struct value value;
    uint8_t written; /* a bit for each byte */
};

struct forgotten_range {
    uint64_t start, size;
};

/* All zeroes is an empty overlay. */
struct overlay {
    const struct program_memory *below;
    struct map positions;
    ARRAY(struct written_word) words;
    ARRAY(struct forgotten_range) forgotten;
    bool has_lost_write; /* one went to an uncertain address, so whatever is read is a guess */
};

void overlay_reset(struct overlay *overlay, const struct program_memory *below);
void overlay_deinit(struct overlay *overlay);

struct value overlay_read(const struct overlay *overlay, struct value address, unsigned size);
void overlay_write(struct overlay *overlay, struct value address, unsigned size, struct value value);
/* A write of any size, of something unknown. */
void overlay_forget(struct overlay *overlay, struct value address, uint64_t size, uint64_t sources);
uint64_t overlay_hash(const struct overlay *overlay);
