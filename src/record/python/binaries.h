/* Finds the interpreters among a program's binaries. */
#pragma once
#include "record/modules.h"

/* Fills in module->python, and warns of an interpreter whose frames will not be read. */
void python_examine_module(struct module_table *table, struct recorded_module *module);
/* Going by its files' names: of a running process, or else of the program at that path. */
bool looks_like_readable_python(pid_t pid, const char *path);
