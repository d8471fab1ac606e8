/* Collectives against serial results. Every rank draws the same random rounds, and can work out
 * any rank's input by itself. */
#include <math.h>

#include "runtime/scenario.h"

static const size_t widths[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};

struct round {
    struct vagus_group *group;
    int rank, size, root;
    enum vagus_type type;
    size_t width, count;
    uint64_t seed;
};

static bool is_real(enum vagus_type type)
{
    return type == VAGUS_FLOAT || type == VAGUS_DOUBLE;
}

static bool is_signed(enum vagus_type type)
{
    return type == VAGUS_INT8 || type == VAGUS_INT16 || type == VAGUS_INT32 ||
           type == VAGUS_INT64 || is_real(type);
}

/* Reals are small whole numbers, so that any order of operations gives the exact result. */
static uint64_t value_of(const struct round *round, int rank, size_t index)
{
    uint64_t seed = round->seed + rank * 1000003U + index, bits = next_random(&seed);
    unsigned spare = 64 - 8 * round->width;

    if (is_real(round->type))
        return (int64_t[]){-3, -2, -1, 1, 2, 3}[bits % 6];
    return is_signed(round->type) ? (uint64_t)((int64_t)(bits << spare) >> spare)
                                  : bits << spare >> spare;
}

static void store(const struct round *round, void *items, size_t index, uint64_t value)
{
    if (round->type == VAGUS_FLOAT)
        ((float *)items)[index] = (float)(int64_t)value;
    else if (round->type == VAGUS_DOUBLE)
        ((double *)items)[index] = (double)(int64_t)value;
    else if (round->width == 1)
        ((uint8_t *)items)[index] = value;
    else if (round->width == 2)
        ((uint16_t *)items)[index] = value;
    else if (round->width == 4)
        ((uint32_t *)items)[index] = value;
    else
        ((uint64_t *)items)[index] = value;
}

static uint8_t *input_of(const struct round *round, int rank, size_t count)
{
    uint8_t *items = allocate(count * round->width);

    for (size_t i = 0; i < count; i++)
        store(round, items, i, value_of(round, rank, i));
    return items;
}

static uint64_t apply(const struct round *round, enum vagus_operation operation, uint64_t a,
                      uint64_t b)
{
    bool less = is_signed(round->type) ? (int64_t)a < (int64_t)b : a < b;

    return (uint64_t[]){a + b, a * b, less ? a : b, less ? b : a, a & b, a | b, a ^ b}[operation];
}

static void check_broadcast(const struct round *round)
{
    uint8_t *items = input_of(round, round->rank, round->count);
    uint8_t *expected = input_of(round, round->root, round->count);

    CHECK(vagus_broadcast(round->group, items, round->count, round->type, round->root) == 0);
    CHECK(memcmp(items, expected, round->count * round->width) == 0);
    free(items);
    free(expected);
}

static void check_reductions(const struct round *round)
{
    enum vagus_operation operation = round->seed % (is_real(round->type) ? 4 : 7);
    size_t size = round->count * round->width;
    uint8_t *input = input_of(round, round->rank, round->count);
    uint8_t *expected = allocate(size), *result = allocate(size);
    bool at_root = round->rank == round->root;

    for (size_t i = 0; i < round->count; i++) {
        uint64_t value = value_of(round, 0, i);

        for (int rank = 1; rank < round->size; rank++)
            value = apply(round, operation, value, value_of(round, rank, i));
        store(round, expected, i, value);
    }
    CHECK(vagus_reduce(round->group, input, at_root ? result : NULL, round->count, round->type,
                       operation, round->root) == 0);
    CHECK(!at_root || memcmp(result, expected, size) == 0);

    uint8_t *target = round->seed & 64 ? input : result;
    CHECK(vagus_allreduce(round->group, input, target, round->count, round->type, operation) == 0);
    CHECK(memcmp(target, expected, size) == 0);
    free(input);
    free(expected);
    free(result);
}

static void check_scatter_and_gather(const struct round *round, bool uneven)
{
    size_t *counts = allocate(round->size * sizeof *counts), total = 0, offset = 0;
    uint64_t seed = round->seed;

    for (int rank = 0; rank < round->size; rank++) {
        counts[rank] = !uneven ? round->count : next_random(&seed) % 3 * (round->count + rank) / 2;
        offset = rank == round->rank ? total : offset;
        total += counts[rank];
    }

    size_t own_size = counts[round->rank] * round->width;
    uint8_t *all = input_of(round, 0, total), *part = allocate(own_size);
    uint8_t *back = round->rank == round->root ? allocate(total * round->width) : NULL;
    const void *source = back ? all : NULL;
    CHECK((uneven ? vagus_scatterv(round->group, source, part, counts, round->type, round->root)
                  : vagus_scatter(round->group, source, part, round->count, round->type,
                                  round->root)) == 0);
    CHECK(memcmp(part, all + offset * round->width, own_size) == 0);
    CHECK((uneven ? vagus_gatherv(round->group, part, back, counts, round->type, round->root)
                  : vagus_gather(round->group, part, back, round->count, round->type,
                                 round->root)) == 0);
    CHECK(!back || memcmp(back, all, total * round->width) == 0);
    free(all);
    free(part);
    free(back);
    free(counts);
}

