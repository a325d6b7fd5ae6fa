/* A compiler may fold a load into the arithmetic that uses it. The one instruction then has the arithmetic's
 * line, and the load's line has no code. A vectorizer may give a whole loop the line of its head. */
#pragma once
#include "analysis/causes/causes.h"

/* Moves a finding about memory to the load's line if its own line shows no access, and says so. */
void unmerge_lines(struct wording *wording);
