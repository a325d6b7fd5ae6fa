/* Warnings of calls that were not counted, though the program is instrumented. */
#pragma once
#include "record/calls/call_link.h"

void write_call_notes(const struct call_link *link, struct recorder *recorder);
