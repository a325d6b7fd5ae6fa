#include "capture/capture.h"

#include "base/file.h"
#include "base/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct loader {
    struct capture *capture;
    enum capture_parts parts;
    uint64_t bytes_read;
};

struct capture_module *capture_module(const struct capture *capture, uint64_t id) {
    uint32_t position = map_id(&capture->module_positions, id);
    return position ? &capture->modules.items[position - 1] : NULL;
}

struct capture_lane *capture_lane(const struct capture *capture, uint64_t id) {
    uint32_t position = map_id(&capture->lane_positions, id);
    return position ? &capture->lanes.items[position - 1] : NULL;
}

const struct frame *capture_innermost_frame(const struct capture *capture, uint64_t stack) {
    uint32_t id = stack && stack < capture->stacks.count ? capture->stacks.items[stack].frame : 0;
    return id && id < capture->frames.count ? &capture->frames.items[id] : NULL;
}

void capture_set_names(struct capture *capture, struct module_names *names) {
    struct capture_module *module = capture_module(capture, names->module);
    module_names_deinit(module ? &module->names : names);
    if (module) {
        module->names = *names;
        module->has_names = true;
    }
}

static struct span keep(struct capture *capture, struct span bytes) {
    return (struct span){arena_copy(&capture->storage, bytes.bytes, bytes.size), bytes.size};
}

/* Each id took at least a byte to define, which bounds what a false one can make us allocate. */
static uint32_t read_first_id(const struct loader *loader, struct cursor *cursor) {
    uint32_t id = cursor_uleb32(cursor);
    if (!id || id > loader->bytes_read || id > UINT32_MAX / 2)
        cursor_fail(cursor);
    return id;
}

static bool load_frames(struct loader *loader, struct cursor cursor) {
    for (uint32_t id = read_first_id(loader, &cursor); cursor.left; id++) {
        struct frame frame = frame_decode(&cursor);
        ARRAY_EXTEND(loader->capture->frames, id + (size_t)1);
        if (!cursor.failed)
            loader->capture->frames.items[id] = frame;
    }
    return !cursor.failed;
}

static bool load_stacks(struct loader *loader, struct cursor cursor) {
    for (uint32_t id = read_first_id(loader, &cursor); cursor.left; id++) {
        struct stack_node node = stack_decode(id, &cursor);
        ARRAY_EXTEND(loader->capture->stacks, id + (size_t)1);
        if (!cursor.failed)
            loader->capture->stacks.items[id] = node;
    }
    return !cursor.failed;
}

static bool load_stage_calls(struct capture *capture, struct cursor cursor) {
    uint64_t last_end_ns = 0;
    for (uint32_t lane = cursor_uleb32(&cursor); cursor.left;) {
        struct stage_call call = stage_call_decode(&last_end_ns, &cursor);
        call.lane = lane;
        if (!cursor.failed)
            ARRAY_PUSH(capture->stage_calls, call);
    }
    return !cursor.failed;
}

static bool load_names(struct capture *capture, struct span body) {
    struct module_names names;
    if (!names_decode(body, &names))
        return false;
    capture_set_names(capture, &names);
    return true;
}

static bool load_part(struct capture *capture, struct span body) {
    struct part_record record;
    if (!record_decode(RECORD_PART, body, &record) || !record.id)
        return false;
    if (!capture->parts.count || capture->parts.items[capture->parts.count - 1].id != record.id)
        ARRAY_PUSH(capture->parts, (struct capture_part){record.id, record.rank_plus_one,
                                                         arena_text(&capture->storage, record.name)});
    buffer_bytes(&capture->parts.items[capture->parts.count - 1].bytes, record.piece.bytes,
                 record.piece.size);
    return true;
}

union any_record {
    struct run_record run;
    struct module_record module;
    struct lane_record lane;
    struct lane_end_record lane_end;
    struct loss_record loss;
    struct note_record note;
    struct run_end_record run_end;
    struct blob_record blob;
    struct region_record region;
    struct raw_sample_record raw_sample;
    struct ledger_record ledger;
    struct label_record label;
    struct counter_record counter;
    struct event_record event;
    struct stage_record stage;
    struct replay_record replay;
    struct machine_record machine;
    struct stage_tally_record stage_tally;
    struct call_counts_record call_counts;
    struct given_total_record given_total;
    struct queue_record queue;
    struct operation_record operation;
    struct command_record command;
    struct device_wait_record device_wait;
    struct gl_frames_record gl_frames;
    struct gl_gpu_record gl_gpu_time;
    struct gl_item_record gl_item;
};

