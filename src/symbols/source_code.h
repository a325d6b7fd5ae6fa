/* A capture may come from anyone and name any file, and the text of files goes into pages that people pass
 * on. */
#pragma once

/* As open_regular, but only for source code: by its name once links are followed, or for a script by its
 * first line. */
int open_source_code(const char *path);
