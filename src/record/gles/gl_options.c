#include "record/gles/gl_options.h"

#include "base/encoding.h"
#include "base/file.h"
#include "record/shared_memory.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define DESK_SIZE (sizeof(struct gl_desk) + SPOOL_SIZE)

bool gl_options_open(struct gl_options *options, struct error *error) {
    if (options->desk ||
        (options->desk = shared_memory_create("whyslow-gl", DESK_SIZE, DESK_SIZE, &options->fd)))
        return true;
    error_format(error,
                 "the GL options need %zu MB of address space to share with the program (%s). Check `ulimit "
                 "-v` and `ulimit -f`.",
                 SPOOL_SIZE >> 20, strerror(errno));
    close_fd(&options->fd);
    return false;
}

void gl_options_close(struct gl_options *options) {
    if (options->desk) {
        munmap(options->desk, DESK_SIZE);
        close_fd(&options->fd);
    }
    ARRAY_FREE(options->frames);
    ARRAY_FREE(options->shaders);
    options->desk = NULL;
}

/* 0 unless it is a number from 1 that ends at that character. */
static uint32_t read_ordinal(const char *text, char end) {
    char *rest = NULL;
    unsigned long long number = isdigit((unsigned char)*text) ? strtoull(text, &rest, 10) : 0;
    return number && number <= UINT32_MAX && *rest == end ? (uint32_t)number : 0;
}

bool gl_want_frame(struct gl_options *options, const char *value, struct error *error) {
    uint32_t number = read_ordinal(value, 0);
    if (!number)
        return FAIL(error, "--gl-frame takes the number of a frame, counted from 1, not \"%.100s\".", value);
    if (options->frames.count == MOST_WANTED_FRAMES)
        return FAIL(error, "--gl-frame can be given %d times. Capture the others in another run.",
                    MOST_WANTED_FRAMES);
    if (!gl_options_open(options, error))
        return false;
    options->desk->wanted_frames[options->frames.count] = number;
    ARRAY_PUSH(options->frames, number);
    return true;
}

bool gl_want_shader(struct gl_options *options, const char *value, struct error *error) {
    uint32_t number = read_ordinal(value, '=');
    if (!number)
        return FAIL(error,
                    "--gl-shader takes N=FILE, where N counts shaders from 1 in the order in which the "
                    "program creates them, "
                    "not \"%.100s\". `whyslow report --gl` lists them.",
                    value);
    const char *path = strchr(value, '=') + 1;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    AUTO_BUFFER bytes = {0};
    if (fd < 0 || !read_all(fd, 4 * (size_t)LONGEST_SHADER, &bytes))
        return FAIL(error, "cannot read the shader %.300s: %s. Give --gl-shader a file with its source.",
                    path, strerror(errno));
    if (bytes.count >= 4 * (size_t)LONGEST_SHADER)
        return FAIL(error, "%.300s is too long for a shader, which may have %d kB.", path,
                    LONGEST_SHADER >> 10);
    AUTO_FREE char *source = decode_text_file(buffer_span(&bytes));
    if (!*source)
        return FAIL(error, "the shader %.300s is empty. Give --gl-shader a file with its source.", path);
    ARRAY_PUSH(options->shaders, number);
    return gl_options_open(options, error) && gl_edit_shader(options->desk, 0, number, source, error);
}

void gl_ask_for_next_frame(struct gl_desk *desk) {
    __atomic_add_fetch(&desk->frames_asked, 1, __ATOMIC_RELAXED);
}

static void write_edit(struct gl_desk *desk, struct gl_edit *edit, uint32_t version, uint32_t shader,
                       pid_t pid, struct span source) {
    __atomic_store_n(&edit->version, version - 1, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    edit->shader = shader;
    edit->pid = pid;
    edit->size = (uint32_t)source.size;
    memcpy(edit->source, source.bytes, source.size);
    __atomic_store_n(&edit->version, version, __ATOMIC_RELEASE);
    __atomic_add_fetch(&desk->edits_version, 1, __ATOMIC_RELEASE);
}

uint32_t gl_edit_shader(struct gl_desk *desk, pid_t pid, uint32_t shader, const char *source,
                        struct error *error) {
    size_t size = strlen(source);
    struct gl_edit *edit = desk->edits, *end = desk->edits + MOST_EDITS;
    while (edit < end && edit->shader && (edit->shader != shader || (edit->pid && edit->pid != pid)))
        edit++;
    if (size > LONGEST_SHADER)
        return FAIL(error, "a shader's source can have %d KB. Shorten that of shader %u.",
                    LONGEST_SHADER >> 10, shader);
    if (edit == end)
        return FAIL(error, "%d shaders can be edited in one run. Start the program again for more.",
                    MOST_EDITS);
    uint32_t version = (edit->version | 1) + 1;
    write_edit(desk, edit, version, shader, pid, (struct span){(const uint8_t *)source, size});
    return version;
}

bool gl_put_wishes(const struct gl_desk *desk, struct buffer *wishes) {
    buffer_uleb(wishes, desk->frames_asked);
    for (const struct gl_edit *edit = desk->edits; edit < desk->edits + MOST_EDITS && edit->shader; edit++) {
        uint32_t version = __atomic_load_n(&edit->version, __ATOMIC_ACQUIRE);
        buffer_uleb(wishes, version);
        buffer_uleb(wishes, edit->shader);
        buffer_uleb(wishes, (uint32_t)edit->pid);
        buffer_counted(wishes, (struct span){(const uint8_t *)edit->source, edit->size});
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (version % 2 || version != __atomic_load_n(&edit->version, __ATOMIC_RELAXED))
            return false;
    }
    return true;
}

void gl_take_wishes(struct span wishes, struct gl_desk *desk) {
    struct cursor cursor = cursor_over(wishes);
    uint32_t frames_asked = (uint32_t)cursor_uleb(&cursor);
    for (struct gl_edit *edit = desk->edits; edit < desk->edits + MOST_EDITS && cursor.left; edit++) {
        uint32_t version = (uint32_t)cursor_uleb(&cursor), shader = (uint32_t)cursor_uleb(&cursor);
        pid_t pid = (pid_t)cursor_uleb(&cursor);
        struct span source = cursor_counted(&cursor);
        if (!cursor.failed && source.size <= LONGEST_SHADER && version != edit->version)
            write_edit(desk, edit, version, shader, pid, source);
    }
    if (!cursor.failed)
        __atomic_store_n(&desk->frames_asked, frames_asked, __ATOMIC_RELAXED);
}
