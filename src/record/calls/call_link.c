#include "record/calls/call_link.h"

#include "base/file.h"
#include "record/calls/hook_symbols.h"
#include "record/mappings.h"
#include "record/shared_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define READING_INTERVAL (10 * MILLISECOND)
#define LONGEST_STRETCH (400 * MILLISECOND)
#define STRETCH_FOR_EACH_ARC (100 * MICROSECOND) /* bounds how fast the capture grows */
enum { RESTS_PER_COST = 40, STRETCHES_IN_AGE = 64 };

void call_link_open(struct channel *channel, struct call_link *link) {
    *link = (struct call_link){channel, .mapped_size = ARC_PAGE_SIZE, .fd = -1, .opened_at_ns = now_ns()};
    gmon_watch_init(&link->gmon);
    if (channel)
        link->shared =
            shared_memory_create("whyslow-calls", sizeof *link->shared, link->mapped_size, &link->fd);
    if (link->shared)
        snprintf(channel->calls_path, sizeof channel->calls_path, "/proc/%d/fd/%d", getpid(), link->fd);
}

void call_link_close(struct call_link *link) {
    if (link->shared)
        munmap(link->shared, link->mapped_size);
    if (link->channel)
        close_fd(&link->fd);
    ARRAY_EACH (reader, link->readers)
        ARRAY_FREE(reader->arcs);
    ARRAY_FREE(link->readers);
    ARRAY_FREE(link->arcs);
    ARRAY_FREE(link->calls);
    map_deinit(&link->arc_ids);
    struct split_parts *parts;
    for (size_t position = 0; (parts = map_next_pointer(&link->counted_modules, &position));) {
        ARRAY_FREE(parts->sorted);
        free(parts);
    }
    map_deinit(&link->counted_modules);
    gmon_watch_deinit(&link->gmon);
    *link = (struct call_link){0};
}

/* One look at all the pages. */
struct reading {
    struct call_link *link;
    struct recorder *recorder;
    pid_t pid;               /* of the page at hand, if it is the program's; else our own */
    struct process *process; /* NULL if it is unknown */
    struct map file_positions;
    ARRAY(struct code_region) files; /* each as if it were mapped at 0 */
};

static void on_mapping(void *context, const struct mapping *mapping) {
    struct reading *reading = context;
    struct recorded_module *module = module_for_mapping(&reading->recorder->modules, reading->pid, mapping);
    if (module)
        reading->files.items[reading->files.count - 1] =
            (struct code_region){.bias = module_bias(module, mapping) - mapping->start, .owner = module};
}

/* Looked up afresh in each reading, since a file may be overwritten and loaded again. */
static struct code_region region_of_file(struct reading *reading, uint16_t number, uint64_t start) {
    if (!map_id(&reading->file_positions, number)) {
        const struct code_file *file = &reading->link->shared->files[number % CODE_FILES];
        AUTO_FREE char *rest = copy_text_part(file->line, sizeof file->line);
        AUTO_FREE char *line = format_text("%" PRIx64 "-%" PRIx64 " %s\n", start, start + file->size, rest);
        ARRAY_PUSH(reading->files, (struct code_region){0});
        procfs_each_code_mapping(line, on_mapping, reading);
        map_put_id(&reading->file_positions, number, (uint32_t)reading->files.count);
    }
    struct code_region region = reading->files.items[map_id(&reading->file_positions, number) - 1];
    region.bias += start;
    return region;
}

/* Its owner is NULL if the address is in no known code. */
static struct code_region region_of(struct reading *reading, const struct shared_arc *arc,
                                    enum arc_point point) {
    uint64_t address = arc->addresses[point];
    struct code_region region = {0};
    if (arc->files[point])
        region = region_of_file(reading, arc->files[point], address - arc->offsets[point]);
    if (region.owner || !reading->process || !address)
        return region;
    if (!code_region_at(&reading->process->regions, address))
        mappings_refresh(&reading->recorder->tasks, reading->process, DOUBT_UNKNOWN_CODE);
    const struct code_region *known = code_region_at(&reading->process->regions, address);
    return known ? *known : region;
}

