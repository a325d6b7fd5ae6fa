/* The readers. Each fills in the importer's run, and writes the rest. Errors go after the file's name. */
#pragma once
#include "exchange/import/importer.h"

/* These are given the start of a file, which may end in the middle of a line. */
bool is_perf_data(struct span start);
bool is_callgrind(const char *start);
bool is_folded(const char *start);

bool import_perf_data(struct importer *importer, struct error *error);
bool import_gmon(struct importer *importer, struct error *error);
bool import_callgrind(struct importer *importer, struct error *error);
bool import_folded(struct importer *importer, struct error *error);
