#include "cli/cli.h"

static int command_help(int count, char **words) {
    return print_help(count > 1 ? words[1] : NULL);
}

static const struct {
    const char *name;
    int (*run)(int count, char **words);
} commands[] = {
    {"record", command_record}, {"report", command_report},     {"export", command_export},
    {"help", command_help},     {"--version", command_version}, {"annotate", command_annotate},
    {"view", command_view},     {"compare", command_compare},   {"sweep", command_sweep},
    {"import", command_import}, {"merge", command_merge},       {"doctor", command_doctor},
    {"pause", command_control}, {"resume", command_control},    {"stop", command_control},
};

int main(int count, char **words) {
    memory_on_exhaustion(exit_for_lack_of_memory);
    struct arguments arguments = prepare_own_start(count, words);
    count = arguments.count;
    words = arguments.words;
    if (count < 2) {
        print_help(NULL);
        return STATUS_BAD_INPUT;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(words[1], commands[i].name))
            return commands[i].run(count - 1, words + 1);
    return command_record_and_report(count, words);
}
