/* perf.data: header → records → order of time → tasks and stacks → samples. */
#include "exchange/import/perf/reader.h"

#include "base/clock.h"
#include "base/file.h"
#include "exchange/import/formats.h"

/* perf has no checksums. A step in time or a period beyond these is taken for damage. */
#define LONGEST_SILENCE (SECOND * 3600 * 24 * 30)
#define LONGEST_PERIOD 1e12
/* Between its last sample and the end of the file, perf looks for build ids. */
#define USUAL_WINDING_UP (2 * SECOND)
enum { SAMPLES_BETWEEN_TENDING = 1 << 16 };

static void begin_samples(struct perf_reader *reader) {
    struct importer *importer = reader->importer;
    const struct perf_source *chief = perf_measures_choose(&reader->facts, importer, &reader->measures);
    bool has_chains = chief->sample_type & PERF_SAMPLE_CALLCHAIN && !perf_copies_stacks(chief);
    importer->run.flags |= has_chains ? RUN_STACKS_AS_GIVEN : 0;
    importer->run.flags |= chief->sample_type & PERF_SAMPLE_TIME ? 0 : RUN_HAS_NO_TIMES;
    importer->run.engine = "perf.data";
    importer->run.host = reader->facts.host;
    importer->run.cpu_count = reader->facts.cpu_count;
    importer_write_run(importer);
}

static void write_weight(struct perf_reader *reader, const struct perf_source *source, uint64_t count,
                         struct sample sample) {
    struct importer *importer = reader->importer;
    sample.weight_kind = reader->measures.weight_kinds.items[source - reader->facts.sources.items];
    if (!sample.weight_kind || !count)
        return;
    bool is_chief = sample.weight_kind == WEIGHT_CPU_NS;
    sample.weight = count * (is_chief && importer->run.unit ? NS_PER_COUNT : 1);
    if ((double)count > LONGEST_PERIOD ||
        reader->total_weights[sample.weight_kind] + (double)sample.weight > MAX_TOTAL_WEIGHT) {
        reader->damaged_records++;
        return;
    }
    reader->total_weights[sample.weight_kind] += (double)sample.weight;
    reader->chief_count += is_chief;
    capture_write_sample(&importer->writer, &sample);
}

/* With :S, the leader's samples carry the running counts of its whole group. */
static bool write_group(struct perf_reader *reader, const struct perf_sample *from,
                        const struct sample *sample) {
    size_t position = 0;
    for (struct perf_count count; perf_next_count(&reader->facts, from, &position, &count);) {
        uint32_t source = map_id(&reader->facts.source_by_id, count.id);
        uint64_t key = hash_bytes(from->source->is_inherited ? from->tid : 0, &count.id, sizeof count.id);
        if (!source)
            continue;
        if (!map_id(&reader->last_counts, key)) {
            ARRAY_PUSH(reader->counts, 0);
            map_put_id(&reader->last_counts, key, (uint32_t)reader->counts.count);
        }
        uint64_t *last = &reader->counts.items[map_id(&reader->last_counts, key) - 1];
        write_weight(reader, &reader->facts.sources.items[source - 1],
                     count.value - LESSER(*last, count.value), *sample);
        *last = count.value;
    }
    return position;
}

static bool on_sample(struct perf_reader *reader, struct perf_record record, uint64_t time_ns) {
    struct perf_sample from;
    if (!perf_parse_sample(&reader->facts, record, &from))
        return false;
    if (!reader->measures.chief)
        begin_samples(reader);
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode >= PERF_RECORD_MISC_HYPERVISOR || (!from.pid && mode == PERF_RECORD_MISC_KERNEL)) {
        reader->foreign_count++;
        return true;
    }
    struct perf_thread *thread = perf_sampled_thread(&reader->tasks, from.pid, from.tid);
    struct sample sample = {time_ns, .lane = (uint32_t)thread->lane.id,
                            .state = mode == PERF_RECORD_MISC_KERNEL ? STATE_KERNEL : STATE_USER};
    perf_find_stack(&reader->stacks, thread, &from, &sample);
    if (!write_group(reader, &from, &sample))
        write_weight(reader, from.source, from.period, sample);
    if (!(++reader->sample_count % SAMPLES_BETWEEN_TENDING))
        module_table_tend(&reader->importer->modules);
    return true;
}

/* False for a time that cannot be right. The first is not trusted until another is near it. */
static bool advance_clock(struct perf_reader *reader, uint64_t time_ns) {
    if (!time_ns)
        return true;
    if (time_ns > reader->last_ns + LONGEST_SILENCE && reader->first_ns != reader->last_ns)
        return false;
    if (!reader->first_ns || time_ns > reader->last_ns + LONGEST_SILENCE)
        reader->first_ns = time_ns;
    reader->last_ns = GREATER(reader->last_ns, time_ns);
    return true;
}

static void on_ordered_record(void *context, struct perf_record record, uint64_t time_ns) {
    struct perf_reader *reader = context;
    struct cursor cursor = perf_cursor(&reader->facts, record.body);
    bool is_sound = true;
    if (record.type == PERF_RECORD_LOST) {
        cursor_take(&cursor, 8); /* the event */
        reader->lost_records += cursor_u64(&cursor);
    } else if (record.type == PERF_RECORD_LOST_SAMPLES) {
        reader->lost_samples += cursor_u64(&cursor);
    } else if (record.type == PERF_RECORD_THROTTLE) {
        reader->throttles++;
    } else if ((is_sound = advance_clock(reader, time_ns))) {
        time_ns = elapsed_ns(reader->first_ns, time_ns);
        is_sound = record.type == PERF_RECORD_SAMPLE ? on_sample(reader, record, time_ns)
                                                     : perf_tasks_on_record(&reader->tasks, record, time_ns);
    }
    reader->damaged_records += !is_sound;
}

