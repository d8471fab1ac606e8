#include "dispatcher/clients/clients.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/state_folder.h"
#include "dispatcher/clients/session.h"

enum { MOST_DESCRIPTORS = 65536, OWN_DESCRIPTORS = 64, LOOK_UP_THREADS = 8 };
enum { MOST_CHANNELS = 250 * 1000 }; /* of one user */

/* What one user's sessions take. */
struct account {
    size_t descriptors, channels;
    UT_hash_handle hh;
    char user[USER_NAME_SIZE];
};

/* ---- Connections ---- */

static size_t descriptors_of(const struct session *session)
{
    return session->node ? 2 : 1; /* both ends of a tunnel are ours */
}

static struct account *account_of(struct clients *clients, const char user[USER_NAME_SIZE])
{
    struct account *account;

    HASH_FIND_STR(clients->accounts, user, account);
    if (account || !(account = calloc(1, sizeof *account)))
        return account;
    memcpy(account->user, user, sizeof account->user);
    HASH_ADD_STR(clients->accounts, user, account);
    if (!HASH_ADD_FAILED(account))
        return account;
    free(account);
    return NULL;
}

static void discharge(struct session *session)
{
    struct clients *clients = session->clients;
    struct account *account = session->account;

    if (!account)
        return;
    session->account = NULL;
    clients->descriptors -= descriptors_of(session);
    account->descriptors -= descriptors_of(session);
    if (account->descriptors == 0) {
        HASH_DEL(clients->accounts, account);
        free(account);
    }
}

void clients_remove(struct session *session)
{
    if (session->hh.tbl)
        HASH_DEL(session->clients->sessions, session);
    if (session != session->trunk) {
        session->account->channels--;
        return;
    }
    DL_DELETE2(session->clients->trunks, session, prev_trunk, next_trunk);
    discharge(session);
}

struct session *clients_add_channel(struct session *trunk, uint64_t channel, struct error *error)
{
    struct clients *clients = trunk->clients;

    if (trunk->account->channels == MOST_CHANNELS) {
        error_set(error, EMFILE, "%s follows %d jobs at once, which is the limit for one user",
                  trunk->user, MOST_CHANNELS);
        return NULL;
    }

    struct session *session = malloc(sizeof *session);
    if (session) {
        *session = (struct session){.clients = clients,
                                    .id = ++clients->last_session,
                                    .trunk = trunk,
                                    .channel = channel,
                                    .link = trunk->link,
                                    .send = trunk->send,
                                    .account = trunk->account,
                                    .trust = trunk->trust,
                                    .node = trunk->node,
                                    .ticket_job = trunk->ticket_job,
                                    .ticket_attempt = trunk->ticket_attempt};
        memcpy(session->user, trunk->user, sizeof session->user);
        session->account->channels++;
        HASH_ADD(hh, clients->sessions, id, sizeof session->id, session);
        HASH_ADD(by_channel, trunk->channels.others, channel, sizeof channel, session);
        if (session->hh.tbl && session->by_channel.tbl)
            return session;
        session_destroy(session);
    }
    error_no_memory(error);
    return NULL;
}

/* A user never holds more than are left, so some are always left for another. */
static void check_bounds(struct session *session)
{
    const struct clients *clients = session->clients;
    size_t taken = clients->descriptors + clients->state->nodes.by_index.count;
    struct error why;

    if (session->trust == TRUST_ADMIN ||
        taken + session->account->descriptors <= clients->most_descriptors)
        return;
    error_set(&why, EAGAIN, "%s has as many connections to the dispatcher as one user may",
              session->user);

    /* It closes in the loop's next turn. Until then a burst of these would count against others. */
    discharge(session);
    session_refuse(session, EAGAIN, why.text);
}

static void add(struct clients *clients, int socket, const char *user, enum trust trust,
                struct node *node)
{
    struct session *session = malloc(sizeof *session);

    if (!session) {
        file_close(socket);
        return;
    }
    *session = (struct session){.clients = clients,
                                .id = ++clients->last_session,
                                .trunk = session,
                                .trust = trust,
                                .node = node};
    DL_APPEND2(clients->trunks, session, prev_trunk, next_trunk);
    snprintf(session->user, sizeof session->user, "%s", user);
    session->link = link_from_socket(clients->base, socket, &SESSION_HANDLERS, session);
    if (session->link && (session->account = account_of(clients, session->user))) {
        session->account->descriptors += descriptors_of(session);
        clients->descriptors += descriptors_of(session);
        HASH_ADD(hh, clients->sessions, id, sizeof session->id, session);
    }
    if (!session->account || HASH_ADD_FAILED(session))
        session_destroy(session);
    else
        check_bounds(session);
}

