#include "cli/cli.h"

#define RECORD_OPTIONS                                                                                       \
    "  -o, --output FILE   where the capture goes (default profile.whyslow). %r is\n"                        \
    "                      the rank under mpirun or srun, %h the host, %p a pid\n"                           \
    "  -F, --rate HZ       samples for each second of CPU time, 1 to 20000\n"                                \
    "                      (default about 1000)\n"                                                           \
    "  -p, --pid PID       attach to a running process, in place of PROGRAM\n"                               \
    "  --delay S           start recording after so many seconds\n"                                          \
    "  --duration S        stop after so many; the program runs on\n"                                        \
    "  --paused            wait for `whyslow resume`\n"                                                      \
    "  --stage FUNCTION    time every call of a function (repeatable)\n"                                     \
    "  -e, --event EVENT   also count cycles, instructions, cache-misses,\n"                                 \
    "                      branch-misses, page-faults or others (repeatable)\n"                              \
    "  --cpus N            confine the program to so many CPUs\n"                                            \
    "  --engine NAME       auto, perf, timer or pause\n"                                                     \
    "  --gl                watch OpenGL ES: each frame's calls, bytes and GPU time\n"                        \
    "  --gl-frame N        and capture that frame, draw by draw (repeatable)\n"                              \
    "  --gl-shader N=FILE  and draw with that source for the Nth shader (repeatable)\n"                      \
    "  --ssh HOST          record there; PROGRAM and PID are that machine's\n"                               \
    "  --adb SERIAL        the same on an Android device, or on `any`\n"                                     \
    "  --app PACKAGE       with --adb: that app, which is started if need be\n"                              \
    "  --no-agent          load nothing into the program\n"                                                  \
    "  --keep-stacks       also store raw registers and stack bytes, to debug the\n"                         \
    "                      unwinder; they may hold the program's secrets\n"

#define NAME_OPTIONS                                                                                         \
    "  --symbols DIR       look here too for binaries and debug files (repeatable)\n"                        \
    "  --sysroot DIR       a copy of the root folder of the machine that recorded\n"                         \
    "  --source DIR        look here first for source files (repeatable)\n"

#define IMPORT_OPTIONS                                                                                       \
    "  --binary PROGRAM    for a gmon.out: the program that wrote it\n"                                      \
    "  --unit UNIT         for folded stacks: what they count. ns, us, ms, s, a rate\n"                      \
    "                      such as 99Hz, samples, or a word such as bytes\n"

#define FILTER_OPTIONS                                                                                       \
    "  --stage NAME        only the time in this stage, on every thread\n"                                   \
    "  --thread T          only this thread: an id, a name, or main\n"                                       \
    "  --rank N            only this part of a merged capture\n"                                             \
    "  --from S, --to S    only this time, in seconds from the start of the run\n"                           \
    "  --wall              count waiting too, not only CPU time\n"                                           \
    "  --interpreter       show Python's own native frames too\n"

#define TRIAL_OPTIONS                                                                                        \
    "  --html OUT          also write a page with charts\n"                                                  \
    "  --budget S          start no round that would end later (default 30); there\n"                        \
    "                      are always three\n"                                                               \
    "  --runs N            run each exactly so often\n"                                                      \
    "  --no-warm-up        count the first runs too\n"                                                       \
    "  --ignore-failure    accept an exit status below 125\n"                                                \
    "  --keep DIR          save the last capture of each there\n"                                            \
    "  --stage FUNCTION    time every call of a function (repeatable)\n"                                     \
    "  -F, --rate HZ       samples for each second of CPU time\n"                                            \
    "  --engine NAME       auto, perf, timer or pause\n"                                                     \
    "  --no-agent          load nothing into the program\n"

