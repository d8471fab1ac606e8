#include "follow/follow.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "command/command.h"
#include "control/client/query.h"
#include "control/job/wrapping.h"
#include "follow/bar.h"
#include "follow/interrupts.h"
#include "follow/report.h"

enum { TASKS_A_TURN = 4096, PARTING_SECONDS = 30 };

static const double bar_delay = 0.3, bar_interval = 0.1, logged_bar_interval = 1;
static const double shortest_wait = 0.05;

struct follow {
    const struct follow_options *options;
    struct client *client;
    struct target target; /* when attached */
    struct input *input;  /* NULL once it has ended */
    struct joblog *joblog;
    struct screen screen;
    struct printer printer;
    struct report report;

    enum { FOLLOWING, CANCELLING, DETACHING, FINISHED } phase;
    double deadline; /* of that phase */
    bool accepted, stored;
    bool input_waits, input_failed;
    struct follow_ending ending;

    struct client_progress progress;
    bool bar_is_stale;
    double next_bar;
};

bool follow_read_option(struct follow_options *options, int option, const char *value)
{
    if (option == 'k')
        options->watch_flags |= WATCH_IN_ORDER;
    else if (option == FOLLOW_TAG)
        options->tag = TAG_ARGUMENTS;
    else if (option == FOLLOW_JOBLOG)
        options->joblog_path = value;
    else if (option == FOLLOW_BAR || option == FOLLOW_NO_BAR)
        options->bar = option == FOLLOW_BAR ? BAR_ALWAYS : BAR_NEVER;
    else if (option == FOLLOW_SILENT)
        options->silent = true;
    else
        return false;
    return true;
}

static void give_up(struct follow *follow, const char *why)
{
    screen_say(&follow->screen, "%s", why);
    follow->ending.status = EXIT_CANNOT_RUN;
    follow->phase = FINISHED;
}

static void cancel(struct follow *follow)
{
    follow->phase = CANCELLING;
    follow->deadline = clock_monotonic() + PARTING_SECONDS;
    follow->input = NULL;
    client_cancel(follow->client);
    client_wait(follow->client, NULL, 0, 0); /* sends it, before a write can block */
}

/* The job goes on alone, once the dispatcher has all its tasks. */
static void detach(struct follow *follow)
{
    follow->phase = DETACHING;
    follow->deadline = clock_monotonic() + PARTING_SECONDS;
}

bool follow_signal_tasks(const struct client *client, int signal)
{
    json_t *query = json_pack("{ss sI si}", "op", "kill", "job", (json_int_t)client_job_id(client),
                              "signal", signal);
    json_t *answer = client_query(client_socket(client), query, NULL);
    bool reached = json_integer_value(json_object_get(answer, "signalled")) > 0;

    json_decref(answer);
    return reached;
}

static void take_signal(struct follow *follow, int number)
{
    if (number == SIGUSR1 || number == SIGUSR2) {
        follow_signal_tasks(follow->client, number);
        return;
    }
    if (follow->phase == DETACHING && number == SIGHUP)
        return; /* the terminal and the shell each send one */
    if (!follow->ending.signal || follow->phase == DETACHING)
        follow->ending.signal = number;
    if (follow->phase == CANCELLING || follow->options->role == FOLLOW_ONLOOKER)
        follow->phase = FINISHED;
    else if (number == SIGHUP && follow->options->role == FOLLOW_OWNER)
        detach(follow);
    else
        cancel(follow);
}

/* If the reader has left, as `head` does, the job is cancelled. If the disk is full, the job goes
 * on, so that its work is not wasted. */
static void take_write_failure(struct follow *follow, int code, const char *why)
{
    if (code == EPIPE) {
        take_signal(follow, SIGPIPE);
        return;
    }
    screen_say(&follow->screen, "%s", why);
    follow->ending.status = EXIT_CANNOT_RUN;
    if (follow->options->role == FOLLOW_OWNER)
        detach(follow);
    else if (follow->options->role == FOLLOW_TIED)
        cancel(follow);
    else
        follow->phase = FINISHED;
}

/* With nothing left to cancel or to detach from, only the ending changes. */
static void take_last_write_failure(struct follow *follow, int code, const char *why)
{
    if (follow->ending.status == EXIT_CANNOT_RUN || follow->ending.signal)
        return;
    if (code == EPIPE)
        follow->ending.signal = SIGPIPE;
    else
        give_up(follow, why);
}

/* A task is logged only once its output is written, so that a resumed run loses none. */
static void flush(struct follow *follow)
{
    struct error error;

    screen_flush(&follow->screen);
    if (follow->screen.failure) {
        error_set(&error, follow->screen.failure, "cannot write the output: %s",
                  strerror(follow->screen.failure));
    } else if (!follow->joblog || !follow->accepted || joblog_flush(follow->joblog, &error) == 0) {
        return;
    }
    follow->joblog = NULL;
    if (errno != EINTR && follow->phase == FOLLOWING)
        take_write_failure(follow, errno, error.text);
    else if (errno != EINTR && follow->phase == FINISHED)
        take_last_write_failure(follow, errno, error.text);
}

