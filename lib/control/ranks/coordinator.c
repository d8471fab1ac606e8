/* Members: joining, leaving, dying, and the frames that pass between two of them. */
#include "control/ranks/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "vagus/runtime.h"

/* How long to wait before expelling a suspected rank: long enough for the news of a real death to
 * arrive first. */
static const double SUSPICION_SECONDS = 2;

enum {
    /* Ranks of version 1 relay their streams through us. Those have windows, so only a rank that
     * has stopped reading gets this far. */
    MOST_BACKLOG = 256 << 20,
    MOST_HOST_SIZE = 64,

    /* A rank that resumes gets only notes, and what it has not confirmed is in every snapshot. */
    LARGEST_NOTE = 64,
    MOST_UNCONFIRMED = 256 << 10,
    FRAMES_PER_CONFIRMATION = 16,
};

static int expect_member(struct coordinator *coordinator, uint32_t member, struct error *error)
{
    if (member >= coordinator->member_room) {
        uint32_t room = 2 * member + 1;
        struct member *members = reallocarray(coordinator->members, room, sizeof *members);

        if (!members)
            return error_no_memory(error);
        coordinator->members = members;
        coordinator->member_room = room;
    }
    while (coordinator->member_count <= member)
        coordinator->members[coordinator->member_count++] =
            (struct member){.recruitment.recruiter = NO_MEMBER};
    coordinator->members[member].presence = EXPECTED;
    coordinator->living[coordinator->living_count++] = member;
    return 0;
}

/* The last living member is moved into its place in the list. */
static void strike_off(struct coordinator *coordinator, uint32_t member)
{
    uint32_t *place = coordinator->living;

    while (*place != member)
        place++;
    *place = coordinator->living[--coordinator->living_count];
}

struct coordinator *roster_create(const struct coordinator_host *host, void *context,
                                  uint32_t members)
{
    struct coordinator *coordinator = malloc(sizeof *coordinator);

    if (!coordinator)
        return NULL;
    *coordinator = (struct coordinator){.host = host,
                                        .context = context,
                                        .next_context = FIRST_GROUP_CONTEXT,
                                        .members = calloc(members, sizeof(struct member)),
                                        .member_room = members};
    if (coordinator->members)
        return coordinator;
    free(coordinator);
    return NULL;
}

struct coordinator *coordinator_create(const struct coordinator_host *host, void *context,
                                       uint32_t tasks, struct error *error)
{
    if (tasks < 1 || tasks > RANKS_MOST_AT_ONCE) {
        error_set(error, EINVAL, "a job has 1 to %d ranks, not %u", RANKS_MOST_AT_ONCE, tasks);
        return NULL;
    }

    struct coordinator *coordinator = roster_create(host, context, tasks);
    if (!coordinator) {
        error_no_memory(error);
        return NULL;
    }

    int status = getentropy(coordinator->secret, sizeof coordinator->secret);
    for (uint32_t task = 0; status == 0 && task < tasks; task++)
        status = expect_member(coordinator, task, error);
    if (status == 0 && forming_launch(coordinator, tasks) == 0)
        return coordinator;
    error_system(error, "cannot set up the job's ranks");
    coordinator_destroy(coordinator);
    return NULL;
}

void coordinator_destroy(struct coordinator *coordinator)
{
    if (!coordinator)
        return;
    forming_clear(coordinator);
    for (uint32_t i = 0; i < coordinator->member_count; i++) {
        pack_release(&coordinator->members[i].introduction);
        pack_release(&coordinator->members[i].departure);
        pack_release(&coordinator->members[i].told.frames);
    }
    free(coordinator->members);
    pack_release(&coordinator->scratch);
    free(coordinator);
}

void coordinator_set_secret(struct coordinator *coordinator, const uint8_t *secret)
{
    memcpy(coordinator->secret, secret, sizeof coordinator->secret);
}

static bool is_present(const struct coordinator *coordinator, uint32_t member)
{
    return member < coordinator->member_count && coordinator->members[member].presence == PRESENT;
}

static void send_body(struct coordinator *coordinator, void *session, uint16_t type,
                      const struct pack *body)
{
    if (session && body->size > 0 && !body->failed)
        coordinator->host->send(session, type, body->data, body->size);
}

