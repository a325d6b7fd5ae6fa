/* Threads, children and libraries that come and go. */
#include "work.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

APART static void in_main(void) {
    WORK(0.15);
}

APART static void in_helper(void) {
    WORK(0.25);
}

static void *helper(void *name) {
    prctl(PR_SET_NAME, name);
    TIMED(in_helper);
    return NULL;
}

SCENE(threads) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, arguments[0]);
    TIMED(in_main);
    pthread_join(thread, NULL);
}

APART static void briefly(double seconds) {
    for (double until = thread_seconds() + seconds; thread_seconds() < until;)
        CRUNCH(10000);
}

static void *brief_thread(void *seconds) {
    TIMED(briefly, *(double *)seconds);
    return NULL;
}

/* COUNT SECONDS AT_ONCE */
SCENE(many) {
    static pthread_t running[500];
    long count = strtol(arguments[0], NULL, 10), at_once = strtol(arguments[2], NULL, 10);
    double seconds = strtod(arguments[1], NULL);
    for (long done = 0; done < count; done += at_once) {
        for (long i = 0; i < at_once; i++)
            pthread_create(&running[i], NULL, brief_thread, &seconds);
        for (long i = 0; i < at_once; i++)
            pthread_join(running[i], NULL);
    }
}

APART static void after_exec(void) {
    WORK(0.12);
}

SCENE(executed) {
    TIMED(after_exec);
}

static void *exec_self(void *unused) {
    execl("/proc/self/exe", "tasks", "executed", NULL);
    return unused;
}

SCENE(children) {
    if (!fork()) {
        TIMED(in_helper);
        _exit(0);
    }
    if (!vfork()) { // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        execl("/proc/self/exe", "tasks", "executed", NULL);
        _exit(1);
    }
    TIMED(in_main);
    while (wait(NULL) > 0)
        ;
}

SCENE(exec_in_thread) {
    TIMED(in_main);
    pthread_t thread;
    pthread_create(&thread, NULL, exec_self, NULL);
    pause();
}

/* Each library in turn, and so at one address. With "unlink" first, each is deleted as soon as it is open. */
SCENE(plugins) {
    int unlinks = !strcmp(arguments[0], "unlink");
    for (char **path = arguments + unlinks; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        if (unlinks)
            unlink(*path);
        ((void (*)(void))dlsym(library, "plugin_run"))();
        dlclose(library);
    }
}

/* SELF OTHER */
SCENE(replaced) {
    rename(arguments[1], arguments[0]);
    TIMED(in_main);
}

SCENE(daemon_) {
    if (!fork()) {
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        sleep(1);
        _exit(0);
    }
    TIMED(in_main);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"threads", threads},
                                          {"many", many},
                                          {"executed", executed},
                                          {"children", children},
                                          {"exec-in-thread", exec_in_thread},
                                          {"plugins", plugins},
                                          {"replaced", replaced},
                                          {"daemon", daemon_},
                                          {0}};
    return play_scene(scenes, count, words);
}
