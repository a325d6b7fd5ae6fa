#include "finish/finish.h"

#include "base/clock.h"
#include "record/machine_facts.h"
#include "symbols/source_lines.h"

enum { FEWEST_KERNEL_SAMPLES = 10 };

void finish_recording(struct recorder *recorder, uint64_t start_ns, const struct search_paths *paths,
                      struct impatience impatience) {
    if (recorder->writer->chunks.failure)
        return;
    uint64_t end_unix_ns = clock_ns(CLOCK_REALTIME), start_unix_ns = end_unix_ns - (now_ns() - start_ns);
    struct search_paths own_paths = *paths;
    own_paths.is_own_run = true;
    struct naming_jobs jobs = {0};
    ARRAY_EACH (each, recorder->modules.all) {
        struct recorded_module *module = *each;
        struct naming_job job = {{&module->record, &own_paths, module->file.fd, module->file.is_from_memory,
                                  module->file.copy ? module->file.image.file : (struct span){0},
                                  .start_unix_ns = start_unix_ns, .end_unix_ns = end_unix_ns,
                                  .labels = recorder->stacks.labels.items,
                                  .label_count = recorder->stacks.labels.count},
                                 .self_samples = module->self_samples};
        struct frame frame;
        for (size_t position = 0; module_next_frame(module, &position, &frame);)
            naming_job_add_frame(&job, frame);
        /* The kernel's symbols take longer to read than a brief program takes to run. */
        if (module->record.kind == MODULE_KERNEL && module->self_samples < FEWEST_KERNEL_SAMPLES)
            ARRAY_FREE(job.names.addresses);
        if (!module->record.id)
            continue;
        job.hits = module->hits;
        module->hits = (struct map){0};
        ARRAY_PUSH(jobs, job);
    }
    naming_jobs_share_listings(&jobs);
    struct machine_record machine = machine_facts(recorder->sample_count);
    capture_write(recorder->writer, RECORD_MACHINE, &machine);
    impatience.has_run_out(impatience.context); /* interrupts so far were meant for the program */
    naming_jobs_run(&jobs, impatience);
    ARRAY_EACH (job, jobs) {
        AUTO_BUFFER body = {0};
        names_encode(&job->names, &body);
        chunk_writer_add(&recorder->writer->chunks, RECORD_NAMES, buffer_span(&body));
    }
    naming_jobs_deinit(&jobs);
}

static bool needs_naming(const struct capture_module *module, const struct search_paths *paths) {
    if (!module->has_names)
        return true;
    return module->record.kind == MODULE_FILE && module->names.level < NAMES_LINES &&
           may_find_debug_file(&module->record, paths);
}

/* Only for modules that have not been studied. */
static void count_hits(const struct capture *capture, struct naming_jobs *jobs) {
    struct sample sample;
    for (struct sample_reader reader = {capture}; capture_next_sample(&reader, &sample);) {
        const struct frame *frame =
            sample.state == STATE_USER ? capture_innermost_frame(capture, sample.stack) : NULL;
        const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
        struct map *hits = module && !module->names.studied.count
                               ? &jobs->items[module - capture->modules.items].hits
                               : NULL;
        if (hits)
            map_put_id(hits, frame->address, LESSER(map_id(hits, frame->address), UINT32_MAX - 1) + 1);
    }
}

static void swap_studies(struct module_names *one, struct module_names *other) {
    struct module_names before = *one;
    one->studied = other->studied;
    one->listings = other->listings;
    other->studied = before.studied;
    other->listings = before.listings;
}

/* One job for each module, in the same order. */
static struct naming_jobs jobs_for_all(const struct capture *capture, const struct search_paths *paths) {
    struct naming_jobs jobs = {0};
    uint64_t length_ns = capture->end.time_ns;
    struct sample sample;
    for (struct sample_reader reader = {capture}; !capture->has_end && capture_next_sample(&reader, &sample);)
        length_ns = GREATER(length_ns, sample.time_ns);
    /* With the recorder gone, the program may have run on, and its perf map with it. */
    uint64_t start = capture->run.start_unix_ns,
             end = start + length_ns + (capture->has_end ? 0 : 3600 * SECOND);
    ARRAY_EACH (module, capture->modules) {
        struct naming_job job = {{&module->record, paths, -1, false, module->image, start, end,
                                  .labels = capture->labels.items, .label_count = capture->labels.count}};
        ARRAY_EACH (named, module->names.addresses) /* those of its study too */
            ARRAY_PUSH(job.names.addresses, (struct named_address){named->address});
        ARRAY_PUSH(jobs, job);
    }
    ARRAY_EACH (frame, capture->frames) {
        const struct capture_module *module = capture_module(capture, frame->module);
        if (module && jobs.items && frame->kind != FRAME_MISSING)
            naming_job_add_frame(&jobs.items[module - capture->modules.items], *frame);
    }
    count_hits(capture, &jobs);
    naming_jobs_share_listings(&jobs);
    return jobs;
}

static void keep_better(struct capture *capture, struct module_names *found) {
    struct capture_module *module = capture_module(capture, found->module);
    if (!module->has_names || found->level > module->names.level) {
        if (module->names.studied.count)
            swap_studies(found, &module->names);
        capture_set_names(capture, found);
        *found = (struct module_names){0};
    } else if (found->problem && found->level == module->names.level) {
        module->names.problem = strings_intern(&module->names.strings, names_text(found, found->problem));
    }
}

void finish_capture(struct capture *capture, const struct search_paths *paths) {
    bool has_work = paths->source_folders.count;
    ARRAY_EACH (module, capture->modules)
        has_work |= needs_naming(module, paths);
    if (!has_work)
        return;
    struct naming_jobs all = jobs_for_all(capture, paths), needed = {0};
    for (size_t i = 0; i < all.count; i++) {
        struct capture_module *module = &capture->modules.items[i];
        if (paths->source_folders.count)
            add_source_lines(&module->record, paths, &module->names);
        if (all.items[i].names.addresses.count && needs_naming(module, paths)) {
            ARRAY_PUSH(needed, all.items[i]);
            all.items[i] = (struct naming_job){0};
        }
    }
    naming_jobs_run(&needed, (struct impatience){0});
    ARRAY_EACH (job, needed)
        keep_better(capture, &job->names);
    naming_jobs_deinit(&needed);
    naming_jobs_deinit(&all);
}

void name_new_frames(const struct capture *capture, size_t first_frame, const struct search_paths *paths,
                     struct impatience impatience, struct buffer *encoded) {
    AUTO_MAP has_news = {0};
    for (size_t id = first_frame; id < capture->frames.count; id++)
        map_put_id(&has_news, capture->frames.items[id].module, 1);
    struct naming_jobs all = jobs_for_all(capture, paths), needed = {0};
    ARRAY_EACH (job, all) {
        if (!map_id(&has_news, job->request.module->id) || job->request.module->kind == MODULE_KERNEL)
            continue;
        map_deinit(&job->hits); /* so that no code is studied */
        ARRAY_PUSH(needed, *job);
        *job = (struct naming_job){0};
    }
    naming_jobs_run(&needed, impatience);
    ARRAY_EACH (job, needed) {
        AUTO_BUFFER body = {0};
        names_encode(&job->names, &body);
        buffer_counted(encoded, buffer_span(&body));
    }
    naming_jobs_deinit(&needed);
    naming_jobs_deinit(&all);
}
