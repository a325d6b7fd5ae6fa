/* Opens a libpython, runs it, closes it and works on, twice. LIBRARY, then Python's words. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static void without_python(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(int count, char **words) {
    for (int turn = 0; turn < 2; turn++) {
        void *library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
        int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "Py_BytesMain") : NULL;
        if (!run || run(count - 2, words + 2) || dlclose(library) || dlopen(words[1], RTLD_NOW | RTLD_NOLOAD))
            return 1;
        without_python();
    }
    return 0;
}