static const struct split_parts *note_counted(struct call_link *link, const struct recorded_module *module) {
    struct split_parts *parts = map_pointer(&link->counted_modules, (uintptr_t)module);
    if (!parts) {
        map_put_pointer(&link->counted_modules, (uintptr_t)module, parts = NEW(struct split_parts));
        split_parts_find(&module->file.image, parts);
    }
    return parts;
}

static struct counted_arc identify(struct reading *reading, const struct shared_arc *arc) {
    uint32_t frames[ARC_POINTS] = {0}, flags = 0;
    for (enum arc_point point = 0; point < ARC_POINTS; point++) {
        struct code_region region = region_of(reading, arc, point);
        struct unwound_frame frame = {&region, arc->addresses[point], .is_return = point != ARC_FUNCTION};
        if (region.owner)
            frames[point] = intern_frame(&reading->recorder->stacks, &frame);
        if (region.owner && point == ARC_HOOK &&
            split_parts_have(note_counted(reading->link, region.owner), frame.address - region.bias) &&
            !arc->addresses[ARC_FUNCTION])
            flags = ARC_INTO_PART;
    }
    return (struct counted_arc){0, frames[ARC_SITE], frames[ARC_HOOK], frames[ARC_FUNCTION], flags};
}

static void add_calls(struct call_link *link, struct counted_arc arc, uint64_t calls) {
    link->unplaced_calls += arc.hook ? 0 : calls;
    uint32_t id = map_intern(&link->arc_ids, link->arcs.items, link->arcs.count, &arc, sizeof arc);
    if (id > link->arcs.count)
        ARRAY_PUSH(link->arcs, arc);
    ARRAY_EXTEND(link->calls, id);
    link->calls.items[id - 1] += calls;
}

static void read_arcs(struct reading *reading, const struct arc_page *page, struct page_reader *reader) {
    struct call_link *link = reading->link;
    uint32_t count = __atomic_load_n(&page->arc_count, __ATOMIC_RELAXED);
    uint64_t most_calls = now_ns() - link->opened_at_ns; /* none takes under a nanosecond */
    ARRAY_EXTEND(reader->arcs, LESSER(count, ARCS_IN_PAGE));
    for (size_t i = 0; i < reader->arcs.count; i++) {
        struct arc_reading *known = &reader->arcs.items[i];
        uint64_t calls = __atomic_load_n(&page->arcs[i].calls, __ATOMIC_ACQUIRE);
        if (calls == known->calls)
            continue;
        if (calls < known->calls || calls > most_calls) {
            link->has_refused = true;
            continue;
        }
        if (!known->calls) {
            struct shared_arc arc = page->arcs[i];
            __atomic_signal_fence(__ATOMIC_SEQ_CST);
            known->arc = identify(reading, &arc);
        }
        known->arc.lane = reader->lane;
        if (!reading->recorder->clock.is_paused)
            add_calls(link, known->arc, calls - known->calls);
        known->calls = calls;
    }
}

