#include "agent/counting.h"

#include <fcntl.h>
#include <sys/syscall.h>

enum { CALLS_BETWEEN_TRIES = 4096 };

struct counting counting;
PER_THREAD struct arc_index *counting_index;
static struct call_counts *process_counts;
static pthread_key_t index_key;
static bool has_index_key;

void *counting_map(size_t size, long fd) {
    long address = counting_system_call(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                        fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd);
    return address < 0 ? NULL : (void *)address; // NOLINT(performance-no-int-to-ptr)
}

void counting_unmap(void *memory, size_t size) {
    counting_system_call(SYS_munmap, (long)memory, (long)size, 0, 0, 0);
}

static bool advise(void *memory, size_t size, int advice) {
    return !counting_system_call(SYS_madvise, (long)memory, (long)size, advice, 0, 0);
}

/* If a later destructor is instrumented, the thread gets a new index, and this runs again. */
static void on_thread_end(void *index) {
    if (!agent.channel)
        return;
    __atomic_store_n(&counting_index, NULL, __ATOMIC_SEQ_CST);
    counting_unmap(index, sizeof(struct arc_index));
}

static void prepare(void) {
    static bool has_begun;
    if (!__atomic_exchange_n(&has_begun, true, __ATOMIC_RELAXED)) {
        KEEP_ERRNO;
        counting.next_enter = dlsym(RTLD_NEXT, "__cyg_profile_func_enter");
        counting.next_mcount = dlsym(RTLD_NEXT, "mcount");
        counting.next_fentry = dlsym(RTLD_NEXT, "__fentry__");
        has_index_key = !pthread_key_create(&index_key, on_thread_end);
        agent_start();
    }
    if (agent.channel)
        __sync_bool_compare_and_swap(&counting.generation, 0, 1);
}

__attribute__((constructor)) static void counting_start(void) {
    prepare();
    __sync_bool_compare_and_swap(&counting.generation, 0, -1);
}

/* The loader calls a program's ifunc resolvers before it has relocated us, or started the C library. */
static bool can_prepare(void) {
    static const volatile void *const volatile own_address = &own_address;
    return own_address == &own_address && environ;
}

static struct call_counts *map_counts(void) {
    struct channel *channel = agent.channel;
    struct call_counts *shared = __atomic_load_n(&process_counts, __ATOMIC_ACQUIRE);
    if (shared || !channel)
        return shared;
    long fd = counting_system_call(SYS_openat, AT_FDCWD, (long)channel->calls_path, O_RDWR | O_CLOEXEC, 0, 0);
    if (fd >= 0) {
        /* Once the recorder is gone, the path may be another process's. */
        if (!(agent_tasks() & AGENT_DISMISSED) &&
            counting_system_call(SYS_lseek, fd, 0, SEEK_END, 0, 0) == sizeof *shared)
            shared = counting_map(sizeof *shared, fd);
        counting_system_call(SYS_close, fd, 0, 0, 0, 0);
    }
    if (!shared) {
        channel->has_uncounted_calls = true;
        return NULL;
    }
    advise(shared, sizeof *shared, MADV_DONTDUMP);
    if (!__sync_bool_compare_and_swap(&process_counts, NULL, shared))
        counting_unmap(shared, sizeof *shared);
    return process_counts;
}

static void create_index(void) {
    struct arc_index *index = counting_map(sizeof *index, -1);
    if (!index)
        return;
    advise(index, sizeof *index, MADV_NOHUGEPAGE);
    if (!advise(index, sizeof *index, MADV_WIPEONFORK) ||
        !__sync_bool_compare_and_swap(&counting_index, NULL, index))
        counting_unmap(index, sizeof *index);
    else if (has_index_key)
        pthread_setspecific(index_key, index);
}

static struct arc_index *own_index(struct call_counts *shared) {
    if (counting_index && counting_index->tid)
        return counting_index;
    /* A silent agent makes no system calls. After vfork, the index would be the parent's too. */
    if (!agent.channel || counting_system_call(SYS_getpid, 0, 0, 0, 0, 0) != agent.pid)
        return NULL;
    if (!counting_index)
        create_index();
    struct arc_index *index = counting_index;
    if (index) {
        index->shared = shared;
        index->pid = agent.pid;
        __atomic_store_n(&index->tid, (pid_t)counting_system_call(SYS_gettid, 0, 0, 0, 0, 0),
                         __ATOMIC_RELEASE);
    }
    return index;
}

