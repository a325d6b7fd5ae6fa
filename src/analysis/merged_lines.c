#include "analysis/merged_lines.h"

#include "base/text.h"

enum { FURTHEST_LOAD = 2 };

static bool may_access_memory(const char *source) {
    const char *comment = strstr(source, "//"), *block = strstr(source, "/*");
    comment = !comment || (block && block < comment) ? block : comment;
    for (const char *at = source; *at && at != comment; at++) {
        bool is_product =
            at > source && (at[-1] == ' ') == (at[1] == ' ' || at[1] == '=') && !strchr("(=", at[-1]);
        bool is_call = *at == '(' && at > source && !strchr(" (", at[-1]);
        if (*at == '[' || (*at == '*' && !is_product) || (*at == '-' && at[1] == '>') || is_call)
            return true;
    }
    return false;
}

/* The nearest line that way which shows an access, or NULL. */
static const struct source_line *find_access(const struct module_names *names, uint32_t file, uint32_t number,
                                             bool is_later) {
    for (uint32_t distance = 1; distance <= FURTHEST_LOAD; distance++)
        ARRAY_EACH (line, names->source_lines)
            if (line->file == file && line->line == (is_later ? number + distance : number - distance) &&
                may_access_memory(names_text(names, line->text)))
                return line;
    return NULL;
}

void unmerge_lines(struct wording *wording) {
    struct profile_finding *finding = wording->finding;
    const struct studied_address *studied = wording->spot->studied;
    const struct module_names *names =
        &capture_module(wording->inquiry->capture, wording->loop->start.module)->names;
    uint32_t place = names_place_at(names, studied->culprit), number = finding->line_number;
    /* A loop over a range reads its elements by itself. */
    bool heads_loop = STARTS_WITH_ANY(finding->source, "for ", "for(") && strchr(finding->source, ';');
    if (!(heads_loop || studied->flags & STUDIED_LOADS_AND_WORKS) || !place || !number ||
        may_access_memory(finding->source + (heads_loop ? 4 : 0)))
        return;
    const struct source_line *access =
        find_access(names, names->places.items[place - 1].file, number, heads_loop);
    if (!access) {
        buffer_append(&wording->explanation,
                      " The compiler has merged lines here, so the access may be written on one nearby.");
        return;
    }
    finding->line_number = access->line;
    finding->source = profile_text(wording->inquiry->profile, names_text(names, access->text));
    add_evidence(wording, "merged_with_line", number);
    buffer_format(
        &wording->explanation,
        " The compiler has merged this access into line %u, which has its time in the list of lines.",
        number);
}
