/* What a recording is asked to do. */
#pragma once
#include "capture/records.h"
#include "record/gles/gl_options.h"
#include "record/hooks/finder.h"
#include "record/launcher.h"

enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct event_names {
    const char *items[MAX_EVENTS];
    size_t count;
};

struct session_options {
    const char *output_path, *engine;
    double rate_hz; /* 0 for the default */
    size_t cpus;    /* to confine the program to; 0 for none */
    struct event_names events;
    ARRAY(const char *) stage_functions;
    struct function_finder finder;  /* for those */
    uint64_t delay_ns, duration_ns; /* 0 for none */
    bool starts_paused, keeps_stacks, forgoes_agent;
    bool is_abroad;        /* our libraries were built on another system */
    bool ends_with_stderr; /* whose reader is the only sign that a host is still there */
    struct launcher_place place;
    struct gl_options gl;
    char **words;  /* the program and its arguments */
    pid_t running; /* or else the process to attach to */
};