static enum input_status feed_one(struct follow *follow, struct error *error)
{
    struct input_task task;
    enum input_status status = input_next(follow->input, &task, error);

    /* The signal may also have ended the writer of a pipe, in the middle of a line. */
    if (interrupts_are_pending() && input_pipe(follow->input) >= 0)
        return INPUT_WAITING;
    if (status != INPUT_READY || joblog_has(follow->joblog, task.number))
        return status;
    if (client_add_task(follow->client, task.number, task.arguments, error) < 0)
        return INPUT_FAILED;
    if (client_spec(follow->client)->flags & JOB_LIVE)
        printer_note_task(&follow->printer, task.arguments);
    return INPUT_READY;
}

static bool wants_input(const struct follow *follow)
{
    return follow->input && client_wants_tasks(follow->client);
}

static void feed(struct follow *follow)
{
    enum input_status status = INPUT_READY;
    struct error error;

    if (!follow->input || (follow->phase == DETACHING && input_pipe(follow->input) >= 0))
        return;
    for (int i = 0; i < TASKS_A_TURN && status == INPUT_READY && wants_input(follow); i++)
        status = feed_one(follow, &error);
    follow->input_waits = status == INPUT_WAITING;
    if (status == INPUT_FAILED) {
        screen_say(&follow->screen, "%s", error.text);
        follow->input_failed = true;
    }
    if (status == INPUT_FAILED || status == INPUT_ENDED) {
        client_close_input(follow->client);
        follow->input = NULL;
    }
}

static void take_result(struct follow *follow, const struct client_result *result)
{
    const Pb__JobSpec *spec = client_spec(follow->client);
    int code = result->outcome == TASK_EXITED      ? (int)result->code
               : result->outcome == TASK_SIGNALLED ? 128 + (int)result->code
                                                   : 0;

    printer_end_task(&follow->printer, result->index);
    if (code > follow->ending.highest_code)
        follow->ending.highest_code = code;
    if (result->outcome == TASK_CANCELLED)
        return;
    if (!task_succeeded(result->outcome, result->code) && !follow->options->silent)
        report_failure(&follow->report, follow->client, result);
    if (follow->joblog)
        joblog_add(follow->joblog, result, report_command(&follow->report, spec, result));
}

static void take_end(struct follow *follow, const struct client_end *end)
{
    bool wanted = !follow->options->silent || end->state == JOB_UNRUNNABLE;

    if (wanted && follow->accepted && follow->ending.signal != SIGPIPE)
        report_end(&follow->report, client_job_id(follow->client), end);
    if (follow->ending.status == EXIT_DONE && !follow->options->ignores_outcome)
        follow->ending.status = follow->input_failed ? EXIT_CANNOT_RUN : report_exit_status(end);
    follow->phase = FINISHED;
}

static void take_event(struct follow *follow, const struct client_event *event)
{
    follow->accepted |= event->type == CLIENT_ACCEPTED;
    follow->stored |= event->type == CLIENT_STORED;
    if (event->type == CLIENT_ENDED)
        take_end(follow, &event->end);
    if (follow->phase == DETACHING)
        return;
    switch (event->type) {
    case CLIENT_ACCEPTED:
        if (follow->options->tag == TAG_ARGUMENTS &&
            client_spec(follow->client)->kind == JOB_EVERYWHERE)
            follow->printer.tag_kind = TAG_NODE;
        break;
    case CLIENT_OUTPUT:
        printer_take(&follow->printer, &event->output);
        break;
    case CLIENT_RESULT:
        take_result(follow, event->result);
        break;
    case CLIENT_PROGRESS:
        follow->progress = event->progress;
        follow->bar_is_stale = true;
        break;
    case CLIENT_NOTICE:
        screen_say(&follow->screen, "%s", event->notice);
        break;
    default:
        break;
    }
}

static void take_events(struct follow *follow)
{
    struct client_event event;
    struct error error;
    int status = 0;

    while (follow->phase != FINISHED && (status = client_next(follow->client, &event, &error)) > 0)
        take_event(follow, &event);
    if (status < 0) {
        follow->ending.unanswered = errno == ETIMEDOUT || errno == EPROTO;
        give_up(follow, error.text);
    }
}

/* Returns the seconds until it is due again. */
static double update_bar(struct follow *follow, double now)
{
    bool at_terminal = follow->screen.is_terminal[STREAM_ERRORS];
    bool typing = follow->input && isatty(input_pipe(follow->input));
    bool current = follow->screen.status_shown && !follow->bar_is_stale;
    char line[BAR_SIZE];

    if (follow->options->bar == BAR_NEVER ||
        (follow->options->bar == BAR_AT_TERMINAL && !at_terminal) || typing || current ||
        follow->progress.tasks == 0 || follow->phase != FOLLOWING)
        return INFINITY;
    if (now < follow->next_bar)
        return follow->next_bar - now;

    unsigned width = screen_status_width(&follow->screen);
    if (width > 0) {
        bar_format(line, width, client_job_id(follow->client), &follow->progress);
        screen_show_status(&follow->screen, line);
    }
    follow->bar_is_stale = false;
    follow->next_bar = now + (at_terminal ? bar_interval : logged_bar_interval);
    return INFINITY;
}

