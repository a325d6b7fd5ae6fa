/* Spends its time all over the C and math libraries, in two threads: code of many shapes to unwind. */
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORDS = 200, WORD_SIZE = 48, SECONDS = 3 };

static int by_value(const void *one, const void *other) {
    double difference = strtod(*(char *const *)one, NULL) - strtod(*(char *const *)other, NULL);
    return (difference > 0) - (difference < 0);
}

static size_t shuffle_words(const regex_t *pattern, unsigned *seed) {
    char *words[WORDS];
    for (size_t i = 0; i < WORDS; i++) {
        double angle = rand_r(seed) / 1e6;
        if (!(words[i] = calloc(1, WORD_SIZE + i * 8)))
            abort();
        snprintf(words[i], WORD_SIZE, "%.9g", pow(fabs(sin(angle)), 0.3) * log(1 + angle));
    }
    qsort(words, WORDS, sizeof *words, by_value);
    size_t matches = 0;
    for (size_t i = 0; i < WORDS; i++) {
        matches += !regexec(pattern, words[i], 3, (regmatch_t[3]){{0}}, 0);
        free(words[i]);
    }
    return matches;
}

static void *work(void *matches) {
    unsigned seed = 1;
    for (time_t end = time(NULL) + SECONDS; time(NULL) <= end;) {
        regex_t pattern;
        if (regcomp(&pattern, "([0-9]+)\\.([1-5]+|9)*0", REG_EXTENDED))
            abort();
        *(size_t *)matches += shuffle_words(&pattern, &seed);
        regfree(&pattern);
    }
    return NULL;
}

int main(void) {
    size_t matches[2] = {0};
    pthread_t thread;
    pthread_create(&thread, NULL, work, &matches[1]);
    work(&matches[0]);
    pthread_join(thread, NULL);
    return !matches[0];
}
