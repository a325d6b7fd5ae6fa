/* Why a function that `--stage` names is not timed, or not in every call. */
#pragma once
#include "record/hooks/hook_link.h"

/* At the start, from the modules that the program has so far. */
void tell_of_wanted_functions(struct hook_link *link);
void write_hook_notes(struct hook_link *link, struct capture_writer *writer);
