#include "record/gles/gl_link.h"

#include "base/file.h"
#include "base/text.h"
#include "record/own_libraries.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define LIBRARY_NAME "libwhyslow-gles.so"
enum { FREED_AT_ONCE = 4 << 20 };

bool gl_link_open(const struct gl_options *options, struct channel *channel, struct preload *preload,
                  const char *obstacle, struct gl_link *link, struct error *error) {
    if (!options->desk)
        return true;
    if (obstacle)
        return FAIL(error, "the GL options need whyslow's agent in the program, and %s. Record without them.",
                    obstacle);
    *link =
        (struct gl_link){options, open_own_library(LIBRARY_NAME, preload->gl_path, sizeof preload->gl_path)};
    if (link->library_fd < 0)
        return FAIL(
            error, LIBRARY_NAME
            " is neither beside whyslow nor in ../lib/whyslow. It is built where the GL ES headers and "
            "khronos-api are installed.");
    memcpy(channel->gl_library_path, preload->gl_path, sizeof channel->gl_library_path);
    snprintf(channel->gl_desk_path, sizeof channel->gl_desk_path, "/proc/%d/fd/%d", getpid(), options->fd);
    return true;
}

void gl_link_close(struct gl_link *link) {
    if (link->options)
        close_fd(&link->library_fd);
    map_deinit(&link->captured_frames);
    map_deinit(&link->tried_shaders);
    *link = (struct gl_link){0};
}

static void take_note_of(struct gl_link *link, const struct gl_item_record *item) {
    link->has_context |= item->kind == GL_ITEM_CONTEXT;
    link->has_timer |= item->kind == GL_ITEM_CONTEXT && item->values[0] & GL_HAS_TIMER;
    if (item->kind == GL_ITEM_FRAME || item->kind == GL_ITEM_EDIT)
        map_put_id(item->kind == GL_ITEM_FRAME ? &link->captured_frames : &link->tried_shaders,
                   item->values[0], 1);
}

static void copy_item(struct gl_link *link, const struct device_link *devices,
                      const struct spooled_item *head, const uint8_t *rest) {
    struct recorder *recorder = devices->log.recorder;
    AUTO_FREE char *name = copy_text_part((const char *)rest, head->name_size);
    AUTO_FREE char *text = copy_text_part((const char *)rest + head->name_size, head->text_size);
    struct gl_item_record item = {head->kind,
                                  run_time(&recorder->clock, head->time_ns),
                                  (uint64_t)head->pid,
                                  head->capture,
                                  head->call,
                                  .name = name,
                                  text,
                                  {rest + head->name_size + head->text_size, head->bytes_size}};
    memcpy(item.values, head->values, sizeof item.values);
    const struct ring_reader *reader = devices->readers[head->ring % DEVICE_RING_COUNT];
    if (item.kind == GL_ITEM_DRAW)
        item.values[0] = reader ? stack_of_site(reader, (uint32_t)item.values[0]) : 0;
    take_note_of(link, &item);
    capture_write(recorder->writer, RECORD_GL_ITEM, &item);
}

static size_t read_spool(struct gl_link *link, const struct device_link *devices, uint64_t until_ns) {
    struct gl_desk *desk = link->options->desk;
    size_t count = 0;
    for (; link->read + sizeof(struct spooled_item) <= SPOOL_SIZE; count++) {
        const struct spooled_item *shared = (const struct spooled_item *)(desk->spool + link->read);
        if (!__atomic_load_n(&shared->kind, __ATOMIC_ACQUIRE))
            break;
        struct spooled_item head = *shared;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        uint64_t size = spooled_size(&head);
        if ((head.time_ns >= until_ns && head.time_ns <= now_ns()) || size > SPOOL_SIZE - link->read ||
            size > MAX_CHUNK_SIZE / 2)
            break;
        copy_item(link, devices, &head, (const uint8_t *)(shared + 1));
        link->read += size;
    }
    uint64_t done = link->read - link->read % FREED_AT_ONCE;
    if (done > link->freed)
        fallocate(link->options->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)(sizeof *desk + link->freed), (off_t)(done - link->freed));
    link->freed = done;
    return count;
}

