/* Which of a callgrind file's columns become the run's unit and its events. */
#pragma once
#include "exchange/import/given_graph.h"

struct callgrind_events {
    const char *names[MAX_MEASURES];
    size_t count;
    double weight_per_count; /* of the first */
    ARRAY(size_t) columns;   /* each one's measure, in the current part; MAX_MEASURES for none */
    struct buffer left_out;  /* their names */
};

/* Takes the value of an `events:` line. The first such line chooses. */
bool callgrind_events_read(struct callgrind_events *events, char *line, struct importer *importer);
/* The events' records, and the warning about what the figures are. */
void callgrind_events_write(struct callgrind_events *events, bool has_calls, struct importer *importer);
void callgrind_events_deinit(struct callgrind_events *events);
