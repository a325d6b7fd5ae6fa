#include "symbols/name_parts.h"

#include "base/text.h"

/* Past the one character, or past a whole operator or arrow, whose brackets open and close nothing. */
static const char *past_token(const char *text, int *depth) {
    if (starts_with(text, "operator"))
        return text + strlen("operator") + LESSER(strspn(text + strlen("operator"), "<>=-"), 3);
    if (starts_with(text, "->"))
        return text + 2;
    *depth += (*text == '<') - (*text == '>' && *depth);
    return text + 1;
}

char *name_with_templates_as(const char *name, const char *replacement) {
    struct buffer result = {0};
    /* In Rust's <Type as Trait>::method the first brackets hold the name itself. */
    if (*name == '<')
        buffer_byte(&result, (uint8_t)*name++);
    for (int depth = 0; *name;) {
        int before = depth;
        const char *next = past_token(name, &depth);
        if (!before && depth)
            buffer_append(&result, replacement);
        else if (!before)
            buffer_bytes(&result, name, (size_t)(next - name));
        name = next;
    }
    return buffer_release_text(&result);
}

const char *name_past_scope(const char *name) {
    for (int depth = 0; *name; name = past_token(name, &depth))
        if (!depth && starts_with(name, "::") && name[2])
            return name + 2;
    return NULL;
}
