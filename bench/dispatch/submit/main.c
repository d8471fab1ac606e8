/* bench_submit [OPTION]...
 *
 * Submits separate jobs to the dispatcher of the current folder, each on a connection of its own,
 * and prints the highest of their numbers once all are stored. At SIGTERM it stops early.
 *
 *     --jobs N, --connections N   in all, and at once
 *     --wait                      a connection lasts until its job has succeeded
 *     --chain                     each job comes after the one before
 *     --users N                   they belong to so many users in turn; needs root
 *
 * The other options are the fields of struct workload. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "base/parse.h"
#include "control/control.h"
#include "control/job/outcome.h"
#include "control/state_folder.h"
#include "workload.h"

enum { FIRST_USER = 62000, MOST = 100 * 1000 * 1000 };
static const double BACKLOG_FULL_SECONDS = 0.001;

struct submitter {
    struct workload workload;
    long long jobs, connections, users;
    bool wait, chain;

    struct event_base *base;
    struct event *go_on;
    struct arena arena;
    struct client *clients;
    long long sent, accepted, done;
    uint64_t last_job;
    bool failed;
};

struct client {
    struct submitter *submitter;
    struct link *link;
    struct client *prev, *next;
};

static void fail(struct submitter *submitter, const char *why)
{
    log_error("after %lld jobs: %s", submitter->done, why);
    submitter->failed = true;
    event_base_loopbreak(submitter->base);
}

static void client_destroy(struct client *client)
{
    DL_DELETE(client->submitter->clients, client);
    link_destroy(client->link);
    free(client);
}

static void on_frame(void *context, uint16_t type UNUSED, struct unpack *body)
{
    struct client *client = context;
    struct submitter *submitter = client->submitter;

    arena_reset(&submitter->arena);

    const Pb__Frame *frame = message_unpack_frame(body, &submitter->arena);
    Pb__Frame__KindCase kind = frame ? frame->kind_case : PB__FRAME__KIND__NOT_SET;
    if (kind == PB__FRAME__KIND_ACCEPTED) {
        submitter->accepted++;
        if (frame->accepted->job > submitter->last_job)
            submitter->last_job = frame->accepted->job;
    } else if (kind == PB__FRAME__KIND_REFUSED) {
        fail(submitter, frame->refused->text);
    } else if (kind == PB__FRAME__KIND_ENDED && frame->ended->state != JOB_DONE) {
        fail(submitter, "a job has not succeeded");
    } else if (kind == PB__FRAME__KIND_ENDED || (kind == PB__FRAME__KIND_STORED &&
                                                 frame->stored->input_closed && !submitter->wait)) {
        submitter->done++;
        client_destroy(client);
    }
    event_active(submitter->go_on, EV_TIMEOUT, 0);
}

static void on_closed(void *context, const char *why)
{
    struct client *client = context;

    fail(client->submitter, why);
    client_destroy(client);
}

/* The dispatcher sees the user that we are at the moment of connecting. */
static int connect_as(uid_t user, struct error *error)
{
    if (seteuid(user) < 0)
        return error_system(error, "cannot become user %u", user);

    int socket = socket_connect_local(STATE_CONTROL_SOCKET, error);
    return seteuid(getuid()) < 0 ? error_system(error, "cannot return to our own user") : socket;
}

static int submit_next(struct submitter *submitter, struct error *error)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    uid_t user = submitter->users ? FIRST_USER + submitter->sent % submitter->users : getuid();
    struct client *client = calloc(1, sizeof *client);

    if (!client)
        return error_no_memory(error);

    int socket = connect_as(user, error);
    if (socket < 0) {
        free(client);
        return -1;
    }
    client->submitter = submitter;
    client->link = link_from_socket(submitter->base, socket, &handlers, client);
    DL_APPEND(submitter->clients, client);
    if (!client->link || workload_send(&submitter->workload, client->link, submitter->sent++, user,
                                       submitter->chain ? submitter->last_job : 0) < 0)
        return error_no_memory(error);
    if (submitter->wait)
        message_send(client->link, &(Pb__Watch){MESSAGE(watch), .flags = WATCH_NO_RESULTS});
    return 0;
}