bool clients_is_submit_host(const struct clients *clients, const struct node *node)
{
    return string_list_has(clients->settings.submit_hosts, node->name);
}

void clients_add_remote(struct clients *clients, int socket, const char *user, struct node *node)
{
    bool vouches =
        clients_is_submit_host(clients, node) || (node->is_of_head && clients->state->has_standby);

    add(clients, socket, user, vouches ? TRUST_USER : TRUST_NONE, node);
}

static void on_identified(void *clients, int socket, uid_t user, const char *name)
{
    add(clients, socket, name, user == 0 || user == geteuid() ? TRUST_ADMIN : TRUST_USER, NULL);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    struct clients *clients = context;

    user_identify(clients->offload, socket, on_identified, clients);
}

struct session *clients_find(const struct clients *clients, uint64_t id)
{
    struct session *session;

    HASH_FIND(hh, clients->sessions, &id, sizeof id, session);
    return session;
}

/* ---- News ---- */

static void on_change(void *context, const struct change *change)
{
    struct clients *clients = context;
    struct job *job = change->job;

    if (!job)
        return;
    relay_hear(change);
    if (job_has_ended(job) || (job->moving && !job->attempts))
        groups_destroy(job->groups);
    switch (change->event->kind_case) {
    case PB__EVENT__KIND_JOB_ENDED:
    case PB__EVENT__KIND_RECORD:
    case PB__EVENT__KIND_SPOOLED:
    case PB__EVENT__KIND_NOTICE:
        if (!job->has_news && (job->sessions || job->groups))
            job->has_news = state_check(job->state, array_push(&clients->news, job->id) == 0);
        break;
    default:
        break;
    }
}

void clients_flush(struct clients *clients)
{
    for (size_t i = 0; i < clients->news.count; i++) {
        struct job *job = jobs_find(clients->state, clients->news.items[i]);
        if (!job)
            continue;

        job->has_news = false;
        groups_catch_up(job);
        for (struct session *session = job->sessions; session; session = session->next)
            watch_continue(session);
    }
    clients->news.count = 0;
}

void clients_tick(struct clients *clients)
{
    groups_tick(clients);
    input_tick(clients);
    for (struct session *session = clients->trunks; session; session = session->next_trunk)
        if (session_renew_trust(session))
            watch_tick(session);
}

/* ---- Starting and stopping ---- */

static size_t descriptors_for_peers(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    size_t most = limit.rlim_cur < MOST_DESCRIPTORS ? limit.rlim_cur : MOST_DESCRIPTORS;
    return most - (most / 2 < OWN_DESCRIPTORS ? most / 2 : OWN_DESCRIPTORS);
}

static int start_listening(struct clients *clients, struct error *error)
{
    if (file_path(clients->path, error, "%s/" STATE_CONTROL_SOCKET, clients->settings.folder) < 0)
        return -1;

    int listener = socket_listen_local(clients->path, 0666, error);
    if (listener < 0)
        return -1;
    clients->acceptor = acceptor_create(clients->base, listener, on_accepted, clients);
    return clients->acceptor ? 0 : error_no_memory(error);
}

struct clients *clients_create(struct event_base *base, struct state *state, struct plan *plan,
                               struct store *store, const struct clients_settings *settings,
                               struct error *error)
{
    struct clients *clients = malloc(sizeof *clients);

    error_no_memory(error);
    if (!clients)
        return NULL;
    *clients = (struct clients){.settings = *settings,
                                .base = base,
                                .state = state,
                                .plan = plan,
                                .store = store,
                                .offload = offload_create(base, LOOK_UP_THREADS),
                                .most_descriptors = descriptors_for_peers(),
                                .earlier_attempts = state->last_attempt};
    ARRAY_EACH (entry, &state->jobs.all.entries)
        if (entry->job)
            input_note_unattended(clients, entry->job);
    if (clients->offload && start_listening(clients, error) == 0 &&
        state_subscribe(state, on_change, clients) == 0)
        return clients;
    clients_destroy(clients);
    return NULL;
}

/* Nothing is to hear any more that a task's wait has ended. */
static void drop_connection(struct session *trunk)
{
    struct session *session, *following;

    trunk->closed = trunk->awaits = false;
    HASH_ITER (by_channel, trunk->channels.others, session, following) {
        session->awaits = false;
        session_destroy(session);
    }
    session_destroy(trunk);
}

void clients_destroy(struct clients *clients)
{
    if (!clients)
        return;
    offload_destroy(clients->offload);
    groups_destroy_all(clients);
    while (clients->trunks)
        drop_connection(clients->trunks);
    if (clients->acceptor)
        unlink(clients->path);
    acceptor_destroy(clients->acceptor);
    input_release(clients);
    array_release(&clients->news);
    arena_release(&clients->frames);
    free(clients);
}