static void tell_all(struct coordinator *coordinator, uint16_t type, const struct pack *body)
{
    for (uint32_t i = 0; i < coordinator->living_count; i++) {
        const struct member *member = &coordinator->members[coordinator->living[i]];

        if (member->presence == PRESENT)
            send_body(coordinator, member->session, type, body);
    }
}

struct pack *roster_begin(struct coordinator *coordinator)
{
    pack_reset(&coordinator->scratch);
    return &coordinator->scratch;
}

void roster_send(struct coordinator *coordinator, uint32_t id, uint16_t type)
{
    const struct pack *body = &coordinator->scratch;

    if (!is_present(coordinator, id) || body->failed)
        return;

    struct member *member = &coordinator->members[id];
    if (member->resumes)
        unconfirmed_add(&member->told, type, body->data, body->size);
    send_body(coordinator, member->session, type, body);
}

static struct pack *pack_refusal(struct coordinator *coordinator, int code, const char *message)
{
    struct pack *out = roster_begin(coordinator);

    pack_u32(out, code);
    pack_string(out, message);
    return out;
}

void roster_refuse(struct coordinator *coordinator, uint32_t member, int code, const char *message)
{
    pack_refusal(coordinator, code, message);
    roster_send(coordinator, member, RANK_REFUSED);
}

int roster_start(struct coordinator *coordinator, const struct rank_order *order, uint32_t *member,
                 struct error *error)
{
    if (coordinator->living_count >= RANKS_MOST_AT_ONCE ||
        coordinator->member_count >= RANKS_MOST_EVER)
        return error_set(error, EAGAIN, "a job may have %d ranks at once and %d in all",
                         RANKS_MOST_AT_ONCE, RANKS_MOST_EVER);
    if (coordinator->host->start(coordinator->context, order, member, error) < 0)
        return -1;
    return expect_member(coordinator, *member, error);
}

static void report_recruit(struct coordinator *coordinator, struct recruitment recruitment,
                           uint32_t recruit)
{
    struct pack *out = roster_begin(coordinator);

    pack_u32(out, recruitment.ticket);
    pack_u32(out, recruit);
    roster_send(coordinator, recruitment.recruiter, RANK_RECRUITED);
}

static void depart(struct coordinator *coordinator, uint32_t id, enum vagus_rank_state state,
                   const char *why)
{
    struct member *member = &coordinator->members[id];

    if (member->presence != EXPECTED && member->presence != PRESENT)
        return;
    pack_u32(&member->departure, id);
    pack_u32(&member->departure, ++coordinator->epoch);
    pack_u8(&member->departure, state);
    pack_string(&member->departure, why);
    tell_all(coordinator, RANK_GONE, &member->departure);
    if (member->presence == EXPECTED) {
        report_recruit(coordinator, member->recruitment, NO_MEMBER);
        member->excused = member->recruitment.recruiter != NO_MEMBER;
    }
    member->lost = state == VAGUS_RANK_LOST;
    member->presence = DEPARTED;
    member->session = NULL;
    member->wish.parent = NULL;
    unconfirmed_confirm(&member->told, member->told.end);
    strike_off(coordinator, id);
    forming_review(coordinator);
}

static void introduce_others(struct coordinator *coordinator, void *session)
{
    for (uint32_t i = 0; i < coordinator->member_count; i++) {
        send_body(coordinator, session, RANK_MEMBER, &coordinator->members[i].introduction);
        send_body(coordinator, session, RANK_GONE, &coordinator->members[i].departure);
    }
}

static void enlist(struct coordinator *coordinator, uint32_t id)
{
    struct recruitment recruitment = coordinator->members[id].recruitment;
    struct pack *out = roster_begin(coordinator);

    pack_u32(out, recruitment.context);
    pack_u32(out, coordinator->epoch);
    pack_u8(out, ORIGIN_RECRUIT);
    pack_u32(out, 2);
    pack_u32(out, recruitment.recruiter);
    pack_u32(out, id);
    roster_send(coordinator, id, RANK_GROUP);
    report_recruit(coordinator, recruitment, id);
}

static void join(struct coordinator *coordinator, void *session, uint32_t id, const char *node,
                 struct unpack *body)
{
    uint32_t version = unpack_u32(body);
    const char *host = unpack_string(body);
    uint16_t port = unpack_u16(body);
    bool encrypts = unpack_u8(body);

