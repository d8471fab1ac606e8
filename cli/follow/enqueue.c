#include "follow/enqueue.h"

#include <math.h>
#include <stdio.h>

#include "base/log.h"
#include "follow/interrupts.h"

enum { PATIENCE = 60 };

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

/* Whoever gets no job number expects that nothing runs. */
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

struct follow_ending enqueue(struct ask *ask, const Pb__JobSpec *spec, task_feeder *feed,
                             void *source, bool waits)
{
    struct error error;
    struct client *client = client_submit(ask->socket, spec, &error);

    if (!client)
        return (struct follow_ending){.status = command_failed(&error)};

    struct follow_ending ending = hand_over(client, feed, source);
    struct target target = {.job = client_job_id(client)};
    client_destroy(client);
    if (ending.status != EXIT_DONE)
        return ending;
    printf("%ju\n", (uintmax_t)target.job);
    fflush(stdout);
    return waits ? follow_attach(ask, target, &FOLLOW_WAITING) : ending;
}
