/* Shared memory between the GL library in a program, the recorder and the live view: what the user asks for,
 * and a spool for what is too large for a ring. Frames and timed calls go through device_rings.h. */
#pragma once
#include "base/gl_items.h"

#include <stdint.h>

enum { MOST_WANTED_FRAMES = 32, MOST_EDITS = 32, LONGEST_SHADER = 256 << 10 };
enum { LARGEST_CAPTURED_FRAME = 256 << 20, MOST_CAPTURED_CALLS = 200000, LARGEST_IMAGE = 4096 * 4096 };
#define SPOOL_SIZE ((size_t)(sizeof(void *) == 8 ? 1024 : 192) << 20)

struct gl_edit {
    uint32_t version; /* odd while it is being written */
    uint32_t shader;  /* from 1; 0 in a free one */
    int32_t pid;      /* 0 for every process */
    uint32_t size;    /* 0 takes the edit back */
    char source[LONGEST_SHADER];
};

enum gl_trouble {
    GL_SAW_OTHER_API = 1,
    GL_LOST_CONTEXT = 2,
    GL_TIMER_IS_WRONG = 4,
    GL_SPOOL_IS_FULL = 8,
    GL_CALLS_UNSEEN = 16,
};

struct gl_desk {
    uint64_t wanted_frames[MOST_WANTED_FRAMES];
    uint32_t frames_asked, frames_taken; /* "the next one" */
    uint32_t edits_version;              /* changes with any of them */
    uint32_t troubles;
    uint32_t capture_count;
    uint64_t most_frames, most_shaders; /* of any process */
    uint64_t spool_used;
    struct gl_edit edits[MOST_EDITS];
    _Alignas(4096) uint8_t spool[];
};

/* Its name and text, each with a NUL, and its bytes follow. The whole is padded to 8 bytes. */
struct spooled_item {
    uint32_t kind; /* written last */
    uint32_t name_size, text_size, bytes_size;
    int32_t pid;
    uint32_t ring; /* whose sites it refers to */
    uint32_t capture, call;
    uint64_t time_ns, values[GL_ITEM_VALUES];
};

static inline uint64_t spooled_size(const struct spooled_item *item) {
    return (sizeof *item + (uint64_t)item->name_size + item->text_size + item->bytes_size + 7) / 8 * 8;
}
