#include "base/file.h"

#include <ctype.h>

bool path_has_drive(const char *path) {
    return isalpha((unsigned char)*path) && path[1] == ':' && (path[2] == '/' || path[2] == '\\');
}

bool path_is_absolute(const char *path) {
    return (*path && strchr(path_separators, *path)) || path_has_drive(path);
}

void path_use_slashes(char *path) {
    for (; (path = strchr(path, '\\'));)
        *path = '/';
}

const char *path_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && !strchr(path_separators, name[-1]))
        name--;
    return name;
}

char *path_folder(const char *path) {
    size_t length = (size_t)(path_name(path) - path);
    bool is_root = length == 1 || (length == 3 && path_has_drive(path));
    return length ? copy_text_part(path, length - !is_root) : copy_text(".");
}

char *path_resolve(const char *folder, const char *path) {
    AUTO_FREE char *joined =
        folder && *folder && !path_is_absolute(path) ? format_text("%s/%s", folder, path) : copy_text(path);
    struct buffer resolved = {0};
    if (path_has_drive(joined))
        path_use_slashes(joined);
    buffer_bytes(&resolved, joined, path_has_drive(joined) ? 3 : *joined == '/');
    size_t fixed = resolved.count; /* the root, or leading ".." parts, which nothing cancels */
    char *rest = joined + fixed;
    for (const char *part; (part = strsep(&rest, "/"));) {
        bool goes_up = !strcmp(part, "..");
        if (!*part || !strcmp(part, "."))
            continue;
        if (goes_up && resolved.count > fixed) {
            while (resolved.count > fixed && resolved.items[--resolved.count] != '/')
                continue;
            continue;
        }
        if (resolved.count && resolved.items[resolved.count - 1] != '/')
            buffer_byte(&resolved, '/');
        buffer_append(&resolved, part);
        if (goes_up)
            fixed = resolved.count;
    }
    return buffer_release_text(&resolved);
}
