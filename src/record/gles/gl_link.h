/* The recorder's end of channel/gl_desk.h: copies the spool to the capture, and says what did not come about.
 */
#pragma once
#include "channel/preload.h"
#include "record/devices/device_link.h"
#include "record/gles/gl_options.h"
#include "record/stages/stage_link.h"

/* All zeroes is one with no GL option. */
struct gl_link {
    const struct gl_options *options;
    int library_fd;
    uint64_t read, freed; /* places in the spool */
    uint32_t frame_stage;
    bool has_context, has_timer;
    struct map captured_frames, tried_shaders; /* sets of numbers */
};

/* Before the program's environment is made. `obstacle` is why it can have no agent, or NULL. */
bool gl_link_open(const struct gl_options *options, struct channel *channel, struct preload *preload,
                  const char *obstacle, struct gl_link *link, struct error *error);
void gl_link_close(struct gl_link *link);

/* After the devices' and the stages' news up to that time. Returns how many items there were. */
size_t gl_link_drain(struct gl_link *link, struct device_link *devices, struct stage_link *stages,
                     uint64_t until_ns);
void gl_link_finish(struct gl_link *link, struct stage_link *stages);
