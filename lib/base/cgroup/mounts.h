/* The lines of /proc/PID/mountinfo. */
#pragma once

#include <stdbool.h>

struct mount {
    const char *device; /* "major:minor", the same for every mount of one file system */
    const char *root;   /* the folder of the file system that is mounted */
    const char *point;
    const char *type;
    const char *source;
    const char *super_options;
    bool read_only;
};

/* Takes the next mount out of the text at `*rest`, which it cuts up. False at the end. */
bool mounts_next(char **rest, struct mount *mount);

/* Cuts the next field out of such a line; "" at its end. The kernel writes a space, tab, line break
 * or backslash as three octal digits, and this undoes that. */
const char *mounts_take_field(char **line);