    body->failed |= version == 0 || strlen(host) > MOST_HOST_SIZE;
    if (body->failed)
        return;
    if (id >= coordinator->member_count || coordinator->members[id].presence != EXPECTED) {
        send_body(coordinator, session, RANK_REFUSED,
                  pack_refusal(coordinator, EALREADY, "this task has joined its job before"));
        return;
    }

    struct member *member = &coordinator->members[id];
    member->presence = PRESENT;
    member->session = session;
    member->resumes = version >= RANK_RESUMING_VERSION;
    member->heard = 1;
    coordinator->has_first_version |= !member->resumes;

    struct pack *out = roster_begin(coordinator);
    pack_u32(out, id);
    pack_bytes(out, coordinator->secret, sizeof coordinator->secret);
    roster_send(coordinator, id, RANK_WELCOME);
    introduce_others(coordinator, session);

    coordinator->epoch++;
    pack_u32(&member->introduction, id);
    pack_string(&member->introduction, node);
    pack_string(&member->introduction, host);
    pack_u16(&member->introduction, port);
    pack_u8(&member->introduction, encrypts);
    tell_all(coordinator, RANK_MEMBER, &member->introduction);
    if (member->recruitment.recruiter != NO_MEMBER)
        enlist(coordinator, id);
    forming_review(coordinator);
}

static void recruit(struct coordinator *coordinator, uint32_t recruiter, struct unpack *body)
{
    struct recruitment recruitment = {.recruiter = recruiter};
    struct rank_order order = {.command = ""};
    uint32_t id = 0;

    recruitment.ticket = unpack_u32(body);
    recruitment.context = unpack_u32(body);
    order.node = unpack_string(body);
    order.takes_slot = unpack_u8(body);
    if (!body->failed && roster_start(coordinator, &order, &id, NULL) == 0)
        coordinator->members[id].recruitment = recruitment;
    else
        report_recruit(coordinator, recruitment, NO_MEMBER);
}

static void forward(struct coordinator *coordinator, uint32_t sender, struct unpack *body)
{
    uint32_t receiver = unpack_u32(body);

    if (body->failed || !is_present(coordinator, receiver))
        return;

    const struct member *member = &coordinator->members[receiver];
    if (member->resumes && body->left > LARGEST_NOTE)
        return;
    if (member->resumes ? member->told.frames.size > MOST_UNCONFIRMED
                        : coordinator->host->backlog(member->session) > MOST_BACKLOG) {
        depart(coordinator, receiver, VAGUS_RANK_LOST, "it does not take what is relayed to it");
        return;
    }

    struct pack *out = roster_begin(coordinator);
    pack_u32(out, sender);
    pack_raw(out, body->next, body->left);
    roster_send(coordinator, receiver, RANK_FORWARDED);
}

static void suspect(struct coordinator *coordinator, uint32_t accuser, uint32_t accused)
{
    if (!is_present(coordinator, accused))
        return;

    /* The younger member is expelled, so that both ends' reports lead to the same result, and rank
     * 0 stays. */
    struct member *younger = &coordinator->members[accuser > accused ? accuser : accused];
    uint32_t older = accuser > accused ? accused : accuser;
    if (!younger->suspected || !is_present(coordinator, younger->suspect)) {
        younger->suspect = older;
        younger->suspected = true;
        younger->verdict_due = 0;
    }
}

static void excuse(struct coordinator *coordinator, uint32_t member)
{
    if (member < coordinator->member_count)
        coordinator->members[member].excused = true;
}

static int resume(struct coordinator *coordinator, void *session, uint32_t id, struct unpack *body)
{
    uint32_t sent_before = unpack_u32(body), received = unpack_u32(body);
    struct member *member = id < coordinator->member_count ? &coordinator->members[id] : NULL;

    if (!member || body->failed)
        return -1;
    if (member->presence == DEPARTED) {
        send_body(coordinator, session, RANK_GONE, &member->departure);
        return 0;
    }
    if (member->presence != PRESENT)
        return sent_before == 0 && received == 0 ? 0 : -1;
    if (!member->resumes || (int32_t)(member->heard - sent_before) < 0 ||
        !unconfirmed_confirm(&member->told, received))
        return -1;
    member->session = session;
    member->repeats = member->heard - sent_before;
    introduce_others(coordinator, session);
    unconfirmed_each(&member->told, coordinator->host->send, session);
    return 0;
}

