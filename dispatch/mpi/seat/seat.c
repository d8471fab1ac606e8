#include "mpi/seat/seat.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/link.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/acceptor.h"
#include "calls/request.h"
#include "control/job/outcome.h"
#include "control/ranks/seat.h"
#include "mpi/seat/child.h"
#include "mpi/seat/door.h"
#include "mpi/seat/launcher.h"
#include "mpi/seat/reach.h"

/* Hydra waits for ever for an agent that has failed, so the seats keep their own deadlines. */
static const double START_SECONDS = 60, GRACE_SECONDS = 3;

static const char NO_START[] = "MPI's launcher has not started the rank here within a minute";

enum { TAG_START_AGENT = 1, TAG_AGENT_ENDED = 2 };
enum { EXIT_FAILED = 1, EXIT_CANNOT_RUN = 2, EXIT_NOT_FOUND = 127 };

struct call {
    struct call *prev, *next;
    struct seat *seat;
    struct link *link;
    int agent_seat; /* whose agent it waits for, or -1 */
};

struct seat {
    char **program;
    struct event_base *base;
    struct vagus_group *seats;
    struct plan plan;
    struct pack environment; /* of the launcher and the agent */
    struct acceptor *door;
    struct bridge *bridge; /* or NULL */
    struct event *mail, *deadline;
    const char *overdue; /* what to say at the deadline */
    struct call *calls, *rank_call;
    struct child launcher, agent, rank;
    bool rank_called;
    int status; /* -1 until the seat is to end */
    bool deserting;
};

static void finish(struct seat *seat, int status)
{
    if (seat->status < 0)
        seat->status = status;
    event_base_loopbreak(seat->base);
}

/* Seat 0 ends the job in good order. Another gives it cause to, by going as a lost rank. */
static void give_up(struct seat *seat, int status, const char *why)
{
    log_error("%s: %s", vagus_node_of(seat->seats, vagus_rank(seat->seats)), why);
    seat->deserting = vagus_rank(seat->seats) > 0;
    finish(seat, status);
}

static void answer(struct call *call, int status)
{
    pack_u32(link_begin(call->link, DOOR_ENDED), status);
    link_end(call->link);
}

