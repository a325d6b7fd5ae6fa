/* Gets hold of the very file that a process mapped, though it may since have been deleted or replaced, or
 * lie in another mount namespace. */
#pragma once
#include "binary/elf_image.h"
#include "record/procfs.h"

struct mapped_file {
    int fd;
    struct span bytes;
    void *copy;            /* what the image points into, if the file is not held */
    uint64_t image_offset; /* not 0 for a member of an archive */
    bool is_elf;
    bool is_from_memory; /* rebuilt from the process's memory, or copied in part: it has code and unwind
                            tables, but no names */
    struct elf_image image;
    uint64_t modified_unix_ns;
};

bool mapped_file_open(pid_t pid, const struct mapping *mapping, struct mapped_file *file);
/* For a library inside an APK. Gives its path, for the caller to free; or NULL, with nothing to close. */
char *mapped_file_open_member(pid_t pid, const struct mapping *mapping, struct mapped_file *file);
bool mapped_file_open_vdso(pid_t pid, const struct mapping *mapping, struct mapped_file *file);
/* An address in the process, less the same in the image. False if the mapping is of none of its segments. */
bool mapping_bias(const struct mapping *mapping, const struct elf_image *image, uint64_t *bias);
/* Whether someone has written to it since it was opened. */
bool mapped_file_has_changed(const struct mapped_file *file);
void mapped_file_close(struct mapped_file *file);
