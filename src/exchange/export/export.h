/* Other tools' formats. A new one is a file here and a row in export.c. */
#pragma once
#include "exchange/export/stream.h"
#include "profile/profile.h"

struct export_request {
    const struct profile *profile;
    const struct data_table *table; /* NULL unless the user chose one */
};

enum export_trait {
    EXPORT_IS_BINARY = 1,
    EXPORT_HAS_STAGE_CALLS = 2,
    EXPORT_HAS_TABLES = 4,
};

typedef void export_writer(const struct export_request *request, struct stream *stream);
export_writer write_callgrind, write_csv, write_firefox, write_folded, write_gprof, write_pprof, write_sqlite,
    write_trace;

struct export_format {
    const char *name, *usual_file_name;
    export_writer *write;
    unsigned traits;
};

/* NULL, with those that there are, if there is no such format. */
const struct export_format *export_format_named(const char *name, struct error *error);
