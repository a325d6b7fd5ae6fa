/* Calls the C library over and over, for the lockstep oracle. It stops itself when it is ready. */
#include "work.h"

#include <math.h>
#include <signal.h>

enum { COUNT = 500 };

static volatile size_t matches;
static volatile double sum;

static int compare(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

SCENE(sorts) {
    for (int numbers[COUNT];;) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = (int)(random() % 9999);
        qsort(numbers, COUNT, sizeof *numbers, compare);
    }
}

SCENE(handles_strings) {
    static char text[COUNT], copy[2 * COUNT];
    for (;;) {
        size_t length = (size_t)random() % COUNT;
        memset(text, 'a' + (int)(length % 26), length);
        text[length] = 0;
        memmove(copy + length % 7, text, length + 1);
        matches += strlen(copy) + strspn(copy, "abc") + !strstr(copy, "aab") + !strrchr(copy, 'q') +
                   !strcasecmp(copy, text) + !memcmp(copy, text, length);
    }
}

SCENE(allocates) {
    static void *blocks[COUNT];
    for (;;) {
        void **block = &blocks[random() % COUNT];
        free(*block);
        *block = malloc((size_t)random() % 3000 + 1);
    }
}

SCENE(formats) {
    char text[COUNT];
    for (;;) {
        long number = random();
        snprintf(text, sizeof text, "%g %ld %#lx %12s", (double)number / 7, number, number, "word");
        sum += strtod(text, NULL);
    }
}

SCENE(calculates) {
    for (;;) {
        double x = (double)random() / 1e7;
        sum += sin(x) + exp(-x) + pow(x, 1.7) + log(x + 1) + atan2(x, 3) + fmod(x, 0.37);
    }
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"qsort", sorts},      {"strings", handles_strings},
                                          {"malloc", allocates}, {"snprintf", formats},
                                          {"libm", calculates},  {0}};
    raise(SIGSTOP);
    return play_scene(scenes, count, words);
}