/* Few and out of the ranks' order, so that the lowest location is not the lowest rank's. */
static int64_t location_of(const struct round *round, int rank, size_t index)
{
    uint64_t seed = ~round->seed + rank * 1000003U + index;

    return round->seed & 128 ? rank : ((int64_t)(next_random(&seed) % 7) - 3) * (INT64_C(1) << 40);
}

static void check_located(const struct round *round, bool everywhere)
{
    enum vagus_operation operation = round->seed & 32 ? VAGUS_MIN : VAGUS_MAX;
    size_t count = round->count, size = count * round->width;
    uint8_t *items = input_of(round, round->rank, count), *expected = allocate(size);
    int64_t *locations = allocate(count * sizeof *locations);
    int64_t *winners = allocate(count * sizeof *winners);

    for (size_t i = 0; i < count; i++) {
        uint64_t best = value_of(round, 0, i);

        for (int rank = 1; rank < round->size; rank++)
            best = apply(round, operation, best, value_of(round, rank, i));
        store(round, expected, i, best);
        winners[i] = INT64_MAX;
        for (int rank = 0; rank < round->size; rank++)
            if (value_of(round, rank, i) == best && location_of(round, rank, i) < winners[i])
                winners[i] = location_of(round, rank, i);
        locations[i] = location_of(round, round->rank, i);
    }

    const int64_t *given = round->seed & 128 ? NULL : locations;
    bool gets = everywhere || round->rank == round->root;
    CHECK((everywhere ? vagus_allreduce_located(round->group, items, given, items, locations, count,
                                                round->type, operation)
                      : vagus_reduce_located(round->group, items, given, gets ? items : NULL,
                                             gets ? locations : NULL, count, round->type, operation,
                                             round->root)) == 0);
    CHECK(!gets || memcmp(items, expected, size) == 0);
    CHECK(!gets || memcmp(locations, winners, count * sizeof *winners) == 0);
    free(items);
    free(expected);
    free(locations);
    free(winners);
}

static void check_located_zeros_and_nans(const struct round *round)
{
    double items[] = {round->rank % 2 ? -0.0 : 0.0, round->rank < round->root ? -INFINITY : NAN};
    int64_t ranks[2];

    CHECK(vagus_allreduce_located(round->group, items, NULL, items, ranks, 2, VAGUS_DOUBLE,
                                  round->seed & 32 ? VAGUS_MIN : VAGUS_MAX) == 0);
    CHECK(ranks[0] == 0 && !signbit(items[0]) && ranks[1] == round->root && isnan(items[1]));
}

/* How many items one rank has for another. In place, it is the same both ways. */
static size_t count_between(const struct round *round, bool uneven, int from, int to)
{
    uint64_t seed = round->seed + (round->seed & 64 ? from + to : 100 * from + to);

    return uneven ? next_random(&seed) % 3 * (round->count + 1) / 2 : round->count;
}

/* The parts for each rank, or from each, end to end. Returns them with their counts and size. */
static uint8_t *parts_for(const struct round *round, bool uneven, int own, bool leaving,
                          size_t *counts, size_t *size)
{
    uint8_t *parts = allocate(round->size * (round->count + 1) * round->width);
    size_t total = 0;

    for (int other = 0; other < round->size; other++) {
        int from = leaving ? own : other, to = leaving ? other : own;

        counts[other] = count_between(round, uneven, from, to);
        for (size_t i = 0; i < counts[other]; i++)
            store(round, parts, total++, value_of(round, 100 * from + to, i));
    }
    *size = total * round->width;
    return parts;
}

static void check_alltoall(const struct round *round, bool uneven)
{
    size_t *out_counts = allocate(round->size * sizeof(size_t)), out_size;
    size_t *in_counts = allocate(round->size * sizeof(size_t)), in_size;
    uint8_t *out = parts_for(round, uneven, round->rank, true, out_counts, &out_size);
    uint8_t *expected = parts_for(round, uneven, round->rank, false, in_counts, &in_size);
    uint8_t *apart = allocate(in_size), *in = round->seed & 64 ? out : apart;

    CHECK((uneven ? vagus_alltoallv(round->group, out, out_counts, in, in_counts, round->type)
                  : vagus_alltoall(round->group, out, in, round->count, round->type)) == 0);
    CHECK(memcmp(in, expected, in_size) == 0);
    free(out_counts);
    free(in_counts);
    free(out);
    free(expected);
    free(apart);
}

