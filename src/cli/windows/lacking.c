/* The commands and options that only whyslow for Linux has. */
#include "cli/cli.h"
#include "record/gles/gl_options.h"
#include "record/perf/chosen_events.h"

int command_view(int count, char **words) {
    (void)count, (void)words;
    complain(
        "there is no view on Windows. `whyslow report --html report.html` writes the same page to a file.");
    return STATUS_BAD_INPUT;
}

int command_doctor(int count, char **words) {
    (void)count, (void)words;
    complain("there is no doctor on Windows. The pause engine is the only one, and it needs no settings.");
    return STATUS_BAD_INPUT;
}

bool chosen_event_named(const char *name, struct chosen_event *event, struct error *error) {
    (void)name, (void)event;
    return FAIL(error,
                "there is no -e on Windows, where only an administrator may count events. Leave it out.");
}

bool gl_options_open(struct gl_options *options, struct error *error) {
    (void)options;
    return FAIL(error, "there are no --gl, --gl-frame and --gl-shader on Windows. Leave them out.");
}

void gl_options_close(struct gl_options *options) {
    (void)options;
}

bool gl_want_frame(struct gl_options *options, const char *value, struct error *error) {
    (void)value;
    return gl_options_open(options, error);
}

bool gl_want_shader(struct gl_options *options, const char *value, struct error *error) {
    return gl_want_frame(options, value, error);
}
