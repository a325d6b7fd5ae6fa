/* Runs a script in a libpython that it opens only now, as PyInstaller's programs do. LIBRARY, then Python's
 * words. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    void *library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
    int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "Py_BytesMain") : NULL;
    if (!run)
        return fprintf(stderr, "%s\n", dlerror()), 1;
    int status = run(count - 2, words + 2);
    return fflush(stdout) ? 1 : status;
}
