/* Captures and other tools' profiles. */
#include "analysis/annotation.h"
#include "base/file.h"
#include "exchange/export/export.h"
#include "exchange/import/import.h"
#include "merge/examine.h"
#include "report/json/json_report.h"
#include "report/page/profile_page.h"
#include "report/text/annotation.h"
#include "report/text/text_report.h"
#include "targets.h"

static const struct search_paths no_paths;

static void export(const struct profile *profile, const char *name) {
    struct error error;
    AUTO_CLOSE int fd = memory_file((struct span){0});
    struct stream stream = {fd};
    export_format_named(name, &error)->write(&(struct export_request){profile}, &stream);
    stream_finish(&stream);
}

static void annotate(const struct capture *capture, struct profile *profile, struct screen *screen) {
    AUTO_CODE_EVIDENCE evidence;
    code_evidence_init(capture, profile, &evidence);
    AUTO_RANKING functions = rank_functions(profile, BY_SELF);
    for (size_t i = 0; i < LESSER(functions.count, 3); i++) {
        struct annotation annotation;
        annotation_init(&evidence, functions.items[i].id, &annotation);
        print_annotation(profile, &annotation, i, screen);
        annotation_deinit(&annotation);
    }
}

void show_in_every_way(const struct capture *capture, size_t choice) {
    static const char *const formats[] = {"folded", "pprof", "firefox", "trace", "callgrind", "gprof", "csv"};
    enum { FIRST_SCREEN = COUNT_OF(formats), SECTIONS, JSON, PAGE, ANNOTATION, WAYS };
    size_t way = choice % WAYS;
    struct page_request page = {WHOLE_RUN, &no_paths};
    struct profile_filter filter = way == PAGE ? filter_for_page(page.filter) : WHOLE_RUN;
    filter.lists_stage_calls |= way < FIRST_SCREEN;
    struct profile profile = {0};
    struct error error;
    AUTO_SCREEN screen = {100, 50};
    if (!examine_capture(capture, filter, &no_paths, &profile, &error))
        way = WAYS;
    if (way < FIRST_SCREEN)
        export(&profile, formats[way]);
    else if (way <= SECTIONS)
        text_report(&profile,
                    &(struct text_request){way == SECTIONS ? (2 * SECTION_WARNINGS - 1) & ~SECTION_RANKS : 0,
                                           .filter = filter},
                    &screen, &error);
    else if (way == JSON)
        json_report(&profile, &screen.text);
    else if (way == PAGE)
        profile_page(capture, &profile, &page, &screen.text);
    else if (way == ANNOTATION && !profile.ranks.count)
        annotate(capture, &profile, &screen);
    profile_deinit(&profile);
}

/* The input is the records of a chunk, which get right checksums here. */
void fuzz_capture(struct span input) {
    AUTO_CLOSE int fd = memory_file((struct span){0});
    struct chunk_writer writer;
    chunk_writer_init(fd, &writer);
    buffer_bytes(&writer.payload, input.bytes, input.size);
    chunk_writer_flush(&writer);
    chunk_writer_deinit(&writer);
    struct span file = map_file(fd);
    struct capture capture;
    struct error error;
    if (capture_decode(file, &capture, &error)) {
        show_in_every_way(&capture, input.size);
        capture_deinit(&capture);
    }
    unmap_file(&file);
}

/* FUZZ_BINARY is the program of any gmon.out. */
void fuzz_import(struct span input) {
    AUTO_CLOSE int fd = memory_file(input);
    AUTO_FREE char *path = format_text("/proc/self/fd/%d", fd);
    bool is_gmon = input.size > 4 && !memcmp(input.bytes, "gmon", 4);
    struct capture capture;
    struct error error;
    if (load_any_profile(path, &(struct import_options){is_gmon ? getenv("FUZZ_BINARY") : NULL}, &no_paths,
                         &capture, &error)) {
        show_in_every_way(&capture, input.size);
        capture_deinit(&capture);
    }
}
