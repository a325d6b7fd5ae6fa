#include "symbols/demangle.h"

#include "base/text.h"
#include "symbols/default_arguments.h"
#include "symbols/pdb.h"

#include <ctype.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

bool is_mangled(const char *symbol) {
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R") || *symbol == '?';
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

static bool is_in_template_arguments(struct buffer *name) {
    return unclosed_bracket(buffer_text(name), name->count);
}

/* Past a piece that tells the reader nothing, or NULL if none starts here. */
static const char *past_noise(const char *text, struct buffer *so_far) {
    static const char *const inline_scopes[] = {"(anonymous namespace)::",
                                                "`anonymous namespace'::",
                                                "`anonymous-namespace'::",
                                                "{anonymous}::",
                                                "__cxx11::",
                                                "__1::",
                                                "__ndk1::"};
    bool starts_word = !so_far->count || !isalnum(so_far->items[so_far->count - 1]);
    for (size_t i = 0; i < COUNT_OF(inline_scopes); i++)
        if (starts_word && starts_with(text, inline_scopes[i]))
            return text + strlen(inline_scopes[i]);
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
    if (!after || !so_far->count)
        return NULL;
    /* Lambdas are numbered for each signature, so in a template argument it is part of the type. */
    if (*after == '#')
        return text[1] == ')' || !is_in_template_arguments(so_far) ? after : NULL;
    return !*after || starts_with(after, "::") ? after : NULL;
}

char *shortened_name(const char *name) {
    struct buffer shortened = {0};
    while (*name && shortened.count < MAX_NAME_LENGTH) {
        const char *after = strchr("({_[ `", *name) ? past_noise(name, &shortened) : NULL;
        if (after) {
            name = after;
            continue;
        }
        buffer_byte(&shortened, (uint8_t)*name++);
        if (name[-1] == '>')
            shortened.count -= default_argument_length(buffer_text(&shortened), shortened.count);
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

/* In template arguments MSVC says what kind each type is, and leaves out the space after a comma. */
char *shortened_msvc_name(const char *name) {
    static const char *const noise[] = {"class ", "struct ", "enum ", "union ", " __ptr64"};
    AUTO_BUFFER plain = {0};
    while (*name) {
        size_t skipped = 0;
        for (size_t i = 0; i < COUNT_OF(noise); i++)
            if (starts_with(name, noise[i]) && plain.count && (*name == ' ' || strchr("<,( ", name[-1])))
                skipped = strlen(noise[i]);
        if (!skipped)
            buffer_format(
                &plain, *name == ',' && name[1] != ' ' && !ends_in(&plain, "operator") ? "%c " : "%c", *name);
        name += GREATER(skipped, 1);
    }
    return shortened_name(buffer_text(&plain));
}

char *readable_name(const char *symbol) {
    if (*symbol == '?') {
        AUTO_FREE char *undecorated = undecorate_msvc_name(symbol);
        return undecorated ? shortened_msvc_name(undecorated) : format_text("%.*s", MAX_NAME_LENGTH, symbol);
    }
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
    AUTO_FREE char *demangled = cplus_demangle_v3(mangled, DMGL_ANSI);
    AUTO_FREE char *shortened = shortened_name(demangled ? demangled : mangled);
    return format_text("%s%s", shortened, plain + length);
}

/* NULL unless it is C++. */
static char *with_parameters(const char *symbol) {
    AUTO_FREE char *mangled = copy_text_part(symbol, strcspn(symbol, ".@"));
    AUTO_FREE char *rust = rust_demangle(mangled, DMGL_NO_OPTS);
    return rust ? NULL : cplus_demangle_v3(mangled, DMGL_ANSI | DMGL_PARAMS);
}

bool is_same_function(const char *symbol, const char *other) {
    if (*symbol == '?')
        return !strcmp(symbol, other);
    AUTO_FREE char *name = readable_name(symbol);
    AUTO_FREE char *other_name = readable_name(other);
    AUTO_FREE char *whole = with_parameters(symbol);
    AUTO_FREE char *other_whole = with_parameters(other);
    return !strcmp(name, other_name) && (!whole || !other_whole || !strcmp(whole, other_whole));
}

char *either_name(const char *one, const char *other, bool has_more) {
    return format_text("%s or %s%s", one, other, has_more ? " or others" : "");
}
