/* Works for a few milliseconds, or with "shares" for long enough to be timed. "threads" has glibc unblock its
 * own signals. */
#include "work.h"

#include <pthread.h>

APART static void busy(void) {
    WORK(0.15);
}

static void *rest(void *unused) {
    return unused;
}

int main(int count, char **words) {
    if (count > 1 && !strcmp(words[1], "shares"))
        TIMED(busy);
    else if (count > 1 && !strcmp(words[1], "threads"))
        return pthread_create(&(pthread_t){0}, NULL, rest, NULL);
    else
        WORK(0.005);
    return 0;
}
