/* Apart from the rest, which a static program needs too. */
#include "base/host.h"

#include <dlfcn.h>

void *host_load_sqlite(struct error *error) {
    void *library = dlopen("libsqlite3.so.0", RTLD_NOW);
    if (!library)
        error_format(error, "cannot load SQLite (%s). Install libsqlite3-0, or use --format csv.", dlerror());
    return library;
}

any_function host_function(void *library, const char *name) {
    return library ? (any_function)dlsym(library, name) : NULL;
}
