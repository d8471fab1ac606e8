#include "cluster/account.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/service.h"

/* The root of a user namespace may be its only user. */
static bool can_become(const char *user)
{
    int status;

    signal(SIGCHLD, SIG_DFL);

    pid_t child = fork();
    if (child == 0)
        _exit(service_become(user, NULL) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static int take(const char *user, struct account *account, struct error *error)
{
    const struct passwd *entry = getpwnam(user);

    if (!entry)
        return error_set(error, ENOENT, "there is no user \"%s\"", user);
    if (entry->pw_uid == geteuid())
        return 0;
    if (geteuid() != 0 || !can_become(user))
        return error_set(error, EPERM, "only the machine's root can become %s", user);
    snprintf(account->name, sizeof account->name, "%s", user);
    account->group = entry->pw_gid;
    return 0;
}

int account_choose(const char *named, struct account *account, struct error *error)
{
    *account = (struct account){0};
    if (named)
        return take(named, account, error) < 0 ? error_prefix(error, "--monitor-user: ") : 0;
    if (geteuid() == 0 && take("ganglia", account, NULL) < 0 && take("nobody", account, NULL) < 0)
        log_warning("monitoring runs as root, since neither ganglia nor nobody can be used here");
    return 0;
}

void account_admit(const struct account *account, const char *folder)
{
    struct stat status;

    if (!*account->name || stat(folder, &status) < 0 || (status.st_mode & S_IXOTH) ||
        (status.st_gid == account->group && (status.st_mode & S_IXGRP)))
        return;

    /* A group that was given the folder on purpose keeps it. */
    bool is_shared = status.st_gid != 0 && (status.st_mode & S_IRWXG) > S_IXGRP;
    if (is_shared || chown(folder, (uid_t)-1, account->group) < 0 ||
        chmod(folder, (status.st_mode & ALLPERMS & ~S_IRWXG) | S_IXGRP) < 0)
        log_warning("the dashboard lacks jobs, and gmond cannot reload, unless %s may enter %s",
                    account->name, folder);
}
