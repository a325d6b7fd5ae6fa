#include "merge/joining.h"

/* Damage to the merged file costs no more than that. */
enum { PIECE_SIZE = 64 << 10 };

void joiner_init(int fd, struct joiner *joiner) {
    *joiner = (struct joiner){0};
    capture_writer_init(fd, &joiner->writer);
    capture_write(&joiner->writer, RECORD_RUN,
                  &(struct run_record){.engine = "merged", .flags = RUN_MERGED, .host = "", .unit = ""});
}

void joiner_deinit(struct joiner *joiner) {
    capture_writer_deinit(&joiner->writer);
    map_deinit(&joiner->runs);
    free(joiner->first_name);
    free(joiner->kind);
}

static bool fits_the_others(struct joiner *joiner, const char *name, const struct run_record *run,
                            struct error *error) {
    AUTO_FREE char *kind =
        !(run->flags & RUN_IMPORTED)
            ? copy_text("a recording")
            : format_text("an import of %.100s", run->flags & RUN_IS_NOT_TIME ? run->unit : "time");
    if (!joiner->kind) {
        joiner->kind = copy_text(kind);
        joiner->first_name = copy_text(name);
    }
    return !strcmp(kind, joiner->kind) ||
           FAIL(error, "is %s, but %.300s is %s. Merge only those of one kind.", kind, joiner->first_name,
                joiner->kind);
}

static bool add_part(struct joiner *joiner, const char *name, const struct run_record *run, struct span bytes,
                     struct error *error) {
    if (joiner->part_count == MOST_PARTS)
        return FAIL(error, "is one too many: at most %d captures can be merged. Choose some of the ranks.",
                    MOST_PARTS);
    if (!fits_the_others(joiner, name, run, error))
        return false;
    uint64_t key = hash_bytes(bytes.size, bytes.bytes, LESSER(bytes.size, PIECE_SIZE));
    joiner->repeated_count += map_id(&joiner->runs, key);
    map_put_id(&joiner->runs, key, 1);
    struct part_record record = {++joiner->part_count, run->rank_plus_one, name};
    for (size_t at = 0; at < bytes.size; at += PIECE_SIZE) {
        record.piece = (struct span){bytes.bytes + at, LESSER(bytes.size - at, PIECE_SIZE)};
        capture_write(&joiner->writer, RECORD_PART, &record);
        capture_flush(&joiner->writer);
    }
    return true;
}

bool joiner_add(struct joiner *joiner, const char *name, const struct capture *capture, struct span bytes,
                struct error *error) {
    if (!(capture->run.flags & RUN_MERGED))
        return add_part(joiner, name, &capture->run, bytes, error);
    ARRAY_EACH (part, capture->parts) {
        struct capture inner;
        if (!capture_decode(buffer_span(&part->bytes), &inner, error))
            return FAIL(error, "has a part, %.300s, that %s", part->name, error->message);
        bool is_added = add_part(joiner, part->name, &inner.run, buffer_span(&part->bytes), error);
        capture_deinit(&inner);
        if (!is_added)
            return false;
    }
    return true;
}