static const char general[] =
    "whyslow shows where a program's time goes, why, and what to try.\n"
    "\n"
    "Usage\n"
    "  whyslow [OPTION]... [--] PROGRAM [ARG]...   run it, and print the report\n"
    "  whyslow record [OPTION]... -- PROGRAM...    run it, and only save a capture\n"
    "  whyslow report [OPTION]... [FILE]           print the report of a capture\n"
    "  whyslow view [FILE | -- PROGRAM...]         the same in a browser, also live\n"
    "  whyslow annotate FUNCTION [FILE]            source and assembly, with costs\n"
    "  whyslow compare --run COMMAND --run COMMAND did the change help?\n"
    "  whyslow sweep --threads 1,2,4 -- PROGRAM    which setting is best?\n"
    "  whyslow export --format FORMAT [FILE]       convert it for other tools\n"
    "  whyslow import INPUT -o FILE                read perf, gprof or callgrind data\n"
    "  whyslow merge FILE... -o FILE               join the captures of many ranks\n"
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
                             "  --findings          why it is slow, and what to try\n"
                             "  --stages            with calls, percentiles, warm-up and frames\n"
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
                             "  --opencl            kernels, transfers and builds, and who waited for them\n"
                             "  --gl                OpenGL ES: frames, timed calls and shaders\n"
                             "  --ranks             a merged capture: least, mean and most, and time in MPI\n"
                             "  --warnings          only what limits trust in the profile\n"
                             "  --limit N           rows in each section, or all (default 40)\n"
                             "  --json              everything, for scripts\n"
                             "  --html OUT          everything, as one page that works offline\n"
                             "  --no-source         that page without source text or assembly\n"
                             "\n"
                             "FILE may also be anything that whyslow import reads.\n"
                             "\n"
                             "Options\n" FILTER_OPTIONS NAME_OPTIONS IMPORT_OPTIONS "\n"
                             "Examples\n"
                             "  whyslow report --callers memcpy\n"
                             "  whyslow report --tree --thread main --from 2\n"
                             "  whyslow report --symbols build/debug nightly.whyslow\n";

static const char annotate[] =
    "Usage: whyslow annotate [OPTION]... FUNCTION [FILE]\n"
    "\n"
    "Shows a function's source and assembly from a capture (default profile.whyslow),\n"
    "with the cost of each line and instruction, its loops, how often each part\n"
    "runs, and its strides in memory.\n"
    "\n"
    "Options\n"
    "  --limit all         also the code that is far from any cost\n" FILTER_OPTIONS NAME_OPTIONS
        IMPORT_OPTIONS "\n"
    "Example\n"
    "  whyslow annotate --source ~/src/pipeline smooth_columns\n";

static const char view[] = "Usage: whyslow view [OPTION]... [FILE | -p PID | -- PROGRAM [ARG]...]\n"
                           "\n"
                           "Shows a capture (default profile.whyslow) in a browser, or records a program\n"
                           "and shows it as it runs. The page is served to this machine only, until Ctrl-C.\n"
                           "\n"
                           "Options\n"
                           "  --port N            ask for this port (default: any that is free)\n"
                           "  --no-browser        only print the address; $BROWSER chooses the browser\n"
                           "  --no-source         leave out source text and assembly\n" NAME_OPTIONS "\n"
                           "For a capture\n" FILTER_OPTIONS IMPORT_OPTIONS "\n"
                           "For a program\n" RECORD_OPTIONS "\n"
                           "Examples\n"
                           "  whyslow view -- ./pipeline video.mp4\n"
                           "  whyslow report --html report.html           the page as a file, to send\n";

static const char export[] =
    "Usage: whyslow export --format FORMAT [OPTION]... [FILE]\n"
    "\n"
    "Converts a capture (default profile.whyslow) for other tools.\n"
    "\n"
    "Formats\n"
    "  folded              flame graphs, speedscope: each stack, in microseconds\n"
    "  pprof               pprof, Pyroscope, Parca: with stage and thread labels\n"
    "  firefox             profiler.firefox.com: every sample, and stages as markers\n"
    "  trace               Perfetto, chrome://tracing: stages, states and counters\n"
    "  callgrind           KCachegrind: lines and calls\n"
    "  gprof               the flat profile and call graph, as text\n"
    "  csv                 one table, for spreadsheets\n"
    "  sqlite              all the tables, for queries\n"
    "\n"
    "Options\n"
    "  -o, --output OUT    where it goes (default: the standard output)\n"
    "  --table NAME        functions (the default for csv), run, lines, modules,\n"
    "                      stacks, calls, threads, samples, stages, stage_functions,\n"
    "                      spans, waits, timeline, events, findings, evidence or\n"
    "                      warnings\n" FILTER_OPTIONS NAME_OPTIONS IMPORT_OPTIONS "\n"
    "Examples\n"
    "  whyslow export --format folded | flamegraph.pl > flame.svg\n"
    "  whyslow export --format pprof --stage decode -o decode.pb.gz\n"
    "  whyslow export --format csv --table stages -o stages.csv\n";

