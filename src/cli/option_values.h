/* What each option means. options.c has their names, and which commands take them. */
#pragma once
#include "cli/options.h"

enum option_code {
    CODE_HELP = 'h',
    CODE_OUTPUT = 'o',
    CODE_RATE = 'F',
    CODE_EVENT = 'e',
    CODE_PID = 'p',
    CODE_ENGINE = 256,
    CODE_NO_AGENT,
    CODE_DELAY,
    CODE_DURATION,
    CODE_PAUSED,
    CODE_WALL,
    CODE_INTERPRETER,
    CODE_KEEP_STACKS,
    CODE_HTML, /* from here to CODE_NO_BROWSER: of the page */
    CODE_NO_SOURCE,
    CODE_PORT,
    CODE_NO_BROWSER,
    CODE_SYMBOLS,
    CODE_SYSROOT,
    CODE_SOURCE,
    CODE_THREAD,
    CODE_FROM,
    CODE_TO,
    CODE_JSON,
    CODE_CALLERS,
    CODE_LIMIT,
    CODE_FORMAT,
    CODE_TABLE,
    CODE_TIMED_FUNCTION,
    CODE_STAGE,
    CODE_GL,
    CODE_GL_FRAME,
    CODE_GL_SHADER,
    CODE_SSH,
    CODE_ADB,
    CODE_APP,
    CODE_TETHER,
    CODE_BINARY,
    CODE_UNIT,
    CODE_CPUS,
    CODE_RANK,
    CODE_MARKDOWN, /* from here to CODE_KEEP: of compare and sweep */
    CODE_FAIL_ABOVE,
    CODE_RUN,
    CODE_THREADS,
    CODE_ENV,
    CODE_BUDGET, /* and from here on they need something to run */
    CODE_RUNS,
    CODE_NO_WARM_UP,
    CODE_IGNORE_FAILURE,
    CODE_KEEP,
    CODE_SECTION = 512, /* plus its bit */
};

/* Checks the value, which is NULL for an option that takes none, and stores it. */
bool take_option(int code, const char *value, struct options *options, struct error *error);