static void on_launcher_ended(void *seat, int status)
{
    finish(seat, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

/* The seat's own status cannot tell this: that of seat 0 is the launcher's. */
static void show_ending(struct seat *seat, enum task_outcome outcome, int code)
{
    struct pack *body = engine_begin(seat->seats->engine, RANK_SHOW_ENDING);

    pack_u32(body, (uint32_t)seat->plan.own_rank);
    pack_u32(body, outcome);
    pack_u32(body, (uint32_t)code);
    engine_end(seat->seats->engine);
}

static void on_rank_ended(void *context, int status)
{
    struct seat *seat = context;

    if (!seat->rank_call)
        return;
    if (WIFSIGNALED(status))
        show_ending(seat, TASK_SIGNALLED, WTERMSIG(status));
    else
        show_ending(seat, TASK_EXITED, WEXITSTATUS(status));
    answer(seat->rank_call, status);
}

static void check_mail_soon(struct seat *seat)
{
    event_active(seat->mail, EV_READ, 0); /* any call may have taken in messages */
}

static void on_agent_ended(void *context, int status)
{
    struct seat *seat = context;

    vagus_send(seat->seats, &(int32_t){status}, 1, VAGUS_INT32, 0, TAG_AGENT_ENDED);
    check_mail_soon(seat);
}

static void on_deadline(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct seat *seat = context;

    give_up(seat, EXIT_CANNOT_RUN, seat->overdue);
}

/* ---- Other seats ---- */

static void start_agent(struct seat *seat, const char *code)
{
    struct pack words = {0};
    struct error error = {"MPI's launcher wants a second agent on one host"};

    string_list_add(&words, "/bin/sh");
    string_list_add(&words, "-c");
    string_list_add(&words, code);
    if (seat->agent.pid || child_start(&seat->agent, seat->base, string_list_of(&words),
                                       string_list_of(&seat->environment), true, &error) < 0)
        give_up(seat, EXIT_CANNOT_RUN, error.text);
    pack_release(&words);
}

static void take_agents_end(struct seat *seat, int from, int status)
{
    struct call *call;

    DL_SEARCH_SCALAR(seat->calls, call, agent_seat, from);
    if (call)
        answer(call, status);
    if (status != 0) {
        seat->overdue = "MPI's agent has failed on another node; is the same MPI installed there?";
        loop_after(seat->deadline, GRACE_SECONDS);
    }
}

static void take_mail(struct seat *seat, const struct vagus_status *mail)
{
    void *data = calloc(mail->count + 1, sizeof(int64_t)); /* the widest type */

    if (!data || vagus_recv(seat->seats, data, mail->count, mail->type, mail->source, mail->tag, 0,
                            NULL) < 0)
        give_up(seat, EXIT_FAILED, "out of memory");
    else if (mail->tag == TAG_START_AGENT)
        start_agent(seat, data);
    else if (mail->tag == TAG_AGENT_ENDED)
        take_agents_end(seat, mail->source, *(int32_t *)data);
    free(data);
}

static void on_mail(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct seat *seat = context;
    bool leads = vagus_rank(seat->seats) == 0;
    struct vagus_status mail;

    while (seat->status < 0 &&
           vagus_probe(seat->seats, leads ? VAGUS_ANY_SOURCE : 0, VAGUS_ANY_TAG, 0, &mail) == 0)
        take_mail(seat, &mail);
    if (seat->status >= 0 || errno != EHOSTDOWN)
        return;
    if (!leads) {
        finish(seat, vagus_state_of(seat->seats, 0) == VAGUS_RANK_LEFT ? 0 : SEAT_DESERTED);
    } else if (mail.source > 0) {
        log_error("%s", vagus_last_error());
        finish(seat, EXIT_FAILED);
    } else {
        vagus_state_of(seat->seats, 0); /* alone, it must still take in the coordinator's news */
    }
}

/* ---- Stubs ---- */

static void call_for_agent(struct call *call, struct unpack *body)
{
    struct seat *seat = call->seat;
    const struct host *host = plan_find_host(&seat->plan, unpack_string(body));
    const char *code = unpack_string(body);

    if (!host) {
        give_up(seat, EXIT_CANNOT_RUN, "MPI's launcher wants a host that is not the job's");
        return;
    }
    call->agent_seat = host->seat;
    vagus_send(seat->seats, code, strlen(code), VAGUS_BYTE, host->seat, TAG_START_AGENT);
    check_mail_soon(seat);
}

static void call_for_rank(struct call *call, struct unpack *body)
{
    struct seat *seat = call->seat;
    struct pack words = {0}, environment = {0};
    struct error error = {"MPI's launcher has started this rank twice"};

    for (char **word = seat->program; *word; word++)
        string_list_add(&words, *word);
    launcher_add_rank_environment(&seat->plan, seat->bridge, string_list_unpack(body),
                                  &environment);
    if (!seat->rank_called && child_start(&seat->rank, seat->base, string_list_of(&words),
                                          string_list_of(&environment), false, &error) == 0) {
        seat->rank_call = call;
        engine_tell(seat->seats->engine, RANK_SHOW_PROCESS, seat->rank.pid);
    } else {
        log_error("%s: %s", vagus_node_of(seat->seats, vagus_rank(seat->seats)), error.text);
        show_ending(seat, TASK_EXITED, EXIT_NOT_FOUND);
        answer(call, W_EXITCODE(EXIT_NOT_FOUND, 0));
    }
    if (!seat->rank_called && seat->overdue == NO_START)
        event_del(seat->deadline);
    seat->rank_called = true;
    pack_release(&words);
    pack_release(&environment);
}

static void on_call_frame(void *call, uint16_t type, struct unpack *body)
{
    if (type == DOOR_AGENT)
        call_for_agent(call, body);
    else if (type == DOOR_RANK)
        call_for_rank(call, body);
}

/* The launcher ends a rank by ending its stub. */
static void on_call_closed(void *context, const char *why UNUSED)
{
    struct call *call = context;
    struct seat *seat = call->seat;

    if (call == seat->rank_call) {
        seat->rank_call = NULL;
        if (seat->rank.pid) {
            show_ending(seat, TASK_ABORTED, 0);
            kill(seat->rank.pid, SIGTERM);
        }
    }
    DL_DELETE(seat->calls, call);
    link_destroy(call->link);
    free(call);
}

static void on_knock(void *context, int socket, const struct address *peer UNUSED)
{
    static const struct link_handlers handlers = {.frame = on_call_frame, .closed = on_call_closed};
    struct seat *seat = context;
    struct call *call = door_check_user(socket, NULL) == 0 ? malloc(sizeof *call) : NULL;

    if (!call) {
        file_close(socket);
        return;
    }
    *call = (struct call){.seat = seat, .agent_seat = -1};
    call->link = link_from_socket(seat->base, socket, &handlers, call);
    if (call->link)
        DL_APPEND(seat->calls, call);
    else
        free(call);
}

/* ---- The seat's life ---- */

static int open_up(struct seat *seat, struct error *error)
{
    int door = door_open(seat->plan.doors, seat->plan.own_rank, error);

    if (door < 0)
        return -1;
    seat->door = acceptor_create(seat->base, door, on_knock, seat);
    seat->deadline = evtimer_new(seat->base, on_deadline, seat);
    seat->mail =
        event_new(seat->base, vagus_descriptor(seat->seats), EV_READ | EV_PERSIST, on_mail, seat);
    if (!seat->door || !seat->deadline || !seat->mail || event_add(seat->mail, NULL) < 0)
        return error_no_memory(error);
    return 0;
}

static int start_launcher(struct seat *seat, struct error *error)
{
    struct pack words = {0};
    int status = launcher_add_command(&seat->plan, &words, error);

    if (status == 0)
        status = child_start(&seat->launcher, seat->base, string_list_of(&words),
                             string_list_of(&seat->environment), true, error);
    pack_release(&words);
    return status;
}

static int prepare_children(struct seat *seat, struct error *error)
{
    if (seat->plan.is_bridged &&
        !(seat->bridge = bridge_create(seat->base, &seat->plan, seat->seats, error)))
        return -1;
    if (launcher_add_environment(&seat->plan, seat->bridge, &seat->environment, error) < 0)
        return -1;
    return vagus_rank(seat->seats) == 0 ? start_launcher(seat, error) : 0;
}

/* reach_check is also the barrier after which every door is open. */
static void take_part(struct seat *seat)
{
    const char *moves = getenv(SEAT_MOVES_VARIABLE);
    struct error error;
    int culprit = -1;

    if (plan_make(&seat->plan, seat->seats, &error) < 0 || open_up(seat, &error) < 0 ||
        reach_check(&seat->plan, seat->seats, moves && *moves == '1' ? &culprit : NULL, &error) <
            0 ||
        (culprit < 0 && prepare_children(seat, &error) < 0)) {
        give_up(seat, EXIT_CANNOT_RUN, error.text);
    } else if (culprit >= 0) {
        seat->status = culprit == seat->plan.own_host ? SEAT_UNREACHABLE : SEAT_CALLED_OFF;
    } else {
        loop_after(seat->deadline, START_SECONDS);
        check_mail_soon(seat);
        event_base_dispatch(seat->base);
    }
}

/* The worker ends the children that are left. */
static void release(struct seat *seat)
{
    while (seat->calls)
        on_call_closed(seat->calls, ""); // NOLINT(clang-analyzer-unix.Malloc): it unlinks first
    child_release(&seat->launcher);
    child_release(&seat->agent);
    child_release(&seat->rank);
    loop_free_event(seat->mail);
    loop_free_event(seat->deadline);
    acceptor_destroy(seat->door);
    bridge_destroy(seat->bridge);
    pack_release(&seat->environment);
    plan_release(&seat->plan);
    vagus_finalize(seat->seats);
    loop_destroy(seat->base);
}

int seat_run(char **program)
{
    struct seat seat = {.program = program,
                        .launcher = {.ended = on_launcher_ended, .context = &seat},
                        .agent = {.ended = on_agent_ended, .context = &seat},
                        .rank = {.ended = on_rank_ended, .context = &seat},
                        .overdue = NO_START,
                        .status = -1};
    struct error error;

    /* `vagus kill` reaches the seat with its rank, and these two are for the rank. */
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);
    seat.base = loop_create(&error);
    seat.seats = seat.base ? vagus_init(0) : NULL;
    if (!seat.seats) {
        log_error("%s", seat.base ? vagus_last_error() : error.text);
        _exit(EXIT_CANNOT_RUN);
    }
    take_part(&seat);
    if (seat.deserting)
        _exit(seat.status);
    release(&seat);
    return seat.status;
}
