/* A gmon.out: a histogram of the program counter, and how often each call was made. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/counted_calls.h"
#include "exchange/import/formats.h"
#include "exchange/import/given_graph.h"
#include "exchange/import/gmon_match.h"
#include "record/calls/gmon_sites.h"
#include "record/calls/hook_symbols.h"
#include "symbols/code_names.h"

#include <errno.h>
#include <math.h>

enum { BIN_SIZE = 2, FASTEST_RATE_HZ = 1000000 };

struct gmon_reader {
    struct importer *importer;
    struct gmon gmon;
    struct gmon_program program;
    struct recorded_module *module;
    struct code_namer namer;
    struct map functions; /* by their first address */
    struct given_graph graph;
    uint64_t calls;
    size_t misfit_count;
};

static uint32_t function_at(struct gmon_reader *reader, uint64_t address) {
    const struct symbol *symbol = symbol_covering(reader->program.symbols, address);
    uint64_t start = symbol ? symbol->address : address, end;
    if (!symbol && (!reader->namer.image || !code_namer_extent(&reader->namer, address, &start, &end)))
        start = address;
    if (!map_id(&reader->functions, start))
        map_put_id(&reader->functions, start, (uint32_t)reader->functions.count + 1);
    return map_id(&reader->functions, start);
}

/* The C library finds a bin with a scale that it has rounded down, which adds up over a large program. */
static double bytes_per_bin(const struct gmon_histogram *histogram) {
    uint64_t size = histogram->high_address - histogram->low_address;
    double even = (double)size / histogram->bin_count;
    if (fabs(even - 4) > 0.5)
        return even;
    return BIN_SIZE * 65536 / floor((double)((float)histogram->bin_count * BIN_SIZE / (float)size * 65536));
}

static uint64_t address_of_bin(const struct gmon_reader *reader, const struct gmon_histogram *histogram,
                               double width, size_t bin) {
    uint64_t first = histogram->low_address + 2 * (uint64_t)ceil((double)bin * width / 2),
             last = histogram->low_address + 2 * (uint64_t)ceil((double)(bin + 1) * width / 2) - 1;
    /* A bin may begin in the padding before a function. */
    return symbol_covering(reader->program.symbols, first) || !symbol_covering(reader->program.symbols, last)
               ? first
               : last;
}

static bool is_possible(const struct gmon_histogram *histogram) {
    return histogram->rate_hz && histogram->rate_hz <= FASTEST_RATE_HZ && histogram->bin_count &&
           histogram->high_address - histogram->low_address <= UINT32_MAX;
}

static double total_ns(const struct gmon *gmon) {
    double total = 0;
    ARRAY_EACH (histogram, gmon->histograms)
        for (struct cursor bins = cursor_in_order(histogram->bins, gmon->is_big_endian);
             is_possible(histogram) && bins.left >= BIN_SIZE;)
            total += cursor_u16(&bins) * (double)SECOND / histogram->rate_hz;
    return total;
}

static void read_histogram(struct gmon_reader *reader, const struct gmon_histogram *histogram) {
    struct importer *importer = reader->importer;
    if (!is_possible(histogram)) {
        capture_write_note(&importer->writer, NOTE_DAMAGED,
                           "A histogram has an impossible rate or size, and was skipped.");
        return;
    }
    importer->run.period_ns = SECOND / histogram->rate_hz;
    double width = bytes_per_bin(histogram);
    struct cursor bins = cursor_in_order(histogram->bins, reader->gmon.is_big_endian);
    for (size_t bin = 0; bins.left >= BIN_SIZE; bin++) {
        uint16_t count = cursor_u16(&bins);
        if (!count)
            continue;
        uint64_t address = address_of_bin(reader, histogram, width, bin);
        given_graph_add_cost(&reader->graph,
                             &(struct graph_cost){function_at(reader, address),
                                                  importer_frame(importer, reader->module, address, false),
                                                  {(double)count * (double)importer->run.period_ns}});
    }
}

static void read_arcs(struct gmon_reader *reader) {
    const struct elf_image *image = reader->program.image;
    struct split_parts parts = {0};
    split_parts_find(image, &parts);
    ARRAY_EACH (arc, reader->gmon.arcs) {
        if (!gmon_arc_fits(reader->program, arc)) {
            reader->misfit_count++;
            continue;
        }
        uint64_t site = gmon_arc_site(image, arc), hook = arch_code_address(image->arch, arc->to_address);
        struct graph_arc counted = {function_at(reader, site - 1), .calls = arc->calls,
                                    .weights = {arc->calls}};
        counted.callee = function_at(reader, hook - 1);
        counted.site = importer_frame(reader->importer, reader->module, site, true);
        counted.entry = importer_frame(reader->importer, reader->module, hook, true);
        counted.flags = split_parts_have(&parts, hook) ? ARC_INTO_PART : 0;
        given_graph_add_arc(&reader->graph, &counted);
        reader->calls += arc->calls;
    }
    ARRAY_FREE(parts.sorted);
}

