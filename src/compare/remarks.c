#include "compare/remarks.h"

#include "base/text.h"

void add_remark(struct remarks *remarks, const char *kind, const char *format, ...) {
    struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&message, format, values);
    va_end(values);
    ARRAY_PUSH(*remarks, (struct remark){kind, buffer_release_text(&message)});
}

void add_run_warnings(struct remarks *remarks, const struct series *series, const char *whose) {
    ARRAY_EACH (warning, series->warnings) {
        bool is_damage = IS_ANY(warning->kind, "damaged", "cut-short");
        bool is_wanted =
            is_damage || (2 * warning->runs.count > series->runs.count &&
                          IS_ANY(warning->kind, "lost-samples", "throttled", "signal", "outlived",
                                 "hidden-process", "cpu-limit", "stolen", "busy-machine", "frequency",
                                 "unoptimized", "instrumented", "stage-function"));
        ARRAY_EACH (known, *remarks)
            is_wanted &= is_damage || strcmp(known->kind, warning->kind) != 0;
        if (is_wanted)
            add_remark(remarks, warning->kind, "%s: %s", whose, warning->message);
    }
}

void remarks_deinit(struct remarks *remarks) {
    ARRAY_EACH (remark, *remarks)
        free(remark->message);
    ARRAY_FREE(*remarks);
}
