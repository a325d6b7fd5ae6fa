#include "record/python/timers.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "record/python/timer_source.h"
#include "record/stages/stage_log.h"

enum { LARGEST_SCRIPT = 16 << 20, MOST_METERS = 100000, MOST_VARIABLES_KEPT = 100000 };

struct kept_reading {
    uint64_t time_ns;
    uint32_t frame;
    bool has_started_call, is_paired;
};

static void free_all(struct map *map) {
    void *each;
    for (size_t position = 0; (each = map_next_pointer(map, &position));)
        free(each);
    map_deinit(map);
}

void python_timers_deinit(struct python_timers *timers) {
    free_all(&timers->uses);
    free_all(&timers->variables);
    map_deinit(&timers->meters[0]);
    map_deinit(&timers->meters[1]);
    map_deinit(&timers->stages);
    ARRAY_FREE(timers->calls);
}

static const struct timer_use *use_at(struct python_timers *timers, const struct known_code *known,
                                      uint32_t frame, int64_t offset) {
    struct timer_use *use = map_pointer(&timers->uses, frame);
    if (use)
        return use;
    map_put_pointer(&timers->uses, frame, use = NEW(struct timer_use));
    AUTO_CLOSE int fd = *known->module->record.path == '/' ? open_regular(known->module->record.path) : -1;
    AUTO_BUFFER contents = {0};
    uint32_t line = python_line_at(known->code, offset);
    if (line && fd >= 0 && read_all(fd, LARGEST_SCRIPT, &contents)) {
        AUTO_FREE char *source = decode_text_file(buffer_span(&contents));
        *use = find_timer_use(source, line);
    }
    return use;
}

/* An attribute is seen from the whole file, and any other variable from its function. */
static uint64_t variable_key(const struct known_code *known, uint32_t lane, uint64_t variable) {
    uint64_t scope[] = {lane, (uintptr_t)known->module, variable & 1 ? 0 : known->function};
    return hash_bytes(variable, scope, sizeof scope);
}

/* As in native code, a reading starts one call, which ends at the first reading that it is taken from. */
static void on_tick_count(struct python_timers *timers, const struct known_code *known, uint32_t lane,
                          struct kept_reading new, const struct timer_use *use) {
    for (size_t i = 0; i < MOST_VARIABLES && use->subtracted[i]; i++) {
        struct kept_reading *start =
            map_pointer(&timers->variables, variable_key(known, lane, use->subtracted[i]));
        if (!start || start->has_started_call || start->time_ns > new.time_ns)
            continue;
        ARRAY_PUSH(timers->calls, (struct timer_call){start->time_ns, new.time_ns, lane, start->frame});
        timers->unpaired_count -= !start->is_paired && timers->unpaired_count;
        start->has_started_call = start->is_paired = new.is_paired = true;
    }
    timers->unpaired_count += !new.is_paired;
    if (timers->variables.count > MOST_VARIABLES_KEPT)
        free_all(&timers->variables);
    for (size_t i = 0; i < MOST_VARIABLES && use->kept_in[i]; i++) {
        uint64_t key = variable_key(known, lane, use->kept_in[i]);
        if (!map_pointer(&timers->variables, key))
            map_put_pointer(&timers->variables, key, NEW(struct kept_reading));
        *(struct kept_reading *)map_pointer(&timers->variables, key) = new;
    }
}

static void on_meter(struct python_timers *timers, uint32_t lane, uint32_t frame,
                     const struct python_reading *reading) {
    for (size_t i = 0; i < COUNT_OF(timers->meters); i++) {
        uint32_t start = map_id(&timers->meters[i], reading->paired_start_ns);
        if (start) {
            ARRAY_PUSH(timers->calls,
                       (struct timer_call){reading->paired_start_ns, reading->time_ns, lane, start});
            map_remove(&timers->meters[i], reading->paired_start_ns);
            timers->unpaired_count -= timers->unpaired_count > 0;
            return;
        }
    }
    timers->unpaired_count++;
    if (timers->meters[0].count == MOST_METERS) {
        map_deinit(&timers->meters[1]);
        timers->meters[1] = timers->meters[0];
        timers->meters[0] = (struct map){0};
    }
    map_put_id(&timers->meters[0], reading->time_ns, frame);
}

void python_timers_on_reading(struct python_timers *timers, struct python_places *places, uint32_t lane,
                              const struct python_reading *reading) {
    const struct known_code *known = python_known_code(places, reading->frame.code);
    uint32_t frame = python_frame_id(places, reading->frame);
    if (!known) {
        timers->unpaired_count++;
        return;
    }
    const struct timer_use *use = use_at(timers, known, frame, reading->frame.offset);
    if (!reading->paired_start_ns && (*use->subtracted || *use->kept_in))
        on_tick_count(timers, known, lane, (struct kept_reading){reading->time_ns, frame}, use);
    else
        on_meter(timers, lane, frame, reading);
}

void python_timers_log(struct python_timers *timers, struct stage_log *log) {
    ARRAY_EACH (call, timers->calls) {
        if (!map_id(&timers->stages, call->frame))
            map_put_id(
                &timers->stages, call->frame,
                stage_log_define(log, STAGE_TIMER, "", intern_call(&log->recorder->stacks, 0, call->frame)));
        stage_log_call(log,
                       (struct stage_call){call->start_ns, call->end_ns, call->lane,
                                           map_id(&timers->stages, call->frame)},
                       false);
    }
    timers->calls.count = 0;
}

void python_timers_write_notes(const struct python_timers *timers, struct capture_writer *writer) {
    if (timers->unpaired_count)
        capture_write_note(
            writer, "timer-unpaired",
            "%s of the script's readings of cv2.TickMeter or cv2.getTickCount could not be paired, and are "
            "in "
            "no stage. A timer was never stopped, or its readings are not subtracted as `end - start` in one "
            "function; whyslow.stage can mark that code.",
            grouped(timers->unpaired_count).text);
}
