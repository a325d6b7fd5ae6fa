/* Finds a module's files. Whatever its name, a file is used only if it is proven to be of the same build. */
#pragma once
#include "base/buffer.h"
#include "capture/records.h"
#include "symbols/elf_file.h"

enum { MAX_SEARCHED_ENTRIES = 500000 }; /* below a folder */

struct search_paths {
    ARRAY(const char *) symbol_folders;
    ARRAY(const char *) source_folders;
    const char *sysroot;
    const char *perf_cache; /* where perf keeps copies of binaries; NULL unless its file is being imported */
    bool is_own_run;        /* the paths are of this machine's making, and not a capture's */
};

/* Windows logs in to any server that a path names. */
static inline bool may_reach(const struct search_paths *paths, const char *path) {
    return paths->is_own_run || strspn(path, "/\\") < 2;
}

struct file_search {
    const struct module_record *module;
    const struct search_paths *paths;
    struct buffer problem; /* about the first file that was refused */
    bool stays_local;      /* debuginfod is not asked */
};

/* Takes over `fd`, and keeps it if it is the module's binary. */
bool accept_binary(struct file_search *search, int fd, const char *path, struct elf_file *binary);
/* A module with neither a build id nor a fingerprint, as from perf, takes any file of its name. */
bool find_binary(struct file_search *search, struct elf_file *binary);
/* `binary` need not be open. */
bool find_debug_file(struct file_search *search, const struct elf_file *binary, struct elf_file *debug);
/* The file of DWARF that dwz has moved out of several debug files. `link` is from .gnu_debugaltlink. */
bool find_shared_debug_file(struct file_search *search, const struct elf_file *debug, struct span link,
                            struct elf_file *shared);

/* Whether there is somewhere to look for debug info, other than beside the binary. It is quick. */
bool may_find_debug_file(const struct module_record *module, const struct search_paths *paths);