/* Everyone gets what an all-to-all would give the root. */
static void check_allgather(const struct round *round, bool uneven)
{
    size_t *counts = allocate(round->size * sizeof *counts), size, offset = 0;
    uint8_t *expected = parts_for(round, uneven, round->root, false, counts, &size);
    uint8_t *all = allocate(size);

    for (int rank = 0; rank < round->rank; rank++)
        offset += counts[rank] * round->width;

    const uint8_t *part = expected + offset;
    if (round->seed & 64)
        part =
            memcpy(all + (round->seed & 32 ? offset : 0), part, counts[round->rank] * round->width);
    CHECK((uneven ? vagus_allgatherv(round->group, part, all, counts, round->type)
                  : vagus_allgather(round->group, part, all, round->count, round->type)) == 0);
    CHECK(memcmp(all, expected, size) == 0);
    free(counts);
    free(expected);
    free(all);
}

/* Nobody leaves before the last has entered. */
static void check_barrier(const struct round *round)
{
    double entered = seconds_now(), latest;

    CHECK(vagus_barrier(round->group) == 0);

    double left = seconds_now();
    CHECK(vagus_allreduce(round->group, &entered, &latest, 1, VAGUS_DOUBLE, VAGUS_MAX) == 0);
    CHECK(left >= latest);
}

static void check_same_bits(const struct round *round)
{
    double sum = 1.0 / (round->rank + 3) * (double)(round->seed % 1000), at_root;

    CHECK(vagus_allreduce(round->group, &sum, &sum, 1, VAGUS_DOUBLE, VAGUS_SUM) == 0);
    at_root = sum;
    CHECK(vagus_broadcast(round->group, &at_root, 1, VAGUS_DOUBLE, round->root) == 0);
    CHECK(at_root == sum);
}

static void play_rounds(struct vagus_group *group, uint64_t seed, long rounds)
{
    static const size_t counts[] = {0, 1, 1, 2, 3, 17, 300, 9000};

    for (long turn = 0; turn < rounds; turn++) {
        struct round round = {group, vagus_rank(group), vagus_size(group),
                              .seed = next_random(&seed)};

        round.root = (int)(turn % round.size);
        round.type = turn % (VAGUS_DOUBLE + 1);
        round.width = widths[round.type];
        round.count = counts[next_random(&seed) % (sizeof counts / sizeof *counts)];
        check_broadcast(&round);
        check_reductions(&round);
        check_located(&round, false);
        check_located(&round, true);
        check_located_zeros_and_nans(&round);
        for (int uneven = 0; uneven < 2; uneven++) {
            check_scatter_and_gather(&round, uneven);
            check_allgather(&round, uneven);
            check_alltoall(&round, uneven);
        }
        check_barrier(&round);
        check_same_bits(&round);
    }
}

/* SEED ROUNDS: in groups of every size up to the job's, with their ranks in reverse. */
static void play_collectives(char **arguments)
{
    struct vagus_group *world = join_job(1);
    int rank = vagus_rank(world);

    for (int size = 1; size <= vagus_size(world); size++) {
        struct vagus_group *group = vagus_group_split(world, rank < size, -rank);

        CHECK(group);
        if (rank < size) {
            CHECK(vagus_size(group) == size && vagus_rank(group) == size - 1 - rank);
            play_rounds(group, strtoul(arguments[0], NULL, 10) + size,
                        strtol(arguments[1], NULL, 10));
        }
        if (rank == 0)
            announce("%d agree", size);
        vagus_group_free(group);
    }
    vagus_finalize(world);
}

/* MEBIBYTES in each part: far more than the sockets hold, in place and not. */
static void play_large_parts(char **arguments)
{
    struct vagus_group *world = join_job(2);
    struct round round = {world,
                          vagus_rank(world),
                          vagus_size(world),
                          .type = VAGUS_UINT64,
                          .width = 8,
                          .count = strtoul(arguments[0], NULL, 10) << 17};

    for (; round.seed <= 64; round.seed += 64) {
        check_allgather(&round, false);
        check_alltoall(&round, false);
    }
    vagus_finalize(world);
}