static void add_module(struct capture *capture, const struct module_record *record) {
    if (!record->id || record->id > UINT32_MAX || capture_module(capture, record->id))
        return;
    ARRAY_PUSH(capture->modules, (struct capture_module){.record = *record});
    map_put_id(&capture->module_positions, record->id, (uint32_t)capture->modules.count);
}

static void add_lane(struct capture *capture, const struct lane_record *record) {
    if (!capture_lane(capture, record->id)) {
        ARRAY_EXTEND(capture->lanes, capture->lanes.count + 1);
        map_put_id(&capture->lane_positions, record->id, (uint32_t)capture->lanes.count);
    }
    capture_lane(capture, record->id)->record = *record;
}

static void add_to_ledger(struct capture *capture, const struct ledger_record *record) {
    struct capture_lane *lane = capture_lane(capture, record->lane);
    if (lane &&
        (!lane->ledger.count || lane->ledger.items[lane->ledger.count - 1].time_ns <= record->time_ns))
        ARRAY_PUSH(lane->ledger, *record);
}

static void add_label(const struct loader *loader, const struct label_record *record) {
    struct capture *capture = loader->capture;
    if (record->id > LESSER(MOST_LABELS, loader->bytes_read))
        return;
    ARRAY_EXTEND(capture->labels, record->id + 1);
    capture->labels.items[record->id] = *record;
}

static bool load_single(const struct loader *loader, enum record_kind kind, struct span body) {
    struct capture *capture = loader->capture;
    union any_record record;
    bool is_numbers = kind == RECORD_LEDGER || kind == RECORD_COUNTER || kind == RECORD_GIVEN_TOTAL ||
                      kind == RECORD_COMMAND || kind == RECORD_DEVICE_WAIT || kind == RECORD_GL_FRAMES ||
                      kind == RECORD_GL_GPU_TIME;
    if (!record_decode(kind, is_numbers ? body : keep(capture, body), &record))
        return false;
    if (kind == RECORD_RUN) {
        capture->run = record.run;
        capture->has_run = true;
    } else if (kind == RECORD_RUN_END) {
        capture->end = record.run_end;
        capture->has_end = true;
    } else if (kind == RECORD_MODULE) {
        add_module(capture, &record.module);
    } else if (kind == RECORD_LANE) {
        add_lane(capture, &record.lane);
    } else if (kind == RECORD_LANE_END && capture_lane(capture, record.lane_end.lane)) {
        capture_lane(capture, record.lane_end.lane)->end = record.lane_end;
    } else if (kind == RECORD_LOSS) {
        ARRAY_PUSH(capture->losses, record.loss);
    } else if (kind == RECORD_NOTE) {
        ARRAY_PUSH(capture->notes, record.note);
    } else if (kind == RECORD_BLOB && record.blob.kind == BLOB_MODULE_IMAGE &&
               capture_module(capture, record.blob.owner)) {
        capture_module(capture, record.blob.owner)->image = record.blob.bytes;
    } else if (kind == RECORD_LEDGER) {
        add_to_ledger(capture, &record.ledger);
    } else if (kind == RECORD_LABEL) {
        add_label(loader, &record.label);
    } else if (kind == RECORD_COUNTER) {
        ARRAY_PUSH(capture->counters, record.counter);
    } else if (kind == RECORD_EVENT && record.event.id - 1 < MAX_EVENTS) {
        capture->events[record.event.id - 1] = record.event;
    } else if (kind == RECORD_STAGE) {
        ARRAY_PUSH(capture->stages, record.stage);
    } else if (kind == RECORD_STAGE_TALLY) {
        ARRAY_PUSH(capture->stage_tallies, record.stage_tally);
    } else if (kind == RECORD_CALL_COUNTS) {
        ARRAY_PUSH(capture->call_counts, record.call_counts);
    } else if (kind == RECORD_GIVEN_TOTAL) {
        ARRAY_PUSH(capture->given_totals, record.given_total);
    } else if (kind == RECORD_REPLAY) {
        ARRAY_PUSH(capture->replays, record.replay);
    } else if (kind == RECORD_QUEUE) {
        ARRAY_PUSH(capture->queues, record.queue);
    } else if (kind == RECORD_OPERATION) {
        ARRAY_PUSH(capture->operations, record.operation);
    } else if (kind == RECORD_COMMAND) {
        ARRAY_PUSH(capture->commands, record.command);
    } else if (kind == RECORD_DEVICE_WAIT) {
        ARRAY_PUSH(capture->device_waits, record.device_wait);
    } else if (kind == RECORD_GL_FRAMES) {
        ARRAY_PUSH(capture->gl_frames, record.gl_frames);
    } else if (kind == RECORD_GL_GPU_TIME) {
        ARRAY_PUSH(capture->gl_gpu_times, record.gl_gpu_time);
    } else if (kind == RECORD_GL_ITEM) {
        ARRAY_PUSH(capture->gl_items, record.gl_item);
    } else if (kind == RECORD_MACHINE) {
        capture->machine = record.machine;
    } else if (kind == RECORD_REGION) {
        ARRAY_PUSH(capture->regions, record.region);
    } else if (kind == RECORD_RAW_SAMPLE) {
        ARRAY_PUSH(capture->raw_samples, record.raw_sample);
    }
    return true;
}

