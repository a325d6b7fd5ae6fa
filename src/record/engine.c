#include "record/engine.h"

/* The best comes first. */
static const struct engine_kind *const engines[] = {&perf_engine, &timer_engine, &pause_engine};

struct engine *engine_start(const char *name, const struct engine_request *request, struct error *error) {
    bool is_automatic = !strcmp(name, "auto");
    *error = (struct error){""};
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        if (!is_automatic && strcmp(name, engines[i]->name) != 0)
            continue;
        if (request->events.count && engines[i] != &perf_engine) {
            error_format(error, "-e needs the perf engine. %s", error->message);
            return NULL;
        }
        struct error own;
        enum engine_failure failure = ENGINE_REFUSED;
        struct engine *engine = engines[i]->start(request, &failure, &own);
        if (engine)
            return engine;
        if (failure == ENGINE_MISUSED || !is_automatic) {
            *error = own;
            return NULL;
        }
        error_format(error, "%s%s%s", error->message, *error->message ? " Also, " : "", own.message);
    }
    if (!*error->message)
        error_format(error, "there is no engine called %.100s. --engine takes auto, perf, timer or pause.",
                     name);
    return NULL;
}
