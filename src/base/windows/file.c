#include "base/file.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/windows/win32.h"

#include <io.h>

const char path_separators[] = "/\\";

/* Opening a pipe or a device may have effects. A name such as COM1 is one in any folder. */
static bool names_device(const char *path) {
    AUTO_FREE wchar_t *wide = wide_text(path);
    wchar_t full[MAX_PATH] = L"";
    GetFullPathNameW(wide, COUNT_OF(full), full, NULL);
    return !wcsncmp(full, L"\\\\.\\", 4);
}

int open_regular(const char *path) {
    errno = EINVAL;
    int fd = names_device(path) ? -1 : open(path, O_RDONLY);
    if (fd >= 0 && GetFileType(handle_of_fd(fd)) != FILE_TYPE_DISK) {
        close_fd(&fd);
        errno = EINVAL;
    }
    return fd;
}

static char *scratch_path(void) {
    static LONG count;
    return format_text("%s/whyslow-%lu-%llx-%ld", temporary_folder(), GetCurrentProcessId(),
                       (unsigned long long)now_ns(), InterlockedIncrement(&count));
}

int open_scratch_file(void) {
    AUTO_FREE char *path = scratch_path();
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_TEMPORARY);
}

char *make_scratch_folder(void) {
    AUTO_FREE char *path = scratch_path();
    return make_folder(path) ? copy_text(path) : NULL;
}

int memory_file(struct span contents) {
    int fd = open_scratch_file();
    if (fd >= 0 && !write_all(fd, contents))
        close_fd(&fd);
    return fd;
}

/* Nobody can truncate a file while it is mapped. */
struct span map_file(int fd) {
    LARGE_INTEGER size;
    if (!GetFileSizeEx(handle_of_fd(fd), &size) || size.QuadPart <= 0)
        return (struct span){0};
    AUTO_HANDLE mapping = CreateFileMappingW(handle_of_fd(fd), NULL, PAGE_READONLY, 0, 0, NULL);
    void *bytes = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, (size_t)size.QuadPart) : NULL;
    return (struct span){bytes, bytes ? (size_t)size.QuadPart : 0};
}

void unmap_file(struct span *mapped) {
    if (mapped->bytes)
        UnmapViewOfFile(mapped->bytes);
    *mapped = (struct span){0};
}

uint64_t file_modified_ns(int fd) {
    FILETIME written;
    return fd >= 0 && GetFileTime(handle_of_fd(fd), NULL, NULL, &written) ? filetime_unix_ns(written) : 0;
}

bool is_folder(const char *path) {
    AUTO_FREE wchar_t *wide = wide_text(path);
    DWORD attributes = GetFileAttributesW(wide);
    errno = ENOTDIR;
    if (attributes == INVALID_FILE_ATTRIBUTES)
        take_last_error();
    return attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY;
}

bool make_folder(const char *path) {
    AUTO_FREE wchar_t *wide = wide_text(path);
    bool is_made = CreateDirectoryW(wide, NULL);
    take_last_error();
    return is_made;
}

bool find_in_tree(const char *folder, size_t most, bool (*accepts)(const void *context, const char *path),
                  const void *context) {
    ARRAY(char *) folders = {0};
    ARRAY_PUSH(folders, copy_text(folder));
    bool is_found = false;
    for (size_t next = 0; next < folders.count; free(folders.items[next++])) {
        AUTO_FREE char *pattern = format_text("%s/*", folders.items[next]);
        AUTO_FREE wchar_t *wide = wide_text(pattern);
        WIN32_FIND_DATAW entry;
        HANDLE search = most && !is_found ? FindFirstFileW(wide, &entry) : INVALID_HANDLE_VALUE;
        if (search == INVALID_HANDLE_VALUE)
            continue;
        do {
            AUTO_FREE char *name = narrow_text(entry.cFileName);
            AUTO_FREE char *path = format_text("%s/%s", folders.items[next], name);
            if (!(entry.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY))
                is_found = accepts(context, path);
            else if (!(entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) && !IS_ANY(name, ".", ".."))
                ARRAY_PUSH(folders, copy_text(path));
        } while (--most && !is_found && FindNextFileW(search, &entry));
        FindClose(search);
    }
    ARRAY_FREE(folders);
    return is_found;
}

bool replace_file(const char *from, const char *to, int *earlier_fd) {
    AUTO_FREE wchar_t *wide_from = wide_text(from), *wide_to = wide_text(to);
    *earlier_fd = -1;
    /* Virus scanners and indexers hold files for a moment. */
    for (int tries = 0; !MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING); Sleep(25)) {
        take_last_error();
        if (errno != EACCES || ++tries == 40)
            return false;
    }
    return true;
}

struct file_identity identity_of_file(const char *path, int fd) {
    AUTO_CLOSE int opened = path ? open_regular(path) : -1;
    HANDLE file = handle_of_fd(path ? opened : fd);
    BY_HANDLE_FILE_INFORMATION facts;
    if (file == INVALID_HANDLE_VALUE || GetFileType(file) != FILE_TYPE_DISK ||
        !GetFileInformationByHandle(file, &facts))
        return (struct file_identity){0};
    return (struct file_identity){facts.dwVolumeSerialNumber,
                                  (uint64_t)facts.nFileIndexHigh << 32 | facts.nFileIndexLow, true, true};
}

const char *temporary_folder(void) {
    static char *folder;
    wchar_t wide[MAX_PATH + 2];
    DWORD length = folder ? 0 : GetTempPathW(COUNT_OF(wide), wide);
    if (length && length < COUNT_OF(wide)) {
        wide[length - 1] = 0; /* a backslash */
        folder = narrow_text(wide);
    }
    return folder ? folder : ".";
}

char *own_cache_folder(void) {
    const char *base = getenv("LOCALAPPDATA");
    char *folder = base && *base ? format_text("%s/whyslow", base) : NULL;
    if (folder)
        make_folder(folder);
    return folder;
}
