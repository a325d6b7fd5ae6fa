/* Another machine to record on, and running commands there. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

/* The files in the folder that is made there. */
#define TETHER_RECORDER "whyslow-record"
#define TETHER_PID "pid"
#define TETHER_SHADER "shader-"
/* Each of these holds a path under /proc. Android lets adb's user make no named pipe. */
#define TETHER_PIPE "capture"
#define TETHER_DESK "desk"

struct target {
    const char *name; /* a host for ssh, or a serial number for adb; NULL for this machine */
    bool is_android;
    const char *app; /* the package whose user runs the commands, or NULL */
};

struct transport {
    struct target target;
    char *own_folder; /* for the socket by which ssh's commands share one login; NULL if there is none */
};

struct command_streams {
    int input, output; /* -1 for /dev/null */
    bool is_binary, is_quiet;
};

void transport_open(struct target target, struct transport *transport);
void transport_close(struct transport *transport);

/* Has sh run the script there. The child keeps our blocked signals, and does not outlive us. Returns its pid,
 * or -1. */
pid_t transport_start(const struct transport *transport, const char *script, struct command_streams streams);
/* Its exit status: 127 if there is no ssh or adb. */
int transport_wait(pid_t child);
/* Both of those. `output` may be NULL. */
int transport_run(const struct transport *transport, const char *script, struct buffer *output);
bool transport_send_file(const struct transport *transport, const char *path, const char *remote_path);
