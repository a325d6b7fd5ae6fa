/* Has no OpenCV of its own. Twice, it loads a library that has, as Python would, plays it, and unloads it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
    for (int round = 0; round < 2; round++) {
        if (dlsym(RTLD_DEFAULT, "_ZN2cv12getTickCountEv")) {
            fputs("OpenCV seems to be loaded\n", stderr);
            return 1;
        }
        void *library = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
        int (*play)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "play") : NULL;
        if (!play || play(count - 1, words + 1) || dlerror() || dlclose(library))
            return 1;
    }
    return 0;
}
