/* A function's source, and then its assembly with the source between. */
#pragma once
#include "analysis/annotation.h"
#include "report/text/screen.h"

/* Unless `shows_all`, code that is far from any cost is left out. */
void print_annotation(const struct profile *profile, const struct annotation *annotation, bool shows_all,
                      struct screen *screen);
void print_annotation_key(bool is_python, struct screen *screen);
