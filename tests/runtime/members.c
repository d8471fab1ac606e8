/* Scenarios in which ranks come and go. */
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "runtime/scenario.h"

static int32_t count_members(struct vagus_group *group)
{
    int32_t count = 1;

    return vagus_allreduce(group, &count, &count, 1, VAGUS_INT32, VAGUS_SUM) == 0 ? count : -1;
}

static void die_after(long microseconds)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000 * microseconds + 1}},
                        NULL) == 0);
}

static int run_collectives(struct vagus_group *group, int32_t *items, size_t count, int root)
{
    int size = vagus_size(group), members = count_members(group);

    CHECK(members < 0 || members == size);
    if (members < 0 || vagus_broadcast(group, items, count, VAGUS_INT32, root % size) < 0 ||
        vagus_reduce(group, items, items, count, VAGUS_INT32, VAGUS_MAX, root % size) < 0 ||
        vagus_scatter(group, items, items + count, count / size, VAGUS_INT32, root % size) < 0 ||
        vagus_gather(group, items + count, items, count / size, VAGUS_INT32, root % size) < 0)
        return -1;

    int64_t location;
    if (vagus_allgather(group, items, items, count / size, VAGUS_INT32) < 0 ||
        vagus_alltoall(group, items, items + count, count / size, VAGUS_INT32) < 0 ||
        vagus_allreduce_located(group, items, NULL, items, &location, 1, VAGUS_INT32, VAGUS_MIN) <
            0)
        return -1;
    return vagus_barrier(group);
}

/* Runs collectives, and shrinks after each failure, until `survivors` are left. */
static void outlive_others(struct vagus_group *world, int survivors)
{
    enum { COUNT = 30000 };
    int32_t *items = allocate(sizeof *items * 2 * COUNT);
    struct vagus_group *group = world;

    while (vagus_size(group) > survivors) {
        for (int root = 0; run_collectives(group, items, COUNT, root) == 0; root++)
            ;
        CHECK(errno == EHOSTDOWN);

        struct vagus_group *smaller = vagus_group_shrink(group);
        CHECK(smaller);
        vagus_group_free(group);
        group = smaller;
    }
    CHECK(count_members(group) == survivors);
    announce("%d is now %d of %d", vagus_rank(world), vagus_rank(group), vagus_size(group));
    free(items);
    vagus_finalize(world);
}

/* SEED RANK...: those ranks are killed at random moments. */
static void play_deaths(char **arguments)
{
    struct vagus_group *world = join_job(2);
    uint64_t seed = strtoul(*arguments, NULL, 10) + vagus_rank(world);
    int survivors = vagus_size(world);

    for (arguments++; *arguments; arguments++, survivors--)
        if (strtol(*arguments, NULL, 10) == vagus_rank(world))
            die_after((long)(next_random(&seed) % 150000));
    outlive_others(world, survivors);
}

/* SURVIVORS: the test ends the others. */
static void play_endure(char **arguments)
{
    struct vagus_group *world = join_job(2);

    CHECK(count_members(world) > 0);
    announce("%d has begun on %s", vagus_rank(world), vagus_node_of(world, vagus_rank(world)));
    outlive_others(world, (int)strtol(arguments[0], NULL, 10));
}

