/* The C library's setuid and setgroups change every thread, hence the bare system calls. */
#include "worker/identity.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/folder.h"

int identity_look_up(const char *name, struct identity *identity, struct error *error)
{
    struct passwd entry, *found = NULL;
    char strings[16384];
    int count = 32;

    errno = getpwnam_r(name, &entry, strings, sizeof strings, &found);
    if (errno != 0)
        return error_system(error, "cannot look up the user %s", name);
    if (!found)
        return error_set(error, ENOENT, "it has no user %s", name);

    *identity = (struct identity){.foreign = true, .user = entry.pw_uid, .group = entry.pw_gid};
    do {
        free(identity->groups);
        identity->groups = calloc((size_t)count, sizeof(gid_t));
        if (!identity->groups)
            return error_no_memory(error);
    } while (getgrouplist(name, entry.pw_gid, identity->groups, &count) < 0);
    identity->group_count = count;
    return 0;
}

void identity_release(struct identity *identity)
{
    free(identity->groups);
    *identity = (struct identity){0};
}

int identity_borrow(const struct identity *identity)
{
    if (!identity->foreign)
        return 0;
    if (syscall(SYS_setgroups, identity->group_count, identity->groups) < 0)
        return -1;
    setfsgid(identity->group);
    setfsuid(identity->user);

    /* These calls report no failure, but an invalid id makes them tell the present one. */
    if ((uid_t)setfsuid(-1) != identity->user || (gid_t)setfsgid(-1) != identity->group) {
        identity_give_back(identity);
        errno = EPERM;
        return -1;
    }
    return 0;
}

void identity_give_back(const struct identity *identity)
{
    int saved_errno = errno;

    if (identity->foreign) {
        setfsuid(geteuid());
        setfsgid(getegid());
        syscall(SYS_setgroups, 0, NULL);
    }
    errno = saved_errno;
}

int identity_assume(const struct identity *identity)
{
    if (!identity->foreign)
        return 0;
    if (syscall(SYS_setgroups, identity->group_count, identity->groups) < 0 ||
        syscall(SYS_setresgid, identity->group, identity->group, identity->group) < 0)
        return -1;
    return (int)syscall(SYS_setresuid, identity->user, identity->user, identity->user);
}

void identity_remove_folder(const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return;

    struct identity owner = {
        .foreign = status.st_uid != geteuid(), .user = status.st_uid, .group = status.st_gid};
    if (identity_borrow(&owner) == 0) {
        folder_remove(path, NULL);
        identity_give_back(&owner);
    }
    rmdir(path); /* its parent is ours, so the owner could only empty it */
}
