/* Joins a TLS stream to a plain socket, so that the program's thread sees one kind of connection.
 * When either side ends, the other gets what is left and is closed. */
#pragma once

struct bufferevent;
struct pump;

/* Takes over `stream`, even when it fails. Stores the plain end, the caller's, in `socket`. */
struct pump *pump_create(struct bufferevent *stream, int *socket);
void pump_destroy(struct pump *pump);

/* A socket pair with one end on the loop, and the other in `socket`. */
struct event_base;
struct bufferevent *pump_open_pair(struct event_base *base, int *socket);
