#include "mpi/seat/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/pidfd.h"

/* Returns an errno. */
static int spawn(pid_t *pid, char **argv, char **environment, bool apart)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGDEF | (apart ? POSIX_SPAWN_SETPGROUP : 0));

    /* Standard input is the rank's, and a launcher would read it for the stub. */
    posix_spawn_file_actions_init(&actions);
    if (apart)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    int code = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static void on_exited(evutil_socket_t process UNUSED, short what UNUSED, void *context)
{
    struct child *child = context;
    int status = 0;

    waitpid(child->pid, &status, 0);
    child_release(child);
    child->ended(child->context, status);
}

int child_start(struct child *child, struct event_base *base, struct string_list words,
                struct string_list environment, bool apart, struct error *error)
{
    char **argv = string_list_array(words, 0), **variables = string_list_array(environment, 0);
    int code = argv && argv[0] && variables ? spawn(&child->pid, argv, variables, apart) : ENOMEM;

    free(argv);
    free(variables);
    if (code != 0)
        return error_set(error, code, "cannot run %s: %s", words.bytes, strerror(code));

    int process = pidfd_of(child->pid);
    child->exited = process >= 0 ? event_new(base, process, EV_READ, on_exited, child) : NULL;
    if (child->exited && event_add(child->exited, NULL) == 0)
        return 0;
    return error_system(error, "cannot watch %s", words.bytes);
}

void child_release(struct child *child)
{
    int process = child->exited ? event_get_fd(child->exited) : -1;

    loop_free_event(child->exited);
    file_close(process);
    child->exited = NULL;
    child->pid = 0;
}
