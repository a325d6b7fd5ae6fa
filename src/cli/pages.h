/* From the FILE of a command to its page, and from any page to the file of --html. */
#pragma once
#include "cli/options.h"
#include "report/page/profile_page.h"

struct page_request page_request_of(const struct options *options);
/* These complain of what is wrong, and return the exit status. */
int open_as_page(struct options *options, struct buffer *page);
/* "-" is the standard output. An earlier file stays until the new one is whole. */
int save_page(const char *path, struct span page);
/* Before the work, so that none is wasted, and no input is lost. `inputs` end with NULL. */
int check_page_path(const struct options *options, char *const *inputs);

static inline bool page_takes_output(const struct options *options) {
    return options->page_path && !strcmp(options->page_path, "-");
}
