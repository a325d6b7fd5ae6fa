#include "view/server.h"

#include "base/file.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>

enum { MOST_CONNECTIONS = 500, PATIENCE_S = 10, MOST_REQUEST_BYTES = 32 << 10, TURN_MS = 100 };

#define LIBRARY_NAME "libmicrohttpd.so.12"
#define EACH_FUNCTION(DO)                                                                                    \
    DO(start_daemon);                                                                                        \
    DO(stop_daemon);                                                                                         \
    DO(run);                                                                                                 \
    DO(get_daemon_info);                                                                                     \
    DO(get_timeout);                                                                                         \
    DO(lookup_connection_value);                                                                             \
    DO(create_response_from_buffer);                                                                         \
    DO(add_response_header);                                                                                 \
    DO(queue_response);                                                                                      \
    DO(destroy_response);

static struct {
#define DECLARE(name) __typeof__(MHD_##name) *name
    EACH_FUNCTION(DECLARE)
} http;

struct server {
    struct listener listener;
    const struct route *routes;
    void *context;
    struct MHD_Daemon *daemon;
};

static bool bind_to(int fd, unsigned port) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
    return !bind(fd, (struct sockaddr *)&address, sizeof address);
}

bool listener_open(unsigned port, struct listener *listener, struct error *error) {
    *listener = (struct listener){socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
    uint8_t secret[sizeof listener->token / 2];
    struct sockaddr_in address = {0};
    if (listener->fd < 0 || setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        !(bind_to(listener->fd, port) || bind_to(listener->fd, 0)) || listen(listener->fd, SOMAXCONN) ||
        getsockname(listener->fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) ||
        getrandom(secret, sizeof secret, 0) != sizeof secret) {
        error_format(error, "cannot listen on 127.0.0.1: %s. `whyslow report --html FILE` needs no server.",
                     strerror(errno));
        close_fd(&listener->fd);
        return false;
    }
    listener->port = ntohs(address.sin_port);
    AUTO_FREE char *token = text_hex((struct span){secret, sizeof secret});
    snprintf(listener->token, sizeof listener->token, "%s", token);
    return true;
}

char *listener_url(const struct listener *listener) {
    return format_text("http://127.0.0.1:%u/%s/", listener->port, listener->token);
}

/* Loaded late: it brings a TLS library, for which every other command would wait. */
bool server_library_load(struct error *error) {
    void *library = dlopen(LIBRARY_NAME, RTLD_NOW);
    bool is_loaded = library;
#define LOOK_UP(name)                                                                                        \
    is_loaded = is_loaded && (http.name = (__typeof__(http.name))dlsym(library, "MHD_" #name))
    EACH_FUNCTION(LOOK_UP)
    return is_loaded ||
           FAIL(error, "cannot load the web server (%s). Install libmicrohttpd12, or use report --html.",
                dlerror());
}

/* On any port, since ssh may forward from another. A site whose name has been pointed at us fails this. */
static bool is_this_machine(const char *host) {
    const char *port = strrchr(host, ':');
    bool has_port = port && !port[1 + strspn(port + 1, "0123456789")];
    AUTO_FREE char *name = copy_text_part(host, has_port ? (size_t)(port - host) : strlen(host));
    return IS_ANY(name, "127.0.0.1", "localhost", "[::1]");
}

/* What follows the token, or NULL. It takes as long however much of the token is right. */
static const char *after_token(const struct listener *listener, const char *path) {
    size_t length = strlen(listener->token);
    if (strlen(path) < length + 2)
        return NULL;
    unsigned difference = path[0] != '/' || path[length + 1] != '/';
    for (size_t i = 0; i < length; i++)
        difference |= (uint8_t)(path[i + 1] ^ listener->token[i]);
    return difference ? NULL : path + length + 2;
}

static void refuse(struct reply *reply, unsigned status, const char *reason) {
    reply->status = status;
    buffer_format(&reply->body, "%s\n", reason);
}

static const struct route *route_for(const struct server *server, const char *method, const char *name,
                                     struct reply *reply) {
    const struct route *route = server->routes;
    while (route->name && strcmp(route->name, name) != 0)
        route++;
    if (!route->name)
        refuse(reply, HTTP_NOT_FOUND, "There is no such page.");
    else if (strcmp(route->method, strcmp(method, "HEAD") ? method : "GET") != 0)
        refuse(reply, MHD_HTTP_METHOD_NOT_ALLOWED, "That takes another method.");
    return route;
}

/* NULL if it is refused. */
static const struct route *judge(const struct server *server, struct MHD_Connection *connection,
                                 const char *method, const char *path, struct reply *reply) {
    const char *host = http.lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
               *origin = http.lookup_connection_value(connection, MHD_HEADER_KIND, "Origin"),
               *length = http.lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length"),
               *name = after_token(&server->listener, path);
    const struct route *route = NULL;
    if (!host || !is_this_machine(host))
        refuse(reply, MHD_HTTP_FORBIDDEN, "whyslow answers only as 127.0.0.1 or localhost.");
    else if (origin && !(starts_with(origin, "http://") && !strcmp(origin + strlen("http://"), host)))
        refuse(reply, MHD_HTTP_FORBIDDEN, "whyslow answers only its own page.");
    else if (!name)
        refuse(reply, MHD_HTTP_FORBIDDEN, "Use the whole address that whyslow printed, to its last slash.");
    else
        route = route_for(server, method, name, reply);
    if (route && reply->status == HTTP_OK &&
        ((length && strtoull(length, NULL, 10) > route->most_body_bytes) ||
         http.lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding")))
        refuse(reply, 413,
               route->most_body_bytes ? "That is too long, or its length is not given."
                                      : "That request has no body.");
    return reply->status == HTTP_OK ? route : NULL;
}

static void on_request_end(void *server, struct MHD_Connection *connection, void **body,
                           enum MHD_RequestTerminationCode why) {
    (void)server, (void)connection, (void)why;
    if (*body)
        buffer_deinit(*body);
    free(*body);
    *body = NULL;
}

/* For a request with a body it is called first with none, then with each piece, and then with none again. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **body) {
    (void)version;
    const struct server *server = context;
    struct reply reply = {HTTP_OK};
    const struct route *route = judge(server, connection, method, path, &reply);
    if (route && route->most_body_bytes && (!*body || *upload_size)) {
        *body = *body ? *body : NEW(struct buffer);
        buffer_bytes(*body, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    reply.request = *body ? buffer_text(*body) : "";
    if (route)
        route->answer(server->context, &reply);
    struct MHD_Response *response =
        http.create_response_from_buffer(reply.body.count, reply.body.items, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        buffer_deinit(&reply.body);
        return MHD_NO;
    }
    const char *const headers[][2] = {{"Content-Type", reply.type ? reply.type : "text/plain; charset=utf-8"},
                                      {"Cache-Control", "no-store"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"X-Frame-Options", "DENY"},
                                      {"Referrer-Policy", "same-origin"},
                                      {"Cross-Origin-Resource-Policy", "same-origin"}};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        http.add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = http.queue_response(connection, reply.status, response);
    http.destroy_response(response);
    return result;
}

struct server *server_create(const struct listener *listener, const struct route *routes, void *context,
                             struct error *error) {
    if (!server_library_load(error))
        return NULL;
    struct server *server = NEW(struct server);
    *server = (struct server){*listener, routes, context};
    server->daemon = http.start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, server,
                                       MHD_OPTION_LISTEN_SOCKET, listener->fd, MHD_OPTION_CONNECTION_LIMIT,
                                       MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, PATIENCE_S,
                                       MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_REQUEST_BYTES,
                                       MHD_OPTION_NOTIFY_COMPLETED, on_request_end, NULL, MHD_OPTION_END);
    if (server->daemon)
        return server;
    error_format(error, "cannot start the web server: %s. Check `ulimit -n`.", strerror(errno));
    free(server);
    return NULL;
}

void server_destroy(struct server *server) {
    http.stop_daemon(server->daemon);
    free(server);
}

bool server_turn(struct server *server, int other_fd) {
    MHD_UNSIGNED_LONG_LONG due_ms = TURN_MS;
    http.get_timeout(server->daemon, &due_ms);
    struct pollfd watched[] = {
        {http.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN},
        {other_fd, POLLIN}};
    poll(watched, COUNT_OF(watched), (int)LESSER(due_ms, TURN_MS));
    http.run(server->daemon);
    return watched[1].revents;
}
