/* A web server for one user, on loopback. A request has to name this machine as its host, come from no other
 * site, and have the token at the start of its path. It runs on the caller's thread, and never waits for a
 * client. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct listener {
    int fd;
    unsigned port;
    char token[33];
};

/* Takes that port if it can, and otherwise any that is free. */
bool listener_open(unsigned port, struct listener *listener, struct error *error);
/* The caller frees it. */
char *listener_url(const struct listener *listener);

enum {
    HTTP_OK = 200,
    HTTP_NOT_YET = 202,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_FAILED = 500
};

#define HTTP_HTML "text/html; charset=utf-8"

struct reply {
    unsigned status;
    const char *type;    /* plain text if NULL */
    struct buffer body;  /* the server takes it over */
    const char *request; /* its body, for a route that takes one */
};

struct route {
    const char *method, *name; /* the name is what follows the token; NULL after the last */
    void (*answer)(void *context, struct reply *reply);
    size_t most_body_bytes;
};

struct server;
/* Checks that there can be one. */
bool server_library_load(struct error *error);
/* Takes over the listener's socket. NULL on failure. */
struct server *server_create(const struct listener *listener, const struct route *routes, void *context,
                             struct error *error);
void server_destroy(struct server *server);
/* Answers requests for a moment. Returns whether `other_fd` can be read, or has been closed. */
bool server_turn(struct server *server, int other_fd);
