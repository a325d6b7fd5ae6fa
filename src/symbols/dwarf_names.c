#include "symbols/dwarf_names.h"

#include "base/file.h"
#include "symbols/closures.h"
#include "symbols/demangle.h"
#include "symbols/symbol_table.h"

#include <dwarf.h>

enum { MAX_REFERENCES = 16, MAX_NESTING = 64 };

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* An inlined copy refers to the function, and a method's body to its declaration in the class. */
static Dwarf_Die declaration_of(Dwarf_Die die) {
    for (int steps = 0; steps < MAX_REFERENCES; steps++) {
        Dwarf_Attribute reference;
        Dwarf_Die referred;
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &reference) ||
              dwarf_attr(&die, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &referred))
            break;
        die = referred;
    }
    return die;
}

/* Entries do not know their parents, but each lies between its parent and that one's next sibling. */
static bool child_towards(Dwarf_Die *parent, Dwarf_Off target, Dwarf_Die *child) {
    if (dwarf_child(parent, child))
        return false;
    for (Dwarf_Die next; !dwarf_siblingof(child, &next) && dwarf_dieoffset(&next) <= target;)
        *child = next;
    return true;
}

static void put_scope(struct buffer *name, Dwarf_Die *scope) {
    int tag = dwarf_tag(scope);
    const char *own_name = text_attribute(scope, DW_AT_name),
               *linkage = text_attribute(scope, DW_AT_linkage_name);
    bool is_type = tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
    if (tag == DW_TAG_subprogram && linkage && is_mangled(linkage)) {
        AUTO_FREE char *whole = readable_name(linkage);
        name->count = 0;
        buffer_format(name, "%s::", whole);
    } else if (own_name && (is_type || tag == DW_TAG_namespace || tag == DW_TAG_subprogram)) {
        put_name_with_lambdas(name, own_name, scope);
        buffer_append(name, "::");
    } else if (is_type) {
        put_unnamed_type(name, scope);
        buffer_append(name, "::");
    }
}

static bool is_c(Dwarf_Die *unit) {
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* GCC gives no mangled name to what is private to a file. */
static char *qualified_name(Dwarf_Die *function, const char *own_name) {
    Dwarf_Die declaration = declaration_of(*function), scope, inner;
    if (strchr(own_name, '.') || !dwarf_diecu(&declaration, &scope, NULL, NULL) || is_c(&scope))
        return readable_name(own_name);
    AUTO_BUFFER name = {0};
    Dwarf_Off target = dwarf_dieoffset(&declaration);
    for (int depth = 0;
         depth < MAX_NESTING && child_towards(&scope, target, &inner) && dwarf_dieoffset(&inner) < target;
         depth++) {
        put_scope(&name, &inner);
        scope = inner;
    }
    put_name_with_lambdas(&name, own_name, &declaration);
    return shortened_name(buffer_text(&name));
}

const char *dwarf_symbol_name(Dwarf_Die *function) {
    const char *linkage = text_attribute(function, DW_AT_linkage_name);
    linkage = linkage ? linkage : text_attribute(function, DW_AT_MIPS_linkage_name);
    return linkage ? linkage : text_attribute(function, DW_AT_name);
}

char *dwarf_function_name(Dwarf_Die *function) {
    const char *linkage = dwarf_symbol_name(function), *own_name = text_attribute(function, DW_AT_name);
    if (linkage && (is_mangled(linkage) || !own_name))
        return readable_name(linkage);
    return own_name ? qualified_name(function, own_name) : NULL;
}

char *dwarf_path_in_unit(Dwarf_Die *unit, const char *path) {
    const char *folder = text_attribute(unit, DW_AT_comp_dir);
    /* libdw takes a path with a drive for a relative one, and puts a folder before it. */
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        path = path_has_drive(slash + 1) ? slash + 1 : path;
    /* Reproducible builds make the folder relative, and libdw has then often joined it already. */
    bool is_joined = folder && *folder != '/' && !strncmp(path, folder, strlen(folder));
    return path_resolve(is_joined ? NULL : folder, path);
}

char *dwarf_file_path(Dwarf_Attribute *file_number) {
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (dwarf_formudata(file_number, &number) ||
        !dwarf_cu_die(file_number->cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (!number && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
        return NULL;
    const char *path = dwarf_filesrc(files, number, NULL, NULL);
    return path ? dwarf_path_in_unit(&unit, path) : NULL;
}

static char *main_file_of(Dwarf_Die *unit) {
    const char *name = dwarf_diename(unit);
    return name ? dwarf_path_in_unit(unit, name) : NULL;
}

/* Counts the units that have the same path, each under the address of its entry. */
static void number_units(Dwarf *dwarf, struct map *unit_numbers) {
    AUTO_MAP counts = {0};
    Dwarf_Die unit, split;
    uint8_t type;
    for (Dwarf_CU *handle = NULL; !dwarf_get_units(dwarf, handle, &handle, NULL, &type, &unit, NULL);) {
        if (type == DW_UT_skeleton && !dwarf_cu_info(handle, NULL, NULL, NULL, &split, NULL, NULL, NULL) &&
            split.addr)
            unit = split;
        AUTO_FREE char *path = main_file_of(&unit);
        map_put_id(unit_numbers, (uintptr_t)unit.addr, count_one_more(&counts, path ? path : ""));
    }
}

char *dwarf_function_file(Dwarf *dwarf, Dwarf_Die *function, struct map *unit_numbers) {
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    if (dwarf_hasattr_integrate(function, DW_AT_external))
        return NULL;
    AUTO_FREE char *path = dwarf_file_path(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute));
    if (!path)
        return NULL;
    /* With each folder mapped to ".", x/util.c and y/util.c have one path. A header is the same in both. */
    bool is_relative =
        !path_is_absolute(path) && dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL);
    AUTO_FREE char *main_file = is_relative ? main_file_of(&unit) : NULL;
    if (!main_file || strcmp(main_file, path) != 0)
        return copy_text(path);
    if (!unit_numbers->count)
        number_units(dwarf, unit_numbers);
    return numbered_file(path, map_id(unit_numbers, (uintptr_t)unit.addr));
}
