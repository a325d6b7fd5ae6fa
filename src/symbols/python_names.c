#include "symbols/python_names.h"

#include "base/file.h"
#include "base/text.h"
#include "unwind/cfi.h"

#include <ctype.h>
#include <elf.h>

void name_python_places(const struct naming_request *request, struct module_names *names) {
    const char *path = request->module->path;
    names->level = NAMES_LINES;
    ARRAY_EACH (named, names->addresses) {
        uint64_t label = named->address >> PYTHON_LINE_BITS;
        const char *name = label < request->label_count ? request->labels[label].text : NULL;
        named->place = names_add_place(
            names, (struct place){names_add_function(names, name ? name : "[unknown]", path, 0),
                                  strings_intern(&names->strings, path),
                                  (uint32_t)(named->address - (label << PYTHON_LINE_BITS))});
    }
}

/* What follows the last "/lib/python3.N/", or NULL. */
static const char *in_standard_library(const char *path) {
    const char *found = NULL;
    for (const char *at = path; (at = strstr(at, "/python3")); at++) {
        const char *rest = at + strlen("/python3");
        rest += strspn(rest, ".0123456789t");
        size_t before = (size_t)(at - path);
        bool is_in_lib =
            (before >= 4 && starts_with(at - 4, "/lib")) || (before >= 6 && starts_with(at - 6, "/lib64"));
        found = is_in_lib && *rest == '/' ? rest + 1 : found;
    }
    return found;
}

/* Code that a package has generated, as in "<pyopencl invoker for 'blur'>". IPython and doctest name the
 * user's so. */
static bool is_generated(const char *path) {
    return *path == '<' && strchr(path, ' ') &&
           !STARTS_WITH_ANY(path, "<timed ", "<doctest ", "<ipython", "<cell ");
}

char *python_package_of(const char *path) {
    const char *installed = strstr(path, "/site-packages/");
    installed = installed ? installed : strstr(path, "/dist-packages/");
    const char *start = installed                                  ? installed + strlen("/site-packages/")
                        : starts_with(path, "<frozen ")            ? path + strlen("<frozen ")
                        : starts_with(path, "<__array_function__") ? "numpy"
                        : is_generated(path)                       ? path + 1
                                                                   : in_standard_library(path);
    if (start && starts_with(start, "lib-dynload/"))
        start += strlen("lib-dynload/");
    return start ? copy_text_part(start, strcspn(start, "/.> ")) : copy_text("");
}

bool is_python_extension(const char *path) {
    return strstr(path_name(path), ".cpython-") || ends_with(path, ".abi3.so");
}

static const char *identifier_at(const struct elf_image *image, uint64_t address) {
    struct cursor cursor = cursor_over(
        span_part(elf_bytes_at(image, address), 0, LESSER(elf_bytes_at(image, address).size, 100)));
    const char *text = cursor_text(&cursor), *at = text;
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return cursor.failed || *at || at == text ? NULL : text;
}

/* A PyMethodDef is a name, a function, flags that give one way of calling it, and a text. */
static bool are_method_flags(const struct elf_image *image, uint64_t address) {
    enum { OF_BINDING = 0x10 | 0x20 | 0x40 };
    struct cursor cursor = cursor_over(elf_bytes_at(image, address));
    uint64_t flags = cursor_u64(&cursor) & ~(uint64_t)OF_BINDING;
    return flags == 1 || flags == 3 || flags == 4 || flags == 8 || flags == 0x80 || flags == 0x82 ||
           flags == 0x282;
}

/* By address: the name, or "" if the function has several. */
static void find_methods(const struct elf_image *image, struct span relocations, struct map *methods) {
    uint64_t last_place = 0, last_value = 0;
    for (struct cursor cursor = cursor_over(relocations); cursor.left;) {
        uint64_t place = cursor_u64(&cursor), symbol = cursor_u64(&cursor) >> 32, value = cursor_u64(&cursor);
        const char *name = !symbol && place == last_place + 8 && elf_code_segment(image, value) &&
                                   are_method_flags(image, place + 8)
                               ? identifier_at(image, last_value)
                               : NULL;
        const char *earlier = name ? map_pointer(methods, value) : NULL;
        if (name)
            map_put_pointer(methods, value, (void *)(earlier && strcmp(earlier, name) != 0 ? "" : name));
        last_place = symbol ? 0 : place;
        last_value = value;
    }
}

void add_extension_functions(const char *path, const struct elf_image *image, struct symbol_table *table,
                             struct arena *storage) {
    const struct elf_section *relocations = elf_section_named(image, ".rela.dyn");
    if (!is_python_extension(path) || table->is_full || !relocations || image->word_size != 8)
        return;
    AUTO_MAP methods = {0};
    find_methods(image, relocations->bytes, &methods);
    AUTO_FREE char *package = python_package_of(path);
    const char *owner = *package ? package : path_name(path), *name;
    struct cfi cfi;
    cfi_init(image, &cfi);
    ARRAY(struct symbol) found = {0};
    for (size_t position = 0; methods.slots && (name = map_next_pointer(&methods, &position));) {
        uint64_t address = methods.slots[position - 1].key;
        struct fde fde;
        if (!*name || symbol_covering(table, address) || !cfi_find(&cfi, address, &fde) ||
            fde.start != address)
            continue;
        AUTO_FREE char *whole = format_text("%.*s.%s", (int)strcspn(owner, "."), owner, name);
        ARRAY_PUSH(found, (struct symbol){address, fde.end - address, arena_text(storage, whole), "",
                                          .type = STT_FUNC, .is_global = true, .is_exported_only = true,
                                          .is_readable = true});
    }
    cfi_deinit(&cfi);
    ARRAY_EACH (symbol, found)
        ARRAY_PUSH(table->symbols, *symbol);
    ARRAY_FREE(found);
    ARRAY_SORT(table->symbols, compare_leading_keys);
}
