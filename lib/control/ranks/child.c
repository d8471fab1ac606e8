#include "control/ranks/child.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pidfd.h"

/* `entry` replaces a variable of its name. */
static char **environment_with(const char *entry, const char *more)
{
    size_t count = 0, kept = 0;

    while (environ[count])
        count++;

    char **environment = calloc(count + 3, sizeof *environment);
    if (!environment)
        return NULL;
    environment[kept++] = (char *)entry;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], entry, strcspn(entry, "=") + 1) != 0)
            environment[kept++] = environ[i];
    environment[kept] = (char *)more;
    return environment;
}

/* Returns an errno. */
static int spawn(const struct child_settings *settings, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    struct stat status;
    sigset_t signals;
    char entry[96];

    if (fstat(settings->socket, &status) < 0)
        return errno;
    snprintf(entry, sizeof entry, "%s=%d:%ju", settings->variable, settings->socket,
             (uintmax_t)status.st_ino);

    char **environment = environment_with(entry, settings->assignment);
    if (!environment)
        return ENOMEM;
    posix_spawn_file_actions_init(&actions);
    /* This keeps it open across exec. */
    posix_spawn_file_actions_adddup2(&actions, settings->socket, settings->socket);
    if (!settings->reads_input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (settings->leads_group ? POSIX_SPAWN_SETPGROUP : 0));

    int code =
        posix_spawnp(pid, settings->program, &actions, &attributes, settings->argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    return code;
}

int child_spawn(const struct child_settings *settings, pid_t *pid, struct error *error)
{
    int code = spawn(settings, pid), process = code == 0 ? pidfd_of(*pid) : -1;

    if (process >= 0)
        return process;
    if (code == 0 && (code = errno) != ESRCH && kill(*pid, SIGKILL) == 0)
        waitpid(*pid, NULL, 0);
    return error_set(error, code, "cannot run %s: %s", settings->program, strerror(code));
}

struct child_end child_reap(int process)
{
    siginfo_t end = {.si_code = CLD_EXITED};

    while (waitid(PIDFD_ID_TYPE, (id_t)process, &end, WEXITED) < 0 && errno == EINTR)
        ;
    return (struct child_end){end.si_code == CLD_EXITED ? TASK_EXITED : TASK_SIGNALLED,
                              (uint32_t)end.si_status};
}

int child_inherit_socket(const char *value)
{
    char *rest;
    int socket = (int)strtol(value, &rest, 10);
    struct stat status;

    if (*rest != ':' || fstat(socket, &status) < 0 || !S_ISSOCK(status.st_mode) ||
        status.st_ino != strtoumax(rest + 1, NULL, 10))
        return -1;
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return socket;
}
