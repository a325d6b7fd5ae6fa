/* Text files as people save them. */
#pragma once
#include "base/cursor.h"

/* As UTF-8 with LF line endings and no NULs, for the caller to free. A byte order mark is obeyed, and bytes
 * that are not UTF-8 are taken as Windows-1252. */
char *decode_text_file(struct span bytes);
