/* Scenarios of messages between two ranks. */
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "runtime/scenario.h"

static int receive_int(struct vagus_group *group, int source, int tag, struct vagus_status *status)
{
    int32_t value = -1;

    CHECK(vagus_recv(group, &value, 1, VAGUS_INT32, source, tag, VAGUS_FOREVER, status) == 0);
    return value;
}

static void send_int(struct vagus_group *group, int32_t value, int destination, int tag)
{
    CHECK(vagus_send(group, &value, 1, VAGUS_INT32, destination, tag) == 0);
}

static void play_hello(char **arguments)
{
    struct vagus_group *world = join_job(1);
    int rank = vagus_rank(world), size = vagus_size(world);

    send_int(world, rank, (rank + 1) % size, 0);
    announce("%d of %d on %s heard %d%s%s", rank, size, vagus_node_of(world, rank),
             receive_int(world, VAGUS_ANY_SOURCE, VAGUS_ANY_TAG, NULL), arguments[0] ? " " : "",
             arguments[0] ? arguments[0] : "");
    vagus_finalize(world);
}

/* Sizes on both sides of each way of reading and writing, from every rank to every rank. */
static void play_order(char **arguments)
{
    static const size_t sizes[] = {1, 255, 256, 257, 2047, 2049, 16384, 20000, 300000, 1, 2, 3};
    enum { KINDS = sizeof sizes / sizeof *sizes, EACH = 3 * KINDS, LARGEST = 300000 };
    struct vagus_group *world = join_job(1);
    int size = vagus_size(world), *next = allocate(size * sizeof *next);
    uint32_t *items = allocate(LARGEST * sizeof *items);
    struct vagus_status status;

    (void)arguments;
    for (int turn = 0; turn < EACH; turn++) {
        for (size_t i = 0; i < sizes[turn % KINDS]; i++)
            items[i] = vagus_rank(world) + turn * i + turn;
        for (int rank = 0; rank < size; rank++)
            CHECK(vagus_send(world, items, sizes[turn % KINDS], VAGUS_UINT32, rank, turn % 5) == 0);
    }
    for (int left = EACH * size; left > 0; left--) {
        CHECK(vagus_recv(world, items, LARGEST, VAGUS_UINT32, VAGUS_ANY_SOURCE, VAGUS_ANY_TAG,
                         VAGUS_FOREVER, &status) == 0);

        int turn = next[status.source]++;
        CHECK(status.count == sizes[turn % KINDS] && status.tag == turn % 5);
        for (size_t i = 0; i < status.count; i++)
            CHECK(items[i] == status.source + turn * i + turn);
    }
    free(items);
    free(next);
    vagus_finalize(world);
}

static void receive_by_tag(struct vagus_group *world)
{
    struct vagus_status status;
    int32_t few[2];
    double real;

    CHECK(receive_int(world, 1, 3, NULL) == 30);
    CHECK(receive_int(world, 1, 1, NULL) == 10);
    CHECK(receive_int(world, VAGUS_ANY_SOURCE, VAGUS_ANY_TAG, &status) == 20);
    CHECK(status.source == 1 && status.tag == 2 && status.type == VAGUS_INT32);
    CHECK(receive_int(world, 1, 1, NULL) == 11);

    CHECK(vagus_probe(world, VAGUS_ANY_SOURCE, 7, VAGUS_FOREVER, &status) == 0);
    CHECK(status.source == 1 && status.count == 3 && status.type == VAGUS_INT32);
    CHECK_FAILS(vagus_recv(world, few, 2, VAGUS_INT32, 1, 7, 0, &status), EMSGSIZE);
    CHECK_SAYS("has 3 items of VAGUS_INT32");
    CHECK_FAILS(vagus_recv(world, &real, 1, VAGUS_DOUBLE, 1, 7, 0, &status), EBADMSG);

    int32_t all[3];
    CHECK(vagus_recv(world, all, 3, VAGUS_INT32, 1, 7, 0, NULL) == 0 && all[2] == 9);
    CHECK(vagus_recv(world, NULL, 0, VAGUS_BYTE, 1, 8, VAGUS_FOREVER, &status) == 0);
    CHECK(status.count == 0);
}

