/* libmicrohttpd on the event loop, and what is refused before any route sees it: methods that
 * write, and on loopback, foreign Host headers. */
#pragma once

#include "web.h"

struct MHD_Connection;
struct server;

/* `path` is without the prefix. It queues a response or suspends the connection; -1 closes it. */
typedef int server_handler(void *context, struct MHD_Connection *connection, const char *path);

struct server *server_create(struct event_base *base, const struct web_settings *settings,
                             server_handler *handler, void *context, struct error *error);

/* No connection may be suspended. */
void server_destroy(struct server *server);

/* Resumes a suspended connection, which by itself would not wake the loop. */
void server_resume(struct server *server, struct MHD_Connection *connection);
