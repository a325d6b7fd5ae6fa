#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

bool debuginfod_is_configured(void) {
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    return servers && servers[strspn(servers, " ")];
}

#define LOOK_UP(library, function) ((__typeof__(function) *)dlsym(library, #function))

int debuginfod_fetch(struct span build_id, bool *is_missing_library) {
    if (!build_id.size || !debuginfod_is_configured())
        return -1;
    /* Loaded late: with curl and its TLS libraries, it takes longer than all the rest of starting. */
    void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
    *is_missing_library = !library;
    debuginfod_client *client = library ? LOOK_UP(library, debuginfod_begin)() : NULL;
    if (!client)
        return -1;
    int fd = LOOK_UP(library, debuginfod_find_debuginfo)(client, build_id.bytes, (int)build_id.size, NULL);
    LOOK_UP(library, debuginfod_end)(client);
    return fd < 0 ? -1 : fd;
}
