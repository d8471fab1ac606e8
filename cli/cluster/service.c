#include "cluster/service.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"

enum { EXIT_NOT_STARTED = 127 };

void service_add(struct service *service, ...)
{
    va_list words;

    va_start(words, service);
    for (const char *word; (word = va_arg(words, const char *));)
        string_list_add(&service->words, word);
    va_end(words);
}

int service_pass_on(struct service *service, const char *flag, const char *value, int checked,
                    struct error *error)
{
    if (checked < 0)
        return error_prefix(error, "%s: ", flag);
    service_add(service, flag, value, NULL);
    return 0;
}

void service_add_all(struct service *service, const struct service *more)
{
    if (more->words.size > 0)
        pack_raw(&service->words, more->words.data, more->words.size);
    service->words.failed |= more->words.failed;
}

void service_release(struct service *service)
{
    pack_release(&service->words);
    if (service->socket > 0)
        file_close(service->socket);
    service->socket = 0;
}

static _Noreturn void become(const struct service *service, const char *path, pid_t parent,
                             const char *notify_socket)
{
    char **argv = string_list_array(string_list_of(&service->words), 0);
    int input = service->input ? service->input : open("/dev/null", O_RDONLY | O_CLOEXEC);
    int output = service->output ? service->output : STDERR_FILENO;
    sigset_t none;

    setsid();
    signal(SIGTERM, SIG_DFL);

    /* Slurm's warning signal reaches every process of an allocation, but only the worker should act
     * on it. */
    signal(SIGUSR1, service->runs_once ? SIG_DFL : SIG_IGN);
    signal(SIGUSR2, service->runs_once ? SIG_DFL : SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(EXIT_NOT_STARTED);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    if (argv && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(output, STDERR_FILENO) >= 0 &&
        (service->socket == 0 || fcntl(service->socket, F_SETFD, 0) == 0) &&
        (service->runs_once ? unsetenv("NOTIFY_SOCKET")
                            : setenv("NOTIFY_SOCKET", notify_socket, 1)) == 0)
        execv(path, argv);
    log_error("cannot run %s: %s", path, strerror(errno));
    _exit(EXIT_NOT_STARTED);
}

static int find_program(const struct service *service, char path[PATH_MAX], struct error *error)
{
    char prefix[PATH_MAX];

    if (service->words.failed)
        return error_no_memory(error);
    return folder_of_installation(prefix, error) < 0
               ? -1
               : file_path(path, error, "%s/bin/%s", prefix, (const char *)service->words.data);
}

pid_t service_spawn(const struct service *service, const char *notify_socket, struct error *error)
{
    char path[PATH_MAX];

    if (find_program(service, path, error) < 0)
        return -1;

    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        become(service, path, parent, notify_socket);
    if (child < 0)
        error_system(error, "cannot start %s", service->title);
    return child;
}

int service_capture(const struct service *service, struct subprocess *subprocess,
                    struct error *error)
{
    size_t name_size = strlen((const char *)service->words.data) + 1;
    struct pack words = {0};
    char path[PATH_MAX];

    *subprocess = (struct subprocess){0};
    if (find_program(service, path, error) < 0)
        return -1;
    string_list_add(&words, path);
    pack_raw(&words, service->words.data + name_size, service->words.size - name_size);
    subprocess->words = string_list_of(&words);

    int status = words.failed ? error_no_memory(error) : subprocess_run(subprocess, error);
    pack_release(&words);
    return status;
}
