/* Stream sockets. Each call returns a non-blocking, close-on-exec descriptor, or -1. */
#pragma once

#include <sys/types.h>

#include "base/net/address.h"

/* An IPv6 wildcard takes IPv4 too, unless `v6_only`. */
int socket_listen(const struct address *address, bool v6_only, struct error *error);

/* Starts to connect: the socket turns writable when that has succeeded or failed. */
int socket_connect(const struct address *address, struct error *error);

/* Whether anything accepts a connection there within that time. Blocks. */
int socket_knock(const struct address *address, double seconds);

/* Has the kernel end the connection once its peer has been gone for about a minute. */
void socket_keep_alive(int stream);

/* Has the kernel take little more than it can send now, so that a small message does not wait there
 * behind bulk data. */
void socket_keep_queue_short(int stream);

/* Local sockets, whose paths may be longer than sockaddr_un allows. Listening replaces a socket
 * that nobody answers on, and fails with EADDRINUSE for one that is alive. */
int socket_listen_local(const char *path, mode_t mode, struct error *error);
int socket_connect_local(const char *path, struct error *error);

/* The address that a socket is bound to. */
int socket_own_address(int socket, struct address *address);
