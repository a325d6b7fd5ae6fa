#include "cli/cli.h"

#include <fcntl.h>
#include <unistd.h>

static int command_help(int count, char **words) {
    return print_help(count > 1 ? words[1] : NULL);
}

static int command_version(int count, char **words) {
    (void)count, (void)words;
    static const char text[] = "whyslow " WHYSLOW_VERSION "\n";
    return print_result((struct span){(const uint8_t *)text, sizeof text - 1});
}

/* Were these names taken as programs today, scripts would break on the day that they become commands. */
static int command_reserved(int count, char **words) {
    (void)count;
    complain("this version has no command %s. To profile a program of that name: whyslow -- %s", words[0],
             words[0]);
    return STATUS_BAD_INPUT;
}

static const struct {
    const char *name;
    int (*run)(int count, char **words);
} commands[] = {
    {"record", command_record},   {"report", command_report},     {"export", command_export},
    {"help", command_help},       {"--version", command_version}, {"annotate", command_reserved},
    {"view", command_reserved},   {"compare", command_reserved},  {"sweep", command_reserved},
    {"import", command_reserved}, {"merge", command_reserved},    {"doctor", command_doctor},
    {"pause", command_control},   {"resume", command_control},    {"stop", command_control},
};

/* Otherwise a file of ours could become stderr. The program still finds these closed. */
static void fill_closed_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int count, char **words) {
    fill_closed_standard_descriptors();
    if (count < 2) {
        print_help(NULL);
        return STATUS_BAD_INPUT;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(words[1], commands[i].name))
            return commands[i].run(count - 1, words + 1);
    return command_record_and_report(count, words);
}
