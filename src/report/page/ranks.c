/* The parts of a merged capture, and how times are spread over them. */
#include "report/page/parts.h"

void put_page_spread(struct json *json, const struct spread *spread) {
    if (!spread->count)
        return;
    json_open(json, "spread", '{');
    json_number(json, "least", spread->least);
    json_number(json, "mean", spread->mean);
    json_number(json, "most", spread->most);
    json_count(json, "most_at", spread->most_at);
    json_number(json, "imbalance", spread_imbalance(spread));
    json_close(json, '}');
}

static void put_named_spread(struct json *json, const char *name, const struct spread *spread) {
    json_open(json, NULL, '{');
    json_text(json, "name", name);
    put_page_spread(json, spread);
    json_close(json, '}');
}

void put_page_ranks(struct json *json, const struct profile *profile) {
    if (!profile->ranks.count)
        return;
    json_text(json, "rank_word", rank_word(profile));
    json_open(json, "ranks", '[');
    ARRAY_EACH (rank, profile->ranks) {
        json_open(json, NULL, '{');
        json_count(json, "number", rank->number);
        json_text(json, "host", rank->host);
        json_number(json, "wall_s", rank->wall_s);
        json_number(json, "cpu_s", rank->cpu_s);
        json_number(json, "mpi_s", rank->mpi_s);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "spreads", '[');
    put_named_spread(json, "Wall time", &profile->spreads.wall);
    put_named_spread(json, profile->run.unit ? profile->run.unit : "CPU time", &profile->spreads.cpu);
    if (profile->mpi_calls.count)
        put_named_spread(json, "In MPI", &profile->spreads.mpi);
    if (profile->mpi_calls.count && !profile_is_imported(profile))
        put_named_spread(json, "Outside MPI", &profile->spreads.work);
    ARRAY_EACH (call, profile->mpi_calls)
        put_named_spread(json, call->name, &call->spread);
    json_close(json, ']');
}
