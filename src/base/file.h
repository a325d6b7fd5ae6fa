/* Files and paths. Functions that fail leave the cause in errno. */
#pragma once
#include "base/buffer.h"

/* Closes *fd if it is open, and sets it to -1. */
void close_fd(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(close_fd)))

/* Opens a regular file to read, or gives -1. Paths come from programs and captures, so a device or a FIFO
 * is never opened: that could block, or have effects. */
int open_regular_at(int folder_fd, const char *path);
int open_regular(const char *path);

/* Appends at most `limit` bytes. */
bool read_all(int fd, size_t limit, struct buffer *contents);
/* The text of a file in /proc, /sys or /etc, for the caller to free; NULL if it cannot be read. */
PRINTF_LIKE(1, 2) char *read_system_text(const char *path_format, ...);
/* The number that such a file starts with, or `otherwise`. */
long long read_system_number(const char *path, long long otherwise);
bool write_all(int fd, struct span span);

/* A descriptor for a file in memory with these contents, or -1. */
int memory_file(struct span contents);

/* A whole file, mapped. If someone truncates the file meanwhile, the missing part reads as zeroes. */
struct span map_file(int fd);
void unmap_file(struct span *mapped);
/* Extends that protection to mappings that libraries make. */
void survive_truncated_mappings(void);

/* whyslow's folder in the user's cache, which it makes. NULL if there is none of this user's own. */
char *own_cache_folder(void);

bool is_same_file(const char *one, const char *other);
const char *path_name(const char *path);
char *path_folder(const char *path);
/* Joins a relative `path` to `folder`, which may be NULL, and folds "." and ".." away as text. */
char *path_resolve(const char *folder, const char *path);
