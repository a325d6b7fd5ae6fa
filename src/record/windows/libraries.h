/* A process's programs and DLLs, found when a stack first leads into one.
 *
 * Nothing reports that a DLL was unloaded, and another may take its place. So each one's headers are read
 * again whenever a stack passes through it, as often as that can be afforded. Files are copied and not held
 * open, which would keep the program from replacing them. */
#pragma once
#include "record/windows/family.h"

/* Into recorder->unwound. */
void unwind_among_libraries(struct recorder *recorder, struct member_process *process,
                            struct unwind_start start);
/* Call now and then: lets go of copies that nothing maps, if they are many. */
void libraries_tend(struct module_table *table);
