/* perf's files are read with Linux's own headers. */
#include "exchange/import/formats.h"

bool is_perf_data(struct span start) {
    return span_equal(span_part(start, 0, 8), (struct span){(const uint8_t *)"PERFILE2", 8});
}

bool import_perf_data(struct importer *importer, struct error *error) {
    (void)importer;
    return FAIL(error, "is a perf.data, which whyslow reads only on Linux. There, `whyslow import` makes a "
                       "capture of it that opens here too.");
}
