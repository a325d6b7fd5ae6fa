/* Which build a PDB file is of. */
#pragma once
#include "base/cursor.h"

enum pdb_match { PDB_DAMAGED, PDB_OF_OTHER_BUILD, PDB_MATCHES };

/* `id` is the GUID and age that the program asks for. */
enum pdb_match pdb_compare(struct span file, struct span id);
