/* The agent's life in a process: its start, forks, unloaded libraries, and the end. */
#include "agent/agent.h"

#include "agent/counting.h"
#include "agent/hooks/hooks.h"
#include "agent/opencv/opencv.h"
#include "agent/python.h"
#include "agent/sampler.h"
#include "base/clock.h"
#include "channel/own_abi.h"

#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Timed functions, counted calls and OpenCV's timers have to read or change machine code, which the agent
 * does only for x86-64. */
#define KNOWS_MACHINE_CODE (OWN_MACHINE == EM_X86_64)

struct agent agent;
static PER_THREAD pid_t forking_thread;

const struct hidden_functions *hidden_functions(void) {
    static struct hidden_functions found;
    if (__atomic_load_n(&agent.has_found_hidden, __ATOMIC_ACQUIRE))
        return &found;
#define FIND_HIDDEN(function) found.function = (__typeof__(function) *)dlsym(RTLD_NEXT, #function);
    EACH_HIDDEN(FIND_HIDDEN)
    __atomic_store_n(&agent.has_found_hidden, true, __ATOMIC_RELEASE);
    return &found;
}

unsigned agent_tasks(void) {
    struct channel *channel = agent.channel;
    return channel ? __atomic_load_n(&channel->tasks, __ATOMIC_RELAXED) : AGENT_DISMISSED;
}

struct outgoing agent_begin(enum message_kind kind, pid_t tid, size_t body_size) {
    size_t slot_count = __atomic_load_n(&agent.slot_count, __ATOMIC_ACQUIRE);
    struct outgoing outgoing = {agent.channel};
    if (!outgoing.channel || agent_tasks() & AGENT_DISMISSED)
        return outgoing;
    outgoing.slot = channel_claim(outgoing.channel, body_size, slot_count);
    if (outgoing.slot >= slot_count) {
        __atomic_add_fetch(kind == MESSAGE_SAMPLE || kind == MESSAGE_PYTHON_SAMPLE
                               ? &outgoing.channel->dropped_samples
                               : &outgoing.channel->dropped_events,
                           1, __ATOMIC_RELAXED);
        return outgoing;
    }
    outgoing.message = slot_message(outgoing.channel, outgoing.slot);
    *outgoing.message = (struct message){now_ns(), kind, (uint32_t)body_size, agent.pid, tid};
    return outgoing;
}

void agent_send(enum message_kind kind, uint64_t first, uint64_t second) {
    struct outgoing outgoing = agent_begin(kind, gettid(), 0);
    if (!outgoing.message)
        return;
    outgoing.message->values[0] = first;
    outgoing.message->values[1] = second;
    channel_publish(outgoing.channel, outgoing.slot);
}

static size_t read_file(const char *path, void *bytes, size_t room) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    for (ssize_t got; fd >= 0 && size < room && (got = read(fd, (char *)bytes + size, room - size)) > 0;)
        size += (size_t)got;
    if (fd >= 0)
        close(fd);
    pthread_setcancelstate(cancel_state, NULL);
    return size;
}

/* A thread's counts go with it, so the recorder cannot read the last ones itself. */
void agent_send_times(enum message_kind kind) {
    char counts[80] = "";
    if (agent_tasks() & AGENT_DISMISSED)
        return;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    read_file("/proc/thread-self/schedstat", counts, sizeof counts - 1);
    agent_send(kind, cpu_ns, strtoull(counts + strcspn(counts, " "), NULL, 10));
}

static void send_mappings(void) {
    if (!(agent_tasks() & AGENT_REPORTS_TASKS) || !agent.has_named_addresses)
        return;
    agent.has_named_addresses = false;
    struct outgoing outgoing = agent_begin(MESSAGE_MAPPINGS, gettid(), LARGEST_BODY);
    if (!outgoing.message)
        return;
    outgoing.message->body_size =
        (uint32_t)read_file("/proc/self/maps", outgoing.message->body, LARGEST_BODY);
    channel_publish(outgoing.channel, outgoing.slot);
}

/* Takes our two entries off the environment. False if they are not there. */
static bool take_entries(void) {
    size_t count = environment_count(environ), at = 1;
    while (at < count && strncmp(environ[at], CHANNEL_VARIABLE, strlen(CHANNEL_VARIABLE)) != 0)
        at++;
    if (at >= count || strncmp(environ[at - 1], PRELOAD_VARIABLE, strlen(PRELOAD_VARIABLE)) != 0)
        return false;
    const char *path = environ[at - 1] + strlen(PRELOAD_VARIABLE);
    memcpy(agent.preload.agent_path, path, strcspn(path, ":") % PRELOAD_PATH_SIZE);
    memcpy(agent.preload.channel_entry, environ[at],
           strnlen(environ[at], sizeof agent.preload.channel_entry - 1));
    memmove(&environ[at - 1], &environ[at + 1], (count - at) * sizeof *environ);
    /* Some runtimes look for the auxiliary vector just past the environment. The gap becomes an entry of it.
     */
    environ[count - 1] = (char *)AT_IGNORE; // NOLINT(performance-no-int-to-ptr)
    return true;
}

