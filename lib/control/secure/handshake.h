/* A TLS handshake on the event loop, with a deadline. No byte of the peer's is passed on before
 * both ends have proved the key. */
#pragma once

#include "control/secure/psk.h"

struct bufferevent;
struct event_base;
struct handshake;

/* On success `stream` is the callee's, and `node` lasts as long as it does. On failure both are
 * NULL, and errno is EACCES if the keys differ. The handshake is freed after the call. */
typedef void handshake_done(void *context, struct bufferevent *stream, const char *node,
                            const struct error *error);

/* Takes over the socket, which may still be connecting, and `connection` (from psk_dial or
 * psk_accept; it may be NULL), even when it fails. */
struct handshake *handshake_start(struct event_base *base, int socket, SSL *connection,
                                  handshake_done *done, void *context);

/* The same for a caller that does its own reading and writing. On success the connection and its
 * socket are the callee's; on failure it is NULL. */
typedef void handshake_bare_done(void *context, SSL *connection);
struct handshake *handshake_start_bare(struct event_base *base, int socket, SSL *connection,
                                       handshake_bare_done *done, void *context);

/* Frees such a connection, and closes its socket. Accepts NULL. */
void handshake_close(SSL *connection);

/* Before `done`, which is then never called. */
void handshake_cancel(struct handshake *handshake);
