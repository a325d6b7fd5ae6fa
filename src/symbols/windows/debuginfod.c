/* There is no client for Windows. */
#include "symbols/debuginfod.h"

bool debuginfod_is_configured(void) {
    return false;
}

int debuginfod_fetch(struct span build_id, bool *is_missing_library) {
    (void)build_id;
    *is_missing_library = false;
    return -1;
}
