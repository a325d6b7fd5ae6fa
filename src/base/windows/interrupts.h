/* Ctrl-C, Ctrl-Break and the closing of the console. Windows sends them to every process on it, so none has
 * to be passed on. */
#pragma once
#include <stdbool.h>

/* From here on they are only counted. After a closing, whyslow has a few seconds to end by itself. */
void interrupts_catch(void);
void interrupts_release(void);

unsigned interrupts_count(void);
bool console_is_closing(void);
