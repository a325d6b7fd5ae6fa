#include "symbols/code_study.h"

#include "machine/blame.h"

/* A longer function is not read, and of one that is longer than a listing only the hottest part is kept. */
enum { LONGEST_ROUTINE = 256 << 10, LONGEST_LISTING = 12 << 10 };

struct hit {
    uint64_t address;
    uint32_t count;
};

struct hot_code {
    uint64_t coldness, start, size; /* the first is for sorting */
};

struct study {
    struct code_namer *namer;
    const struct study_request *request;
    struct module_names *names;
    unsigned module_flags;
    ARRAY(struct hot_code) hot;
};

static struct span bytes_of(const struct study *study, uint64_t start, uint64_t size) {
    struct span bytes = elf_bytes_at(study->namer->image, start);
    return (struct span){bytes.bytes, (size_t)LESSER(bytes.size, size)};
}

/* All of it, or the stretch that has the most samples. */
static struct hot_code hottest_part(const struct routine *routine, const uint32_t *hits) {
    const struct operation *operations = routine->operations.items;
    struct hot_code best = {UINT64_MAX};
    uint64_t sum = 0, earliest = 0, latest = 0;
    for (size_t first = 0, last = 0; last < routine->operations.count; last++) {
        uint64_t end = operations[last].address + GREATER(operations[last].size, 1);
        for (sum += hits[last]; end - operations[first].address > LONGEST_LISTING; first++)
            sum -= hits[first];
        earliest = ~sum < best.coldness ? last : earliest;
        latest = last - earliest;
        if (~sum < best.coldness || (~sum == best.coldness && (!first || latest < 64)))
            best = (struct hot_code){~sum, operations[first].address, end - operations[first].address};
    }
    return best;
}

static bool uses_data(const struct operation *operation) {
    return (operation->loads || operation->stores) && !operation->uses_stack;
}

static void study_routine(struct study *study, uint64_t start, uint64_t end, const struct hit *hits,
                          size_t count) {
    struct routine routine;
    routine_init(study->namer->image->arch, bytes_of(study, start, end - start), start, &routine);
    AUTO_FREE uint32_t *counts = NEW_ARRAY(uint32_t, routine.operations.count);
    for (size_t i = 0; i < count; i++)
        if (routine_find(&routine, hits[i].address) != NO_OPERATION)
            counts[routine_find(&routine, hits[i].address)] = hits[i].count;
    bool is_unoptimized =
        (study->namer->image->is_pe ? routine_is_unoptimized_for_windows : routine_is_unoptimized)(&routine);
    struct loop known = {NO_OPERATION};
    struct work of_loop = {0};
    for (uint32_t index = 0; index < routine.operations.count; index++) {
        if (!counts[index] || !routine.operations.items[index].size)
            continue;
        uint32_t culprit = find_culprit(&routine, counts, index);
        struct loop loop = routine_loop_at(&routine, culprit);
        if (loop.first != known.first || loop.last != known.last)
            of_loop = work_of_loop(&routine, known = loop);
        struct work work = work_of_operation(&routine, culprit, of_loop);
        const struct operation *all = routine.operations.items, *blamed = &all[culprit];

        ARRAY_PUSH(
            study->names->studied,
            (struct studied_address){
                all[index].address, blamed->address, all[loop.first].address,
                (uint32_t)(all[loop.last].address + all[loop.last].size - all[loop.first].address),
                work.vector_bits, (uint8_t)work.kind,
                (uint8_t)(study->module_flags | (is_unoptimized ? STUDIED_UNOPTIMIZED : 0) |
                          (uses_data(blamed) ? STUDIED_USES_DATA : 0) |
                          (uses_data(&all[index]) ? STUDIED_MAY_FAULT : 0) |
                          (!is_unoptimized && is_paced_by_slow(&routine, loop) ? STUDIED_PACED_BY_SLOW : 0) |
                          (blamed->loads && blamed->kind != OPERATION_MOVE ? STUDIED_LOADS_AND_WORKS : 0))});
        ARRAY_PUSH(study->names->addresses, (struct named_address){blamed->address});
    }
    struct hot_code hot = hottest_part(&routine, counts);
    if (~hot.coldness >= study->request->fewest_listed)
        ARRAY_PUSH(study->hot, hot);
    routine_deinit(&routine);
}

static void add_listings(struct study *study) {
    ARRAY_SORT(study->hot, compare_leading_keys);
    size_t room = study->request->most_listed_bytes;
    ARRAY_EACH (hot, study->hot) {
        struct span bytes = bytes_of(study, hot->start, hot->size);
        if (bytes.size > room && hot != study->hot.items)
            continue;
        room -= LESSER(room, bytes.size);
        ARRAY_PUSH(study->names->listings,
                   (struct listing){hot->start, bytes.size, copy_bytes(bytes.bytes, bytes.size)});
        struct routine routine;
        routine_init(study->namer->image->arch, bytes, hot->start, &routine);
        ARRAY_EACH (operation, routine.operations)
            ARRAY_PUSH(study->names->addresses, (struct named_address){operation->address});
        routine_deinit(&routine);
    }
    ARRAY_SORT(study->names->listings, compare_leading_keys);
}

/* By the helpers that only instrumented code calls. A runtime that defines them counts too. */
static unsigned instrumentation_of(const struct elf_image *image) {
    static const struct {
        const char *symbol;
        unsigned flag;
    } signs[] = {{"__asan_report_load", STUDIED_SANITIZED},
                 {"__asan_report_store", STUDIED_SANITIZED},
                 {"__tsan_func_entry", STUDIED_SANITIZED},
                 {"__msan_warning", STUDIED_SANITIZED},
                 {"__ubsan_handle_", STUDIED_SANITIZED},
                 {"__gcov_init", STUDIED_COUNTS_COVERAGE},
                 {"__llvm_profile_write_file", STUDIED_COUNTS_COVERAGE},
                 {"llvm_gcda_emit_arcs", STUDIED_COUNTS_COVERAGE}};
    const struct elf_section *tables[] = {elf_section_named(image, ".dynstr"),
                                          elf_section_named(image, ".strtab")};
    unsigned flags = 0;
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (size_t i = 0; tables[table] && tables[table]->bytes.size && i < COUNT_OF(signs); i++)
            if (memmem(tables[table]->bytes.bytes, tables[table]->bytes.size, signs[i].symbol,
                       strlen(signs[i].symbol)))
                flags |= signs[i].flag;
    return flags;
}

void study_code(struct code_namer *namer, const struct study_request *request, struct module_names *names) {
    if (!namer->image || !request->hits)
        return;
    ARRAY(struct hit) hits = {0};
    ARRAY_EACH (named, names->addresses)
        if (map_id(request->hits, named->address))
            ARRAY_PUSH(hits, (struct hit){named->address, map_id(request->hits, named->address)});
    struct study study = {namer, request, names, instrumentation_of(namer->image)};
    for (size_t first = 0, next = 1; first < hits.count; first = next++) {
        uint64_t start, end;
        if (!code_namer_extent(namer, hits.items[first].address, &start, &end) ||
            end - start > LONGEST_ROUTINE)
            continue;
        while (next < hits.count && hits.items[next].address < end)
            next++;
        study_routine(&study, start, end, hits.items + first, next - first);
    }
    add_listings(&study);
    names_sort_addresses(names);
    ARRAY_FREE(study.hot);
    ARRAY_FREE(hits);
}
