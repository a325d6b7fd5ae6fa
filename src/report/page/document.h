/* One HTML file that needs nothing else: the script, the style, and the data that they show. */
#pragma once
#include "base/buffer.h"

/* `model` is JSON whose "kind" tells the script what to show. `columns` may be empty: see columns.h. */
void put_document(const char *title, struct span model, struct span columns, struct buffer *page);
