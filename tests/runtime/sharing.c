/* Scenarios of ranks that share memory. They call only what release 0.1 has, so that they also run
 * with its library. */
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

#include "runtime/scenario.h"

static int count_rings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    int rings = 0;

    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        rings += strstr(line, "/memfd:vagus-ring") != NULL;
    fclose(maps);
    return rings;
}

/* Rank 0 talks to every other, and says through how many rings. */
static void play_count(char **arguments)
{
    struct vagus_group *world = join_job(2);

    (void)arguments;
    for (int rank = 1; vagus_rank(world) == 0 && rank < vagus_size(world); rank++) {
        CHECK(vagus_send(world, NULL, 0, VAGUS_BYTE, rank, 0) == 0);
        CHECK(vagus_recv(world, NULL, 0, VAGUS_BYTE, rank, 0, VAGUS_FOREVER, NULL) == 0);
    }
    if (vagus_rank(world) == 0) {
        announce("%d rings", count_rings());
    } else {
        CHECK(vagus_recv(world, NULL, 0, VAGUS_BYTE, 0, 0, VAGUS_FOREVER, NULL) == 0);
        CHECK(vagus_send(world, NULL, 0, VAGUS_BYTE, 0, 0) == 0);
    }
    CHECK(vagus_barrier(world) == 0);
    vagus_finalize(world);
}

/* A group's first allreduce goes by doubling, and a later large one by halving if every rank can.
 * The sums are of fractions, so any other order of additions would show in their bits. */
static void play_sums(char **arguments)
{
    enum { COUNT = 50001, SIZE = COUNT * sizeof(double) };
    struct vagus_group *world = join_job(2);
    double *input = allocate(SIZE), *first = allocate(SIZE), *second = allocate(SIZE);
    int ranks = vagus_size(world);

    (void)arguments;
    for (int i = 0; i < COUNT; i++)
        input[i] = i + (vagus_rank(world) + 1) / 7.0;
    CHECK(vagus_allreduce(world, input, first, COUNT, VAGUS_DOUBLE, VAGUS_SUM) == 0);
    CHECK(vagus_allreduce(world, input, second, COUNT, VAGUS_DOUBLE, VAGUS_SUM) == 0);
    CHECK(vagus_allreduce(world, input, input, COUNT, VAGUS_DOUBLE, VAGUS_SUM) == 0);
    for (int i = 0; i < COUNT; i++) {
        double error = first[i] - ranks * (i + (ranks + 1) / 14.0);

        CHECK(error > -1e-6 && error < 1e-6 && second[i] == first[i] && input[i] == first[i]);
    }
    free(input);
    free(first);
    free(second);
    vagus_finalize(world);
}

static long times_asleep(void)
{
    struct rusage usage;

    CHECK(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

/* Rank 1 writes into the ring while rank 0 is outside the library, and later dies with a message
 * still there. */
static void play_absent(char **arguments)
{
    struct vagus_group *world = join_job(2);
    char word[4];

    (void)arguments;
    CHECK(vagus_barrier(world) == 0 && count_rings() == 1);
    if (vagus_rank(world) == 1) {
        await_file("away");
        CHECK(vagus_send(world, "one", 4, VAGUS_BYTE, 0, 0) == 0);
        touch("sent");
        await_file("watching");
        CHECK(vagus_send(world, "two", 4, VAGUS_BYTE, 0, 0) == 0);
        raise(SIGKILL);
    }
    for (long before = times_asleep(), waits = 0; times_asleep() == before; waits++)
        CHECK(vagus_probe(world, 1, 0, 0.02, NULL) < 0 && waits < 100);
    touch("away");
    await_file("sent");

    struct pollfd mail = {vagus_descriptor(world), POLLIN, 0};
    CHECK(poll(&mail, 1, 0) == 1);
    CHECK(vagus_recv(world, word, 4, VAGUS_BYTE, 1, 0, 0, NULL) == 0 && strcmp(word, "one") == 0);
    CHECK(poll(&mail, 1, 0) == 0);
    touch("watching");
    while (vagus_state_of(world, 1) == VAGUS_RANK_ALIVE)
        CHECK(poll(&mail, 1, 100) >= 0);
    CHECK(vagus_recv(world, word, 4, VAGUS_BYTE, 1, 0, 0, NULL) == 0 && strcmp(word, "two") == 0);
    announce("%d rings", count_rings());
    vagus_finalize(world);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"count", play_count}, {"sums", play_sums}, {"absent", play_absent}, {0}};

    return argc > 0 ? scenario_main((const struct scenario *[]){scenarios, NULL}, argv) : 2;
}