static void hear_of_ends(struct vagus_group *world)
{
    struct vagus_status status;
    char word = 0;

    CHECK(vagus_recv(world, &word, 1, VAGUS_BYTE, 1, 0, VAGUS_FOREVER, NULL) == 0 && word == 'a');
    CHECK(vagus_send(world, "", 0, VAGUS_BYTE, 1, 0) == 0);
    CHECK_FAILS(
        vagus_recv(world, &word, 1, VAGUS_BYTE, VAGUS_ANY_SOURCE, 0, VAGUS_FOREVER, &status),
        EHOSTDOWN);
    CHECK(status.source == 1 && vagus_state_of(world, 1) == VAGUS_RANK_LOST);
    CHECK_SAYS("rank 1 on ");
    CHECK_FAILS(vagus_send(world, "", 0, VAGUS_BYTE, 1, 0), EHOSTDOWN);
    CHECK_FAILS(vagus_probe(world, 1, 0, VAGUS_FOREVER, NULL), EHOSTDOWN);
    CHECK_FAILS(vagus_barrier(world), EHOSTDOWN);
    CHECK(!vagus_group_dup(world) && errno == EHOSTDOWN);

    CHECK(vagus_state_of(world, 2) == VAGUS_RANK_ALIVE);
    CHECK(vagus_send(world, "", 0, VAGUS_BYTE, 2, 0) == 0);
    CHECK(vagus_recv(world, &word, 1, VAGUS_BYTE, VAGUS_ANY_SOURCE, 0, VAGUS_FOREVER, NULL) == 0);
    CHECK_FAILS(vagus_recv(world, &word, 1, VAGUS_BYTE, VAGUS_ANY_SOURCE, 0, VAGUS_FOREVER, NULL),
                EHOSTDOWN);
    CHECK(word == 'b' && vagus_state_of(world, 2) == VAGUS_RANK_LEFT);
    announce("heard of both");
}

static void play_notices(char **arguments)
{
    struct vagus_group *world = join_job(3);
    int rank = vagus_rank(world);

    (void)arguments;
    if (rank == 0)
        hear_of_ends(world);
    if (rank == 1)
        CHECK(vagus_send(world, "a", 1, VAGUS_BYTE, 0, 0) == 0);
    if (rank > 0)
        CHECK(vagus_recv(world, NULL, 0, VAGUS_BYTE, 0, 0, VAGUS_FOREVER, NULL) == 0);
    if (rank == 1)
        raise(SIGKILL);
    if (rank == 2)
        CHECK(vagus_send(world, "b", 1, VAGUS_BYTE, 0, 0) == 0);
    vagus_finalize(world);
}

/* COUNT [NODE] */
static void play_spawn(char **arguments)
{
    struct vagus_group *world = join_job(1), *all = world;

    if (!vagus_was_spawned(world))
        all = vagus_spawn(world, (int)strtol(arguments[0], NULL, 10), NULL, arguments[1]);
    if (all) {
        CHECK(count_members(all) == vagus_size(all));
        announce("%d of %d on %s%s", vagus_rank(all), vagus_size(all),
                 vagus_node_of(all, vagus_rank(all)), vagus_was_spawned(all) ? ", spawned" : "");
    } else {
        announce("%s", vagus_last_error());
    }
    vagus_finalize(world);
}

/* WORD...: spawns one rank with that command. */
static void play_spawn_command(char **arguments)
{
    struct vagus_group *world = join_job(1);
    struct vagus_group *all = vagus_spawn(world, 1, (const char *const *)arguments, NULL);

    if (all) {
        CHECK(vagus_send(all, &(int32_t){41}, 1, VAGUS_INT32, 1, 0) == 0);
        CHECK(vagus_probe(all, 1, 0, VAGUS_FOREVER, NULL) == 0);
    } else {
        announce("%s", vagus_last_error());
    }
    vagus_finalize(world);
}

/* Says that all are connected, waits for the file "go", and says what still works. */
static void play_pause(char **arguments)
{
    struct vagus_group *world = join_job(2);

    (void)arguments;
    CHECK(count_members(world) > 0);
    announce("%d pauses", vagus_rank(world));
    await_file("go");
    announce("%d counts %d", vagus_rank(world), count_members(world));
    vagus_finalize(world);
}

const struct scenario member_scenarios[] = {
    {"deaths", play_deaths},
    {"endure", play_endure},
    {"notices", play_notices},
    {"spawn", play_spawn},
    {"pause", play_pause},
    {"spawn-command", play_spawn_command},
    {0},
};
