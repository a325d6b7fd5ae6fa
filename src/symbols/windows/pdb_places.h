/* Asks DbgHelp for the function, inline chain and line of each address. */
#pragma once
#include "symbols/code_names.h"
#include "symbols/windows/dbghelp.h"

/* The module is loaded at the base that its file asks for. Raises names->level. */
void find_places_in_pdb(const struct dbghelp *dbghelp, HANDLE session, struct code_namer *namer,
                        struct module_names *names);
