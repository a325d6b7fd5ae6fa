#include "record/engine.h"

/* The best comes first. */
static const struct engine_kind *const engines[] = {&perf_engine};

struct engine *engine_start(const char *name, const struct engine_request *request, struct error *error) {
    error_format(error, "there is no engine called %s in this version. Use --engine auto or --engine perf.",
                 name);
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        bool is_wanted = !strcmp(name, "auto") || !strcmp(name, engines[i]->name);
        struct engine *engine = is_wanted ? engines[i]->start(request, error) : NULL;
        if (engine)
            return engine;
    }
    return NULL;
}
