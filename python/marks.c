/* whyslow.h as a library, which the Python module calls through ctypes. */
#define WHYSLOW_WARNINGS_
#include <whyslow.h>

_Static_assert(sizeof(struct whyslow_call_) == 16, "the module makes room for a call");

void whyslow_marks_begin(const char *name, struct whyslow_call_ *call) {
    *call = whyslow_begin_(NULL, name, WHYSLOW_TIC_);
}

void whyslow_marks_end(const struct whyslow_call_ *call) {
    whyslow_end_(*call, WHYSLOW_TIC_);
}

void whyslow_marks_lone_toc(void) {
    whyslow_complain_(WHYSLOW_LONE_TOC_);
}

void whyslow_marks_frame(void) {
    whyslow_frame();
}

void whyslow_marks_pause(void) {
    whyslow_pause();
}

void whyslow_marks_resume(void) {
    whyslow_resume();
}
