/* What whyslow asks of the system that it runs on, besides files. Each layer keeps the answers for a system
 * in a folder of that name, and the build takes one. */
#pragma once
#include "base/error.h"

struct terminal {
    bool is_there;
    bool takes_escapes;   /* for colours, and for erasing a line */
    size_t columns, rows; /* 0 if unknown */
};

struct terminal terminal_at(int fd);
/* In columns. */
size_t terminal_character_width(uint32_t character);

struct host_name {
    char text[256];
};

struct host_name host_name(void);
size_t host_cpu_count(void);

typedef void (*any_function)(void);

/* NULL, with the remedy, if there is none. */
void *host_load_sqlite(struct error *error);
/* NULL if the library lacks it, or is NULL itself. */
any_function host_function(void *library, const char *name);

/* What things are called on this system. */
struct host_words {
    const char *process_lister;     /* a command that gives the id of a process */
    const char *temporary_variable; /* that names the folder for temporary files */
    const char *banned_in_names;    /* of files */
    const char *lockless_sqlite;    /* the name of SQLite's file system that takes no locks */
};

extern const struct host_words host_words;
