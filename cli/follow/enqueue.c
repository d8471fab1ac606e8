#include "follow/enqueue.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "control/job/files.h"
#include "follow/interrupts.h"

enum { PATIENCE = 60, COURIER_PATIENCE = 24 * 3600, COURIER_PAUSE = 10 };

/* Returns 1 once the job is stored. */
static int take_events(struct client *client, struct error *error)
{
    struct client_event event;
    int status;

    while ((status = client_next(client, &event, error)) > 0) {
        if (event.type == CLIENT_STORED)
            return 1;
        if (event.type == CLIENT_NOTICE)
            log_info("%s", event.notice);
    }
    return status;
}

/* Cancels the job: a user who gets no job number expects that nothing runs. */
static void withdraw(struct client *client)
{
    client_cancel(client);
    client_wait(client, NULL, 0, 0);
}

static struct follow_ending hand_over(struct client *client, task_feeder *feed, void *source)
{
    struct error error;
    int signals = interrupts_catch(&error);
    int status = signals < 0 ? -1 : 0;

    client_set_patience(client, PATIENCE);
    while (status == 0 && !interrupts_are_pending()) {
        status = feed(source, client, &error);
        if (status == 0) {
            client_wait(client, &(struct pollfd){signals, POLLIN, 0}, 1, INFINITY);
            status = take_events(client, &error);
        }
    }
    if (status > 0)
        return (struct follow_ending){.status = EXIT_DONE};
    withdraw(client);
    if (status < 0)
        return (struct follow_ending){.status = command_failed(&error)};
    return (struct follow_ending){.status = EXIT_CANNOT_RUN, .signal = interrupts_take()};
}

/* Fails with EAGAIN while the user has all the connections that they may. */
static int serve_files(const char *socket, uint64_t job)
{
    struct client *client = client_attach(socket, job, true, NULL);
    struct client_event event = {0};
    int status = client ? 0 : -1;

    if (client) {
        client_set_patience(client, COURIER_PATIENCE);
        client_watch(client, WATCH_NO_RESULTS | WATCH_IN_BACKGROUND, CONTROL_NONE);
    }
    while (status == 0 && event.type != CLIENT_ENDED)
        status = client_await(client, &event, NULL);

    int cause = errno;
    client_destroy(client);
    errno = cause;
    return status;
}

static void leave_courier(const char *socket, uint64_t job)
{
    pid_t child = fork();

    if (child < 0)
        log_warning("cannot leave a process to copy the job's files; `vagus wait %ju` does that",
                    (uintmax_t)job);
    if (child > 0)
        waitpid(child, NULL, 0);
    if (child != 0)
        return;
    if (daemon(true, false) == 0) {
        interrupts_release();
        close_range(STDERR_FILENO + 1, ~0U, 0);
        while (serve_files(socket, job) < 0 && errno == EAGAIN)
            sleep(COURIER_PAUSE);
    }
    _exit(0);
}

struct follow_ending enqueue(struct ask *ask, struct job_request *request, task_feeder *feed,
                             void *source, const char *announcement, uint64_t *job)
{
    struct error error;
    struct client *client = request_submit(request, ask->socket, &error);

    if (!client)
        return (struct follow_ending){.status = command_failed(&error)};

    struct follow_ending ending = hand_over(client, feed, source);
    *job = client_job_id(client);
    client_destroy(client);
    if (ending.status != EXIT_DONE)
        return ending;
    if (announcement)
        printf("%s%ju\n", announcement, (uintmax_t)*job);
    fflush(stdout);
    if (files_need_courier(&request->spec))
        leave_courier(ask->socket, *job);
    return ending;
}

int enqueue_feed_ranks(void *source, struct client *client, struct error *error)
{
    struct ranks_feed *ranks = source;

    for (uint32_t rank = 0; rank < ranks->count; rank++)
        if (client_add_task(client, ranks->first.number + rank,
                            rank == 0 ? ranks->first.arguments : (struct string_list){0},
                            error) < 0)
            return -1;
    ranks->count = 0;
    client_close_input(client);
    return 0;
}
