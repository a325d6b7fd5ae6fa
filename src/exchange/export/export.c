#include "exchange/export/export.h"

static const struct export_format formats[] = {
    {"folded", "profile.folded", write_folded},
    {"pprof", "profile.pb.gz", write_pprof, EXPORT_IS_BINARY},
    {"firefox", "profile.json", write_firefox, EXPORT_HAS_STAGE_CALLS},
    {"trace", "trace.json", write_trace, EXPORT_HAS_STAGE_CALLS},
    {"callgrind", "callgrind.out", write_callgrind},
    {"gprof", "gprof.txt", write_gprof},
    {"csv", "profile.csv", write_csv, EXPORT_HAS_STAGE_CALLS | EXPORT_HAS_TABLES},
    {"sqlite", "profile.db", write_sqlite, EXPORT_IS_BINARY | EXPORT_HAS_STAGE_CALLS | EXPORT_HAS_TABLES},
};

const struct export_format *export_format_named(const char *name, struct error *error) {
    AUTO_BUFFER names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name && !strcmp(name, formats[i].name))
            return &formats[i];
        buffer_format(&names, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (name)
        error_format(error, "there is no format \"%.100s\". --format takes: %s.", name, buffer_text(&names));
    else
        error_format(error, "export needs --format, which takes: %s.", buffer_text(&names));
    return NULL;
}