static bool load_record(struct loader *loader, uint64_t kind, struct span body) {
    struct capture *capture = loader->capture;
    switch (kind) {
    case RECORD_FRAMES:
        return load_frames(loader, cursor_over(body));
    case RECORD_STACKS:
        return load_stacks(loader, cursor_over(body));
    case RECORD_SAMPLES:
        ARRAY_PUSH(capture->sample_batches, keep(capture, body));
        return true;
    case RECORD_STAGE_CALLS:
        return load_stage_calls(capture, cursor_over(body));
    case RECORD_NAMES:
        return load_names(capture, body);
    case RECORD_PART:
        return load_part(capture, body);
    case RECORD_CLOSE:
        capture->is_closed = true;
        return true;
    case RECORD_REGION:
    case RECORD_RAW_SAMPLE:
        return loader->parts != CAPTURE_WITH_RAW_SAMPLES || load_single(loader, (enum record_kind)kind, body);
    default:
        return !kind || kind >= RECORD_KIND_COUNT || load_single(loader, (enum record_kind)kind, body);
    }
}

static void on_record(void *context, uint64_t kind, struct span body) {
    struct loader *loader = context;
    if (!load_record(loader, kind, body))
        loader->capture->damaged_bytes += body.size;
}

static bool read_stream(int fd, struct loader *loader, struct chunk_reader *reader, struct error *error) {
    AUTO_BUFFER piece = {0};
    struct progress progress = progress_start();
    bool is_readable;
    do {
        piece.count = 0;
        is_readable =
            fd < 0 || read_all(fd, 256 << 10, &piece) || FAIL(error, "cannot be read: %s.", strerror(errno));
        loader->bytes_read += piece.count;
        is_readable = is_readable && chunk_reader_feed(reader, buffer_span(&piece), error);
        progress_update(&progress, "reading the capture, %llu MB",
                        (unsigned long long)(loader->bytes_read >> 20));
    } while (is_readable && piece.count);
    progress_end(&progress);
    return is_readable && chunk_reader_end(reader, error);
}

bool capture_read(int fd, enum capture_parts parts, struct capture *capture, struct error *error) {
    return capture_read_rest((struct span){0}, fd, parts, capture, error);
}

bool capture_decode(struct span bytes, struct capture *capture, struct error *error) {
    return capture_read_rest(bytes, -1, CAPTURE_USUAL, capture, error);
}

bool capture_read_rest(struct span start, int fd, enum capture_parts parts, struct capture *capture,
                       struct error *error) {
    *capture = (struct capture){.run = {.engine = "unknown", .host = ""}};
    struct loader loader = {capture, parts, start.size};
    struct chunk_reader reader = {on_record, &loader};
    bool is_loaded = chunk_reader_feed(&reader, start, error) && read_stream(fd, &loader, &reader, error);
    capture->file_size = loader.bytes_read;
    capture->damaged_bytes += reader.damaged_bytes + (capture->is_closed ? reader.unfinished_bytes : 0);
    capture->missing_chunks = reader.missing_chunks;
    chunk_reader_deinit(&reader);
    capture->run.flags |= capture->parts.count ? RUN_MERGED : 0;
    if (is_loaded && !capture->has_run && !capture->sample_batches.count && !capture->parts.count)
        is_loaded = FAIL(error, "is damaged or cut short, and nothing in it can be read. Record it again.");
    if (!is_loaded)
        capture_deinit(capture);
    return is_loaded;
}

