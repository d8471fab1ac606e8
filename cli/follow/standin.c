#include "follow/standin.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/log.h"
#include "follow/interrupts.h"
#include "follow/report.h"

struct standin {
    struct client *client;
    struct feed *feed;
    struct follow_ending ending;
    bool ended, cancelled, has_result;
    bool is_raw;
    struct termios modes; /* from before that */
};

static bool is_null_device(int descriptor)
{
    struct stat own, null;

    return fstat(descriptor, &own) == 0 && S_ISCHR(own.st_mode) && stat("/dev/null", &null) == 0 &&
           own.st_rdev == null.st_rdev;
}

static Pb__WindowSize measure_window(void)
{
    struct winsize size = {.ws_row = 24, .ws_col = 80};

    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return (Pb__WindowSize){MESSAGE(window_size), .rows = size.ws_row, .columns = size.ws_col};
}

void standin_describe_input(Pb__TaskIo *io, Pb__WindowSize *window, bool terminal)
{
    io->reads_input = terminal || !is_null_device(STDIN_FILENO);
    if (terminal) {
        *window = measure_window();
        io->terminal = window;
    }
}

static bool has_terminal(const struct standin *standin)
{
    const Pb__TaskIo *io = client_spec(standin->client)->io;

    return io && io->terminal;
}

static void set_raw(struct standin *standin, bool raw)
{
    if (raw == standin->is_raw || (raw && tcgetattr(STDIN_FILENO, &standin->modes) < 0))
        return;

    struct termios modes = standin->modes;
    if (raw)
        cfmakeraw(&modes);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
    standin->is_raw = raw;
}

static void cancel(struct standin *standin, int signal)
{
    standin->ended = standin->cancelled; /* the second time, do not wait */
    standin->cancelled = true;
    standin->ending.signal = standin->ending.signal ? standin->ending.signal : signal;
    client_cancel(standin->client);
}

static void take_signal(struct standin *standin, int number)
{
    bool is_fatal = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;

    if (number == SIGWINCH) {
        if (has_terminal(standin))
            feed_resize(standin->feed, measure_window());
    } else if (number == SIGTSTP) {
        set_raw(standin, false);
        follow_signal_tasks(standin->client, SIGSTOP);
        raise(SIGSTOP);
        follow_signal_tasks(standin->client, SIGCONT);
    } else if (!follow_signal_tasks(standin->client, number) && is_fatal) {
        cancel(standin, number);
    }
}

static int write_all(int descriptor, const uint8_t *bytes, size_t size)
{
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written) {
        if ((written = write(descriptor, bytes, size)) >= 0)
            continue;
        if (errno != EAGAIN && errno != EINTR)
            return -1;
        written = 0;
        poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
    }
    return 0;
}

static void take_output(struct standin *standin, const struct client_output *output)
{
    int descriptor = output->stream == STREAM_OUTPUT ? STDOUT_FILENO : STDERR_FILENO;

    if (standin->cancelled || write_all(descriptor, output->data, output->size) == 0)
        return;
    if (errno != EPIPE)
        log_error("cannot write the output: %s", strerror(errno));
    cancel(standin, errno == EPIPE ? SIGPIPE : 0);
}

static void take_result(struct standin *standin, const struct client_result *result)
{
    char text[REPORT_OUTCOME_SIZE];

    standin->has_result = true;
    if (standin->cancelled)
        return;
    set_raw(standin, false);
    if (result->outcome == TASK_EXITED) {
        standin->ending.status = (int)result->code;
    } else if (result->outcome == TASK_SIGNALLED) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* the task's core is the one to keep */
        standin->ending.signal = (int)result->code;
    } else {
        log_error("%s%s%s", result->node, result->node[0] ? ": " : "",
                  report_outcome(standin->client, result, text));
        standin->ending.status =
            result->outcome == TASK_TIMED_OUT ? EXIT_TIMED_OUT : EXIT_TASK_FAILED;
    }
}

static void take_event(struct standin *standin, const struct client_event *event)
{
    /* Do not report nodes that are left out: a build would repeat that for each of a thousand
     * calls. */
    if (event->type == CLIENT_NOTICE && !strstr(event->notice, " is left out: ") &&
        !strstr(event->notice, " has no fresh metrics"))
        log_info("%s", event->notice);
    else if (event->type == CLIENT_OUTPUT)
        take_output(standin, &event->output);
    else if (event->type == CLIENT_RESULT)
        take_result(standin, event->result);
    else if (event->type == CLIENT_ENDED && !standin->has_result && !standin->cancelled)
        log_error("job %ju did not run: %s", (uintmax_t)client_job_id(standin->client),
                  event->end.why);
    standin->ended |= event->type == CLIENT_ENDED;
}

static int follow(struct standin *standin, int signals, struct error *error)
{
    struct client_event event;
    int status = 0;

    while (status == 0 && !standin->ended) {
        client_wait(standin->client, &(struct pollfd){signals, POLLIN, 0}, 1, INFINITY);
        while (!standin->ended && (status = client_next(standin->client, &event, error)) > 0)
            take_event(standin, &event);
        for (int number; !standin->ended && (number = interrupts_take());)
            take_signal(standin, number);

        /* Wait until the task runs, so that Ctrl-C can still cancel the wait. */
        if (has_terminal(standin) && !standin->has_result && standin->feed->was_asked)
            set_raw(standin, true);
    }
    return status < 0 ? -1 : 0;
}

struct follow_ending standin_run(struct client *client, struct feed *feed)
{
    static const int passed[] = {SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGWINCH};
    struct standin standin = {client, feed, .ending.status = EXIT_CANNOT_RUN};
    struct error error;
    int signals = interrupts_catch(&error);

    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        interrupts_catch_also(passed[i]);
    client_watch(client, 0, CONTROL_NONE);

    int status = signals < 0 ? -1 : follow(&standin, signals, &error);
    set_raw(&standin, false);
    if (status < 0)
        command_failed(&error);
    return standin.ending;
}
