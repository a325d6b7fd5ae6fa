#include "symbols/inlined_copies.h"

#include "base/file.h"
#include "symbols/dwarf_names.h"
#include "symbols/function_name.h"

#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CPU_SECONDS = 2, DEEPEST = 200 };

struct sought {
    const char *name, *key;
};

static bool is_named(Dwarf_Die *function, const struct sought *sought) {
    const char *symbol = dwarf_symbol_name(function);
    AUTO_FREE char *readable = symbol && strstr(symbol, sought->key) ? dwarf_function_name(function) : NULL;
    return readable && function_name_matches(sought->name, readable);
}

static bool calls_itself(Dwarf_Die *copy, Dwarf_Die *host) {
    Dwarf_Attribute attribute;
    Dwarf_Word called_at = 0;
    int declared_at = 0;
    dwarf_formudata(dwarf_attr(copy, DW_AT_call_line, &attribute), &called_at);
    dwarf_decl_line(host, &declared_at);
    return called_at != (Dwarf_Word)declared_at;
}

/* GCC splits a function and then puts the piece back, as a copy that is called from the line of its name. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool holds_copy(Dwarf_Die *parent, Dwarf_Die *host, const struct sought *sought, int depth) {
    Dwarf_Die child;
    for (int end = depth < DEEPEST ? dwarf_child(parent, &child) : 1; !end;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && is_named(&child, sought) &&
            (!host || !is_named(host, sought) || calls_itself(&child, host)))
            return true;
        if (holds_copy(&child, tag == DW_TAG_subprogram ? &child : host, sought, depth + 1))
            return true;
    }
    return false;
}

static bool search(struct span elf_file, const struct sought *sought) {
    elf_version(EV_CURRENT);
    mprotect((void *)elf_file.bytes, elf_file.size, PROT_READ | PROT_WRITE); /* libelf inflates in place */
    Dwarf *dwarf = dwarf_begin_elf(elf_memory((char *)elf_file.bytes, elf_file.size), DWARF_C_READ, NULL);
    Dwarf_Die unit;
    for (Dwarf_CU *handle = NULL; dwarf && !dwarf_get_units(dwarf, handle, &handle, NULL, NULL, &unit, NULL);)
        if (unit.addr && holds_copy(&unit, NULL, sought, 0))
            return true;
    return false;
}

static _Noreturn void give_up(void) {
    _exit(1);
}

bool has_inlined_copy(struct span elf_file, const char *name) {
    AUTO_FREE char *key = function_name_key(name);
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!child) {
        memory_on_exhaustion(give_up);
        setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS});
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        _exit(search(elf_file, &(struct sought){name, key}) && write(ends[1], "", 1) < 0);
    }
    /* The answer comes by a pipe, since the recorder's main thread reaps every child that it notices. */
    close_fd(&ends[1]);
    bool is_found = child > 0 && TEMP_FAILURE_RETRY(read(ends[0], &(char){0}, 1)) > 0;
    close_fd(&ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return is_found;
}
