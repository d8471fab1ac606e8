/* Lets a daemon that gives up root go on using folders below one that is closed to its new user,
 * such as /root. It holds each open, and it and its children reach it as /proc/PID/fd/NUMBER. The
 * folder's own permissions still apply. Like the user id, this is state of the whole process. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Call it as root, before any thread exists. It does nothing for a folder that anyone can reach,
 * that is missing, or whose path is relative. */
void passage_keep(const char *folder);

/* The same for the folder that holds the file. */
void passage_keep_parent(const char *file);

bool passage_any_kept(void);

/* Rewrites a path to or below a kept folder, and leaves any other as it is. */
void passage_route(char path[PATH_MAX]);
