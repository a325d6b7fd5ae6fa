#include "record/launcher.h"

#include "base/file.h"
#include "base/host.h"

#include <inttypes.h>

/* MPI's own come first, since mpirun may itself run under a batch system. */
static const struct {
    const char *rank, *count;
    bool needs_count; /* without it, the other variable means something else */
} variables[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}, {"RANK", "WORLD_SIZE", true},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},   {"PMIX_RANK", ""},
};

static bool read_variable(const char *name, uint64_t *number) {
    const char *text = *name ? getenv(name) : NULL;
    size_t digits = text ? strspn(text, "0123456789") : 0;
    *number = digits && digits < 10 && !text[digits] ? strtoull(text, NULL, 10) : 0;
    return digits && digits < 10 && !text[digits];
}

struct launcher_place find_launcher_place(void) {
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        struct launcher_place place = {true};
        if (read_variable(variables[i].rank, &place.rank) &&
            (read_variable(variables[i].count, &place.rank_count) || !variables[i].needs_count))
            return place;
    }
    return (struct launcher_place){0};
}

/* A value never adds a folder. */
static void put_value(struct buffer *path, const char *value) {
    for (; *value; value++)
        buffer_byte(path, strchr(path_separators, *value) ? '_' : (uint8_t)*value);
}

char *expand_output_pattern(const char *pattern, struct launcher_place place, uint64_t pid,
                            struct error *error) {
    AUTO_BUFFER path = {0};
    for (const char *at = pattern; *at; at++) {
        char letter = *at == '%' ? at[1] : '\0';
        if (letter == 'r' && !place.is_known) {
            error_format(error, "-o has %%r, but no launcher has given this process a rank. Use %%p, or "
                                "%%q{NAME} for your launcher's variable.");
            return NULL;
        }
        if (letter == 'r' || letter == 'p') {
            buffer_format(&path, "%" PRIu64, letter == 'r' ? place.rank : pid);
            at++;
        } else if (letter == 'h') {
            put_value(&path, host_name().text);
            at++;
        } else if (letter == 'q' && at[2] == '{' && strchr(at, '}')) {
            AUTO_FREE char *name = copy_text_part(at + 3, strcspn(at + 3, "}"));
            const char *value = getenv(name);
            if (!value) {
                error_format(error, "-o names the variable %.100s, which is not set.", name);
                return NULL;
            }
            put_value(&path, value);
            at += 3 + strlen(name);
        } else {
            buffer_byte(&path, (uint8_t)*at);
            at += letter == '%';
        }
    }
    return buffer_release_text(&path);
}
