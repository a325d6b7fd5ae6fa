/* What a library that watches a device's API needs: a lock, a table, and the way to the recorder.
 *
 * Unlike the agent it uses the heap, as the driver beside it does. Where that fails, it leaves something out.
 */
#pragma once
#include "agent/keep_errno.h"
#include "agent/services.h"
#include "channel/device_rings.h"

#define EXPORTED __attribute__((visibility("default")))

/* False if there is no recorder to tell. */
bool watch_start(enum device_api api);
/* NULL unless the file has that whole size. */
void *map_shared_file(const char path[48], size_t whole_size, size_t offset, size_t size);
/* Not while the recording is paused, or once it is over. */
bool watch_is_on(void);
/* It changes in a forked child, which has to describe everything again. Never 0. */
uint32_t watch_generation(void);
pid_t watch_tid(void);
uint32_t watch_ring(void);
/* The id of an operation that has no shape, or 0. */
uint32_t operation_named(enum device_operation_kind kind, const char *name);

/* A driver is never called with it held, since a driver may call the program, and so us, with its own. */
int watch_lock(void);
void watch_unlock(const int *cancel_state);
#define LOCKED __attribute__((cleanup(watch_unlock), unused)) const int locked_ = watch_lock()
/* As in a signal handler that has interrupted us. */
bool watch_is_locked_by_this_thread(void);

/* All below need the lock. */

void watch_write(const struct device_note *note);
bool watch_describe(enum message_kind kind, uint32_t id, const void *body, size_t size);

enum entry_kind {
    ENTRY_SITE,
    ENTRY_OPERATION,
    ENTRY_QUEUE,
    ENTRY_EVENT,
    ENTRY_PROGRAM,
    ENTRY_MAPPING,
    ENTRY_CONTEXT,
    ENTRY_SHADER,
    ENTRY_BINDING,
    ENTRY_TEXTURE
};

/* The first member of whatever the table holds. */
struct entry {
    uint64_t key;
    enum entry_kind kind;
    struct entry *next;
};

static inline uint64_t mix_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

void table_add(struct entry *entry, enum entry_kind kind, uint64_t key);
void table_remove(struct entry *entry);
/* The latest that was added with that key, or NULL. */
void *table_find(enum entry_kind kind, uint64_t key);
/* The one before it with the same key. */
void *table_find_earlier(const struct entry *entry);
/* For entries that are only a number. 0 if there is none. */
uint32_t table_number(enum entry_kind kind, uint64_t key);
void table_set_number(enum entry_kind kind, uint64_t key, uint32_t number);

uint64_t operation_key(enum device_operation_kind kind, const char *name);
/* Gives it an id under that key. 0 if there are too many, or for one with a shape half as many: a program may
 * never use the same sizes twice. */
uint32_t operation_define(uint64_t key, struct operation_description *description);
