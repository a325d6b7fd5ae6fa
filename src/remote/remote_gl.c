#include "remote/remote_gl.h"

#include "base/file.h"

#include <inttypes.h>
#include <unistd.h>

bool remote_gl_start(const struct outpost *outpost, const struct gl_options *options, struct buffer *script,
                     struct error *error) {
    buffer_append(script, " --gl");
    ARRAY_EACH (frame, options->frames)
        buffer_format(script, " --gl-frame %" PRIu64, *frame);
    for (const struct gl_edit *edit = options->desk->edits;
         edit < options->desk->edits + MOST_EDITS && edit->shader; edit++) {
        AUTO_CLOSE int source = memory_file((struct span){(const uint8_t *)edit->source, edit->size});
        AUTO_FREE char *path = format_text("/proc/self/fd/%d", source);
        AUTO_FREE char *name = format_text(TETHER_SHADER "%u", edit->shader);
        buffer_format(script, " --gl-shader %u=\"$d/%s\"", edit->shader, name);
        if (!outpost_send(outpost, path, name, error))
            return false;
    }
    return outpost_send_library(outpost, "libwhyslow-gles.so", error);
}

void remote_gl_pass_wishes(const struct outpost *outpost, const struct gl_desk *desk, uint32_t *passed) {
    uint32_t changes = __atomic_load_n(&desk->edits_version, __ATOMIC_ACQUIRE) +
                       __atomic_load_n(&desk->frames_asked, __ATOMIC_RELAXED);
    AUTO_BUFFER wishes = {0};
    if (changes == *passed || !gl_put_wishes(desk, &wishes))
        return;
    *passed = changes;
    AUTO_CLOSE int input = memory_file(buffer_span(&wishes));
    AUTO_FREE char *script = format_text("%sexec \"$d/" TETHER_RECORDER "\" --wish \"$d\"", outpost->preface);
    if (!lseek(input, 0, SEEK_SET))
        transport_wait(transport_start(outpost->transport, script,
                                       (struct command_streams){input, -1, .is_quiet = true}));
}
