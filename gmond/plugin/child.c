#include "plugin/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/pidfd.h"
#include "base/text.h"
#include "plugin/protocol.h"

enum { STREAMS = 3, CHUNK_BYTES = 64 << 10, FAREWELL_MILLISECONDS = 500, LAST_WORDS_SIZE = 256 };

struct child {
    struct event_base *base;
    struct launch *launch;
    child_callback *ended;
    void *context;

    pid_t process; /* 0 once it is reaped */
    bool killed;
    int input;
    struct event *output, *errors, *exit;

    bool asked;
    struct event *deadline;
    struct error cause; /* of a start that failed; otherwise empty */
    struct pack printed;
    size_t error_bytes;
    char last_words[LAST_WORDS_SIZE]; /* the last line of its standard error */
    bool words_complete;
};

static void unwatch(struct event **event)
{
    int descriptor = *event ? event_get_fd(*event) : -1;

    loop_free_event(*event);
    file_close(descriptor);
    *event = NULL;
}

/* Until it is reaped, its id cannot have passed to another group. */
static void kill_group(struct child *child)
{
    if (child->process > 0) {
        kill(-child->process, SIGKILL);
        kill(child->process, SIGKILL);
    }
    child->killed = true;
    file_close(child->input);
    child->input = -1;
    unwatch(&child->output);
    unwatch(&child->errors);
}

static void finish(struct child *child, struct round round)
{
    struct pack printed = child->printed;

    child->printed = (struct pack){0};
    child->asked = false;
    child->error_bytes = 0;
    event_del(child->deadline);
    pack_u8(&printed, '\0');
    round.output = (char *)printed.data;
    if (printed.failed)
        round = (struct round){ROUND_FAILED, .cause = strerror(ENOMEM)};
    else if (round.outcome == ROUND_DONE && strlen(round.output) + 1 < printed.size)
        round = (struct round){ROUND_FAILED, .cause = "it printed NUL bytes, not text"};
    child->ended(child->context, &round);
    pack_release(&printed);
}

static void fail(struct child *child, const char *cause)
{
    struct error whole;

    error_set(&whole, 0, "%s%s%s", cause, child->last_words[0] ? ", after saying: " : "",
              child->last_words);
    child->last_words[0] = '\0';
    kill_group(child);
    finish(child, (struct round){ROUND_FAILED, .cause = whole.text});
}

/* Both readers return whether there may be more at once. */

static bool read_errors(struct child *child)
{
    char bytes[4096];
    ssize_t got = child->errors ? read(event_get_fd(child->errors), bytes, sizeof bytes) : -1;

    for (ssize_t i = 0; i < got; i++) {
        size_t size = child->words_complete ? 0 : strlen(child->last_words);

        if (bytes[i] == '\n' || bytes[i] == '\r') {
            if (size > 0)
                log_debug("%s says: %s", child->launch->path, child->last_words);
            child->words_complete = true;
        } else if (size + 1 < LAST_WORDS_SIZE) {
            child->last_words[size] = bytes[i];
            child->last_words[size + 1] = '\0';
            child->words_complete = false;
        }
    }
    if (got == 0)
        unwatch(&child->errors);
    child->error_bytes += got > 0 ? got : 0;
    return got > 0 && child->error_bytes <= PLUGIN_MOST_OUTPUT_BYTES;
}

static bool read_output(struct child *child)
{
    char bytes[CHUNK_BYTES];
    ssize_t got = child->output ? read(event_get_fd(child->output), bytes, sizeof bytes) : -1;

    if (got > 0)
        pack_raw(&child->printed, bytes, got);
    if (got == 0)
        unwatch(&child->output);
    return got > 0 && child->printed.size <= PLUGIN_MOST_OUTPUT_BYTES && !child->printed.failed;
}

static bool fail_if_flooding(struct child *child)
{
    struct error cause;

    if (child->printed.size <= PLUGIN_MOST_OUTPUT_BYTES &&
        child->error_bytes <= PLUGIN_MOST_OUTPUT_BYTES)
        return false;
    error_set(&cause, 0, "it printed more than %d MiB", PLUGIN_MOST_OUTPUT_BYTES >> 20);
    fail(child, cause.text);
    return true;
}

/* Returns whether a host or the launcher has printed its closing line. */
static bool finish_if_answered(struct child *child)
{
    char *text = (char *)child->printed.data;
    size_t size = child->printed.size;

    if (!child->asked || size == 0 || text[size - 1] != '\n')
        return false;

    const char *before = memrchr(text, '\n', size - 1);
    const char *line = before ? before + 1 : text;
    struct error last;
    error_set(&last, 0, "%.*s", (int)(text + size - 1 - line), line);

    if (starts_with(last.text, REPLY_FAILED)) {
        child->last_words[0] = '\0';
        fail(child, last.text + strlen(REPLY_FAILED));
    } else if (strcmp(last.text, REPLY_NOTHING) == 0) {
        kill_group(child);
        finish(child, (struct round){ROUND_NOTHING});
    } else if (strcmp(last.text, REPLY_DONE) == 0) {
        child->printed.size = line - text;
        child->last_words[0] = '\0';
        finish(child, (struct round){ROUND_DONE});
    } else {
        return false;
    }
    return true;
}

static void on_output(evutil_socket_t pipe UNUSED, short what UNUSED, void *context)
{
    struct child *child = context;

    read_output(child);
    if (!fail_if_flooding(child) && child->launch->resident)
        finish_if_answered(child);
}