static void retire_pages(struct arc_index *index) {
    struct call_counts *shared = index->shared;
    for (uint32_t number = __atomic_exchange_n(&index->page, 0, __ATOMIC_RELAXED); number - 1 < ARC_PAGES;) {
        const struct arc_page *page = &shared->pages[number - 1];
        uint8_t *state = &shared->page_states[number - 1];
        for (uint32_t i = 0; i < page->arc_count && i < ARCS_IN_PAGE; i++)
            index->chains[arc_chain(page->arcs[i].addresses)] = 0;
        number = page->previous;
        __atomic_store_n(state, PAGE_RETIRED, __ATOMIC_RELEASE);
    }
}

static bool add_page(struct arc_index *index) {
    struct call_counts *shared = index->shared;
    if (index->calls_until_try && --index->calls_until_try)
        return false;
    /* The first free one, so that the later ones never cost memory. */
    for (uint32_t at = 0; at < ARC_PAGES; at++) {
        uint8_t *state = &shared->page_states[at];
        if (__atomic_load_n(state, __ATOMIC_RELAXED) != PAGE_FREE ||
            !__sync_bool_compare_and_swap(state, PAGE_FREE, PAGE_CLAIMED))
            continue;
        for (uint32_t count; (count = __atomic_load_n(&shared->page_count, __ATOMIC_RELAXED)) <= at;)
            __sync_bool_compare_and_swap(&shared->page_count, count, at + 1);
        struct arc_page *page = &shared->pages[at];
        page->pid = index->pid;
        page->tid = index->tid;
        __atomic_store_n(state, PAGE_IN_USE, __ATOMIC_RELEASE);
        do
            page->previous = index->page;
        while (!__sync_bool_compare_and_swap(&index->page, page->previous, at + 1));
        return true;
    }
    index->calls_until_try = CALLS_BETWEEN_TRIES;
    return false;
}

static struct shared_arc *claim_arc(struct arc_index *index) {
    do {
        uint32_t number = __atomic_load_n(&index->page, __ATOMIC_RELAXED);
        if (!number)
            continue;
        struct arc_page *page = &index->shared->pages[number - 1];
        uint32_t at = page->arc_count < ARCS_IN_PAGE
                          ? __atomic_fetch_add(&page->arc_count, 1, __ATOMIC_RELAXED)
                          : ARCS_IN_PAGE;
        if (at < ARCS_IN_PAGE)
            return &page->arcs[at];
    } while (add_page(index));
    return NULL;
}

/* A signal handler may add the same arc meanwhile. The recorder adds the two up. */
void counting_add_arc(const uint64_t addresses[ARC_POINTS]) {
    if (!counting.generation && can_prepare())
        prepare();
    int64_t generation = __atomic_load_n(&counting.generation, __ATOMIC_ACQUIRE);
    struct call_counts *shared = generation > 0 ? map_counts() : NULL;
    if (!shared) {
        if (generation > 0)
            counting.generation = -1;
        return;
    }
    struct arc_index *index = own_index(shared);
    if (index && index->generation != generation) {
        retire_pages(index);
        __atomic_store_n(&index->generation, generation, __ATOMIC_RELEASE);
    }
    struct shared_arc *arc = index ? claim_arc(index) : NULL;
    if (!arc) {
        __atomic_add_fetch(&shared->lost_calls, 1, __ATOMIC_RELAXED);
        return;
    }
    for (enum arc_point point = 0; point < ARC_POINTS; point++)
        if ((arc->addresses[point] = addresses[point]))
            counting_locate(shared, arc, point);
    __atomic_store_n(&arc->calls, 1, __ATOMIC_RELEASE);
    uint32_t *chain = &index->chains[arc_chain(addresses)];
    do
        arc->next = *chain;
    while (!__sync_bool_compare_and_swap(chain, arc->next, (uint32_t)((char *)arc - (char *)shared)));
}

void counting_after_dlclose(void) {
    if (!process_counts || counting.generation <= 0)
        return;
    counting_forget_mappings();
    __atomic_add_fetch(&counting.generation, 1, __ATOMIC_RELEASE);
}

void counting_stop(void) {
    __atomic_store_n(&counting.generation, -1, __ATOMIC_SEQ_CST);
    if (!process_counts)
        return;
    process_counts->was_stopped = true;
    counting_unmap(process_counts, sizeof *process_counts);
    process_counts = NULL;
}
