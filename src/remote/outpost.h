/* The recorder's folder on the target. The recorder removes it when it ends, even if the connection has gone.
 */
#pragma once
#include "remote/target.h"

struct outpost {
    const struct transport *transport;
    char *folder;
    char *preface;      /* for scripts: it sets $d to the folder */
    char *build_folder; /* here, with what is built for the target */
};

/* Finds the target's architecture and a folder that can run programs, and copies the recorder there. */
bool outpost_set_up(const struct transport *transport, struct outpost *outpost, struct error *error);
/* Needed even if outpost_set_up fails. */
void outpost_deinit(struct outpost *outpost);
bool outpost_send(const struct outpost *outpost, const char *path, const char *name, struct error *error);
bool outpost_send_library(const struct outpost *outpost, const char *name, struct error *error);
/* Runs a script that may use $d, and returns its exit status. */
int outpost_run(const struct outpost *outpost, const char *script);
/* For when the recorder may not have run. */
void outpost_remove(const struct outpost *outpost);
