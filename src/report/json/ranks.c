#include "report/json/ranks.h"

void put_spread(struct json *json, const char *key, const struct profile *profile,
                const struct spread *spread) {
    if (!profile->ranks.count)
        return;
    json_open(json, key, '{');
    json_number(json, "least_s", known_cpu_s(profile, spread->least));
    json_number(json, "mean_s", known_cpu_s(profile, spread->mean));
    json_number(json, "most_s", known_cpu_s(profile, spread->most));
    json_count(json, "most_at", profile->ranks.items[spread->most_at].number);
    json_number(json, "imbalance", spread_imbalance(spread));
    json_close(json, '}');
}

void put_ranks(struct json *json, const struct profile *profile) {
    if (!profile->ranks.count)
        return;
    json_open(json, "ranks", '[');
    ARRAY_EACH (rank, profile->ranks) {
        json_open(json, NULL, '{');
        json_count(json, "rank", rank->number);
        json_text(json, "file", rank->file);
        json_text(json, "host", rank->host);
        json_number(json, "wall_s", rank->wall_s > 0 ? rank->wall_s : known_wall_s(profile, 0));
        json_number(json, "cpu_s", known_cpu_s(profile, rank->cpu_s));
        json_number(json, "mpi_s", known_cpu_s(profile, rank->mpi_s));
        json_number(json, "exit_status", rank->exit_status < 0 ? NAN : (double)rank->exit_status);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "mpi_calls", '[');
    ARRAY_EACH (call, profile->mpi_calls) {
        json_open(json, NULL, '{');
        json_text(json, "name", call->name);
        put_spread(json, "across_ranks", profile, &call->spread);
        json_close(json, '}');
    }
    json_close(json, ']');
}
