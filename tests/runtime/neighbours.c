/* Scenarios of what a halo exchange uses: vagus_sendrecv, vagus_wait_all and the null rank. */
#include <signal.h>

#include "runtime/scenario.h"

static bool describes_nothing(const struct vagus_status *status)
{
    return status->source == VAGUS_NULL_RANK && status->tag == VAGUS_ANY_TAG && status->count == 0;
}

static void fill(uint64_t *items, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        items[i] = next_random(&seed);
}

static bool is_filled(const uint64_t *items, size_t count, uint64_t seed)
{
    for (size_t i = 0; i < count; i++)
        if (items[i] != next_random(&seed))
            return false;
    return true;
}

/* Round a ring, into a buffer that is the same, overlaps, and lies apart. */
static void shift_round(struct vagus_group *world, uint64_t *items, size_t count)
{
    int rank = vagus_rank(world), size = vagus_size(world), before = (rank + size - 1) % size;
    struct vagus_status status;

    for (size_t halves = 0; halves <= 2; halves++) {
        uint64_t *in = items + halves * count / 2;

        fill(items, count, rank + halves);
        CHECK(vagus_sendrecv(world, items, count, VAGUS_UINT64, (rank + 1) % size, 5, in, count,
                             VAGUS_UINT64, before, VAGUS_ANY_TAG, VAGUS_FOREVER, &status) == 0);
        CHECK(status.source == before && status.tag == 5 && status.count == count);
        CHECK(is_filled(in, count, before + halves));
    }
}

/* With both neighbours on a line, whose ends have only one. */
static void swap_along(struct vagus_group *world, uint64_t *items, size_t count)
{
    int rank = vagus_rank(world);
    int sides[] = {rank > 0 ? rank - 1 : VAGUS_NULL_RANK,
                   rank + 1 < vagus_size(world) ? rank + 1 : VAGUS_NULL_RANK};
    struct vagus_request *requests[5] = {0};
    struct vagus_status statuses[5];

    fill(items, count, rank);
    for (int side = 0; side < 2; side++) {
        uint64_t *halo = items + (side + 1) * count;

        fill(halo, count, 99);
        requests[side] = vagus_irecv(world, halo, count, VAGUS_UINT64, sides[side], 0);
        requests[side + 3] = vagus_isend(world, items, count, VAGUS_UINT64, sides[side], 0);
    }
    CHECK(vagus_wait_all(requests, 5, VAGUS_FOREVER, statuses) == 0);
    for (int side = 0; side < 2; side++) {
        bool edge = sides[side] == VAGUS_NULL_RANK;

        CHECK(!requests[side] && !requests[side + 3]);
        CHECK(statuses[side].source == sides[side] && statuses[side].count == (edge ? 0 : count));
        CHECK(is_filled(items + (side + 1) * count, count, edge ? 99 : sides[side]));
    }
}

/* MEBIBYTES: a few items, and then that much. */
static void play_neighbours(char **arguments)
{
    size_t most = strtoul(arguments[0], NULL, 10) << 17;
    struct vagus_group *world = join_job(1);
    uint64_t *items = allocate(3 * most * sizeof *items);

    shift_round(world, items, 4);
    swap_along(world, items, 4);
    shift_round(world, items, most);
    swap_along(world, items, most);
    free(items);
    vagus_finalize(world);
}

