#include "base/subprocess.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/pidfd.h"

enum { STREAMS = 3, LARGEST_OUTPUT = 16 << 20, QUOTED_LINES = 3 };

/* Returns an errno. */
static int spawn(const struct subprocess *subprocess, const int streams[STREAMS], pid_t *pid)
{
    char **argv = string_list_array(subprocess->words, 0);
    char **variables = string_list_array(subprocess->environment, 0);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < STREAMS; stream++)
        posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
    if (subprocess->folder)
        posix_spawn_file_actions_addchdir_np(&actions, subprocess->folder);

    int code = argv && argv[0] && variables ? posix_spawnp(pid, argv[0], &actions, &attributes,
                                                           argv, variables[0] ? variables : environ)
                                            : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(argv);
    free(variables);
    return code;
}

static bool ends_in_time(pid_t pid, double seconds)
{
    struct pollfd ended = {pidfd_of(pid), POLLIN, 0};
    int ready;

    while ((ready = poll(&ended, 1, (int)(seconds * 1000))) < 0 && errno == EINTR)
        ;
    file_close(ended.fd);
    return ready > 0;
}

static int read_back(int stream, size_t largest, struct pack *printed, struct error *error)
{
    char path[PATH_MAX];

    return file_path(path, error, "/proc/self/fd/%d", stream) < 0
               ? -1
               : file_read(path, largest ? largest : LARGEST_OUTPUT, printed, error);
}

static int run(struct subprocess *subprocess, const int streams[STREAMS], struct error *error)
{
    const char *program = subprocess->words.bytes;
    pid_t pid;
    int status = 0, code = spawn(subprocess, streams, &pid);

    if (code != 0)
        return error_set(error, code, "cannot run %s: %s", program, strerror(code));

    bool is_late = subprocess->seconds > 0 && !ends_in_time(pid, subprocess->seconds);
    if (is_late)
        kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        ;
    if (is_late)
        return error_set(error, ETIMEDOUT, "no answer within %g s", subprocess->seconds);
    return read_back(streams[STDOUT_FILENO], subprocess->largest_output, &subprocess->output,
                     error) < 0 ||
                   read_back(streams[STDERR_FILENO], 0, &subprocess->errors, error) < 0
               ? -1
               : status;
}

/* Its streams are files in memory. Unlike pipes they need no reader, and a daemon that it leaves
 * behind cannot hold us up. */
int subprocess_run(struct subprocess *subprocess, struct error *error)
{
    const char *input = subprocess->input ? subprocess->input : "";
    int streams[STREAMS];
    bool ready = true;

    for (int stream = 0; stream < STREAMS; stream++)
        ready &= (streams[stream] = memfd_create("stream", MFD_CLOEXEC)) >= 0;

    int status = ready && file_write_at(streams[STDIN_FILENO], input, strlen(input), 0) == 0
                     ? run(subprocess, streams, error)
                     : error_system(error, "cannot run %s", subprocess->words.bytes);
    for (int stream = 0; stream < STREAMS; stream++)
        file_close(streams[stream]);
    return status;
}

/* Joins them in place. */
static const char *last_lines(struct pack *printed)
{
    char *start = (char *)printed->data, *at = start + printed->size;

    while (at > start && strchr("\r\n", at[-1]))
        *--at = '\0';
    for (int lines = 1; at > start && (at[-1] != '\n' || lines++ < QUOTED_LINES); at--)
        if (at[-1] == '\n' || at[-1] == '\r')
            at[-1] = ' ';
    return at;
}

int subprocess_succeed(struct subprocess *subprocess, struct error *error)
{
    int status = subprocess_run(subprocess, error);

    if (status <= 0)
        return status;
    if (subprocess->errors.size > 0)
        return error_set(error, ECHILD, "%s", last_lines(&subprocess->errors));
    return error_set(error, ECHILD, "it ended with %s %d", WIFEXITED(status) ? "status" : "signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

void subprocess_release(struct subprocess *subprocess)
{
    pack_release(&subprocess->output);
    pack_release(&subprocess->errors);
}
