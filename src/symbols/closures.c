#include "symbols/closures.h"

#include "base/text.h"

#include <dwarf.h>

#define LAMBDA_START "<lambda("

enum { MAX_LAMBDAS = 32, MAX_VISITS = 500 };

struct lambdas {
    Dwarf_Die types[MAX_LAMBDAS];
    size_t count;
    int visits;
};

static bool find_call_operator(Dwarf_Die *type, Dwarf_Die *member) {
    for (int status = dwarf_child(type, member); !status; status = dwarf_siblingof(member, member)) {
        const char *name = dwarf_diename(member);
        if (name && starts_with(name, "operator()"))
            return true;
    }
    return false;
}

static bool is_lambda(Dwarf_Die *type) {
    Dwarf_Die member;
    const char *first = dwarf_diename(type) || dwarf_child(type, &member) ? NULL : dwarf_diename(&member);
    return !dwarf_diename(type) &&
           ((first && strstr(first, "<lambda>")) || find_call_operator(type, &member));
}

void put_unnamed_type(struct buffer *name, Dwarf_Die *type) {
    Dwarf_Die written = *type;
    int line = 0, column = 0;
    buffer_append(name, is_lambda(type) ? "{lambda" : "{unnamed");
    if (dwarf_hasattr(type, DW_AT_decl_line) || find_call_operator(type, &written)) {
        if (!dwarf_decl_line(&written, &line))
            buffer_format(name, ":%d", line);
        if (line && !dwarf_decl_column(&written, &column))
            buffer_format(name, ":%d", column);
    }
    buffer_byte(name, '}');
}

/* In the order in which the entry's name spells them. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_VISITS bounds it
static void find_lambdas(Dwarf_Die *die, struct lambdas *found) {
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    int tag = dwarf_tag(die);
    bool is_class = tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
    if (++found->visits > MAX_VISITS || found->count == MAX_LAMBDAS)
        return;
    if (is_class && is_lambda(die)) {
        found->types[found->count++] = *die;
    } else if (is_class || tag == DW_TAG_subprogram || tag == DW_TAG_GNU_template_parameter_pack) {
        for (int status = dwarf_child(die, &next); !status; status = dwarf_siblingof(&next, &next))
            if (dwarf_tag(&next) == DW_TAG_template_type_parameter ||
                dwarf_tag(&next) == DW_TAG_GNU_template_parameter_pack)
                find_lambdas(&next, found);
    } else if (dwarf_formref_die(dwarf_attr(die, DW_AT_type, &attribute), &next)) {
        find_lambdas(&next, found);
    }
}

/* The next "<lambda(…)>" that is not merely the scope of something else, or NULL. */
static const char *next_lambda(const char *text, const char **end) {
    for (const char *start; (start = strstr(text, LAMBDA_START));) {
        text = start + strlen(LAMBDA_START);
        for (int depth = 1; *text && depth; text++)
            depth += (*text == '(') - (*text == ')');
        if (*text == '>' && !starts_with(text + 1, "::")) {
            *end = text + 1;
            return start;
        }
    }
    return NULL;
}

void put_name_with_lambdas(struct buffer *name, const char *own_name, Dwarf_Die *die) {
    size_t spelled_count = 0;
    for (const char *rest = own_name; next_lambda(rest, &rest);)
        spelled_count++;
    struct lambdas found = {0};
    if (spelled_count)
        find_lambdas(die, &found);
    /* GCC leaves some template arguments out, and then it is not known which is which. */
    for (size_t i = 0; found.count == spelled_count && i < found.count; i++) {
        const char *end = own_name, *start = next_lambda(own_name, &end);
        buffer_bytes(name, own_name, (size_t)(start - own_name));
        put_unnamed_type(name, &found.types[i]);
        own_name = end;
    }
    buffer_append(name, own_name);
}
