/* A rank, given its coordinator's frames and a peer's bytes, with calls of its own between them.
 * It starts as member 0 of three. Member 1 is behind a socket, and member 2 shares a ring, whose
 * memory the input may also overwrite. */
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/frame.h"
#include "engine/engine.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"
#include "ring/ring.h"

/* Any other type is the coordinator's. */
enum {
    PEER_BYTES = 0,
    RECEIVE = 1,
    CANCEL = 2,
    PROBE = 3,
    SEND = 4,
    RING_BYTES = 5,
    RING_DAMAGE = 6,
    RING_FILL = 7
};
enum { MOST_FRAMES = 64, MOST_ALLOCATION = 1 << 20, ROOM = 16 << 10 };

struct rig {
    struct engine *engine;
    int keeper, peer, ring_peer;
    struct ring *ring;
    uint8_t *shared;
    size_t shared_size;
    struct vagus_request *request;
    uint8_t *buffer;
};

/* A header may announce a terabyte, which must fail here as it would without a sanitizer. */
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size)
{
    return size > MOST_ALLOCATION ? NULL : __real_malloc(size);
}

/* Returns the rank's end. */
static int connect_to(int *ours)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0)
        abort();
    *ours = ends[0];
    return ends[1];
}

static void send_frame(const struct rig *rig, uint16_t type, const void *body, size_t size)
{
    struct pack frame = {0};

    frame_begin(&frame, type);
    pack_raw(&frame, body, size);
    frame_end(&frame, 0);
    send(rig->keeper, frame.data, frame.size, MSG_NOSIGNAL);
    pack_release(&frame);
}

static void open_ring(struct rig *rig)
{
    int memory = ring_memory_create();

    rig->ring = ring_create(memory, false);
    rig->shared_size = lseek(memory, 0, SEEK_END);
    rig->shared = mmap(NULL, rig->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (!rig->ring || rig->shared == MAP_FAILED)
        abort();
    line_open(rig->engine, rig->engine->peers.items[2], connect_to(&rig->ring_peer), memory);
}

/* Each end's counters and first records lie at the start of its half. */
static void damage_ring(const struct rig *rig, struct unpack *body)
{
    size_t half = unpack_u8(body) % 2, place = half * rig->shared_size / 2 + unpack_u16(body);

    if (body->left > 0)
        memcpy(rig->shared + place, body->next, body->left);
}

/* Sends more than the ring holds, so that the rank has to read the peer's counter. */
static void fill_ring(const struct rig *rig, uint32_t context)
{
    static const uint8_t plenty[RING_SIZE];

    transfer_post(rig->engine, (struct envelope){2, context, .size = sizeof plenty}, plenty);
}

static void start(struct rig *rig)
{
    struct engine *engine = rig->engine = calloc(1, sizeof *engine);
    struct pack group = {0};

    if (!engine)
        abort();
    engine->to_keeper.socket = connect_to(&rig->keeper);
    engine->poller = epoll_create1(0);
    epoll_ctl(engine->poller, EPOLL_CTL_ADD, engine->to_keeper.socket,
              &(struct epoll_event){.events = EPOLLIN});
    pack_u32(&group, FIRST_GROUP_CONTEXT);
    pack_u32(&group, 0);
    pack_u8(&group, ORIGIN_LAUNCH);
    pack_u32(&group, 3);
    for (uint32_t member = 0; member < 3; member++)
        pack_u32(&group, member);
    send_frame(rig, RANK_GROUP, group.data, group.size);
    pack_release(&group);
    if (!engine_await_group(engine, NULL))
        abort();
    line_open(engine, engine->peers.items[1], connect_to(&rig->peer), -1);
    open_ring(rig);
}

static void end_request(struct rig *rig)
{
    if (rig->request)
        vagus_cancel(rig->request);
    free(rig->buffer);
    rig->request = NULL;
    rig->buffer = NULL;
}

static void receive(struct rig *rig, struct unpack *body)
{
    enum vagus_type type = unpack_u8(body) % (VAGUS_DOUBLE + 1);
    size_t count = unpack_u16(body) % ROOM;
    int source = unpack_u8(body) % 4 - 1, tag = unpack_u8(body) - 1;

    end_request(rig);
    rig->buffer = calloc(count, type_width(type));
    rig->request = vagus_irecv(rig->engine->groups, rig->buffer, count, type, source, tag);
}

static void take(struct rig *rig, uint16_t type, struct unpack *body)
{
    struct vagus_group *latest = rig->engine->groups->prev;
    struct vagus_status status;

    if (type == PEER_BYTES)
        send(rig->peer, body->next, body->left, MSG_NOSIGNAL);
    else if (type == RECEIVE)
        receive(rig, body);
    else if (type == CANCEL)
        end_request(rig);
    else if (type == PROBE)
        vagus_probe(latest, VAGUS_ANY_SOURCE, VAGUS_ANY_TAG, 0, &status);
    else if (type == SEND)
        transfer_post(rig->engine, (struct envelope){1, latest->context, .size = body->left},
                      body->next);
    else if (type == RING_BYTES)
        ring_write(rig->ring, &(struct iovec){(void *)body->next, body->left}, 1);
    else if (type == RING_DAMAGE)
        damage_ring(rig, body);
    else if (type == RING_FILL)
        fill_ring(rig, latest->context);
    else if (type >= RANK_WELCOME)
        send_frame(rig, type, body->next, body->left);
    engine_progress(rig->engine, NULL, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unpack input = unpack_from(data, size), body;
    struct rig rig = {0};
    uint16_t type;

    start(&rig);
    for (int i = 0; i < MOST_FRAMES && next_frame(&input, &type, &body); i++)
        take(&rig, type, &body);
    end_request(&rig);
    close(rig.peer);
    close(rig.ring_peer);
    close(rig.keeper);
    engine_destroy(rig.engine);
    ring_destroy(rig.ring);
    munmap(rig.shared, rig.shared_size);
    return 0;
}