static void play_null_rank(char **arguments)
{
    struct vagus_group *world = join_job(1);
    struct vagus_status statuses[4] = {0};
    int32_t item = 7;

    (void)arguments;
    CHECK(vagus_send(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK, 0) == 0);
    CHECK(vagus_recv(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK, 3, 0, &statuses[0]) == 0);
    CHECK(vagus_probe(world, VAGUS_NULL_RANK, 3, 0, &statuses[1]) == 0);
    CHECK(vagus_sendrecv(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK, 0, &item, 1, VAGUS_INT32,
                         VAGUS_NULL_RANK, 0, 0, &statuses[2]) == 0);

    struct vagus_request *request = vagus_irecv(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK, 3);
    CHECK(vagus_wait_any(&request, 1, 0) == 0 && vagus_wait(request, 0, &statuses[3]) == 0);
    CHECK(vagus_cancel(vagus_isend(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK, 0)) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(describes_nothing(&statuses[i]) && item == 7);

    CHECK_FAILS(vagus_send(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK, -1), EINVAL);
    CHECK_FAILS(vagus_send(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK - 1, 0), EINVAL);
    CHECK(vagus_wait_all(NULL, 0, 0, NULL) == 0);

    /* A call whose receive is wrong sends nothing. */
    CHECK_FAILS(
        vagus_sendrecv(world, &item, 1, VAGUS_INT32, 0, 0, NULL, 1, VAGUS_INT32, 0, 0, 0, NULL),
        EINVAL);
    CHECK_FAILS(vagus_probe(world, 0, 0, 0, NULL), ETIMEDOUT);
    CHECK_FAILS(vagus_broadcast(world, &item, 1, VAGUS_INT32, VAGUS_NULL_RANK), EINVAL);
    vagus_finalize(world);
}

/* Rank 1 answers once and dies. Rank 2 says nothing until it is asked. */
static void outlive_neighbour(struct vagus_group *world)
{
    char heard[3] = {0};
    struct vagus_status statuses[3];
    struct vagus_request *requests[] = {vagus_irecv(world, &heard[0], 1, VAGUS_BYTE, 2, 0),
                                        vagus_irecv(world, &heard[1], 1, VAGUS_BYTE, 1, 0),
                                        vagus_irecv(world, &heard[2], 1, VAGUS_BYTE, 1, 0)};

    CHECK_FAILS(vagus_wait_all(requests, 3, 0.02, NULL), ETIMEDOUT);
    CHECK(requests[0] && requests[1] && requests[2]);
    CHECK_FAILS(vagus_sendrecv(world, "", 0, VAGUS_BYTE, VAGUS_NULL_RANK, 0, heard, 1, VAGUS_BYTE,
                               2, 9, 0.02, NULL),
                ETIMEDOUT);

    CHECK(vagus_send(world, "", 0, VAGUS_BYTE, 1, 0) == 0);
    CHECK_FAILS(vagus_wait_all(requests, 3, VAGUS_FOREVER, statuses), EHOSTDOWN);
    CHECK_SAYS("rank 1 on ");
    CHECK(requests[0] && !requests[1] && heard[1] == 'a' && statuses[2].source == 1);
    CHECK_FAILS(vagus_wait(requests[2], 0, NULL), EHOSTDOWN);

    CHECK_FAILS(vagus_sendrecv(world, "", 0, VAGUS_BYTE, 1, 0, heard, 1, VAGUS_BYTE, 2, 0,
                               VAGUS_FOREVER, statuses),
                EHOSTDOWN);
    CHECK(describes_nothing(statuses));
    CHECK_FAILS(vagus_sendrecv(world, "", 0, VAGUS_BYTE, 2, 0, &heard[2], 1, VAGUS_BYTE, 1, 0,
                               VAGUS_FOREVER, statuses),
                EHOSTDOWN);
    CHECK(statuses[0].source == 1);
    CHECK(vagus_wait_all(requests, 2, VAGUS_FOREVER, NULL) == 0 && heard[0] == 'b');
    announce("went on");
}

static void play_lost_neighbour(char **arguments)
{
    struct vagus_group *world = join_job(3);
    int rank = vagus_rank(world);

    (void)arguments;
    if (rank == 0) {
        outlive_neighbour(world);
    } else {
        CHECK(vagus_recv(world, NULL, 0, VAGUS_BYTE, 0, 0, VAGUS_FOREVER, NULL) == 0);
        CHECK(vagus_send(world, rank == 1 ? "a" : "b", 1, VAGUS_BYTE, 0, 0) == 0);
    }
    if (rank == 1)
        raise(SIGKILL);
    CHECK(vagus_group_shrink(world));
    vagus_finalize(world);
}

const struct scenario neighbour_scenarios[] = {
    {"neighbours", play_neighbours},
    {"null-rank", play_null_rank},
    {"lost-neighbour", play_lost_neighbour},
    {0},
};
