/* The commands, and what they share. Each takes its own name as words[0], and returns the exit status. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

#define DEFAULT_CAPTURE "profile.whyslow"
enum { STATUS_BAD_INPUT = 2 };

int command_record_and_report(int count, char **words);
int command_record(int count, char **words);
int command_report(int count, char **words);
int command_view(int count, char **words);
int command_annotate(int count, char **words);
int command_compare(int count, char **words);
int command_sweep(int count, char **words);
int command_export(int count, char **words);
int command_merge(int count, char **words);
int command_import(int count, char **words);
int command_control(int count, char **words);
int command_doctor(int count, char **words);
int command_version(int count, char **words);

struct arguments {
    int count;
    char **words;
};

/* Comes first. It gives the arguments in UTF-8. */
struct arguments prepare_own_start(int count, char **words);

/* Prints the help for a command, or for NULL the general help. */
int print_help(const char *command);

/* One line on stderr. */
PRINTF_LIKE(1, 2) void complain(const char *format, ...);
/* Complains, and returns `status`. */
int fail_with(int status, const struct error *error);
/* Writes to stdout, and returns the exit status. */
int print_result(struct span text);
int explain_failed_write(const char *where, int cause);

_Noreturn void exit_for_lack_of_memory(void);
