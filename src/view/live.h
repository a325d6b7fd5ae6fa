/* The live view. Its server is a process apart, which only reads the capture as anyone could, and steers the
 * recorder as `whyslow pause` does. It asks things of a GL program through its desk. So nothing that a
 * browser does can hold up the recording. */
#pragma once
#include "report/page/profile_page.h"
#include "view/server.h"

struct live_options {
    const char *capture_path;
    const char *command; /* what is being recorded, in words */
    const char *browser; /* NULL for none */
    struct page_request page;
    struct gl_desk *gl_desk; /* NULL unless there is a GL option */
};

/* Before the recording starts, so that the server is not taken for one of the program's processes. Takes over
 * the listener's socket. Returns a descriptor, whose closing ends the server; or -1. */
int live_view_start(struct listener *listener, const struct live_options *options, struct error *error);
/* Once the capture is in its place. */
void live_view_begin(int link_fd);
/* Returns once the server has gone. */
void live_view_end(int *link_fd);
