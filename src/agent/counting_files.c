/* Finds the file that an address of code is in, once for each mapping. */
#include "agent/counting.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum { FILE_BITS = 12, MOST_MAPPINGS = 2048 };
_Static_assert(CODE_FILES == 1 << FILE_BITS, "a file's number fits below the start of a page");

/* Each is a mapping's start plus its file's number: one word, so that threads need no lock. */
static uint64_t known_mappings[MOST_MAPPINGS];

struct maps_reader {
    long fd, at, size;
    char piece[1024];
    uint64_t start;
    struct code_file file;
};

static char next_byte(struct maps_reader *reader) {
    if (reader->at >= reader->size) {
        reader->at = 0;
        reader->size =
            counting_system_call(SYS_read, reader->fd, (long)reader->piece, sizeof reader->piece, 0, 0);
    }
    if (reader->size <= 0)
        return 0;
    return reader->piece[reader->at++];
}

static uint64_t next_hex(struct maps_reader *reader) {
    uint64_t value = 0;
    for (char digit; (digit = next_byte(reader)) >= '0';)
        value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return value;
}

/* False unless the address is in a file. */
static bool find_line(struct maps_reader *reader, uint64_t address) {
    for (uint64_t end; reader->start = next_hex(reader), (end = next_hex(reader));) {
        size_t length = 0;
        bool has_path = false;
        for (char byte; (byte = next_byte(reader)) && byte != '\n';) {
            has_path |= byte == '/';
            if (length + 1 < sizeof reader->file.line)
                reader->file.line[length++] = byte;
        }
        reader->file.line[length] = 0;
        reader->file.size = end - reader->start;
        if (address < end)
            return address >= reader->start && has_path && reader->file.size <= UINT32_MAX;
    }
    return false;
}

/* Whoever finds the entry writes it too, with the same bytes: its first writer may have been killed. */
static uint16_t share_file(struct call_counts *shared, const struct code_file *file) {
    uint64_t hash = file->size;
    for (const char *byte = file->line; *byte; byte++)
        hash = (hash ^ (uint8_t)*byte) * 0x100000001b3U;
    hash |= (uint64_t)1 << 63;
    for (uint32_t number = 1; number < CODE_FILES; number++) {
        uint64_t *slot = &shared->file_hashes[number];
        if (!__atomic_load_n(slot, __ATOMIC_RELAXED))
            __sync_bool_compare_and_swap(slot, 0, hash);
        if (__atomic_load_n(slot, __ATOMIC_RELAXED) != hash)
            continue;
        shared->files[number].size = file->size;
        volatile char *line = shared->files[number].line; /* or it might become the program's memcpy */
        for (size_t i = 0; file->line[i]; i++)
            line[i] = file->line[i];
        return (uint16_t)number;
    }
    return 0;
}

static uint64_t read_mapping(struct call_counts *shared, uint64_t address) {
    struct maps_reader *reader = counting_map(sizeof *reader, -1); /* the stack may be small */
    if (!reader)
        return 0;
    /* /proc/self has no mappings once the main thread has ended. */
    reader->fd = counting_system_call(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/maps",
                                      O_RDONLY | O_CLOEXEC, 0, 0);
    uint16_t file = reader->fd >= 0 && find_line(reader, address) ? share_file(shared, &reader->file) : 0;
    uint64_t mapping = file ? reader->start + file : 0;
    if (reader->fd >= 0)
        counting_system_call(SYS_close, reader->fd, 0, 0, 0, 0);
    counting_unmap(reader, sizeof *reader);
    return mapping;
}

static uint64_t mapping_of(struct call_counts *shared, uint64_t address) {
    size_t at = 0;
    for (uint64_t known;
         at < MOST_MAPPINGS && (known = __atomic_load_n(&known_mappings[at], __ATOMIC_ACQUIRE)); at++)
        if (address - (known - known % CODE_FILES) < shared->files[known % CODE_FILES].size)
            return known;
    uint64_t mapping = agent.channel ? read_mapping(shared, address) : 0;
    while (mapping && at < MOST_MAPPINGS && !__sync_bool_compare_and_swap(&known_mappings[at], 0, mapping))
        at++;
    return mapping;
}

void counting_locate(struct call_counts *shared, struct shared_arc *arc, enum arc_point point) {
    uint64_t mapping = mapping_of(shared, arc->addresses[point]);
    arc->files[point] = mapping % CODE_FILES;
    arc->offsets[point] = (uint32_t)(arc->addresses[point] - (mapping - mapping % CODE_FILES));
}

void counting_forget_mappings(void) {
    for (size_t at = 0; at < MOST_MAPPINGS; at++)
        if (__atomic_load_n(&known_mappings[at], __ATOMIC_RELAXED))
            __atomic_store_n(&known_mappings[at], 0, __ATOMIC_RELEASE);
}
