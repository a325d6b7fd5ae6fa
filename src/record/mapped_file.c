#include "record/mapped_file.h"

#include "base/file.h"
#include "binary/archive.h"

#include <dirent.h>
#include <elf.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, LARGEST_REBUILT = 256 << 20, FURTHEST_HEADER = 64 << 20 };

bool mapped_file_has_changed(const struct mapped_file *file) {
    return file_modified_ns(file->fd) != file->modified_unix_ns;
}

bool mapping_bias(const struct mapping *mapping, const struct elf_image *image, uint64_t *bias) {
    uint64_t difference;
    if (!elf_offset_to_address(image, mapping->file_offset, mapping->size, &difference))
        return false;
    *bias = mapping->start - mapping->file_offset - difference;
    return true;
}

static bool adopt(int fd, struct mapped_file *file) {
    *file = (struct mapped_file){.fd = fd};
    if (fd < 0)
        return false;
    file->bytes = map_file(fd);
    file->is_elf = elf_image_init(file->bytes, &file->image);
    file->modified_unix_ns = file_modified_ns(fd);
    return true;
}

static bool has_same_code(pid_t pid, const struct mapping *mapping, const struct mapped_file *file) {
    struct span expected = span_from(file->bytes, mapping->file_offset);
    expected.size = (size_t)LESSER(expected.size, LESSER(mapping->size, (size_t)1 << 20));
    AUTO_FREE uint8_t *live = reallocate(NULL, expected.size, 1);
    return expected.size &&
           span_equal(expected, (struct span){live, process_read(pid, mapping->start, live, expected.size)});
}

static bool is_the_mapped_one(pid_t pid, const struct mapping *mapping, const struct mapped_file *file) {
    if (mapping->build_id.size)
        return file->is_elf && span_equal(elf_build_id(&file->image), mapping->build_id);
    /* Overlay file systems and btrfs show other numbers in stat than the kernel reports for a mapping. */
    struct stat status;
    return (!fstat(file->fd, &status) && status.st_ino == mapping->inode) ||
           has_same_code(pid, mapping, file);
}

static bool try_file(int fd, pid_t pid, const struct mapping *mapping, struct mapped_file *file) {
    if (adopt(fd, file) && is_the_mapped_one(pid, mapping, file))
        return true;
    mapped_file_close(file);
    return false;
}

static bool try_open_descriptors(pid_t pid, const struct mapping *mapping, struct mapped_file *file) {
    AUTO_FREE char *path = format_text("/proc/%d/fd", pid);
    DIR *folder = procfs_is_ours() ? opendir(path) : NULL;
    bool is_found = false;
    for (const struct dirent *entry; folder && !is_found && (entry = readdir(folder));) {
        char target[4096] = "";
        is_found = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                   !strncmp(target, mapping->path, strlen(mapping->path)) &&
                   try_file(open_regular_at(dirfd(folder), entry->d_name), pid, mapping, file);
    }
    if (folder)
        closedir(folder);
    return is_found;
}

/* Copies each loaded segment back to its place in a file. `header` is the first page, read at `base`. */
static int rebuild_from(pid_t pid, uint64_t base, struct span header, const struct mapping *mapping) {
    struct elf_image image;
    uint64_t bias;
    AUTO_BUFFER rebuilt = {0};
    if (elf_image_init(header, &image) && mapping_bias(mapping, &image, &bias)) {
        const struct elf_segment *first = elf_segment_of_type(&image, PT_LOAD);
        ARRAY_EACH (segment, image.segments) {
            if (first->address + bias != base || segment->type != PT_LOAD || segment->flags & PF_W ||
                segment->file_offset > LARGEST_REBUILT || segment->file_size > LARGEST_REBUILT)
                continue;
            ARRAY_EXTEND(rebuilt, segment->file_offset + segment->file_size);
            process_read(pid, segment->address + bias, rebuilt.items + segment->file_offset,
                         (size_t)segment->file_size);
        }
    }
    elf_image_deinit(&image);
    return rebuilt.count ? memory_file(buffer_span(&rebuilt)) : -1;
}

static bool try_memory(pid_t pid, const struct mapping *mapping, struct mapped_file *file) {
    /* The header is where the offset says, or a few pages lower when the linker left gaps. */
    uint8_t header[PAGE];
    for (uint64_t gap = 0; gap <= (uint64_t)16 * PAGE && mapping->file_offset < FURTHEST_HEADER;
         gap += PAGE) {
        uint64_t base = mapping->start - mapping->file_offset - gap;
        if (process_read(pid, base, header, sizeof header) == sizeof header &&
            try_file(rebuild_from(pid, base, (struct span){header, sizeof header}, mapping), pid, mapping,
                     file))
            return file->is_from_memory = true;
    }
    return false;
}

bool mapped_file_open(pid_t pid, const struct mapping *mapping, struct mapped_file *file) {
    AUTO_FREE char *in_its_root = format_text("root%s", mapping->path);
    AUTO_FREE char *by_address =
        format_text("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->start + mapping->size);
    return try_file(procfs_open(pid, in_its_root), pid, mapping, file) ||
           try_file(open_regular(mapping->path), pid, mapping, file) ||
           try_file(procfs_open(pid, by_address), pid, mapping, file) || /* needs privileges */
           try_file(procfs_open(pid, "exe"), pid, mapping, file) ||
           try_open_descriptors(pid, mapping, file) || try_memory(pid, mapping, file);
}

char *mapped_file_open_member(pid_t pid, const struct mapping *mapping, struct mapped_file *file) {
    struct archive_member member;
    if (mapped_file_open(pid, mapping, file) && !file->is_elf &&
        archive_member_at(file->bytes, mapping->file_offset, &member) &&
        (file->is_elf = elf_image_init(member.bytes, &file->image)) && file->image.arch) {
        file->image_offset = (uint64_t)(member.bytes.bytes - file->bytes.bytes);
        return format_text("%s" ARCHIVE_SEPARATOR "%.*s", mapping->path, (int)member.name.size,
                           (const char *)member.name.bytes);
    }
    mapped_file_close(file);
    return NULL;
}

bool mapped_file_open_vdso(pid_t pid, const struct mapping *mapping, struct mapped_file *file) {
    AUTO_FREE uint8_t *image = allocate_zeroed((size_t)mapping->size, 1);
    size_t size = process_read(pid, mapping->start, image, (size_t)mapping->size);
    /* Processes of one word size share it, so ours serves when that one has gone or may not be read. */
    if (!size && (mapping->start > UINT32_MAX) == (sizeof(void *) == 8) && getauxval(AT_SYSINFO_EHDR)) {
        size = (size_t)mapping->size;
        memcpy(image, (const void *)getauxval(AT_SYSINFO_EHDR), size); // NOLINT(performance-no-int-to-ptr)
    }
    if (adopt(memory_file((struct span){image, size}), file) && file->is_elf)
        return true;
    mapped_file_close(file);
    return false;
}
