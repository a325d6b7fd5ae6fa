#include "finish/naming.h"

#include "finish/naming_workers.h"
#include "symbols/remedy.h"

void naming_job_add_frame(struct naming_job *job, struct frame frame) {
    ARRAY_PUSH(job->names.addresses, (struct named_address){frame_running_address(&frame)});
}

static uint64_t sum_of_hits(const struct map *hits) {
    uint64_t count = 0;
    for (size_t i = 0; i < hits->capacity; i++)
        count += hits->slots[i].value;
    return count;
}

void naming_jobs_share_listings(struct naming_jobs *jobs) {
    enum { LEAST_BYTES = 24 << 10, BYTES_PER_HIT = 2, MOST_BYTES = 256 << 10, LEAST_SHARE = 300 };
    uint64_t all = 1;
    ARRAY_EACH (job, *jobs)
        all += sum_of_hits(&job->hits);
    uint64_t bytes = LESSER(LEAST_BYTES + BYTES_PER_HIT * all, MOST_BYTES);
    ARRAY_EACH (job, *jobs)
        job->request.study = (struct study_request){NULL, GREATER(all / LEAST_SHARE, 2),
                                                    (size_t)(bytes * sum_of_hits(&job->hits) / all)};
}

static void note_failure(struct naming_job *job, const char *what) {
    AUTO_FREE char *problem =
        format_text("The %s of %s could not be read: damaged, or too large for the memory or for %d s.", what,
                    job->request.module->path, MAX_NAMING_SECONDS);
    job->names.problem = strings_intern(&job->names.strings, problem);
}

bool naming_job_conclude(struct naming_job *job, struct span encoded, bool is_hurried) {
    struct module_names result;
    if (names_decode(encoded, &result)) {
        module_names_deinit(&job->names);
        job->names = result;
    } else if (job->request.skips_dwarf) {
        job->names.addresses.count = 0;
        note_failure(job, "symbols");
    } else {
        job->request.skips_dwarf = true;
        if (!is_hurried)
            note_failure(job, "debug info");
        return false;
    }
    return true;
}

static void recommend(struct naming_jobs *jobs) {
    uint64_t all_samples = 0;
    ARRAY_EACH (job, *jobs)
        all_samples += job->self_samples;
    ARRAY(struct remedy_request) requests = {0};
    ARRAY_EACH (job, *jobs)
        ARRAY_PUSH(requests,
                   (struct remedy_request){job->request.module, &job->names,
                                           all_samples >= 20 && job->self_samples * 200 >= all_samples});
    add_remedies(requests.items, requests.count);
    ARRAY_FREE(requests);
}

void naming_jobs_run(struct naming_jobs *jobs, struct impatience impatience) {
    ARRAY_EACH (job, *jobs) {
        job->names.module = (uint32_t)job->request.module->id;
        job->request.study.hits = &job->hits;
        names_sort_addresses(&job->names);
    }
    naming_workers_run(jobs, impatience);
    recommend(jobs);
}

void naming_jobs_deinit(struct naming_jobs *jobs) {
    ARRAY_EACH (job, *jobs) {
        module_names_deinit(&job->names);
        map_deinit(&job->hits);
    }
    ARRAY_FREE(*jobs);
}
