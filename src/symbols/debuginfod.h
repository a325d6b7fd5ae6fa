/* Debug files from a debuginfod server, but only if the user has named one in DEBUGINFOD_URLS. */
#pragma once
#include "base/cursor.h"

bool debuginfod_is_configured(void);
/* A descriptor, or -1. *is_missing_library is set if a server is named but the client is not installed. */
int debuginfod_fetch(struct span build_id, bool *is_missing_library);
