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
const char *temporary_folder(void);
/* An empty file in there, which goes away when it is closed; or -1. */
int open_scratch_file(void);
/* A new folder in there, for the caller to remove and free; or NULL. */
char *make_scratch_folder(void);

/* In Unix time; 0 if unknown. */
uint64_t file_modified_ns(int fd);
bool is_folder(const char *path);
bool make_folder(const char *path);
/* Offers at most so many of the paths below a folder, until one is accepted. Links are not followed. */
bool find_in_tree(const char *folder, size_t most, bool (*accepts)(const void *context, const char *path),
                  const void *context);
/* Renames a file that may be open. Closing *earlier_fd, unless it is -1, frees the file that it replaced. */
bool replace_file(const char *from, const char *to, int *earlier_fd);

struct file_identity {
    uint64_t device, number;
    bool exists, is_regular;
};

/* Of the path, or if that is NULL of the descriptor. */
struct file_identity identity_of_file(const char *path, int fd);
bool is_same_file(const char *one, const char *other);

static inline bool is_same_identity(struct file_identity one, struct file_identity other) {
    return one.exists && other.exists && one.device == other.device && one.number == other.number;
}

/* This system's. In captures it is always a slash, and so Windows' paths there look like C:/bin/app.exe. */
extern const char path_separators[];
bool path_has_drive(const char *path);
bool path_is_absolute(const char *path);
void path_use_slashes(char *path);
const char *path_name(const char *path);
char *path_folder(const char *path);
/* Joins a relative `path` to `folder`, which may be NULL, and folds "." and ".." away as text. */
char *path_resolve(const char *folder, const char *path);