static void check_parting(struct follow *follow, double now)
{
    uintmax_t job = client_job_id(follow->client);
    bool cut_off = follow->input && input_pipe(follow->input) >= 0;

    if (follow->phase == FOLLOWING && follow->accepted && now >= follow->deadline) {
        screen_say(&follow->screen, "job %ju has not ended in time; it goes on", job);
        follow->ending.status = EXIT_TIMED_OUT;
        follow->phase = FINISHED;
    } else if (follow->phase == DETACHING && follow->accepted && (follow->stored || cut_off)) {
        screen_say(&follow->screen, "job %ju goes on%s; `vagus attach %ju` picks it up", job,
                   cut_off ? " with the tasks that it has so far" : "", job);
        follow->phase = FINISHED;
    } else if (follow->phase == DETACHING && now > follow->deadline) {
        give_up(follow, "the dispatcher has not confirmed that it has all the job's tasks");
    } else if (follow->phase == CANCELLING && now > follow->deadline) {
        give_up(follow, "the dispatcher has not confirmed that the job is over; see `vagus jobs`");
    }
}

static void run(struct follow *follow, int signals)
{
    while (follow->phase != FINISHED) {
        double now = clock_monotonic();
        double seconds = follow->phase == FOLLOWING ? update_bar(follow, now) : 1;

        seconds = fmin(seconds, fmax(follow->deadline - now, shortest_wait));
        feed(follow);

        struct pollfd others[] = {{signals, POLLIN, 0}, {-1, POLLIN, 0}};
        if (wants_input(follow) && follow->phase == FOLLOWING)
            others[1].fd = input_pipe(follow->input);
        if (wants_input(follow) && !follow->input_waits)
            seconds = 0;
        client_wait(follow->client, others, 2, seconds);
        take_events(follow);
        flush(follow);
        for (int number; follow->phase != FINISHED && (number = interrupts_take());)
            take_signal(follow, number);
        check_parting(follow, now);
    }
}

static struct follow_ending follow_client(struct follow *follow)
{
    const struct follow_options *options = follow->options;
    struct error error;
    int signals = interrupts_catch(&error);

    if (signals < 0 || (follow->joblog && joblog_open(follow->joblog, &error) < 0))
        return (struct follow_ending){.status = command_failed(&error)};

    /* A step forwards the signal that warns its script of the time limit. */
    if (options->role != FOLLOW_ONLOOKER &&
        (getenv(WRAPPING_PLACES) || client_spec(follow->client)->within_job)) {
        interrupts_catch_also(SIGUSR1);
        interrupts_catch_also(SIGUSR2);
    }
    follow->printer = (struct printer){
        .screen = &follow->screen, .tag_kind = options->tag, .unbuffered = options->unbuffered};
    follow->report.screen = &follow->screen;
    follow->next_bar = clock_monotonic() + (options->bar == BAR_ALWAYS ? 0 : bar_delay);
    follow->deadline = options->deadline > 0 ? options->deadline : INFINITY;
    screen_open(&follow->screen);
    client_watch(follow->client, options->watch_flags,
                 follow->target.has_task ? follow->target.task : CONTROL_NONE);

    run(follow, signals);
    printer_close(&follow->printer);
    flush(follow);
    screen_close(&follow->screen);
    report_release(&follow->report);
    return follow->ending;
}

struct follow_ending follow_job(struct client *client, struct input *input, struct joblog *joblog,
                                const struct follow_options *options)
{
    return follow_client(
        &(struct follow){.options = options, .client = client, .input = input, .joblog = joblog});
}

struct follow_ending follow_attach(struct ask *ask, struct target target,
                                   const struct follow_options *options)
{
    struct follow follow = {.options = options, .target = target, .stored = true};
    struct follow_ending ending = {.status = EXIT_CANNOT_RUN, .unanswered = true};
    struct error error;

    if (ask_find(ask) < 0)
        return ending;
    if ((options->joblog_path &&
         !(follow.joblog = joblog_create(options->joblog_path, RESUME_NOTHING, &error))) ||
        !(follow.client =
              client_attach(ask->socket, target.job, options->expects_dispatcher, &error)))
        command_failed(&error);

    struct joblog *joblog = follow.joblog;
    if (follow.client)
        ending = follow_client(&follow);
    client_destroy(follow.client);
    joblog_destroy(joblog);
    return ending;
}

struct follow_ending follow_each(struct ask *ask, const uint64_t *jobs, size_t count,
                                 struct follow_options options)
{
    struct follow_ending worst = {.status = EXIT_DONE};

    for (size_t i = 0; i < count; i++) {
        struct follow_ending ending = follow_attach(ask, (struct target){.job = jobs[i]}, &options);

        if (ending.signal || ending.status > worst.status)
            worst = ending;
        if (ending.signal || ending.status == EXIT_TIMED_OUT || ending.unanswered)
            break;
        options.expects_dispatcher = true;
    }
    return worst;
}

int follow_exit(struct follow_ending ending)
{
    if (ending.signal)
        interrupts_die_of(ending.signal);
    return ending.status;
}
