/* Native work for script.py, which calls it through ctypes. It takes roughly so many seconds: brief work that
 * watched the clock would fall in step with the samples. */
#include "work.h"

void native_a(double seconds);
void native_b(double seconds);
void calls_back(void (*callback)(void));

void native_a(double seconds) {
    CRUNCH((uint32_t)(seconds * 6e8));
}

void native_b(double seconds) {
    CRUNCH((uint32_t)(seconds * 6.1e8));
}

void calls_back(void (*callback)(void)) {
    callback();
    STAY();
}