static bool on_tool_record(struct perf_reader *reader, struct perf_record record) {
    struct perf_facts *facts = &reader->facts;
    struct cursor cursor = perf_cursor(facts, record.body);
    if (record.type == TOOL_FINISHED_ROUND) {
        perf_order_end_round(&reader->order);
    } else if (record.type == TOOL_BUILD_ID) {
        perf_facts_add_build_id(facts, record.misc, record.body);
    } else if (record.type == TOOL_FEATURE) {
        uint64_t feature = cursor_u64(&cursor);
        return perf_facts_add_feature(facts, feature, cursor_rest(&cursor));
    } else if (record.type == TOOL_ATTRIBUTES) {
        cursor_take(&cursor, 4); /* their type comes before their size */
        uint32_t size = cursor_u32(&cursor);
        return !reader->measures.chief &&
               perf_facts_add_source(facts, span_part(record.body, 0, size), span_from(record.body, size));
    }
    return true;
}

static bool plays_a_part(uint32_t type) {
    return (type <= PERF_RECORD_MMAP2 && type != PERF_RECORD_READ && type != PERF_RECORD_UNTHROTTLE) ||
           type == PERF_RECORD_LOST_SAMPLES;
}

static void on_record(void *context, struct perf_record record) {
    struct perf_reader *reader = context;
    if (record.type >= TOOL_ATTRIBUTES)
        reader->damaged_records += !on_tool_record(reader, record);
    else if (plays_a_part(record.type))
        perf_order_add(&reader->order, record, perf_record_time(&reader->facts, record));
}

/* perf keeps its own command line. The program's starts at the word that the first exec took its name from.
 */
static void find_command(struct perf_reader *reader) {
    const char *program = reader->tasks.first_program;
    const char **words = reader->facts.command.items;
    size_t count = reader->facts.command.count, first = 0;
    for (size_t i = count; program && i-- > 2;) {
        bool is_it = !strncmp(path_name(words[i]), program, sizeof(((struct perf_thread *)0)->name) - 1);
        first = is_it && strcmp(words[i - 1], "-o") != 0 ? i : first;
    }
    for (size_t i = first; first && i < count; i++)
        buffer_terminated(&reader->importer->command, words[i]);
    if (!first && program && count < 2)
        buffer_terminated(&reader->importer->command, program);
}

static void describe_run(struct perf_reader *reader) {
    struct importer *importer = reader->importer;
    importer->end_ns = elapsed_ns(reader->first_ns, reader->last_ns);
    importer->run.start_monotonic_ns = reader->first_ns;
    importer->run.start_unix_ns = elapsed_ns(importer->end_ns + USUAL_WINDING_UP,
                                             importer->input->is_seekable ? importer->input->modified_unix_ns
                                                                          : clock_ns(CLOCK_REALTIME));
    if (reader->chief_count && !(importer->run.flags & RUN_HAS_NO_TIMES))
        importer->run.period_ns =
            (uint64_t)(reader->total_weights[WEIGHT_CPU_NS] / (double)reader->chief_count);
    find_command(reader);
}

static bool read_data(struct perf_reader *reader, struct error *error) {
    struct stream_outcome outcome =
        perf_read_records(reader->importer->input, &reader->facts, reader->layout, on_record, reader);
    perf_order_end(&reader->order);
    if (outcome.is_too_dense)
        return FAIL(error, "has compressed records that unpack to far more than a recording holds, which is "
                           "over the limit. Copy it again, or record without -z.");
    if (!reader->sample_count)
        return outcome.is_cut || outcome.skipped_bytes || reader->damaged_records ||
                       reader->layout.is_unfinished
                   ? FAIL(error, "is damaged or cut short, and has no samples that can be read. Copy it "
                                 "again, or record again.")
                   : FAIL(error, "has no samples. It is from perf stat, or of a run that was too brief for "
                                 "the rate.");
    describe_run(reader);
    perf_write_notes(reader, outcome);
    return true;
}

bool import_perf_data(struct importer *importer, struct error *error) {
    struct perf_reader reader = {importer, .order = {on_ordered_record, &reader},
                                 .tasks.binaries = {importer, &reader.facts},
                                 .stacks = {&reader.tasks, {&importer->stacks}}};
    const char *home = getenv("HOME");
    AUTO_FREE char *cache = home ? format_text("%s/.debug", home) : NULL;
    importer->paths.perf_cache = cache ? importer_text(importer, cache) : NULL;
    bool is_read =
        perf_read_header(importer->input, &reader.facts, &reader.layout, error) && read_data(&reader, error);
    importer->run.host = importer_text(importer, reader.facts.host);
    perf_stacks_deinit(&reader.stacks);
    perf_tasks_deinit(&reader.tasks);
    perf_measures_deinit(&reader.measures);
    perf_facts_deinit(&reader.facts);
    map_deinit(&reader.last_counts);
    ARRAY_FREE(reader.counts);
    return is_read;
}
