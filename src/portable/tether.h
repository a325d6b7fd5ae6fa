/* The recorder's end of --ssh and --adb. See remote/remote_session.h. */
#pragma once
#include "record/session.h"

/* The recorder's side. The first gives the path of the pipe to the host, for the caller to free, or NULL. */
char *tether_await_host(const char *folder);
void tether_offer_desk(const char *folder, int desk_fd);
/* Returns the exit status. A program whose host has gone is hung up on. */
int tether_await_exit(struct session *session, bool has_lost_host);
void tether_remove(const char *folder);

/* The host's other commands, which return their exit status. */
/* Copies the capture to the standard output. */
int tether_carry(const char *folder);
int tether_tell(const char *request, const char *pid);
/* Puts GL wishes from the standard input on the recorder's desk. */
int tether_wish(const char *folder);
