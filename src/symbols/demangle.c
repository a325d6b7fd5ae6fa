#include "symbols/demangle.h"

#include "base/text.h"

#include <ctype.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

bool is_mangled(const char *symbol) {
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

/* Cuts suffixes such as ".isra.0.cold", which name a piece or a copy of the same function. */
static void drop_clone_suffixes(char *symbol) {
    static const char *const kinds[] = {".cold",       ".isra", ".constprop", ".part",       ".lto_priv",
                                        ".localalias", ".llvm", ".__uniq",    ".specialized"};
    for (char *dot = *symbol ? strchr(symbol + 1, '.') : NULL; dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            size_t length = strlen(kinds[i]);
            bool is_in_rust_path =
                dot[-1] == '.' || (starts_with(dot, kinds[i]) && dot[length] && dot[length + 1] == '.');
            if (starts_with(dot, kinds[i]) && (!dot[length] || dot[length] == '.') && !is_in_rust_path) {
                *dot = 0;
                return;
            }
        }
    }
}

/* Just past the bracket that closes the one at `text`; NULL if none does. */
static const char *past_brackets(const char *text, char closing) {
    char opening = *text;
    for (int depth = 0; *text; text++) {
        depth += (*text == opening) - (*text == closing);
        if (!depth)
            return text + 1;
    }
    return NULL;
}

static bool ends_in(struct buffer *name, const char *suffix) {
    return ends_with(buffer_text(name), suffix);
}

/* Past a piece that tells the reader nothing, or NULL if none starts here. */
static const char *past_noise(const char *text, struct buffer *so_far) {
    static const char *const inline_scopes[] = {
        "(anonymous namespace)::", "{anonymous}::", "__cxx11::", "__1::", "__ndk1::"};
    static const char *const default_arguments[] = {", std::allocator<", ", std::char_traits<",
                                                    ", std::less<",      ", std::hash<",
                                                    ", std::equal_to<",  ", std::default_delete<"};
    bool starts_word = !so_far->count || !isalnum(so_far->items[so_far->count - 1]);
    for (size_t i = 0; i < COUNT_OF(inline_scopes); i++)
        if (starts_word && starts_with(text, inline_scopes[i]))
            return text + strlen(inline_scopes[i]);
    for (size_t i = 0; i < COUNT_OF(default_arguments); i++)
        if (starts_with(text, default_arguments[i]))
            return past_brackets(strchr(text, '<'), '>');
    if (starts_with(text, "[abi:"))
        return past_brackets(text, ']');
    if (starts_with(text, " >"))
        return text + 1;
    if (*text != '(' || ends_in(so_far, "operator"))
        return NULL;
    /* The parameters of a lambda, of the function that holds it, or of a thunk's target. */
    const char *after = past_brackets(text, ')');
    if (after && starts_with(after, " const"))
        after += strlen(" const");
    return after && so_far->count && (!*after || *after == '#' || starts_with(after, "::")) ? after : NULL;
}

static char *drop_noise(const char *name) {
    struct buffer shortened = {0};
    while (*name && shortened.count < MAX_NAME_LENGTH) {
        const char *after = strchr("({_,[ ", *name) ? past_noise(name, &shortened) : NULL;
        if (after) {
            name = after;
            continue;
        }
        buffer_byte(&shortened, (uint8_t)*name++);
        if (name[-1] == '>' && ends_in(&shortened, "std::basic_string<char>")) {
            shortened.count -= strlen("basic_string<char>");
            buffer_append(&shortened, "string");
        }
    }
    if (*name)
        buffer_append(&shortened, "…");
    else if (ends_in(&shortened, "}::operator()"))
        shortened.count -= strlen("::operator()");
    return buffer_release_text(&shortened);
}

char *shortened_name(const char *name) {
    /* Twice, since libc++'s inline namespace hides its default arguments from the first pass. */
    AUTO_FREE char *once = drop_noise(name);
    return drop_noise(once);
}

char *readable_name(const char *symbol) {
    size_t unversioned = *symbol ? 1 + strcspn(symbol + 1, "@") : 0;
    AUTO_FREE char *plain = copy_text_part(symbol, unversioned);
    drop_clone_suffixes(plain);
    /* Rust's older scheme is a subset of C++'s, so it is tried first. */
    AUTO_FREE char *rust = is_mangled(plain) ? rust_demangle(plain, DMGL_NO_OPTS) : NULL;
    if (rust || !starts_with(plain, "_Z"))
        return format_text("%.*s", MAX_NAME_LENGTH, rust ? rust : plain);

    /* What is left after a dot is code of its own, such as an OpenMP region. */
    size_t length = strcspn(plain, ".");
    AUTO_FREE char *mangled = copy_text_part(plain, length);
    AUTO_FREE char *demangled = cplus_demangle_v3(mangled, DMGL_ANSI | DMGL_RET_DROP);
    AUTO_FREE char *shortened = shortened_name(demangled ? demangled : mangled);
    return format_text("%s%s", shortened, plain + length);
}