static void play_matching(char **arguments)
{
    struct vagus_group *world = join_job(2);

    (void)arguments;
    if (vagus_rank(world) == 0) {
        receive_by_tag(world);
    } else {
        send_int(world, 10, 0, 1);
        send_int(world, 20, 0, 2);
        send_int(world, 11, 0, 1);
        send_int(world, 30, 0, 3);
        CHECK(vagus_send(world, (int32_t[]){7, 8, 9}, 3, VAGUS_INT32, 0, 7) == 0);
        CHECK(vagus_send(world, NULL, 0, VAGUS_BYTE, 0, 8) == 0);
    }
    vagus_finalize(world);
}

static void wait_without_messages(struct vagus_group *world)
{
    int32_t first = 0, second = 0;
    double start = seconds_now();

    CHECK_FAILS(vagus_recv(world, &first, 1, VAGUS_INT32, 1, 1, 0.05, NULL), ETIMEDOUT);
    CHECK(seconds_now() - start >= 0.05);
    CHECK_FAILS(vagus_probe(world, 1, 1, 0, NULL), ETIMEDOUT);

    struct vagus_request *requests[] = {vagus_irecv(world, &first, 1, VAGUS_INT32, 1, 1), NULL,
                                        vagus_irecv(world, &second, 1, VAGUS_INT32, 1, 2)};
    CHECK_FAILS(vagus_wait(requests[0], 0.01, NULL), ETIMEDOUT);
    CHECK_FAILS(vagus_wait_any(requests, 3, 0), ETIMEDOUT);
    send_int(world, 0, 1, 0);
    CHECK(vagus_wait_any(requests, 3, VAGUS_FOREVER) == 2);
    CHECK(vagus_wait(requests[2], 0, NULL) == 0 && second == 2);
    CHECK(vagus_cancel(requests[0]) == 1);

    /* What a withdrawn receive would have had goes to the next, here through an event loop. */
    send_int(world, 0, 1, 0);
    while (vagus_recv(world, &second, 1, VAGUS_INT32, 1, 1, 0, NULL) < 0)
        CHECK(poll(&(struct pollfd){vagus_descriptor(world), POLLIN, 0}, 1, 60000) == 1);
    CHECK(first == 0 && second == 1);
}

static void play_requests(char **arguments)
{
    struct vagus_group *world = join_job(2);

    (void)arguments;
    if (vagus_rank(world) == 0)
        wait_without_messages(world);
    for (int32_t tag = 2; vagus_rank(world) == 1 && tag > 0; tag--) {
        receive_int(world, 0, 0, NULL);
        CHECK(vagus_wait(vagus_isend(world, &tag, 1, VAGUS_INT32, 0, tag), VAGUS_FOREVER, NULL) ==
              0);
    }
    vagus_finalize(world);
}

/* Far more than the sockets hold, in both directions, before either receives. */
static void play_crossing(char **arguments)
{
    size_t count = strtoul(arguments[0], NULL, 10) << 17;
    struct vagus_group *world = join_job(2);
    uint64_t *items = allocate(count * sizeof *items), seed = vagus_rank(world);
    int other = 1 - vagus_rank(world);

    for (size_t i = 0; i < count; i++)
        items[i] = next_random(&seed);
    CHECK(vagus_send(world, items, count, VAGUS_UINT64, other, 0) == 0);
    CHECK(vagus_recv(world, items, count, VAGUS_UINT64, other, 0, VAGUS_FOREVER, NULL) == 0);
    seed = other;
    for (size_t i = 0; i < count; i++)
        CHECK(items[i] == next_random(&seed));
    free(items);
    vagus_finalize(world);
}

