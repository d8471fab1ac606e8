/* Joins a TLS connection to a plain socket, so that the program's thread sees one kind of
 * connection. When either side ends, the other gets what is left, and then the end. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

struct event_base;
struct pump;

/* Takes over both, even when it fails. `plain` is non-blocking, and may still be connecting. */
struct pump *pump_create(struct event_base *base, SSL *connection, int plain);
void pump_destroy(struct pump *pump);

/* Whether both have ended, and are closed. */
bool pump_is_over(const struct pump *pump);