static void play_contexts(char **arguments)
{
    struct vagus_group *world = join_job(2), *library = vagus_group_dup(world);
    int next = (vagus_rank(world) + 1) % vagus_size(world);
    char word = 0;

    (void)arguments;
    CHECK(library && vagus_rank(library) == vagus_rank(world));

    struct vagus_request *any =
        vagus_irecv(world, &word, 1, VAGUS_BYTE, VAGUS_ANY_SOURCE, VAGUS_ANY_TAG);
    CHECK(vagus_send(library, "l", 1, VAGUS_BYTE, next, 0) == 0);
    CHECK(vagus_probe(library, VAGUS_ANY_SOURCE, 0, VAGUS_FOREVER, NULL) == 0);
    CHECK(vagus_barrier(world) == 0);
    CHECK_FAILS(vagus_wait(any, 0, NULL), ETIMEDOUT);
    CHECK(vagus_barrier(library) == 0);
    CHECK(vagus_send(world, "w", 1, VAGUS_BYTE, next, 0) == 0);
    CHECK(vagus_wait(any, VAGUS_FOREVER, NULL) == 0 && word == 'w');
    CHECK(vagus_recv(library, &word, 1, VAGUS_BYTE, VAGUS_ANY_SOURCE, 0, 0, NULL) == 0 &&
          word == 'l');
    vagus_group_free(library);
    vagus_finalize(world);
}

/* One rank's mistake is an error on all of them, and never a hang. */
static void play_mismatch(char **arguments)
{
    struct vagus_group *world = join_job(3), *group = vagus_group_dup(world);
    int32_t items[2] = {1, 1};
    bool odd_one = vagus_rank(world) == 1;

    (void)arguments;
    CHECK(vagus_allreduce(group, items, items, 1 + odd_one, VAGUS_INT32, VAGUS_SUM) < 0 ||
          vagus_barrier(group) < 0);
    CHECK_FAILS(vagus_barrier(group), EHOSTDOWN);

    struct vagus_group *mended = vagus_group_shrink(group);
    CHECK(mended && vagus_size(mended) == vagus_size(world));
    vagus_group_set_timeout(mended, 0.05);
    CHECK(odd_one || vagus_barrier(mended) < 0);
    CHECK(odd_one || errno == ETIMEDOUT || errno == EHOSTDOWN);
    CHECK(vagus_barrier(world) == 0);

    struct vagus_group *alone = vagus_group_split(world, vagus_rank(world), 0);
    CHECK_FAILS(vagus_allreduce(alone, items, items, 1, VAGUS_FLOAT, VAGUS_BIT_XOR), EINVAL);
    vagus_finalize(world);
}

/* Also where the odd rank's count makes it choose another algorithm than the rest. */
static void play_wrong_parts(char **arguments)
{
    static const size_t odd_counts[] = {0, 299, 1200};
    struct vagus_group *world = join_job(8);
    int rank = vagus_rank(world);
    char *items = allocate((size_t)vagus_size(world) * 1200);

    (void)arguments;
    for (int turn = 0; turn < 6; turn++) {
        struct vagus_group *group = vagus_group_dup(world);
        size_t count = rank == 1 ? odd_counts[turn / 2] : 300;

        CHECK(group && (turn % 2 ? vagus_allgather : vagus_alltoall)(group, items, items, count,
                                                                     VAGUS_BYTE) < 0);
        CHECK(errno == EINVAL || errno == EHOSTDOWN);
    }

    int64_t location;
    CHECK_FAILS(vagus_allreduce_located(vagus_group_split(world, rank, 0), items, NULL, items,
                                        &location, 1, VAGUS_BYTE, VAGUS_SUM),
                EINVAL);
    CHECK_SAYS("only VAGUS_MIN and VAGUS_MAX");
    CHECK_FAILS(vagus_allreduce_located(vagus_group_split(world, rank, 0), items, NULL, items, NULL,
                                        1, VAGUS_BYTE, VAGUS_MIN),
                EINVAL);
    CHECK_FAILS(vagus_alltoallv(vagus_group_split(world, rank, 0), items, (size_t[]){1}, items,
                                (size_t[]){2}, VAGUS_BYTE),
                EINVAL);
    CHECK_SAYS("only if the counts are the same");
    CHECK_FAILS(vagus_alltoallv(vagus_group_split(world, rank, 0), items, (size_t[]){1}, items + 1,
                                (size_t[]){2}, VAGUS_BYTE),
                EINVAL);
    free(items);
    vagus_finalize(world);
}

const struct scenario collective_scenarios[] = {
    {"collectives", play_collectives}, {"large-parts", play_large_parts},
    {"wrong-parts", play_wrong_parts}, {"contexts", play_contexts},
    {"mismatch", play_mismatch},       {0},
};
