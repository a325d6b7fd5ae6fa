/* A comparison for a pull request. */
#pragma once
#include "compare/comparison.h"

void markdown_comparison(const struct comparison *comparison, struct gate gate, size_t limit,
                         struct buffer *text);
