/* Other tools' formats. A new one is a file here and a row in exchange.c. */
#pragma once
#include "profile/profile.h"

struct export_format {
    const char *name;
    /* False if a write fails, with the cause in errno. */
    bool (*write)(const struct profile *profile, int fd);
};

/* NULL, with those that there are, if there is no such format. */
const struct export_format *export_format_named(const char *name, struct error *error);

bool write_folded(const struct profile *profile, int fd);