static void note_damage(const struct gmon_reader *reader) {
    struct capture_writer *writer = &reader->importer->writer;
    if (reader->gmon.is_cut)
        capture_write_note(writer, NOTE_CUT_SHORT,
                           "The file is cut short, so times or calls are missing. Copy it again.");
    if (reader->gmon.unread_bytes)
        capture_write_note(writer, NOTE_DAMAGED, "The file is damaged, and its last %s bytes were skipped.",
                           grouped(reader->gmon.unread_bytes).text);
    if (reader->misfit_count)
        capture_write_note(writer, NOTE_DAMAGED,
                           "%s of its call counts do not fit the program, and were skipped. The "
                           "file is damaged, or of a slightly different build.",
                           grouped(reader->misfit_count).text);
}

static void note_limits(const struct gmon_reader *reader) {
    struct importer *importer = reader->importer;
    bool is_static = is_linked_statically(reader->program.image);
    capture_write_note(
        &importer->writer, "imported",
        "gprof cannot see %sthe kernel, waiting or child processes, and can lose samples and calls when "
        "threads run. It has no stacks, so totals are estimates: they assume that all calls of a "
        "function cost the same. `whyslow PROGRAM` measures all that.",
        is_static ? "" : "shared libraries, ");
    if (reader->calls)
        capture_write_note(&importer->writer, "mcount", "-pg added a call of mcount to each of %s calls. %s",
                           grouped(reader->calls).text,
                           is_static
                               ? "What that cost is under [instrumentation], and in no function's total."
                               : "That is in the C library, so its time is in none of these figures.");
    else
        capture_write_note(&importer->writer, "calls-uncounted",
                           "It has no call counts, so totals lack callees. Give -pg "
                           "to the compiler as well as to the linker.");
    if (!reader->graph.costs.count)
        capture_write_note(&importer->writer, "few-samples",
                           "It has no samples: the program's own code ran too briefly.");
    if (reader->module->record.modified_unix_ns > importer->input->modified_unix_ns)
        capture_write_note(&importer->writer, "unverified",
                           "%s is newer than the profile. Its addresses fit, but a gmon.out "
                           "has no build id to prove that it is the same build.",
                           reader->program.path);
}

static void add_program(struct gmon_reader *reader, const struct elf_file *binary) {
    AUTO_FREE char *path = realpath(binary->path, NULL);
    struct module_record *record =
        &(reader->module = module_table_add(&reader->importer->modules, MODULE_FILE,
                                            path ? path : binary->path, elf_build_id(&binary->image)))
             ->record;
    record->arch = binary->image.arch ? binary->image.arch->id : ARCH_UNKNOWN;
    record->fingerprint = record->build_id.size ? 0 : elf_code_fingerprint(&binary->image);
    record->modified_unix_ns = file_modified_ns(binary->fd);
    buffer_terminated(&reader->importer->command, binary->path);
}

static void convert(struct gmon_reader *reader, const struct elf_file *binary) {
    struct importer *importer = reader->importer;
    add_program(reader, binary);
    code_namer_init("", reader->program.symbols, &binary->image, &reader->namer);
    ARRAY_EACH (histogram, reader->gmon.histograms)
        read_histogram(reader, histogram);
    read_arcs(reader);
    importer->run.engine = "gprof";
    importer->run.flags |= RUN_HAS_NO_TIMES | RUN_STACKS_AS_GIVEN | RUN_STACKS_ESTIMATED | RUN_NEEDS_NO_BLAME;
    importer_write_run(importer);
    importer_write_only_lane(importer);
    given_graph_write(&reader->graph, ONLY_LANE, 1, importer);
    note_damage(reader);
    note_limits(reader);
    given_graph_deinit(&reader->graph);
    map_deinit(&reader->functions);
    code_namer_deinit(&reader->namer);
}

bool import_gmon(struct importer *importer, struct error *error) {
    const char *path = importer->options->binary;
    if (!path)
        return FAIL(
            error,
            "is gprof's, and has only addresses. Give the program that wrote it, with --binary PROGRAM.");
    if (!input_read_whole(importer->input, error))
        return false;
    int fd = open_regular(path);
    if (fd < 0)
        return FAIL(error, "needs its program, but %s cannot be opened: %s.", path, strerror(errno));
    struct elf_file binary;
    if (!elf_file_adopt(fd, path, &binary))
        return FAIL(
            error,
            "needs its program, but %s is not an ELF file. If it is a script, give the program that it runs.",
            path);
    struct symbol_table symbols = {0};
    symbol_table_add(&symbols, &binary.image);
    symbol_table_sort(&symbols);
    struct gmon_reader reader = {importer, .program = {path, &binary.image, &symbols},
                                 .graph.measure_count = 1};
    bool is_read = gmon_read_for(buffer_span(&importer->input->start), reader.program, &reader.gmon, error) &&
                   (total_ns(&reader.gmon) <= MAX_TOTAL_WEIGHT ||
                    FAIL(error, "adds up to more than the limit: " MAX_TOTAL_WORDS "."));
    if (is_read)
        convert(&reader, &binary);
    gmon_deinit(&reader.gmon);
    symbol_table_deinit(&symbols);
    elf_file_close(&binary);
    return is_read;
}