bool capture_load(const char *path, enum capture_parts parts, struct capture *capture, struct error *error) {
    AUTO_CLOSE int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : dup(STDIN_FILENO);
    if (fd < 0)
        return FAIL(error, "cannot open %s: %s.%s", path, strerror(errno),
                    errno == ENOENT ? " `whyslow record -- PROGRAM` makes a capture." : "");
    return capture_read(fd, parts, capture, error) || FAIL(error, "%s %s", path, error->message);
}

bool capture_follow(struct capture_follower *follower, int fd, struct error *error) {
    if (!follower->capture.run.engine)
        follower->capture.run = (struct run_record){.engine = "unknown", .host = ""};
    struct loader loader = {&follower->capture, CAPTURE_USUAL};
    follower->reader.on_record = on_record;
    follower->reader.context = &loader;
    bool is_readable = true;
    for (uint8_t piece[64 << 10]; is_readable;) {
        ssize_t size = pread(fd, piece, sizeof piece, (off_t)follower->capture.file_size);
        if (size <= 0)
            break;
        loader.bytes_read = follower->capture.file_size += (uint64_t)size;
        is_readable = chunk_reader_feed(&follower->reader, (struct span){piece, (size_t)size}, error);
    }
    follower->reader.context = NULL;
    return is_readable;
}

void capture_follower_deinit(struct capture_follower *follower) {
    chunk_reader_deinit(&follower->reader);
    capture_deinit(&follower->capture);
}

void capture_deinit(struct capture *capture) {
    ARRAY_EACH (module, capture->modules)
        module_names_deinit(&module->names);
    ARRAY_FREE(capture->modules);
    ARRAY_EACH (lane, capture->lanes)
        ARRAY_FREE(lane->ledger);
    ARRAY_FREE(capture->lanes);
    ARRAY_FREE(capture->labels);
    ARRAY_FREE(capture->counters);
    ARRAY_FREE(capture->frames);
    ARRAY_FREE(capture->stacks);
    ARRAY_FREE(capture->sample_batches);
    ARRAY_FREE(capture->losses);
    ARRAY_FREE(capture->notes);
    ARRAY_FREE(capture->stages);
    ARRAY_FREE(capture->stage_calls);
    ARRAY_FREE(capture->stage_tallies);
    ARRAY_FREE(capture->call_counts);
    ARRAY_FREE(capture->given_totals);
    ARRAY_FREE(capture->replays);
    ARRAY_FREE(capture->gl_frames);
    ARRAY_FREE(capture->gl_gpu_times);
    ARRAY_FREE(capture->gl_items);
    ARRAY_FREE(capture->queues);
    ARRAY_FREE(capture->operations);
    ARRAY_FREE(capture->commands);
    ARRAY_FREE(capture->device_waits);
    ARRAY_FREE(capture->regions);
    ARRAY_FREE(capture->raw_samples);
    ARRAY_EACH (part, capture->parts)
        buffer_deinit(&part->bytes);
    ARRAY_FREE(capture->parts);
    map_deinit(&capture->module_positions);
    map_deinit(&capture->lane_positions);
    arena_deinit(&capture->storage);
}

bool capture_next_sample(struct sample_reader *reader, struct sample *sample) {
    for (;;) {
        if (reader->cursor.left && reader->batch.weight_kind < WEIGHT_KIND_COUNT) {
            *sample = sample_decode(&reader->batch, &reader->cursor);
            if (!reader->cursor.failed && sample->state < STATE_COUNT)
                return true;
        } else if (reader->next_batch < reader->capture->sample_batches.count) {
            reader->cursor = cursor_over(reader->capture->sample_batches.items[reader->next_batch++]);
            reader->batch = sample_batch_decode(&reader->cursor);
        } else {
            return false;
        }
    }
}

bool capture_has_note(const struct capture *capture, const char *kind) {
    ARRAY_EACH (note, capture->notes)
        if (!strcmp(note->kind, kind))
            return true;
    return false;
}
