#include "jobs/client.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "control/client/query.h"

struct vagus_client *vagus_connect(const char *folder)
{
    struct vagus_client *client = calloc(1, sizeof *client);

    if (!client) {
        error_no_memory(last_error());
        return NULL;
    }
    if (client_find(folder, client->folder, last_error()) < 0 ||
        !(client->hub = hub_create(client->folder, false, last_error()))) {
        free(client);
        return NULL;
    }
    *strrchr(client->folder, '/') = '\0';
    return client;
}

void vagus_disconnect(struct vagus_client *client)
{
    if (!client)
        return;
    while (client->jobs)
        vagus_job_release(client->jobs); // NOLINT(clang-analyzer-unix.Malloc): that unlinks it
    while (events_take(client))
        ;
    hub_destroy(client->hub);
    free(client);
}

const char *vagus_client_folder(const struct vagus_client *client)
{
    return client->folder;
}

void client_rearm(struct vagus_client *client)
{
    int saved_errno = errno;

    hub_rearm(client->hub, client->events != NULL);
    errno = saved_errno;
}

int vagus_client_descriptor(struct vagus_client *client)
{
    int descriptor = hub_descriptor(client->hub, last_error());

    client_rearm(client);
    return descriptor;
}

static void fail_all(struct vagus_client *client, const char *why)
{
    int cause = errno;

    for (struct vagus_job *job = client->jobs; job; job = job->next) {
        errno = cause;
        if (job->channel)
            job_fail(job, why);
    }
}

void client_turn(struct vagus_client *client, double seconds)
{
    struct client_event event;
    struct client *channel;
    struct error error;

    client->submitted_in_turn = 0;
    hub_wait(client->hub, NULL, 0, seconds);
    for (int status; (status = hub_next(client->hub, &channel, &event, &error)) != 0;) {
        if (status < 0 && !channel)
            fail_all(client, error.text);
        else if (status < 0)
            job_fail(client_owner(channel), error.text);
        else if (channel)
            job_take_event(client_owner(channel), &event);
        else
            events_add(client, (struct vagus_event){VAGUS_EVENT_NOTICE, .text = event.notice});
    }
}

int client_turn_until(struct vagus_client *client, bool (*is_met)(const void *context),
                      const void *context, double timeout, const char *what)
{
    double deadline = deadline_after(timeout);

    for (bool in_time = true; in_time && !is_met(context); in_time = clock_monotonic() < deadline)
        client_turn(client, deadline - clock_monotonic());
    client_rearm(client);
    return is_met(context) ? 0
                           : error_set(last_error(), ETIMEDOUT, "%s within %g s", what, timeout);
}

static bool has_event_or_expects_none(const void *context)
{
    const struct vagus_client *client = context;

    return client->events || client->channels == 0;
}

int vagus_next_event(struct vagus_client *client, double timeout, const struct vagus_event **event)
{
    /* Otherwise nothing would read the news that keeps the descriptor readable. */
    if (!client->events && client->channels == 0)
        client_turn(client, 0);

    int status =
        client_turn_until(client, has_event_or_expects_none, client, timeout, "no event came");
    *event = events_take(client);
    client_rearm(client);
    return *event ? 1 : status;
}
