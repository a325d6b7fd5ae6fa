/* A function's name as a user gives it: as reports print it, with or without its template arguments. */
#pragma once
#include "record/hooks/finder.h"

/* A word that the symbol of any such function holds, however it is mangled; perhaps "". For the caller to
 * free. */
char *function_name_key(const char *name);
bool function_name_matches(const char *name, const char *readable);

/* Keeps the symbol's name if it is among the nearest. */
void near_names_consider(struct near_names *near, const char *name, const char *key, const char *symbol);
