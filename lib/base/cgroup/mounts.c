#include "base/cgroup/mounts.h"

#include <string.h>

#include "base/text.h"

const char *mounts_take_field(char **line)
{
    char *field = strsep(line, " ");

    if (!field)
        return "";

    char *to = field;
    for (const char *from = field; *from; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return field;
}

bool mounts_next(char **rest, struct mount *mount)
{
    for (char *line; (line = strsep(rest, "\n"));) {
        char *second_half = strstr(line, " - ");

        if (!second_half)
            continue;
        *second_half = '\0';
        second_half += strlen(" - ");
        mounts_take_field(&line); /* its number */
        mounts_take_field(&line); /* its parent's */
        mount->device = mounts_take_field(&line);
        mount->root = mounts_take_field(&line);
        mount->point = mounts_take_field(&line);
        mount->read_only = comma_list_has(mounts_take_field(&line), "ro");
        mount->type = mounts_take_field(&second_half);
        mount->source = mounts_take_field(&second_half);
        mount->super_options = mounts_take_field(&second_half);
        return true;
    }
    return false;
}
