#include "agent/opencv/region_name.h"

#include <string.h>

bool region_name(const char *signature, char *name, size_t room) {
    const char *start = signature, *end = signature;
    for (int depth = 0; *end && (depth || *end != '('); end++) {
        if (!strncmp(end, "::operator", strlen("::operator"))) {
            end += strlen("::operator");
            end += strncmp(end, "()", 2) ? strcspn(end, "(") : 2;
            break;
        }
        depth += (*end == '<') - (*end == '>');
        if (!depth && strchr(" *&", *end))
            start = end + 1;
    }
    size_t length = (size_t)(end - start);
    const char *past_parameters = strrchr(end, ')');
    /* The compilers spell templates and anonymous namespaces in ways of their own. */
    if (!length || length >= room || !past_parameters || strpbrk(past_parameters, "[>") || end[-1] == ':' ||
        memchr(start, '{', length))
        return false;
    memcpy(name, start, length);
    name[length] = '\0';
    return true;
}
