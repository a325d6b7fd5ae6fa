#include "agent/device/watch.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#pragma weak whyslow_agent_services

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct device_rings *header; /* the rings are not mapped with it */
static struct device_ring *ring;
static uint32_t ring_index, generation = 1;
static uint32_t latest_operation;
static enum device_api own_api;
static bool has_sought_ring;
static __thread bool is_locked;
static __thread pid_t own_tid;

void *map_shared_file(const char path[48], size_t whole_size, size_t offset, size_t size) {
    char own_path[49] = "";
    int fd = open(memcpy(own_path, path, sizeof own_path - 1), O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *part = lseek(fd, 0, SEEK_END) == (off_t)whole_size
                     ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset)
                     : MAP_FAILED;
    close(fd);
    if (part != MAP_FAILED)
        madvise(part, size, MADV_DONTDUMP);
    return part == MAP_FAILED ? NULL : part;
}

static void *map_part(size_t offset, size_t size) {
    const struct channel *channel = whyslow_agent_services.channel();
    return channel ? map_shared_file(channel->devices_path, sizeof(struct device_rings), offset, size) : NULL;
}

/* Only once there is something to tell, since many processes ask for platforms and no more. */
static bool has_ring(void) {
    if (has_sought_ring)
        return ring;
    has_sought_ring = true;
    for (ring_index = 0; ring_index < DEVICE_RING_COUNT; ring_index++) {
        int32_t owner = 0;
        if (__atomic_compare_exchange_n(&header->owners[ring_index], &owner, getpid(), false,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            ring = map_part(offsetof(struct device_rings, rings) + ring_index * sizeof *ring, sizeof *ring);
            break;
        }
    }
    __atomic_add_fetch(&header->processes_left_out, !ring, __ATOMIC_RELAXED);
    return ring;
}

int watch_lock(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    is_locked = true;
    pthread_mutex_lock(&mutex);
    return cancel_state;
}

void watch_unlock(const int *cancel_state) {
    pthread_mutex_unlock(&mutex);
    is_locked = false;
    pthread_setcancelstate(*cancel_state, NULL);
}

bool watch_is_locked_by_this_thread(void) {
    return is_locked;
}

static void before_fork(void) {
    if (!is_locked)
        pthread_mutex_lock(&mutex);
}

static void after_fork(void) {
    if (!is_locked)
        pthread_mutex_unlock(&mutex);
}

static void in_forked_child(void) {
    ring = NULL;
    has_sought_ring = false;
    own_tid = 0;
    generation++;
    after_fork();
}

bool watch_start(enum device_api api) {
    if (header || !&whyslow_agent_services)
        return header;
    header = map_part(0, offsetof(struct device_rings, rings));
    if (!header)
        return false;
    __atomic_add_fetch(&header->layers_loaded, api == API_OPENCL, __ATOMIC_RELAXED);
    own_api = api;
    pthread_atfork(before_fork, after_fork, in_forked_child);
    return true;
}

bool watch_is_on(void) {
    const struct channel *channel = whyslow_agent_services.channel();
    return channel && !(__atomic_load_n(&channel->tasks, __ATOMIC_RELAXED) & AGENT_PAUSED);
}

uint32_t watch_generation(void) {
    return generation;
}

pid_t watch_tid(void) {
    return own_tid ? own_tid : (own_tid = gettid());
}

void watch_write(const struct device_note *note) {
    if (!has_ring())
        return;
    uint64_t written = ring->written;
    if (written - __atomic_load_n(&ring->read, __ATOMIC_ACQUIRE) >= NOTES_IN_RING) {
        __atomic_add_fetch(&ring->dropped, 1, __ATOMIC_RELAXED);
        return;
    }
    ring->notes[written % NOTES_IN_RING] = *note;
    __atomic_store_n(&ring->written, written + 1, __ATOMIC_RELEASE);
}

bool watch_describe(enum message_kind kind, uint32_t id, const void *body, size_t size) {
    return has_ring() && whyslow_agent_services.send(kind, ring_index, id, body, size);
}

uint32_t watch_ring(void) {
    return ring_index;
}

uint64_t operation_key(enum device_operation_kind kind, const char *name) {
    uint64_t key = mix_word(generation, kind);
    for (; *name; name++)
        key = mix_word(key, (uint8_t)*name);
    return key;
}

uint32_t operation_define(uint64_t key, struct operation_description *description) {
    description->api = own_api;
    if (latest_operation + 1 >= (*description->shape ? MOST_OPERATIONS / 2U : MOST_OPERATIONS) ||
        !watch_describe(MESSAGE_DEVICE_OPERATION, latest_operation + 1, description, sizeof *description))
        return 0;
    table_set_number(ENTRY_OPERATION, key, ++latest_operation);
    return latest_operation;
}

uint32_t operation_named(enum device_operation_kind kind, const char *name) {
    uint64_t key = operation_key(kind, name);
    LOCKED;
    uint32_t id = table_number(ENTRY_OPERATION, key);
    if (id)
        return id;
    struct operation_description description = {kind};
    snprintf(description.name, sizeof description.name, "%s", name);
    return operation_define(key, &description);
}