static void on_errors(evutil_socket_t pipe UNUSED, short what UNUSED, void *child)
{
    read_errors(child);
    fail_if_flooding(child);
}

static void on_exit_of_process(evutil_socket_t process UNUSED, short what UNUSED, void *context)
{
    struct child *child = context;
    bool expected = child->killed;
    struct error cause;
    int status = 0;

    while (read_output(child) || read_errors(child))
        continue;
    kill_group(child);
    waitpid(child->process, &status, 0);
    child->process = 0;
    unwatch(&child->exit);

    bool may_have_answered =
        child->launch->resident || (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_LAUNCHED);
    if (expected || fail_if_flooding(child) || (may_have_answered && finish_if_answered(child)))
        return;
    if (status == 0 && !child->launch->resident) {
        finish(child, (struct round){ROUND_DONE});
        return;
    }
    if (WIFSIGNALED(status))
        error_set(&cause, 0, "it died of signal %d (%s)", WTERMSIG(status),
                  strsignal(WTERMSIG(status)));
    else
        error_set(&cause, 0, "it exited with status %d", WEXITSTATUS(status));
    fail(child, cause.text);
}

static void on_deadline(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct child *child = context;

    if (!child->cause.text[0])
        error_set(&child->cause, 0, "it took longer than its timeout of %g s",
                  child->launch->timeout);
    fail(child, child->cause.text);
}

/* Takes over `descriptor`. */
static struct event *watch(struct child *child, int descriptor, event_callback_fn callback)
{
    struct event *event =
        descriptor >= 0 && fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0
            ? event_new(child->base, descriptor, EV_READ | EV_PERSIST, callback, child)
            : NULL;

    if (event && event_add(event, NULL) == 0)
        return event;
    loop_free_event(event);
    file_close(descriptor);
    return NULL;
}

static int spawn(struct child *child, const int theirs[STREAMS])
{
    char *const *arguments = child->launch->arguments;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;

    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < STREAMS; stream++)
        posix_spawn_file_actions_adddup2(&actions, theirs[stream], stream);

    int code = posix_spawn(&child->process, arguments[0], &actions, &attributes, arguments,
                           child->launch->environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = code;
    if (code == 0)
        return 0;
    child->process = 0;
    return -1;
}

static int start(struct child *child, struct error *error)
{
    const struct launch *launch = child->launch;
    int input[2] = {-1, -1}, output[2] = {-1, -1}, errors[2] = {-1, -1};
    int status = 0;

    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
        pipe2(errors, O_CLOEXEC) < 0 || spawn(child, (int[]){input[0], output[1], errors[1]}) < 0)
        status = error_system(error, "cannot run %s", launch->arguments[0]);
    file_close(input[0]);
    file_close(output[1]);
    file_close(errors[1]);

    child->killed = false;
    child->last_words[0] = '\0';
    child->input = input[1];
    child->output = watch(child, output[0], on_output);
    child->errors = watch(child, errors[0], on_errors);
    if (status < 0)
        return -1;
    child->exit = watch(child, pidfd_of(child->process), on_exit_of_process);
    if (child->exit && child->output && child->errors &&
        fcntl(child->input, F_SETFL, O_NONBLOCK) == 0)
        return 0;
    error_system(error, "cannot watch its process");
    kill_group(child);
    if (!child->exit) {
        waitpid(child->process, NULL, 0);
        child->process = 0;
    }
    return -1;
}

static int send_request(struct child *child, const char *request, struct error *error)
{
    if (child->process > 0 && child->killed)
        return error_set(error, EBUSY, "its last process was killed, and has still not ended");
    if (child->process == 0 && start(child, error) < 0)
        return -1;

    /* If a host has died, its exit tells more than the broken pipe. */
    if (child->launch->resident) {
        file_write_all(child->input, request, strlen(request));
    } else {
        file_close(child->input);
        child->input = -1;
    }
    return 0;
}

void child_ask(struct child *child, const char *request)
{
    child->asked = true;
    child->cause.text[0] = '\0';

    bool sent = send_request(child, request, &child->cause) == 0;
    if (!sent)
        kill_group(child);
    loop_after(child->deadline, sent ? child->launch->timeout : 0);
}

struct child *child_create(struct event_base *base, struct launch *launch, child_callback *ended,
                           void *context)
{
    struct child *child = launch ? malloc(sizeof *child) : NULL;

    if (!child) {
        launch_destroy(launch);
        return NULL;
    }
    *child = (struct child){
        .base = base, .launch = launch, .ended = ended, .context = context, .input = -1};
    child->deadline = evtimer_new(base, on_deadline, child);
    if (child->deadline)
        return child;
    child_destroy(child);
    return NULL;
}

static void await_exit(const struct child *child)
{
    poll(&(struct pollfd){event_get_fd(child->exit), POLLIN}, 1, FAREWELL_MILLISECONDS);
}

void child_destroy(struct child *child)
{
    if (!child)
        return;
    file_close(child->input);
    child->input = -1;
    if (child->process > 0 && child->launch->resident && !child->killed)
        await_exit(child);
    kill_group(child);
    if (child->process > 0) {
        await_exit(child);
        waitpid(child->process, NULL, WNOHANG);
    }
    unwatch(&child->exit);
    loop_free_event(child->deadline);
    pack_release(&child->printed);
    launch_destroy(child->launch);
    free(child);
}
