/* Users travel by name, since their numbers may differ between nodes. */
#pragma once

#include <sys/types.h>

#include "base/offload.h"

enum { USER_NAME_SIZE = 64 };

/* Blocks on the user database. A user who is not in it is named "#" and the number. */
void user_name_of(uid_t user, char name[USER_NAME_SIZE]);

/* `socket` is the callee's. */
typedef void user_identified(void *context, int socket, uid_t user, const char *name);

/* Finds, off the loop, who is at the other end of a local socket. Takes over the socket, and closes
 * it without a call if that fails or the offload is destroyed first. */
void user_identify(struct offload *offload, int socket, user_identified *identified, void *context);
