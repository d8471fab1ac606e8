/* The dispatcher only checks that a connection is a running job's. The relay process gets the
 * socket, so no byte of the ranks' comes through this loop. */
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/net/passing.h"
#include "control/ranks/greeting.h"
#include "dispatcher/workers/worker.h"

void relay_release(struct workers *workers)
{
    file_close(workers->relay.socket);
    workers->relay.socket = -1;
    if (workers->relay.process > 0)
        waitpid(workers->relay.process, NULL, WNOHANG);
    workers->relay.process = 0;
}

static int start(struct workers *workers, struct error *error)
{
    char prefix[PATH_MAX], path[PATH_MAX];
    posix_spawn_file_actions_t actions;
    int ends[2];

    relay_release(workers);
    if (folder_of_installation(prefix, error) < 0 ||
        file_path(path, error, "%s/libexec/vagus/vagus-relay", prefix) < 0)
        return -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot start %s", path);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);

    int code =
        posix_spawn(&workers->relay.process, path, &actions, NULL, (char *[]){path, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    file_close(ends[1]);
    workers->relay.socket = ends[0];
    return code == 0 ? 0 : error_set(error, code, "cannot run %s: %s", path, strerror(code));
}

static int hand_over(struct workers *workers, int socket, const struct greeting *greeting,
                     struct error *error)
{
    if (passing_send(workers->relay.socket, socket, greeting, sizeof *greeting) == 0)
        return 0;
    if (errno != EAGAIN && start(workers, error) < 0)
        return -1;
    return passing_send(workers->relay.socket, socket, greeting, sizeof *greeting) < 0
               ? error_system(error, "the relay takes no more connections")
               : 0;
}

void relay_admit(struct workers *workers, int socket)
{
    struct greeting greeting;
    struct key secret;
    struct error error;
    const struct job *job = recv(socket, &greeting, sizeof greeting, 0) == sizeof greeting
                                ? jobs_find(workers->state, greeting_job(&greeting))
                                : NULL;

    if (job && job->attempts) {
        key_for_job(workers->settings.key, job->token, &secret);
        if (greeting_is_sound(&greeting, &secret) &&
            hand_over(workers, socket, &greeting, &error) < 0)
            log_complain(&workers->relay.complaint, "%s", error.text);
    }
    file_close(socket);
}
