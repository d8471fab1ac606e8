#include "base/user_name.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void user_name_of(uid_t user, char name[USER_NAME_SIZE])
{
    struct passwd entry, *found = NULL;
    char strings[16384];

    getpwuid_r(user, &entry, strings, sizeof strings, &found);
    if (found && strlen(found->pw_name) < USER_NAME_SIZE)
        snprintf(name, USER_NAME_SIZE, "%s", found->pw_name);
    else
        snprintf(name, USER_NAME_SIZE, "#%u", user);
}

const char *user_own_name(void)
{
    static _Thread_local char name[USER_NAME_SIZE];

    user_name_of(geteuid(), name);
    return name;
}
