/* Names from Microsoft's tools. Only Windows has DbgHelp, which reads them. */
#pragma once
#include "symbols/code_names.h"
#include "symbols/locate.h"

/* Fills in the places in names->addresses that its PDB file covers, and raises the level. If there is none of
 * the same GUID and age, it leaves a remedy in `names`, and perhaps a problem in `search`. */
void pdb_find_places(struct file_search *search, const struct elf_file *binary, struct code_namer *namer,
                     struct module_names *names);
/* Whether there is somewhere to look, without --symbols. It is quick. */
bool pdb_may_be_found(const struct module_record *module);

/* Only the name, with its scopes, for the caller to free; NULL if it cannot be read. */
char *undecorate_msvc_name(const char *symbol);
