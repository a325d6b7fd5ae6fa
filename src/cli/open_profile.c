#include "cli/open_profile.h"

#include "cli/cli.h"
#include "merge/examine.h"

#include <stdio.h>
#include <unistd.h>

static const char *path_being_read;

static void refuse_for_lack_of_memory(void) {
    fprintf(stderr,
            "whyslow: there is not enough memory to read %s, which takes about 100 bytes for each sample. "
            "Check `ulimit -v`, or record less, with -F or --duration.\n",
            path_being_read);
    _exit(STATUS_BAD_INPUT);
}

int open_profile(const struct options *options, struct opened_profile *opened) {
    const char *path = options->operands[0] ? options->operands[0] : DEFAULT_CAPTURE;
    *opened = (struct opened_profile){path};
    if (options->operands[0] && options->operands[1]) {
        complain("give one capture, not both %s and %s.", path, options->operands[1]);
        return STATUS_BAD_INPUT;
    }
    path_being_read = path;
    memory_on_exhaustion(refuse_for_lack_of_memory);

    struct error error;
    struct capture capture;
    if (!load_any_profile(path, &options->import, &options->paths, &capture, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    bool is_built =
        (!options->view.has_rank || choose_rank(&capture, options->view.rank, &options->paths, &error)) &&
        examine_capture(&capture, options->view.filter, &options->paths, &opened->profile, &error);
    if (options->keeps_capture)
        opened->capture = capture;
    else
        capture_deinit(&capture);
    if (!is_built) {
        complain("%s %s", path, error.message);
        return STATUS_BAD_INPUT;
    }
    ARRAY_EACH (warning, opened->profile.warnings)
        if (warning->is_about_damage)
            complain("warning: %s: %s", path, warning->message);
    if (options->format && opened->profile.run.unit)
        complain(
            "warning: %s has %s, not time. Where the export speaks of time, a microsecond is one of those.",
            path, opened->profile.run.unit);
    return 0;
}