static bool may_submit(const struct submitter *submitter)
{
    return submitter->sent < submitter->jobs &&
           submitter->sent - submitter->done < submitter->connections &&
           (!submitter->chain || submitter->accepted == submitter->sent);
}

static void on_go_on(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct submitter *submitter = context;
    struct error error;

    while (may_submit(submitter)) {
        if (submit_next(submitter, &error) == 0)
            continue;
        if (errno == EAGAIN)
            loop_after(submitter->go_on, BACKLOG_FULL_SECONDS);
        else
            fail(submitter, error.text);
        return;
    }
    if (submitter->done == submitter->jobs)
        event_base_loopbreak(submitter->base);
}

static int take_option(struct submitter *submitter, int letter, struct error *error)
{
    struct workload *workload = &submitter->workload;

    switch (letter) {
    case 'j':
        return parse_integer(optarg, 1, MOST, &submitter->jobs, error);
    case 'c':
        return parse_integer(optarg, 1, MOST, &submitter->connections, error);
    case 'u':
        return parse_integer(optarg, 0, 1000, &submitter->users, error);
    case 't':
        return parse_integer(optarg, 1, MOST, &workload->tasks, error);
    case 'p':
        return parse_integer(optarg, -MOST, MOST, &workload->priority, error);
    case 'C':
        return parse_integer(optarg, 1, MOST, &workload->cpus, error);
    case 's':
        return parse_duration(optarg, &workload->seconds, error);
    case 'T':
        return parse_duration(optarg, &workload->timeout, error);
    case 'P':
        workload->policy = optarg;
        return 0;
    case 'r':
        workload->requirement = optarg;
        return 0;
    case 'U':
        workload->resource = optarg;
        return 0;
    case 'm':
        workload->mixed = true;
        return 0;
    case 'w':
        submitter->wait = true;
        return 0;
    case 'a':
        submitter->chain = true;
        return 0;
    default:
        return error_set(error, EINVAL, "bench/dispatch/submit/main.c lists the options");
    }
}

static int run(struct submitter *submitter, int count, char **words, struct error *error)
{
    static const struct option OPTIONS[] = {{"jobs", required_argument, NULL, 'j'},
                                            {"connections", required_argument, NULL, 'c'},
                                            {"users", required_argument, NULL, 'u'},
                                            {"tasks", required_argument, NULL, 't'},
                                            {"priority", required_argument, NULL, 'p'},
                                            {"cpus", required_argument, NULL, 'C'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"timeout", required_argument, NULL, 'T'},
                                            {"policy", required_argument, NULL, 'P'},
                                            {"require", required_argument, NULL, 'r'},
                                            {"use", required_argument, NULL, 'U'},
                                            {"mixed", no_argument, NULL, 'm'},
                                            {"wait", no_argument, NULL, 'w'},
                                            {"chain", no_argument, NULL, 'a'},
                                            {0}};

    for (int letter; (letter = getopt_long(count, words, "", OPTIONS, NULL)) != -1;)
        if (take_option(submitter, letter, error) < 0)
            return -1;
    if (!(submitter->base = loop_create(error)))
        return -1;
    if (!(submitter->go_on = evtimer_new(submitter->base, on_go_on, submitter)))
        return error_no_memory(error);
    loop_after(submitter->go_on, 0);
    return loop_run(submitter->base, error);
}

int main(int count, char **words)
{
    struct submitter submitter = {.workload.tasks = 1, .jobs = 1, .connections = 256};
    struct error error;

    log_open("bench_submit");
    if (run(&submitter, count, words, &error) < 0) {
        log_error("%s", error.text);
        submitter.failed = true;
    }
    printf("%" PRIu64 "\n", submitter.last_job);
    for (struct client *client = submitter.clients, *following; client; client = following) {
        following = client->next;
        client_destroy(client);
    }
    loop_free_event(submitter.go_on);
    loop_destroy(submitter.base);
    arena_release(&submitter.arena);
    return submitter.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
