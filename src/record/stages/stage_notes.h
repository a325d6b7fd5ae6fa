/* What went wrong with a program's stages, as warnings for the report. */
#pragma once
#include "record/stages/stage_link.h"

void write_stage_notes(const struct stage_link *link, struct capture_writer *writer);
