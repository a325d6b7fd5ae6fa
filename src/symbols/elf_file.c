#include "symbols/elf_file.h"

#include "base/file.h"
#include "binary/pe_image.h"

bool elf_file_adopt(int fd, const char *path, struct elf_file *file) {
    *file = (struct elf_file){copy_text(path), fd};
    if (fd >= 0 &&
        (elf_image_init(map_file(fd), &file->image) || pe_image_init(file->image.file, &file->image)))
        return true;
    elf_file_close(file);
    return false;
}

void elf_file_close(struct elf_file *file) {
    if (!elf_file_is_open(file))
        return;
    elf_image_deinit(&file->image);
    unmap_file(&file->image.file);
    close_fd(&file->fd);
    free(file->path);
    *file = (struct elf_file){0};
}

struct span elf_file_section(const struct elf_file *file, const char *name) {
    const struct elf_section *section = elf_section_named(&file->image, name);
    return section ? section->bytes : (struct span){0};
}

bool elf_file_has_dwarf(const struct elf_file *file) {
    return elf_file_section(file, ".debug_info").size || elf_file_section(file, ".zdebug_info").size;
}