static void play_late_send(char **arguments)
{
    enum { SIZE = 32 << 20 };
    struct vagus_group *world = join_job(2);
    uint8_t *bytes = allocate(SIZE);

    CHECK(vagus_barrier(world) == 0);
    if (vagus_rank(world) == 0) {
        await_file("deaf");
        memset(bytes, 7, SIZE);
        vagus_group_set_timeout(world, 0.05);
        CHECK_FAILS(vagus_send(world, bytes, SIZE, VAGUS_BYTE, 1, 0), ETIMEDOUT);
        CHECK_SAYS("will arrive");
        memset(bytes, 0, SIZE);
        touch("sent");
    } else {
        touch("deaf");
        await_file("sent");
        CHECK(vagus_recv(world, bytes, SIZE, VAGUS_BYTE, 0, 0, VAGUS_FOREVER, NULL) == 0);
        CHECK(bytes[0] == 7 && memcmp(bytes, bytes + 1, SIZE - 1) == 0);
    }
    (void)arguments;
    free(bytes);
    vagus_finalize(world);
}

static void play_wire(char **arguments)
{
    const struct {
        enum vagus_type type;
        const void *items;
        size_t size;
        const char *wire;
    } cases[] = {
        {VAGUS_BYTE, (uint8_t[]){0, 0xfe}, 2, "\x00\xfe"},
        {VAGUS_INT8, (int8_t[]){-2, 127}, 2, "\xfe\x7f"},
        {VAGUS_UINT8, (uint8_t[]){200, 1}, 2, "\xc8\x01"},
        {VAGUS_INT16, (int16_t[]){-2, 0x0102}, 4, "\xfe\xff\x02\x01"},
        {VAGUS_UINT16, (uint16_t[]){0xf1f2, 3}, 4, "\xf2\xf1\x03\x00"},
        {VAGUS_INT32, (int32_t[]){-2, 0x01020304}, 8, "\xfe\xff\xff\xff\x04\x03\x02\x01"},
        {VAGUS_UINT32, (uint32_t[]){0xf1f2f3f4, 5}, 8, "\xf4\xf3\xf2\xf1\x05\0\0\0"},
        {VAGUS_INT64, (int64_t[]){-2, 0x0102030405060708}, 16,
         "\xfe\xff\xff\xff\xff\xff\xff\xff\x08\x07\x06\x05\x04\x03\x02\x01"},
        {VAGUS_UINT64, (uint64_t[]){0xf1f2f3f4f5f6f7f8, 9}, 16,
         "\xf8\xf7\xf6\xf5\xf4\xf3\xf2\xf1\x09\0\0\0\0\0\0\0"},
        {VAGUS_FLOAT, (float[]){-1.5F, 0.1F}, 8, "\0\0\xc0\xbf\xcd\xcc\xcc\x3d"},
        {VAGUS_DOUBLE, (double[]){-1.5, 0.1}, 16,
         "\0\0\0\0\0\0\xf8\xbf\x9a\x99\x99\x99\x99\x99\xb9\x3f"},
    };
    struct vagus_group *world = join_job(2);
    int other = 1 - vagus_rank(world);
    struct vagus_status status;
    uint64_t bytes[2];

    (void)arguments;
    _Static_assert(sizeof cases / sizeof *cases == VAGUS_DOUBLE + 1, "a case for every type");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int tag = 0; tag < 2; tag++)
            CHECK(vagus_send(world, cases[i].items, 2, cases[i].type, other, tag) == 0);
        CHECK(vagus_recv(world, bytes, 16, VAGUS_BYTE, other, 0, VAGUS_FOREVER, &status) == 0);
        CHECK(status.count == cases[i].size && memcmp(bytes, cases[i].wire, status.count) == 0);
        CHECK(vagus_recv(world, bytes, 2, cases[i].type, other, 1, VAGUS_FOREVER, &status) == 0);
        CHECK(status.count == 2 && memcmp(bytes, cases[i].items, cases[i].size) == 0);
    }
    vagus_finalize(world);
}

