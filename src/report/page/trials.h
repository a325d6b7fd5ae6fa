/* A comparison and a sweep as pages. Their words and figures are those of the text. */
#pragma once
#include "compare/comparison.h"
#include "compare/sweep.h"

void comparison_page(const struct comparison *comparison, struct gate gate, struct buffer *page);
/* `words` are the program and its arguments. */
void sweep_page(const struct sweep *sweep, char **words, struct buffer *page);
