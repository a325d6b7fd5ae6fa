#include "exchange/import/importer.h"

#include "base/file.h"
#include "base/text.h"

void importer_init(struct input *input, const struct import_options *options,
                   const struct search_paths *paths, struct importer *importer) {
    *importer =
        (struct importer){input, options, *paths, .stacks = {&importer->modules}, .run.flags = RUN_IMPORTED};
    capture_writer_init(memory_file((struct span){0}), &importer->writer);
    module_table_init(&importer->writer, &importer->modules);
    importer->modules.is_imported = true;
}

void importer_deinit(struct importer *importer) {
    stack_table_deinit(&importer->stacks);
    module_table_deinit(&importer->modules);
    close_fd(&importer->writer.chunks.fd);
    capture_writer_deinit(&importer->writer);
    strings_deinit(&importer->texts);
    buffer_deinit(&importer->command);
}

void importer_write_run(struct importer *importer) {
    AUTO_BUFFER file_name = {0};
    buffer_terminated(&file_name,
                      strcmp(importer->input->path, "-") ? path_name(importer->input->path) : "stdin");
    importer->run.command = buffer_span(importer->command.count ? &importer->command : &file_name);
    capture_write(&importer->writer, RECORD_RUN, &importer->run);
    importer->run.command = (struct span){0};
}

void importer_end(struct importer *importer) {
    importer_write_run(importer);
    capture_write(&importer->writer, RECORD_RUN_END,
                  &(struct run_end_record){importer->end_ns, .is_exit_unknown = true});
}

const char *importer_text(struct importer *importer, const char *text) {
    return strings_text(&importer->texts, strings_intern(&importer->texts, text));
}

void importer_set_unit(struct importer *importer, const char *unit) {
    importer->run.flags |= RUN_IS_NOT_TIME;
    importer->run.unit = importer_text(importer, unit);
}

void importer_write_only_lane(struct importer *importer) {
    capture_write(&importer->writer, RECORD_LANE,
                  &(struct lane_record){ONLY_LANE, LANE_THREAD, .name = "all"});
}

void importer_write_names(struct importer *importer, const struct module_names *names) {
    AUTO_BUFFER body = {0};
    names_encode(names, &body);
    chunk_writer_add(&importer->writer.chunks, RECORD_NAMES, buffer_span(&body));
}

uint32_t importer_frame(struct importer *importer, struct recorded_module *module, uint64_t address,
                        bool is_return) {
    struct code_region region = {.owner = module};
    return intern_frame(&importer->stacks, &(struct unwound_frame){&region, address, .is_return = is_return});
}

void importer_note_bad_lines(struct importer *importer, struct bad_lines bad, const char *expected) {
    if (bad.count == 1)
        capture_write_note(&importer->writer, NOTE_DAMAGED, "Line %zu is not %s, and was skipped.", bad.first,
                           expected);
    else if (bad.count)
        capture_write_note(&importer->writer, NOTE_DAMAGED,
                           "%s lines are not %s, and were skipped. The first is line %zu.",
                           grouped(bad.count).text, expected, bad.first);
}
