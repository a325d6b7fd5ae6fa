/* What differs in the report of an imported profile, which has no ledger and may have no unit of time. */
#pragma once
#include "report/text/sections.h"

/* The two halves of the header. */
void describe_imported_totals(const struct profile *profile, struct buffer *text);
void describe_imported_source(const struct profile *profile, struct buffer *text);

/* `usual`, unless that would show what the profile cannot know. */
section_printer *printer_for(const struct profile *profile, section_printer *usual);