static const char import[] =
    "Usage: whyslow import [OPTION]... INPUT -o FILE\n"
    "\n"
    "Makes a capture, with names and lines, of a perf.data, a gmon.out, folded stacks\n"
    "or a callgrind file. The content tells which it is. It may be gzipped, and - is\n"
    "the standard input. report and export also take these files as they are.\n"
    "\n"
    "Options\n"
    "  -o, --output FILE   where the capture goes\n" IMPORT_OPTIONS NAME_OPTIONS "\n"
    "Examples\n"
    "  whyslow import perf.data --sysroot board/ -o board.whyslow\n"
    "  whyslow import gmon.out --binary ./solver -o solver.whyslow\n"
    "  whyslow report --unit 100Hz py-spy.folded\n";

static const char merge[] =
    "Usage: whyslow merge [OPTION]... FILE... -o FILE\n"
    "\n"
    "Joins captures, of a job's ranks or of any runs. The report then adds them up,\n"
    "and shows how they differ. Each stays whole, for report --rank N. A FILE may be\n"
    "merged already, or anything that whyslow import reads.\n"
    "\n"
    "Options\n"
    "  -o, --output FILE   where the merged capture goes\n" IMPORT_OPTIONS NAME_OPTIONS "\n"
    "Example\n"
    "  mpirun -n 8 whyslow record -o rank%r.whyslow -- ./solver\n"
    "  whyslow merge rank*.whyslow -o job.whyslow; whyslow report job.whyslow\n";

static const char compare[] =
    "Usage: whyslow compare [OPTION]... --run COMMAND --run COMMAND\n"
    "       whyslow compare [OPTION]... BEFORE AFTER\n"
    "\n"
    "Tells whether the second is slower or faster than the first, and where. Commands\n"
    "are run in turns until the answer is narrow; Ctrl-C gives the result so far.\n"
    "Two captures can show only large changes. A command is split at blanks, with\n"
    "quotes as in a shell. One with pipes, redirections or the like is given to sh.\n"
    "\n"
    "Options\n"
    "  --fail-above N%     exit with 1 if it is surely slower by more than that\n"
    "  --json, --markdown  for scripts, or for a pull request\n"
    "  --limit N           rows of stages and of functions, or all\n" TRIAL_OPTIONS NAME_OPTIONS
        IMPORT_OPTIONS "\n"
    "Examples\n"
    "  whyslow compare --run './old photo.jpg' --run './new photo.jpg'\n"
    "  whyslow compare --fail-above 5% --markdown --run main/app --run branch/app\n"
    "  whyslow compare monday.whyslow friday.whyslow\n";

static const char sweep[] =
    "Usage: whyslow sweep [OPTION]... --threads 1,2,4 -- PROGRAM [ARG]...\n"
    "       whyslow sweep [OPTION]... --env NAME=a,b,c -- PROGRAM [ARG]...\n"
    "\n"
    "Runs the program under each setting, in turns. It gives each stage's time and\n"
    "best setting, and for threads why it stops scaling. --threads sets the variables\n"
    "of OpenCV, OpenMP and the BLAS libraries. In the program's arguments, {threads}\n"
    "or {NAME} stands for the value.\n"
    "\n"
    "Options\n"
    "  --json              everything, for scripts\n"
    "  --limit N           so many stages, or all\n" TRIAL_OPTIONS NAME_OPTIONS "\n"
    "Examples\n"
    "  whyslow sweep --threads 1,2,4,8 -- ./pipeline photo.jpg\n"
    "  whyslow sweep --threads 1,2,4 -- xz -T{threads} -kf big.tar\n"
    "  whyslow sweep --env OPENCV_OPENCL_DEVICE=disabled,:GPU: -- ./pipeline\n";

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
    static const struct {
        const char *command, *text;
    } pages[] = {{"record", record}, {"report", report}, {"annotate", annotate}, {"export", export},
                 {"import", import}, {"pause", control}, {"compare", compare},   {"sweep", sweep},
                 {"merge", merge},   {"view", view},     {"resume", control},    {"stop", control}};
    const char *text = general;
    for (size_t i = 0; command && i < COUNT_OF(pages); i++)
        if (!strcmp(command, pages[i].command))
            text = pages[i].text;
    return print_result((struct span){(const uint8_t *)text, strlen(text)});
}
