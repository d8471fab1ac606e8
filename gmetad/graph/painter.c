#include "graph/painter.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

static int spawn(char *program, int input, int output, pid_t *child)
{
    char *const words[] = {program, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int code = posix_spawn(child, program, &actions, &attributes, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static int run(int input, int output, struct error *error)
{
    char prefix[PATH_MAX], program[PATH_MAX];
    int status = 0;
    pid_t child;

    if (folder_of_installation(prefix, error) < 0 ||
        file_path(program, error, "%s/libexec/vagus/vagus-painter", prefix) < 0)
        return -1;

    int code = spawn(program, input, output, &child);
    if (code)
        return error_set(error, EIO, "cannot run %s: %s", program, strerror(code));
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (WIFSIGNALED(status))
        return error_set(error, EIO, "cannot draw the graph: vagus-painter ended by SIG%s",
                         sigabbrev_np(WTERMSIG(status)));
    return 0;
}

static void *take_picture(int output, size_t *size, struct error *error)
{
    static const char signature[] = "\x89PNG";
    const off_t length = lseek(output, 0, SEEK_END);
    char *answer = length < 0 ? NULL : calloc(1, (size_t)length + 1);

    if (!answer || pread(output, answer, (size_t)length, 0) != length) {
        error_system(error, "cannot read the graph");
    } else if (!starts_with(answer, signature)) {
        error_set(error, EIO, "cannot draw the graph: %s",
                  length ? answer : "vagus-painter gave nothing; see gmetad's log");
    } else {
        *size = (size_t)length;
        return answer;
    }
    free(answer);
    return NULL;
}

void *painter_run(const struct pack *order, size_t *size, struct error *error)
{
    const int input = memfd_create("order", MFD_CLOEXEC);
    const int output = memfd_create("picture", MFD_CLOEXEC);
    void *png = NULL;

    if (input < 0 || output < 0 || file_write_all(input, order->data, order->size) < 0)
        error_system(error, "cannot hand the graph to vagus-painter");
    else if (run(input, output, error) == 0)
        png = take_picture(output, size, error);
    file_close(input);
    file_close(output);
    return png;
}
