#include "cli/cli.h"

#define RECORD_OPTIONS                                                                                       \
    "  -o, --output FILE   where the capture goes (default profile.whyslow)\n"                               \
    "  -F, --rate HZ       samples for each second of CPU time, 1 to 20000\n"                                \
    "                      (default about 1000)\n"                                                           \
    "  -p, --pid PID       attach to a running process, in place of PROGRAM\n"                               \
    "  --delay S           start recording after so many seconds\n"                                          \
    "  --duration S        stop after so many; the program runs on\n"                                        \
    "  --paused            wait for `whyslow resume`\n"                                                      \
    "  -e, --event EVENT   also count cycles, instructions, cache-misses,\n"                                 \
    "                      branch-misses, page-faults or others (repeatable)\n"                              \
    "  --engine NAME       auto, perf, timer or pause\n"                                                     \
    "  --no-agent          load nothing into the program\n"                                                  \
    "  --keep-stacks       also store raw registers and stack bytes, to debug the\n"                         \
    "                      unwinder; they may hold the program's secrets\n"

#define NAME_OPTIONS                                                                                         \
    "  --symbols DIR       look here too for binaries and debug files (repeatable)\n"                        \
    "  --sysroot DIR       a copy of the root folder of the machine that recorded\n"                         \
    "  --source DIR        look here first for source files (repeatable)\n"

#define FILTER_OPTIONS                                                                                       \
    "  --thread T          only this thread: an id, a name, or main\n"                                       \
    "  --from S, --to S    only this time, in seconds from the start of the run\n"                           \
    "  --wall              count waiting too, not only CPU time\n"

static const char general[] =
    "whyslow shows where a program's time goes, by function and line.\n"
    "\n"
    "Usage\n"
    "  whyslow [OPTION]... [--] PROGRAM [ARG]...   run it, and print the report\n"
    "  whyslow record [OPTION]... -- PROGRAM...    run it, and only save a capture\n"
    "  whyslow report [OPTION]... [FILE]           print the report of a capture\n"
    "  whyslow export --format folded [FILE]       convert it for other tools\n"
    "  whyslow pause|resume|stop [FILE]            steer a running recording\n"
    "  whyslow doctor                              what works on this machine\n"
    "  whyslow COMMAND --help, whyslow --version\n"
    "\n"
    "Options\n" RECORD_OPTIONS NAME_OPTIONS "\n"
    "Examples\n"
    "  whyslow ./pipeline photo.jpg\n"
    "  whyslow -F 10000 ./quick-tool               more samples for a short run\n"
    "  whyslow -p 1234 --duration 5                a running process\n"
    "  whyslow make -j8                            children are followed\n"
    "  whyslow report --callers cv::resize         who calls it, in the last run\n"
    "\n"
    "The program needs no rebuild. If it was compiled with -g, you also get lines.\n";

static const char record[] = "Usage: whyslow record [OPTION]... [--] PROGRAM [ARG]...\n"
                             "\n"
                             "Runs the program and saves a capture. The program keeps its input, output and\n"
                             "exit status. 125 is a failure of whyslow itself, 126 a program that cannot be\n"
                             "run, and 127 one that is not found.\n"
                             "\n"
                             "Options\n" RECORD_OPTIONS NAME_OPTIONS "\n"
                             "Examples\n"
                             "  whyslow record -- ./pipeline photo.jpg\n"
                             "  whyslow record -o build.whyslow -F 250 -- make -j8\n";

static const char report[] = "Usage: whyslow report [OPTION]... [FILE]\n"
                             "\n"
                             "Prints one screen about a capture (default profile.whyslow), or the sections\n"
                             "that you choose. Self time is a function's own code. Total time includes what\n"
                             "it calls, and the kernel. ± is the sampling error, in points, at 95%.\n"
                             "\n"
                             "Sections\n"
                             "  --functions         by self time\n"
                             "  --tree              the call tree\n"
                             "  --callers FUNCTION  who calls it, from which lines, and what it calls\n"
                             "  --lines             hot lines, with their source\n"
                             "  --modules           programs and libraries\n"
                             "  --threads           each one's wall time, by state\n"
                             "  --waits             where threads were blocked, and on what\n"
                             "  --syscalls          time by system call, running and blocked\n"
                             "  --timeline          load, memory, faults and transfers over time\n"
                             "  --events            the events of -e, by function\n"
                             "  --warnings          only what limits trust in the profile\n"
                             "  --limit N           rows in each section, or all (default 40)\n"
                             "  --json              everything, for scripts\n"
                             "\n"
                             "Options\n" FILTER_OPTIONS NAME_OPTIONS "\n"
                             "Examples\n"
                             "  whyslow report --callers memcpy\n"
                             "  whyslow report --tree --thread main --from 2\n"
                             "  whyslow report --symbols build/debug nightly.whyslow\n";

static const char export[] =
    "Usage: whyslow export --format FORMAT [OPTION]... [FILE]\n"
    "\n"
    "Converts a capture (default profile.whyslow) for other tools.\n"
    "\n"
    "Formats\n"
    "  folded              a line for each stack, with microseconds of CPU time\n"
    "\n"
    "Options\n"
    "  -o, --output OUT    where it goes (default: the standard output)\n" FILTER_OPTIONS NAME_OPTIONS "\n"
    "Example\n"
    "  whyslow export --format folded | flamegraph.pl > flame.svg\n";

static const char control[] =
    "Usage: whyslow pause|resume|stop [FILE]\n"
    "\n"
    "Steers the recording that is writing to FILE (default profile.whyslow), and\n"
    "returns once that is done. The program runs on throughout. Paused time is left\n"
    "out of the capture, and `stop` completes it.\n"
    "\n"
    "Example\n"
    "  whyslow record --paused -- ./server &\n"
    "  whyslow resume; ./send-load; whyslow stop; whyslow report\n";

int print_help(const char *command) {
    const char *text = !command                     ? general
                       : !strcmp(command, "record") ? record
                       : !strcmp(command, "report") ? report
                       : !strcmp(command, "export") ? export
                       : !strcmp(command, "pause")  ? control
                                                    : general;
    return print_result((struct span){(const uint8_t *)text, strlen(text)});
}
