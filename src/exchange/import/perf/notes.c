#include "base/text.h"
#include "exchange/import/perf/reader.h"

static void note_damage(const struct perf_reader *reader, struct stream_outcome outcome) {
    struct capture_writer *writer = &reader->importer->writer;
    if (reader->layout.is_unfinished)
        capture_write_note(writer, NOTE_CUT_SHORT,
                           "perf did not finish the file: it was killed, or is still recording. This is the "
                           "part of the run that the file holds.");
    else if (outcome.failure)
        capture_write_note(writer, NOTE_CUT_SHORT, "The file could not be read to its end: %s.",
                           strerror(outcome.failure));
    else if (outcome.is_cut)
        capture_write_note(
            writer, NOTE_CUT_SHORT,
            "The file is cut short: this is only the part of the run that it holds. Copy it again.");
    else if (reader->layout.lacks_features)
        capture_write_note(writer, NOTE_DAMAGED,
                           "The end of the file, with its build ids, is missing or damaged. Copy it again.");
    if (outcome.skipped_bytes || reader->damaged_records)
        capture_write_note(
            writer, NOTE_DAMAGED,
            "The file is damaged, and %s records and %s other bytes were skipped, so figures may "
            "be too low. Copy it again.",
            grouped(reader->damaged_records).text, grouped(outcome.skipped_bytes).text);
}

static void note_losses(const struct perf_reader *reader) {
    struct capture_writer *writer = &reader->importer->writer;
    /* Newer versions of perf repeat the kernel's reports of losses in a sum at the end. */
    uint64_t lost = GREATER(reader->lost_records, reader->lost_samples);
    if (lost) {
        capture_write(writer, RECORD_LOSS, &(struct loss_record){0, LOSS_SAMPLES, lost});
        capture_write_note(
            writer, "lost-samples",
            "perf lost %s records, which are in none of the figures. Record with a lower -F, or a "
            "larger -m.",
            grouped(lost).text);
    }
    if (reader->throttles)
        capture_write_note(
            writer, "throttled",
            "The kernel paused sampling %s times, so the figures are too low. Record with a lower -F.",
            grouped(reader->throttles).text);
    if (reader->foreign_count)
        capture_write_note(writer, "not-observed",
                           "%s samples of idle CPUs or of virtual machines are left out.",
                           grouped(reader->foreign_count).text);
}

static void note_source(struct perf_reader *reader) {
    struct importer *importer = reader->importer;
    struct perf_measures *measures = &reader->measures;
    AUTO_FREE char *unit =
        importer->run.unit
            ? format_text(" The figures are %s, not time; -e cpu-clock gives time.", importer->run.unit)
            : copy_text("");
    capture_write_note(
        &importer->writer, "imported", "perf's samples show no waiting%s.%s",
        importer->run.flags & RUN_SAMPLES_KERNEL ? "" : ", and these were taken outside the kernel only",
        unit);
    if (measures->left_out.count)
        capture_write_note(&importer->writer, "imported-events",
                           "Only seven different events are kept, and not %.500s.",
                           buffer_text(&measures->left_out));
    if (!reader->chief_count)
        capture_write_note(&importer->writer, "few-samples",
                           "There are no samples of %s. --events shows the others.", measures->chief_name);
}

static void note_stacks(const struct perf_reader *reader) {
    struct capture_writer *writer = &reader->importer->writer;
    const struct perf_stacks *stacks = &reader->stacks;
    AUTO_FREE char *gaps = stacks->gapped_count * 100 > stacks->chain_count
                               ? format_text(", as %.0f%% of these do",
                                             100 * (double)stacks->gapped_count / (double)stacks->chain_count)
                               : copy_text("");
    if (reader->measures.chief->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        capture_write_note(writer, "frame-pointers",
                           "Stacks from --call-graph lbr are not read. Record with --call-graph dwarf.");
    else if (stacks->chain_count)
        capture_write_note(writer, "frame-pointers",
                           "The stacks are from frame pointers, and lack callers wherever code keeps none%s. "
                           "perf record --call-graph dwarf gives whole ones.",
                           gaps);
    if (stacks->kernel_count * 100 > reader->sample_count && !reader->tasks.kernel.has_names)
        capture_write_note(
            writer, "unnamed-code",
            "The kernel's functions have no names. For those, import the file as root, under the "
            "kernel that recorded it.");
}

void perf_write_notes(struct perf_reader *reader, struct stream_outcome outcome) {
    note_damage(reader, outcome);
    note_losses(reader);
    note_source(reader);
    note_stacks(reader);
    perf_binaries_write_doubts(&reader->tasks.binaries);
}