size_t gl_link_drain(struct gl_link *link, struct device_link *devices, struct stage_link *stages,
                     uint64_t until_ns) {
    if (link->options && devices->frames.swaps.count && !link->frame_stage)
        link->frame_stage = stage_log_define(&stages->log, STAGE_FRAME, "[swaps]", 0);
    ARRAY_EACH (swap, devices->frames.swaps)
        if ((swap->stage = link->frame_stage))
            stage_log_call(&stages->log, *swap, false);
    devices->frames.swaps.count = 0;
    return link->options ? read_spool(link, devices, until_ns) : 0;
}

static void note_what_never_came(const struct gl_link *link, struct capture_writer *writer) {
    const struct gl_desk *desk = link->options->desk;
    ARRAY_EACH (frame, link->options->frames)
        if (!map_id(&link->captured_frames, *frame))
            capture_write_note(
                writer, "gl-frame",
                "Frame %s never came, so it was not captured: the program swapped %s times while it was "
                "recorded. Give --gl-frame a lower number.",
                grouped(*frame).text, grouped(desk->most_frames).text);
    ARRAY_EACH (shader, link->options->shaders)
        if (!map_id(&link->tried_shaders, *shader))
            capture_write_note(
                writer, "gl-shader",
                "Shader %s was not replaced: the program created %s shaders%s. `whyslow report --gl` lists "
                "those "
                "that it linked.",
                grouped(*shader).text, grouped(desk->most_shaders).text,
                *shader > desk->most_shaders
                    ? ""
                    : ", but did not draw with that one, or only in a way that cannot be edited");
}

static void note_troubles(const struct gl_link *link, uint32_t troubles, struct capture_writer *writer) {
    if (troubles & GL_LOST_CONTEXT)
        capture_write_note(writer, "gl-lost",
                           "A GL context was lost. From then on its calls were only counted, with no GPU "
                           "time, images or edits.");
    if (troubles & GL_TIMER_IS_WRONG || !link->has_timer)
        capture_write_note(writer, "gl-timer",
                           "%s, so frames have no GPU time. A captured frame (--gl-frame N) still times each "
                           "draw, by the host's clock.",
                           link->has_timer ? "The driver's time stamps disagreed with the host's clock"
                                           : "The driver has no timer queries (GL_EXT_disjoint_timer_query)");
    if (troubles & GL_SPOOL_IS_FULL)
        capture_write_note(
            writer, "gl-limit",
            "Captured frames came to over %zu MB, so the last are cut short or missing. Capture "
            "fewer in one run.",
            SPOOL_SIZE >> 20);
    if (troubles & GL_CALLS_UNSEEN)
        capture_write_note(writer, "gl-unseen",
                           "The program looked GL functions up in more than three places, and calls through "
                           "the later ones were not seen.");
}

/* A program that marks its own frames knows better. */
void gl_link_finish(struct gl_link *link, struct stage_link *stages) {
    if (!link->options)
        return;
    struct capture_writer *writer = stages->log.recorder->writer;
    uint32_t troubles = link->options->desk->troubles;
    if (link->frame_stage && stages->has_frames)
        stage_log_withdraw(&stages->log, link->frame_stage);
    if (!link->has_context) {
        capture_write_note(
            writer, "gl-unseen",
            "%s whyslow watches OpenGL ES 2 and 3 through EGL, and not GLX, desktop GL or Vulkan.",
            troubles & GL_SAW_OTHER_API ? "The program's EGL contexts were of another API."
                                        : "The program made no OpenGL ES context current.");
        return;
    }
    note_troubles(link, troubles, writer);
    note_what_never_came(link, writer);
}
