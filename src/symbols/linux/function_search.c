#include "symbols/function_search.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/function_name.h"
#include "symbols/inlined_copies.h"
#include "symbols/symbol_table.h"
#include "symbols/unpack.h"

#include <elf.h>

struct searched_module {
    struct elf_file binary; /* borrowed */
    struct elf_file debug;
};

static struct searched_module *open_module(const void *paths, const struct mapped_file *file,
                                           const char *path) {
    struct searched_module *module = NEW(struct searched_module);
    module->binary = (struct elf_file){(char *)path, -1, file->image};
    struct module_record record = {.kind = MODULE_FILE, .path = path, .build_id = elf_build_id(&file->image)};
    struct file_search search = {&record, paths, .stays_local = true}; /* the program is waiting */
    bool has_link = elf_file_section(&module->binary, ".gnu_debuglink").size;
    /* With neither, a file of any build would pass, and its addresses would misplace the patches. */
    if (has_link && !record.build_id.size)
        record.fingerprint = elf_code_fingerprint(&file->image);
    if (!elf_file_has_dwarf(&module->binary) &&
        !((record.build_id.size || has_link) && find_debug_file(&search, &module->binary, &module->debug)))
        unpack_mini_debug_info(&module->binary, &module->debug);
    if (elf_file_is_open(&module->debug))
        close_fd(&module->debug.fd);
    buffer_deinit(&search.problem);
    return module;
}

static void close_module(struct searched_module *module) {
    elf_file_close(&module->debug);
    free(module);
}

static bool holds(struct span bytes, const char *word) {
    return bytes.size && memmem(bytes.bytes, bytes.size, word, strlen(word));
}

struct symbols {
    struct symbol *items;
    size_t count, capacity;
};

static bool is_function(const struct elf_image *image, const struct symbol *symbol) {
    if (symbol->section == SHN_UNDEF || symbol->section >= image->sections.count || !*symbol->name)
        return false;
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
           (symbol->type == STT_NOTYPE && symbol->is_global &&
            image->sections.items[symbol->section].flags & SHF_EXECINSTR);
}

static void add_functions(const struct elf_image *image, const char *word, struct symbols *symbols) {
    ARRAY_EACH (table, image->sections) {
        if ((table->type != SHT_SYMTAB && table->type != SHT_DYNSYM) ||
            table->link >= image->sections.count || !holds(image->sections.items[table->link].bytes, word))
            continue;
        struct symbol symbol;
        for (uint64_t index = 1; symbol_read(image, table, index, &symbol); index++)
            if (is_function(image, &symbol) && strstr(symbol.name, word))
                ARRAY_PUSH(*symbols, symbol);
    }
}

/* Those whose symbols hold the word. */
static struct symbols functions_with(const struct searched_module *module, const char *word) {
    struct symbols symbols = {0};
    add_functions(&module->binary.image, word, &symbols);
    add_functions(&module->debug.image, word, &symbols);
    return symbols;
}

static bool is_named(const char *symbol, const char *name) {
    AUTO_FREE char *readable = readable_name(symbol);
    return !strcmp(symbol, name) || function_name_matches(name, readable);
}

static bool has_suffix(const char *symbol, const char *suffix) {
    const char *found = strstr(symbol, suffix);
    return found && strchr(".", found[strlen(suffix)]);
}

/* The versions that target_clones makes are named like "blur.avx2". */
static bool is_version_of(const struct symbol *symbol, const struct symbol *chooser) {
    size_t length = strcspn(chooser->name, ".");
    return !strncmp(symbol->name, chooser->name, length) && symbol->name[length] == '.' &&
           symbol->type == STT_FUNC && symbol->address != chooser->address;
}

static bool add_function(const struct symbol *symbol, struct found_functions *found) {
    if (has_suffix(symbol->name + 1, ".cold"))
        return false;
    ARRAY_PUSH(*found,
               (struct found_function){symbol->address, symbol->size, has_suffix(symbol->name + 1, ".part"),
                                       symbol->type == STT_GNU_IFUNC});
    return true;
}

static void find_functions(const struct searched_module *module, const char *name,
                           struct found_functions *found) {
    AUTO_FREE char *key = function_name_key(name);
    struct symbols symbols = functions_with(module, key);
    ARRAY_EACH (symbol, symbols) {
        if (!is_named(symbol->name, name))
            continue;
        bool has_versions = false;
        if (symbol->type == STT_GNU_IFUNC)
            ARRAY_EACH (version, symbols)
                has_versions |= is_version_of(version, symbol) && add_function(version, found);
        if (!has_versions)
            add_function(symbol, found);
    }
    ARRAY_FREE(symbols);
}

static void add_near_names(const struct searched_module *module, const char *name, struct near_names *near) {
    AUTO_FREE char *without_parameters = copy_text_part(name, strcspn(name, "("));
    AUTO_FREE char *key = function_name_key(without_parameters);
    struct symbols symbols = *key ? functions_with(module, "") : (struct symbols){0};
    ARRAY_EACH (symbol, symbols)
        near_names_consider(near, name, key, symbol->name);
    ARRAY_FREE(symbols);
}

static bool inlines(const struct searched_module *module, const char *name) {
    const struct elf_file *file = elf_file_has_dwarf(&module->binary) ? &module->binary : &module->debug;
    AUTO_FREE char *key = function_name_key(name);
    if (!elf_file_has_dwarf(file))
        return false;
    /* A distribution's debug files are large and packed, and the user cannot build those libraries again. */
    bool may_hold = has_compressed_dwarf(file) ? !starts_with(file->path, "/usr/lib/")
                                               : holds(elf_file_section(file, ".debug_str"), key) ||
                                                     holds(elf_file_section(file, ".debug_info"), key);
    return may_hold && has_inlined_copy(file->image.file, name);
}

struct function_finder function_finder_in(const struct search_paths *paths) {
    return (struct function_finder){paths,          open_module,    close_module,
                                    find_functions, add_near_names, inlines};
}
