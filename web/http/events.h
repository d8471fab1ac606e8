/* Server-sent events. A viewer that reads slowly misses events and gets the latest, so nothing
 * queues up for it. */
#pragma once

#include <stddef.h>

struct MHD_Connection;
struct events;
struct server;

struct events *events_create(struct server *server);

/* Ends every stream, so that the server can stop. Only after that, destroy. */
void events_end(struct events *events);
void events_destroy(struct events *events);

/* Starts a stream, with the latest event. */
int events_subscribe(struct events *events, struct MHD_Connection *connection);

size_t events_count_viewers(const struct events *events);

/* `data` is one short line. */
void events_publish(struct events *events, const char *name, const char *data);
