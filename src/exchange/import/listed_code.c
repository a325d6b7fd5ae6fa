#include "exchange/import/listed_code.h"

#include "symbols/demangle.h"
#include "symbols/source_lines.h"

struct listed_module {
    struct recorded_module *module;
    struct module_names names;
};

static struct listed_module *module_at(struct listed_code *code, const char *path) {
    struct importer *importer = code->importer;
    uint32_t key = strings_intern(&importer->texts, path);
    struct listed_module *listed = map_pointer(&code->by_path, key);
    if (!listed) {
        listed = NEW(struct listed_module);
        listed->module = module_table_add(&importer->modules, MODULE_LISTED, path, (struct span){0});
        listed->module->record.modified_unix_ns = importer->input->modified_unix_ns;
        listed->names.module = module_write(&importer->modules, listed->module);
        listed->names.level = NAMES_LINES;
        map_put_pointer(&code->by_path, key, listed);
        ARRAY_PUSH(code->modules, listed);
    }
    return listed;
}

uint32_t listed_frame(struct listed_code *code, struct listed_place place) {
    struct listed_module *listed = module_at(code, place.module);
    struct module_names *names = &listed->names;
    uint32_t function =
        names_add_function(names, place.function, place.home, place.is_unnamed ? FUNCTION_UNNAMED : 0);
    uint32_t file = place.line ? strings_intern(&names->strings, place.file) : 0;
    uint32_t id = names_add_place(names, (struct place){function, file, file ? place.line : 0});
    if (id > names->addresses.count)
        ARRAY_PUSH(names->addresses, (struct named_address){id, id});
    /* As a return address, it is not taken for the start of a signal handler. */
    return importer_frame(code->importer, listed->module, id + (uint64_t)1, true);
}

void listed_code_write(struct listed_code *code) {
    ARRAY_EACH (listed, code->modules) {
        struct module_names *names = &(*listed)->names;
        add_source_lines(&(*listed)->module->record, &code->importer->paths, names);
        if (names->problem)
            names->problem =
                strings_intern(&names->strings, "Source files that are newer than the profile are not "
                                                "shown. Vouch for them with --source DIR.");
        importer_write_names(code->importer, names);
    }
}

void listed_code_deinit(struct listed_code *code) {
    ARRAY_EACH (listed, code->modules) {
        module_names_deinit(&(*listed)->names);
        free(*listed);
    }
    ARRAY_FREE(code->modules);
    map_deinit(&code->by_path);
}

char *listed_name(const char *name) {
    if (is_mangled(name))
        return readable_name(name);
    const char *version = strstr(name, "@@");
    if (version && version > name)
        return copy_text_part(name, LESSER((size_t)(version - name), MAX_NAME_LENGTH));
    /* Only C++ has parameters right after the name. In `worker (pool 2)` they are part of it. */
    const char *bracket = strchr(name, '(');
    return strstr(name, "::") || (bracket && bracket > name && bracket[-1] != ' ')
               ? shortened_name(name)
               : format_text("%.*s", MAX_NAME_LENGTH, name);
}
