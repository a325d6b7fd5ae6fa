#include "cli/pages.h"

#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/open_profile.h"
#include "cli/unfinished.h"

#include <errno.h>
#include <unistd.h>

struct page_request page_request_of(const struct options *options) {
    return (struct page_request){options->view.filter, &options->paths, options->omits_source,
                                 options->view.has_rank ? &options->view.rank : NULL};
}

int open_as_page(struct options *options, struct buffer *page) {
    struct page_request request = page_request_of(options);
    options->view.filter = filter_for_page(request.filter);
    options->keeps_capture = true;
    struct opened_profile opened;
    int status = open_profile(options, &opened);
    if (!status && request.filter.counts_waits && profile_is_imported(&opened.profile)) {
        complain("%s is imported, and so has no waits for --wall to count. `whyslow record` sees those.",
                 opened.path);
        status = STATUS_BAD_INPUT;
    }
    if (!status)
        profile_page(&opened.capture, &opened.profile, &request, page);
    capture_deinit(&opened.capture);
    profile_deinit(&opened.profile);
    return status;
}

static int refuse_path(const char *path, int cause) {
    complain("cannot write %s: %s. Give --html another FILE.", path, strerror(cause));
    return STATUS_BAD_INPUT;
}

int check_page_path(const struct options *options, char *const *inputs) {
    const char *path = options->page_path;
    if (!path || page_takes_output(options))
        return 0;
    for (; *inputs; inputs++) {
        if (is_same_file(path, *inputs)) {
            complain("the page would overwrite %s. Give --html another FILE.", *inputs);
            return STATUS_BAD_INPUT;
        }
    }
    AUTO_CLOSE int fd = open_regular(path);
    AUTO_BUFFER start = {0};
    bool is_binary =
        fd >= 0 && read_all(fd, 256, &start) && start.count && memchr(start.items, 0, start.count);
    if (is_binary || ends_with(path, ".whyslow")) {
        complain("--html takes the name of the page to write, and %s looks like a capture or other data. As "
                 "in: --html "
                 "report.html %s",
                 path, path);
        return STATUS_BAD_INPUT;
    }
    AUTO_FREE char *folder = path_folder(path);
    return !access(path, W_OK) || !access(folder, W_OK) ? 0 : refuse_path(path, errno);
}

int save_page(const char *path, struct span page) {
    if (!strcmp(path, "-"))
        return print_result(page);
    struct error unused; /* it speaks of -o */
    struct output_file output;
    if (!open_removable_output(path, &output, &unused))
        return refuse_path(path, errno);
    int status =
        write_all(output.fd, page) && output_file_commit(&output, &unused) ? 0 : refuse_path(path, errno);
    output_file_close(&output);
    return status;
}
