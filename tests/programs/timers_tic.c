/* Starts a timer that another file, or another module, ends. */
#include <whyslow.h>

__attribute__((visibility("default"))) void start_inner(void);

void start_inner(void) {
    char name[] = "inner\nline";
    whyslow_tic(name);
}
