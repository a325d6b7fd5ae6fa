#include "capture/capture.h"

#include "base/file.h"
#include "base/progress.h"
#include "capture/chunks.h"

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

static bool load_names(struct capture *capture, struct span body) {
    struct module_names names;
    if (!names_decode(body, &names))
        return false;
    capture_set_names(capture, &names);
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

static void add_label(struct capture *capture, const struct label_record *record) {
    if (record->id > UINT16_MAX)
        return;
    ARRAY_EXTEND(capture->labels, record->id + 1);
    capture->labels.items[record->id] = *record;
}

static bool load_single(struct capture *capture, enum record_kind kind, struct span body) {
    union any_record record;
    bool is_numbers = kind == RECORD_LEDGER || kind == RECORD_COUNTER;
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
        add_label(capture, &record.label);
    } else if (kind == RECORD_COUNTER) {
        ARRAY_PUSH(capture->counters, record.counter);
    } else if (kind == RECORD_EVENT && record.event.id - 1 < MAX_EVENTS) {
        capture->events[record.event.id - 1] = record.event;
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
    case RECORD_NAMES:
        return load_names(capture, body);
    case RECORD_CLOSE:
        capture->is_closed = true;
        return true;
    case RECORD_REGION:
    case RECORD_RAW_SAMPLE:
        return loader->parts != CAPTURE_WITH_RAW_SAMPLES ||
               load_single(capture, (enum record_kind)kind, body);
    default:
        return !kind || kind >= RECORD_KIND_COUNT || load_single(capture, (enum record_kind)kind, body);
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
        is_readable = read_all(fd, 256 << 10, &piece) || FAIL(error, "cannot be read: %s.", strerror(errno));
        loader->bytes_read += piece.count;
        is_readable = is_readable && chunk_reader_feed(reader, buffer_span(&piece), error);
        progress_update(&progress, "reading the capture, %llu MB",
                        (unsigned long long)(loader->bytes_read >> 20));
    } while (is_readable && piece.count);
    progress_end(&progress);
    return is_readable && chunk_reader_end(reader, error);
}

bool capture_read(int fd, enum capture_parts parts, struct capture *capture, struct error *error) {
    *capture = (struct capture){.run = {.engine = "unknown", .host = ""}};
    struct loader loader = {capture, parts};
    struct chunk_reader reader = {on_record, &loader};
    bool is_loaded = read_stream(fd, &loader, &reader, error);
    capture->file_size = loader.bytes_read;
    capture->damaged_bytes += reader.damaged_bytes + (capture->is_closed ? reader.unfinished_bytes : 0);
    capture->missing_chunks = reader.missing_chunks;
    chunk_reader_deinit(&reader);
    if (is_loaded && !capture->has_run && !capture->sample_batches.count)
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
    ARRAY_FREE(capture->regions);
    ARRAY_FREE(capture->raw_samples);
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
