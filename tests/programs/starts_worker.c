/* A library whose constructor, and so the loader's lock, waits for a thread that names itself. */
#include <pthread.h>
#include <sys/prctl.h>

void plugin_run(void);

static void *worker(void *unused) {
    prctl(PR_SET_NAME, "worker");
    return unused;
}

__attribute__((constructor)) static void start_worker(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
}

void plugin_run(void) {
}