static void play_misuse(char **arguments)
{
    struct vagus_group *world = join_job(1);
    int size = vagus_size(world);
    char byte = 0;

    (void)arguments;
    CHECK(!vagus_init(1U << 20) && errno == EINVAL);
    CHECK_FAILS(vagus_send(world, &byte, 1, VAGUS_BYTE, size, 0), EINVAL);
    CHECK_SAYS("there is no rank");
    CHECK_FAILS(vagus_send(world, &byte, 1, VAGUS_BYTE, VAGUS_ANY_SOURCE, 0), EINVAL);
    CHECK_FAILS(vagus_send(world, &byte, 1, VAGUS_BYTE, 0, VAGUS_ANY_TAG), EINVAL);
    CHECK_FAILS(vagus_send(world, NULL, 1, VAGUS_BYTE, 0, 0), EINVAL);
    CHECK_FAILS(vagus_send(world, &byte, SIZE_MAX / 4, VAGUS_DOUBLE, 0, 0), EMSGSIZE);
    CHECK_FAILS(vagus_send(world, &byte, ((size_t)1 << 40) + 1, VAGUS_BYTE, 0, 0), EMSGSIZE);
    CHECK_SAYS("a message holds");
    CHECK_FAILS(vagus_send(world, &byte, 1, (enum vagus_type)99, 0, 0), EINVAL);
    CHECK_FAILS(vagus_recv(world, &byte, 1, VAGUS_BYTE, 0, -5, 0, NULL), EINVAL);
    CHECK_FAILS(vagus_wait_any((struct vagus_request *[]){NULL}, 1, VAGUS_FOREVER), EINVAL);
    CHECK_FAILS(vagus_state_of(world, -1), EINVAL);
    CHECK(!vagus_node_of(world, size) && errno == EINVAL);

    char *word = memset(allocate(1 << 20), 'x', 1 << 20);
    CHECK(!vagus_spawn(world, 1, (const char *[]){word, NULL}, NULL) && errno == E2BIG);
    CHECK_SAYS("the command to spawn is over");
    free(word);
    vagus_finalize(world);
    vagus_finalize(NULL);
}

static void on_alarm(int number)
{
    (void)number;
}

/* The program's signals interrupt no call, and the library takes none for itself. */
static void play_signals(char **arguments)
{
    struct sigaction before[NSIG] = {0}, after;

    (void)arguments;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    for (int number = 1; number < SIGRTMIN - 2; number++)
        sigaction(number, NULL, &before[number]);
    ualarm(500, 500);

    struct vagus_group *world = join_job(2);
    double start = seconds_now();
    CHECK_FAILS(vagus_probe(world, VAGUS_ANY_SOURCE, 0, 0.05, NULL), ETIMEDOUT);
    CHECK(seconds_now() - start >= 0.05);
    for (int i = 0; i < 100; i++)
        CHECK(vagus_barrier(world) == 0);
    for (int number = 1; number < SIGRTMIN - 2; number++)
        CHECK(sigaction(number, NULL, &after) == 0 &&
              after.sa_handler == before[number].sa_handler);
    vagus_finalize(world);
    ualarm(0, 0);
}

/* Says the argument to every other rank many times over, for a test that looks at the wire. */
static void play_chatter(char **arguments)
{
    struct vagus_group *world = join_job(2);
    size_t size = strlen(arguments[0]);
    char heard[256];

    for (int turn = 0; turn < 20 * vagus_size(world); turn++)
        CHECK(vagus_send(world, arguments[0], size, VAGUS_BYTE, turn % vagus_size(world), 0) == 0);
    for (int turn = 0; turn < 20 * vagus_size(world); turn++) {
        CHECK(vagus_recv(world, heard, sizeof heard, VAGUS_BYTE, turn % vagus_size(world), 0,
                         VAGUS_FOREVER, NULL) == 0);
        CHECK(memcmp(heard, arguments[0], size) == 0);
    }
    vagus_finalize(world);
}

const struct scenario message_scenarios[] = {
    {"hello", play_hello},
    {"order", play_order},
    {"matching", play_matching},
    {"requests", play_requests},
    {"crossing", play_crossing},
    {"late-send", play_late_send},
    {"wire", play_wire},
    {"misuse", play_misuse},
    {"signals", play_signals},
    {"chatter", play_chatter},
    {0},
};
