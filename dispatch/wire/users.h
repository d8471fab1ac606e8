/* Who is at the other end of a local socket. */
#pragma once

#include <sys/types.h>

#include "base/offload.h"
#include "base/user_name.h"

/* `socket` is the callee's. */
typedef void user_identified(void *context, int socket, uid_t user, const char *name);

/* A user gets a connection only while holding fewer than are left, so that nobody can take them
 * all. If not, this tells the client why and closes the socket. `taken` is of all users. */
bool user_admit(int socket, size_t held, size_t taken, size_t most);

/* Finds, off the loop, who is at the other end of a local socket. Takes over the socket, and closes
 * it without a call if that fails or the offload is destroyed first. A user's sockets share one
 * look-up, and so one thread, and those that wait for it are rationed by user_admit. */
void user_identify(struct offload *offload, int socket, user_identified *identified, void *context);
