#include "base/service.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/passage.h"

int service_detach(struct error *error)
{
    int ends[2];
    char ready;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot go into the background");

    pid_t child = fork();
    if (child > 0) {
        close(ends[1]);
        _exit(read(ends[0], &ready, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    file_close(ends[0]);
    if (child < 0) {
        file_close(ends[1]);
        return error_system(error, "cannot go into the background");
    }
    setsid();
    return ends[1];
}

int service_write_pid(const char *path, struct error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);

    if (file >= 0 && flock(file, LOCK_EX | LOCK_NB) == 0 && ftruncate(file, 0) == 0 &&
        dprintf(file, "%d\n", getpid()) > 0)
        return 0;
    file_close(file);
    if (errno == EWOULDBLOCK)
        return error_set(error, EBUSY, "the process named in %s is still running", path);
    return error_system(error, "cannot write the pid file %s", path);
}

int service_become(const char *user, struct error *error)
{
    if (geteuid() != 0)
        return 0;

    const struct passwd *account = getpwnam(user);
    if (!account)
        return error_set(error, ENOENT, "there is no user \"%s\" to run as", user);

    pid_t parent = getppid();
    int orphan_signal = 0;
    prctl(PR_GET_PDEATHSIG, &orphan_signal);
    if (initgroups(user, account->pw_gid) < 0 || setgid(account->pw_gid) < 0 ||
        setuid(account->pw_uid) < 0)
        return error_system(error, "cannot become the user %s", user);

    /* A change of user cancels that signal, and closes /proc/PID/fd to our own children. */
    prctl(PR_SET_PDEATHSIG, orphan_signal);
    if (orphan_signal != 0 && getppid() != parent)
        raise(orphan_signal);
    if (passage_any_kept())
        prctl(PR_SET_DUMPABLE, 1);
    return 0;
}

void service_announce(int parent)
{
    int nowhere = open("/dev/null", O_RDWR);

    log_to_syslog();
    for (int standard = STDIN_FILENO; nowhere >= 0 && standard <= STDERR_FILENO; standard++)
        dup2(nowhere, standard);
    if (nowhere > STDERR_FILENO)
        close(nowhere);
    if (chdir("/") < 0 || write(parent, "", 1) < 0)
        log_warning("cannot finish going into the background: %m");
    close(parent);
}