static struct channel *open_channel(const char *path) {
    struct stat status;
    uint32_t tasks = 0;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    bool is_whole = !fstat(fd, &status) && status.st_size == sizeof(struct channel) &&
                    pread(fd, &tasks, sizeof tasks, offsetof(struct channel, tasks)) > 0;
    bool samples = tasks & (AGENT_SAMPLES_USER | AGENT_SAMPLES_KERNEL);
    agent.slot_count = samples ? SLOT_COUNT : SMALL_SLOTS;
    agent.mapped_size = samples ? sizeof(struct channel) : offsetof(struct channel, medium);
    struct channel *channel =
        is_whole ? mmap(NULL, agent.mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : MAP_FAILED;
    close(fd);
    if (channel == MAP_FAILED || channel->magic != CHANNEL_MAGIC ||
        !habitat_has_our_namespaces(&channel->habitat))
        return NULL;
    madvise(channel, agent.mapped_size, MADV_DONTDUMP);
    return channel;
}

/* The first mapping stays, since other threads may be writing through it. */
bool agent_map_all_slots(void) {
    struct channel *channel = agent.channel;
    if (!channel || agent.slot_count == SLOT_COUNT)
        return channel;
    channel = mremap(channel, 0, sizeof *channel, MREMAP_MAYMOVE);
    if (channel == MAP_FAILED)
        return false;
    agent.mapped_size = sizeof *channel;
    __atomic_store_n(&agent.channel, channel, __ATOMIC_RELEASE);
    __atomic_store_n(&agent.slot_count, SLOT_COUNT, __ATOMIC_RELEASE);
    return true;
}

static void before_fork(void) {
    forking_thread = agent.channel ? gettid() : 0;
}

static void in_forked_child(void) {
    KEEP_ERRNO;
    pid_t parent = agent.pid;
    /* In a new pid namespace, its ids would mean other processes to the recorder. */
    if (agent.channel && !getppid())
        agent.channel = NULL;
    if (!agent.channel)
        return;
    agent.pid = getpid();
    agent.has_named_addresses = false;
    if (agent_tasks() & AGENT_REPORTS_TASKS)
        agent_send(MESSAGE_FORKED, (uint64_t)parent, (uint64_t)forking_thread);
    python_restart_after_fork();
    sampler_restart_after_fork();
}

static void announce_exec(void) {
    struct outgoing outgoing = agent_begin(MESSAGE_EXECUTED, agent.pid, 16);
    if (!outgoing.message)
        return;
    outgoing.message->values[0] = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    NEXT(prctl)(PR_GET_NAME, outgoing.message->body);
    channel_publish(outgoing.channel, outgoing.slot);
}

__attribute__((constructor)) void agent_start(void) {
    static bool has_started;
    if (__atomic_exchange_n(&has_started, true, __ATOMIC_RELAXED))
        return;
    KEEP_ERRNO;
    hidden_functions();
    if (!take_entries() ||
        !(agent.channel = open_channel(agent.preload.channel_entry + strlen(CHANNEL_VARIABLE))))
        return;
    agent.pid = getpid();
    agent.preload.habitat = agent.channel->habitat;
    memcpy(agent.preload.stages_entry, agent.channel->stages_entry, sizeof agent.preload.stages_entry - 1);
    memcpy(agent.preload.gl_path, agent.channel->gl_library_path, sizeof agent.preload.gl_path - 1);
    announce_exec();
    pthread_atfork(before_fork, NULL, in_forked_child);
    threads_start();
    sampler_start_process();
    python_start();
    if (KNOWS_MACHINE_CODE)
        hooks_start(agent.channel->hooks_path);
}

__attribute__((destructor)) static void agent_end(void) {
    KEEP_ERRNO;
    if (!agent.channel || agent.pid != getpid())
        return;
    send_mappings();
    agent_send_times(MESSAGE_PROCESS_END);
}

/* Shells end their subshells this way. */
INTERPOSES void _exit(int status) {
    agent_end();
    for (;;)
        syscall(SYS_exit_group, status);
}

/* dlopen is left alone, because it goes by who calls it. */
INTERPOSES int dlclose(void *handle) {
    {
        KEEP_ERRNO;
        send_mappings();
    }
    bool guards_python = python_before_dlclose();
    int failure = NEXT(dlclose)(handle);
    python_after_dlclose(guards_python);
    regions_on_unload();
    umat_on_unload();
    if (KNOWS_MACHINE_CODE) {
        timers_on_unload();
        counting_after_dlclose();
    }
    return failure;
}

static void fall_silent(void) {
    send_mappings();
    python_fall_silent();
    agent.channel = NULL;
    sampler_stop_thread();
}

/* Our mappings would count against the limit on locked memory. Other threads might still be using them. */
INTERPOSES int mlockall(int flags) {
    struct channel *channel = agent.channel;
    if (channel && __libc_single_threaded) {
        KEEP_ERRNO;
        fall_silent();
        sampler_free_spare_stacks();
        if (KNOWS_MACHINE_CODE)
            counting_stop();
        munmap(channel, agent.mapped_size);
    }
    return NEXT(mlockall)(flags);
}

/* A seccomp filter may kill a process for one of our system calls. A sandbox announces itself here. */
INTERPOSES int prctl(int option, ...) {
    va_list list;
    va_start(list, option);
    unsigned long values[4];
    for (int i = 0; i < 4; i++)
        values[i] = va_arg(list, unsigned long);
    va_end(list);
    if ((option == PR_SET_NO_NEW_PRIVS || option == PR_SET_SECCOMP) && agent.channel &&
        agent.pid == getpid()) {
        KEEP_ERRNO;
        fall_silent();
    }
    return NEXT(prctl)(option, values[0], values[1], values[2], values[3]);
}
