/* Users travel by name, since their numbers may differ between nodes. Both calls block on the user
 * database. */
#pragma once

#include <sys/types.h>

enum { USER_NAME_SIZE = 64 };

/* A user who is not in it is named "#" and the number. */
void user_name_of(uid_t user, char name[USER_NAME_SIZE]);

/* It lasts as long as the thread. */
const char *user_own_name(void);
