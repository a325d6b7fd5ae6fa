#include "symbols/pdb.h"

#include "base/text.h"

void pdb_find_places(struct file_search *search, const struct elf_file *binary, struct code_namer *namer,
                     struct module_names *names) {
    (void)search, (void)binary, (void)namer;
    names->remedy =
        strings_intern(&names->strings, "Its names are in a PDB file, which only whyslow.exe reads. "
                                        "Have that file beside it when you record.");
}

bool pdb_may_be_found(const struct module_record *module) {
    (void)module;
    return false;
}

/* The plain forms alone: ?name@inner@outer@@, and ??0 or ??1 for a constructor or destructor. */
char *undecorate_msvc_name(const char *symbol) {
    bool is_special = STARTS_WITH_ANY(symbol, "??0", "??1");
    const char *first = symbol + (is_special ? 3 : 1), *end = strstr(first, "@@");
    if (!end || strcspn(first, "?$") < (size_t)(end - first))
        return NULL;
    AUTO_BUFFER name = {0};
    for (const char *start = end; start > first; end = --start) {
        while (start > first && start[-1] != '@')
            start--;
        if (*start >= '0' && *start <= '9') /* it refers to an earlier part */
            return NULL;
        buffer_format(&name, "%s%.*s", name.count ? "::" : "", (int)(end - start), start);
    }
    if (is_special)
        buffer_format(&name, "::%s%.*s", symbol[2] == '1' ? "~" : "", (int)strcspn(first, "@"), first);
    return name.count ? buffer_release_text(&name) : NULL;
}
