#include "keeper/keeper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/thread.h"
#include "control/ranks/protocol.h"
#include "keeper/entry.h"
#include "keeper/meeting.h"
#include "keeper/tunnel.h"

struct keeper {
    struct event_base *base;
    struct entry entry;
    struct credentials credentials;
    struct session *session; /* NULL once it is lost */
    struct link *program;    /* NULL once it has closed */
    struct meetings *meetings;
    struct rank_tunnels tunnels;
    bool stopping;
    bool started;
    pthread_t thread;
};

static void stop_if_due(struct keeper *keeper)
{
    if (!keeper->stopping || (keeper->entry.hosted && local_job_running(keeper->entry.hosted) > 0))
        return;
    if (keeper->program)
        link_finish(keeper->program, "stopped");
    else
        event_base_loopexit(keeper->base, NULL); /* not a break: libevent closes sockets late */
}

static void begin_to_stop(struct keeper *keeper)
{
    tunnel_close_all(&keeper->tunnels);
    meetings_destroy(keeper->meetings);
    session_destroy(keeper->session);
    keeper->meetings = NULL;
    keeper->session = NULL;
    keeper->stopping = true;
    stop_if_due(keeper);
}

static void on_child_ended(void *keeper, uint32_t member UNUSED, enum task_outcome outcome UNUSED,
                           uint32_t code UNUSED)
{
    stop_if_due(keeper);
}

static void on_program_frame(void *context, uint16_t type, struct unpack *body)
{
    struct keeper *keeper = context;

    if (type == KEEPER_STOP) {
        begin_to_stop(keeper);
    } else if (type == KEEPER_TUNNEL) {
        tunnel_open(&keeper->tunnels, keeper->session, body);
    } else if (keeper->session && type == KEEPER_CONNECT) {
        meetings_arrange(keeper->meetings, unpack_u32(body));
    } else if (keeper->session) {
        pack_raw(session_begin(keeper->session, type), body->next, body->left);
        session_end(keeper->session);
    }
}

static void on_program_closed(void *context, const char *why UNUSED)
{
    struct keeper *keeper = context;

    link_destroy(keeper->program);
    keeper->program = NULL;
    begin_to_stop(keeper);
}

static bool take_welcome(struct credentials *credentials, struct unpack body)
{
    size_t size;

    credentials->member = unpack_u32(&body);

    const uint8_t *secret = unpack_bytes(&body, &size);
    if (size == KEY_SIZE)
        memcpy(credentials->secret.secret, secret, KEY_SIZE);
    return size == KEY_SIZE;
}

static void on_session_frame(void *context, uint16_t type, struct unpack *body)
{
    struct keeper *keeper = context;
    struct unpack note = *body;
    uint32_t sender = unpack_u32(&note);

    if (type == RANK_WELCOME && !take_welcome(&keeper->credentials, *body)) {
        body->failed = true;
        return;
    }
    if (type != RANK_FORWARDED)
        link_send(keeper->program, type, body->next, body->left);
    if (type == RANK_FORWARDED && unpack_u8(&note) == NOTE_TUNNEL)
        tunnel_accept(&keeper->tunnels, sender, &note);
    else
        meetings_take_frame(keeper->meetings, type, body);
}

static void on_session_closed(void *context, const char *why)
{
    struct keeper *keeper = context;

    pack_string(link_begin(keeper->program, KEEPER_CUT_OFF), why);
    link_end(keeper->program);
    meetings_lose_session(keeper->meetings);
    session_destroy(keeper->session);
    keeper->session = NULL;
}

static void on_met(void *context, uint32_t member, int socket, int memory)
{
    struct keeper *keeper = context;
    struct pack *body = link_begin(keeper->program, KEEPER_CONNECTED);

    pack_u32(body, member);
    pack_u32(body, socket);
    pack_u32(body, memory);
    link_end(keeper->program);
}

static int join_job(struct keeper *keeper, struct keeper_settings wanted, struct error *error)
{
    static const struct link_handlers handlers = {.frame = on_session_frame,
                                                  .closed = on_session_closed};
    struct local_settings hosting = {.ended = on_child_ended, .context = keeper};
    struct address address;

    int session = entry_open(&keeper->entry, keeper->base, hosting, error);
    if (session < 0)
        return -1;
    keeper->session = session_create(keeper->base, &keeper->entry, session, &handlers, keeper);
    if (!keeper->session)
        return error_no_memory(error);
    keeper->credentials = (struct credentials){&keeper->entry, .tls = psk_context_create(error)};
    keeper->tunnels = (struct rank_tunnels){keeper->base, .credentials = &keeper->credentials};
    if (!keeper->credentials.tls || address_parse(keeper->entry.address, 0, &address, error) < 0)
        return -1;

    struct meeting_settings settings = {keeper->base,   keeper->session,     &keeper->credentials,
                                        wanted.encrypt, wanted.share_memory, on_met,
                                        keeper};
    keeper->meetings = meetings_create(&settings, &address, error);
    if (!keeper->meetings)
        return -1;

    struct pack *body = session_begin(keeper->session, RANK_JOIN);
    pack_u32(body, keeper->entry.ticket ? RANK_RESUMING_VERSION : RANK_PROTOCOL_VERSION);
    pack_string(body, keeper->entry.address);
    pack_u16(body, address_port(&address));
    pack_u8(body, wanted.encrypt);
    session_end(keeper->session);
    return 0;
}

static void *run(void *context)
{
    struct keeper *keeper = context;

    event_base_dispatch(keeper->base);
    return NULL;
}

struct keeper *keeper_start(struct keeper_settings settings, int *socket, struct error *error)
{
    static const struct link_handlers handlers = {.frame = on_program_frame,
                                                  .closed = on_program_closed};
    struct keeper *keeper = calloc(1, sizeof *keeper);
    int ends[2] = {-1, -1};

    if (!keeper || !(keeper->base = event_base_new()) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0 ||
        !(keeper->program = link_from_socket(keeper->base, ends[0], &handlers, keeper))) {
        error_system(error, "cannot set up the library's thread");
    } else if (join_job(keeper, settings, error) == 0 &&
               thread_start(&keeper->thread, run, keeper, error) == 0) {
        keeper->started = true;
        *socket = ends[1];
        return keeper;
    }
    file_close(ends[1]);
    keeper_destroy(keeper);
    return NULL;
}

void keeper_destroy(struct keeper *keeper)
{
    int saved_errno = errno;

    if (!keeper)
        return;
    if (keeper->started)
        pthread_join(keeper->thread, NULL);
    tunnel_close_all(&keeper->tunnels);
    meetings_destroy(keeper->meetings);
    session_destroy(keeper->session);
    link_destroy(keeper->program);
    SSL_CTX_free(keeper->credentials.tls);
    entry_release(&keeper->entry);
    loop_destroy(keeper->base);
    free(keeper);
    errno = saved_errno;
}

bool keeper_is_on_cluster(const struct keeper *keeper)
{
    return keeper->entry.ticket != NULL;
}
