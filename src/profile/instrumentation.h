/* Tells the code that -pg, -finstrument-functions and whyslow.h add to a program from the program's own. */
#pragma once
#include "capture/capture.h"

#define INSTRUMENTATION_NAME "[instrumentation]"

/* Whether the innermost frame of one of the capture's stacks is in a hook, or in gprof's other machinery. */
bool enters_instrumentation(const struct capture *capture, uint32_t stack);
/* Whether the place is in a private function of whyslow.h. */
bool is_header_code(const struct module_names *names, uint32_t place);
/* Whether a signal brought that frame, and not a call. */
bool enters_by_signal(const struct capture *capture, uint32_t stack);
/* Whether it is in an OpenMP library, which whyslow.h never calls. */
bool enters_openmp(const struct capture *capture, uint32_t stack);