/* A page whose thread is not known yet waits for one reading, in which the news of that thread can come. */
static void read_page(struct reading *reading, size_t number, bool may_wait) {
    struct call_counts *shared = reading->link->shared;
    uint8_t state = __atomic_load_n(&shared->page_states[number], __ATOMIC_ACQUIRE);
    if (state != PAGE_IN_USE && state != PAGE_RETIRED)
        return;
    struct arc_page *page = &shared->pages[number];
    struct page_reader *reader = &reading->link->readers.items[number];
    pid_t pid = __atomic_load_n(&page->pid, __ATOMIC_RELAXED),
          tid = __atomic_load_n(&page->tid, __ATOMIC_RELAXED);
    const struct tasks *tasks = &reading->recorder->tasks;
    const struct thread *thread = map_pointer(&tasks->threads, (uint64_t)tid);
    thread = thread && thread->process->pid == pid ? thread : NULL;
    if (thread && !reader->lane)
        reader->lane = (uint32_t)thread->lane.id;
    if (!reader->lane && may_wait && !reader->has_waited) {
        reader->has_waited = true;
        return;
    }
    reading->process = map_pointer(&tasks->processes, (uint64_t)pid);
    reading->pid = reading->process ? pid : getpid();
    /* A thread's destructors run after it has said goodbye. */
    bool is_over =
        state == PAGE_RETIRED || ((!thread || thread->has_ended) && tgkill(pid, tid, 0) && errno != EPERM);
    read_arcs(reading, page, reader);
    if (!is_over)
        return;
    ARRAY_FREE(reader->arcs);
    *reader = (struct page_reader){0};
    memset(page, 0, sizeof *page);
    __atomic_store_n(&shared->page_states[number], PAGE_FREE, __ATOMIC_RELEASE);
}

static bool map_whole(struct call_link *link) {
    void *whole = mremap(link->shared, link->mapped_size, sizeof *link->shared, MREMAP_MAYMOVE);
    if (whole == MAP_FAILED)
        return false;
    link->shared = whole;
    link->mapped_size = sizeof *link->shared;
    return true;
}

static void read_pages(struct call_link *link, struct recorder *recorder, bool may_wait) {
    uint64_t start_ns = now_ns();
    link->read_until_ns = run_time(&recorder->clock, start_ns);
    uint32_t count = link->shared ? __atomic_load_n(&link->shared->page_count, __ATOMIC_RELAXED) : 0;
    if (!count || (link->mapped_size < sizeof *link->shared && !map_whole(link)))
        return;
    uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct reading reading = {link, recorder};
    ARRAY_EXTEND(link->readers, LESSER(count, ARC_PAGES));
    for (size_t number = 0; number < link->readers.count; number++)
        read_page(&reading, number, may_wait);
    map_deinit(&reading.file_positions);
    ARRAY_FREE(reading.files);
    uint64_t rest_ns = RESTS_PER_COST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns);
    link->read_due_ns = start_ns + LESSER(GREATER(rest_ns, READING_INTERVAL), SECOND);
}

static void write_stretch(struct call_link *link, struct capture_writer *writer) {
    AUTO_BUFFER arcs = {0};
    for (size_t i = 0; i < link->arcs.count; i++)
        counted_arc_encode(&link->arcs.items[i], link->calls.items[i], &arcs);
    if (arcs.count)
        capture_write(
            writer, RECORD_CALL_COUNTS,
            &(struct call_counts_record){link->written_until_ns, link->read_until_ns, buffer_span(&arcs)});
    link->written_until_ns = link->read_until_ns;
    link->arcs.count = link->calls.count = 0;
    map_deinit(&link->arc_ids);
}

void call_link_poll(struct call_link *link, struct recorder *recorder) {
    gmon_watch_poll(&link->gmon, recorder->tasks.first_pid);
    if (now_ns() < link->read_due_ns)
        return;
    read_pages(link, recorder, true);
    uint64_t length_ns = LESSER(link->read_until_ns / STRETCHES_IN_AGE, LONGEST_STRETCH);
    if (link->read_until_ns - link->written_until_ns >=
        GREATER(length_ns, link->arcs.count * STRETCH_FOR_EACH_ARC))
        write_stretch(link, recorder->writer);
}

void call_link_read_gmon(struct call_link *link, struct recorder *recorder) {
    const struct recorded_module *module = write_gmon_counts(&link->gmon, recorder);
    if (module)
        note_counted(link, module);
}

void call_link_write(struct call_link *link, struct recorder *recorder) {
    read_pages(link, recorder, false);
    write_stretch(link, recorder->writer);
}
