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
        pack_raw(&service->words, word, strlen(word) + 1);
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

static char **split_words(const struct pack *words)
{
    char **argv = calloc(words->size + 1, sizeof *argv);
    size_t count = 0;

    for (size_t at = 0; argv && at < words->size; at += strlen(argv[count++]) + 1)
        argv[count] = (char *)words->data + at;
    return argv;
}

static _Noreturn void become(const struct service *service, const char *path, pid_t parent,
                             const char *notify_socket, int output)
{
    char **argv = split_words(&service->words);
    sigset_t none;

    setsid();
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(EXIT_NOT_STARTED);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    if (argv && dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 &&
        (service->socket == 0 || fcntl(service->socket, F_SETFD, 0) == 0) &&
        (notify_socket ? setenv("NOTIFY_SOCKET", notify_socket, 1) : unsetenv("NOTIFY_SOCKET")) ==
            0)
        execv(path, argv);
    log_error("cannot run %s: %s", path, strerror(errno));
    _exit(EXIT_NOT_STARTED);
}

pid_t service_spawn(const struct service *service, const char *notify_socket, int output,
                    struct error *error)
{
    char prefix[PATH_MAX], path[PATH_MAX];

    if (service->words.failed)
        return error_no_memory(error);
    if (folder_of_installation(prefix, error) < 0 ||
        file_path(path, error, "%s/bin/%s", prefix, (const char *)service->words.data) < 0)
        return -1;

    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        become(service, path, parent, notify_socket, output);
    if (child < 0)
        error_system(error, "cannot start %s", service->title);
    return child;
}

int service_capture(const struct service *service, struct pack *output, struct error *error)
{
    char chunk[512];
    int ends[2];
    int status;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, "cannot start %s", service->title);

    pid_t child = service_spawn(service, NULL, ends[1], error);
    file_close(ends[1]);
    pack_reset(output);
    for (ssize_t size; (size = read(ends[0], chunk, sizeof chunk)) > 0;)
        pack_raw(output, chunk, (size_t)size);
    pack_u8(output, 0);
    file_close(ends[0]);

    if (child < 0)
        return -1;
    if (waitpid(child, &status, 0) < 0)
        return error_system(error, "cannot wait for %s", service->title);
    return output->failed ? error_no_memory(error) : status;
}
