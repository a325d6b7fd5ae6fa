/* Says "ready", prints each signal that it gets, and exits with 3 a moment after SIGINT or SIGTERM. */
#include "work.h"

#include <signal.h>

int main(void) {
    sigset_t watched;
    sigemptyset(&watched);
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGQUIT, SIGWINCH};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    WORK(0.15);
    setlinebuf(stdout);
    puts("ready");
    struct timespec patience = {.tv_sec = 20};
    for (double until = seconds_by(CLOCK_MONOTONIC) + 20; seconds_by(CLOCK_MONOTONIC) < until;) {
        int number = sigtimedwait(&watched, NULL, &patience);
        if (number > 0)
            printf("got %s\n", sigabbrev_np(number));
        if (number == SIGINT || number == SIGTERM) {
            patience = (struct timespec){.tv_nsec = 50000000};
            until = seconds_by(CLOCK_MONOTONIC) + 0.3;
        }
    }
    return 3;
}
