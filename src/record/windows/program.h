/* The process that a recording is of: started by us, or found running. */
#pragma once
#include "base/windows/win32.h"
#include "record/session_options.h"

struct program {
    char *path;
    HANDLE process;
    HANDLE job;          /* that holds it and its descendants; NULL if we did not start it */
    HANDLE first_thread; /* until it is let go */
    bool is_ours;
};

/* These give 0, or else the status to exit with. */
int program_find(const char *word, struct program *program, struct error *error);
/* With the last so many words of our own command line. It waits, suspended, for program_let_go. */
int program_create(struct program *program, size_t word_count, size_t cpus, struct error *error);
int program_attach(pid_t pid, struct program *program, struct error *error);

void program_let_go(struct program *program);
/* Whether we started it, and it has not ended. */
bool program_runs_on(const struct program *program);
size_t program_cpu_count(const struct program *program);
/* Ends it if it was never let go. */
void program_close(struct program *program);

/* NULL if it is gone or forbidden. */
HANDLE open_for_sampling(DWORD pid);
bool is_32_bit(HANDLE process);
/* With slashes, for the caller to free. "" if unknown. */
char *process_path(HANDLE process);