/* Returns false for a frame that has been received before. */
static bool count_frame(struct coordinator *coordinator, struct member *member)
{
    if (member->repeats > 0) {
        member->repeats--;
        return false;
    }
    if (++member->heard % FRAMES_PER_CONFIRMATION == 0 && member->resumes) {
        pack_u32(roster_begin(coordinator), member->heard);
        send_body(coordinator, member->session, RANK_HEARD, &coordinator->scratch);
    }
    return true;
}

static void take_request(struct coordinator *coordinator, uint32_t task, uint16_t type,
                         struct unpack *body)
{
    switch (type) {
    case RANK_LEAVE:
        depart(coordinator, task, VAGUS_RANK_LEFT, "it has left the job");
        break;
    case RANK_FORM:
        forming_wish(coordinator, task, body);
        break;
    case RANK_RELEASE:
        forming_release(coordinator, task, unpack_u32(body));
        break;
    case RANK_BREAK:
        forming_break(coordinator, unpack_u32(body));
        break;
    case RANK_SUSPECT:
        suspect(coordinator, task, unpack_u32(body));
        break;
    case RANK_FORWARD:
        forward(coordinator, task, body);
        break;
    case RANK_RECRUIT:
        recruit(coordinator, task, body);
        break;
    case RANK_TAKEN:
        unconfirmed_confirm(&coordinator->members[task].told, unpack_u32(body));
        break;
    case RANK_EXCUSE:
        excuse(coordinator, unpack_u32(body));
        break;
    default:
        break;
    }
}

int coordinator_frame(struct coordinator *coordinator, void *session, uint32_t task,
                      const char *node, uint16_t type, struct unpack *body)
{
    bool is_known = is_present(coordinator, task) && coordinator->members[task].session == session;

    if (type == RANK_RESUME)
        return resume(coordinator, session, task, body);
    if (is_known && rank_frame_is_counted(type) &&
        !count_frame(coordinator, &coordinator->members[task]))
        return 0;
    if (type == RANK_JOIN)
        join(coordinator, session, task, node, body);
    else if (is_known)
        take_request(coordinator, task, type, body);
    return 0;
}

void coordinator_session_closed(struct coordinator *coordinator, void *session, uint32_t task,
                                double patience)
{
    if (!is_present(coordinator, task) || coordinator->members[task].session != session)
        return;

    struct member *member = &coordinator->members[task];
    member->session = NULL;
    member->patience = patience;
    member->missed_at = 0;
    if (!member->resumes || patience <= 0)
        depart(coordinator, task, VAGUS_RANK_LOST,
               "it ended without vagus_finalize, or was cut off");
}

bool coordinator_can_move(const struct coordinator *coordinator)
{
    return !coordinator->has_first_version;
}

void coordinator_task_ended(struct coordinator *coordinator, uint32_t task, const char *why)
{
    if (task < coordinator->member_count)
        depart(coordinator, task, VAGUS_RANK_LOST, why);
}

bool coordinator_excuses(const struct coordinator *coordinator, uint32_t task)
{
    return task < coordinator->member_count && coordinator->members[task].lost &&
           coordinator->members[task].excused;
}

void coordinator_tick(struct coordinator *coordinator, double now)
{
    for (uint32_t i = coordinator->living_count; i-- > 0;) {
        uint32_t id = coordinator->living[i];
        struct member *member = &coordinator->members[id];

        if (member->presence == PRESENT && !member->session) {
            if (member->missed_at == 0)
                member->missed_at = now + member->patience;
            else if (now >= member->missed_at)
                depart(coordinator, id, VAGUS_RANK_LOST, "it was cut off");
            continue;
        }
        if (!member->suspected || !is_present(coordinator, member->suspect))
            continue;
        /* One that is away may have died while no head could hear of it. */
        if (member->verdict_due == 0 || !coordinator->members[member->suspect].session)
            member->verdict_due = now + SUSPICION_SECONDS;
        else if (now >= member->verdict_due)
            depart(coordinator, id, VAGUS_RANK_LOST, "its connection to another rank broke");
    }
}
