/* An ELF or PE file that is open, and mapped. All zeroes is none. */
#pragma once
#include "binary/elf_image.h"

struct elf_file {
    char *path;
    int fd;
    struct elf_image image;
};

/* Takes over `fd`, which may be -1. False, with nothing left to close, unless it is of those kinds. */
bool elf_file_adopt(int fd, const char *path, struct elf_file *file);
void elf_file_close(struct elf_file *file);

static inline bool elf_file_is_open(const struct elf_file *file) {
    return file->path;
}

/* Empty if there is no such section. */
struct span elf_file_section(const struct elf_file *file, const char *name);
bool elf_file_has_dwarf(const struct elf_file *file);
