/* Code that a text file names itself. Each function and line gets a number, to stand for its address. */
#pragma once
#include "exchange/import/importer.h"

struct listed_module;

struct listed_code {
    struct importer *importer;
    ARRAY(struct listed_module *) modules;
    struct map by_path;
};

struct listed_place {
    const char *module, *function; /* the path may be "" */
    const char *home;              /* the file that the function is in */
    const char *file;
    uint32_t line; /* 0 if unknown */
    bool is_unnamed;
};

uint32_t listed_frame(struct listed_code *code, struct listed_place place);
/* Adds the text of lines whose files can be found, and writes the names. */
void listed_code_write(struct listed_code *code);
void listed_code_deinit(struct listed_code *code);

/* A name as other tools print it, made like ours. For the caller to free. */
char *listed_name(const char *name);
