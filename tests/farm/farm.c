/* The program that the farm's tests launch. Built for an MPI, it makes its farms over that. */
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "runtime/scenario.h"
#include "vagus/dispatch.h"

#ifdef OVER_MPI
#include "vagus/mpi.h"
#endif

/* What a task is to do. Bytes drawn from `seed` may follow it. */
struct order {
    uint64_t seed;
    uint32_t reply_size;
    uint32_t microseconds; /* of sleep, or with BURN of computing */
    int32_t status;
    enum { PLAIN, BURN, CRASH, CRASH_ONCE, UNTIL_CANCELLED, UNTIL_GO, HANG } manner;
};

static void draw(uint8_t *bytes, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i += 8)
        memcpy(bytes + i, &(uint64_t){next_random(&seed)}, size - i < 8 ? size - i : 8);
}

static bool is_drawn(const void *bytes, size_t size, uint64_t seed)
{
    uint8_t *expected = allocate(size);

    draw(expected, size, seed);

    bool same = size == 0 || memcmp(bytes, expected, size) == 0;
    free(expected);
    return same;
}

static void burn(uint32_t microseconds)
{
    for (clock_t end = clock() + microseconds; clock() < end;)
        ;
}

/* The file "stall-NODE" catches a task there for as long as the test likes. */
static void stall_if_asked(void)
{
    const char *node = getenv("VAGUS_NODE");
    char request[160];

    snprintf(request, sizeof request, "stall-%s", node ? node : "");
    if (access(request, F_OK) == 0) {
        touch("stalled");
        await_file("go");
    }
}

static void hang(void)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    touch("hung");
    await_file("never");
}

static int obey(struct vagus_task *task, const void *input, size_t size, void *context)
{
    const struct order *order = input;
    char mark[64];

    CHECK(strcmp(context, "context") == 0 && (uintptr_t)input % 8 == 0);
    CHECK(is_drawn(order + 1, size - sizeof *order, order->seed));
    snprintf(mark, sizeof mark, "begun-%" PRId64, vagus_task_number(task));

    bool again = order->manner > BURN && access(mark, F_OK) == 0;
    if (order->manner > BURN)
        touch(mark);
    if (order->manner == CRASH || (order->manner == CRASH_ONCE && !again))
        raise(SIGKILL);
    while (order->manner == UNTIL_CANCELLED && !vagus_task_is_cancelled(task))
        usleep(1000);
    if (order->manner == UNTIL_GO)
        await_file("go");
    if (order->manner == HANG)
        hang();
    if (order->microseconds > 0)
        stall_if_asked();
    if (order->manner == BURN)
        burn(order->microseconds);
    else if (order->microseconds > 0)
        usleep(order->microseconds);

    uint8_t *reply = allocate(order->reply_size);
    size_t half = order->reply_size / 2;
    draw(reply, order->reply_size, order->seed + 1);
    CHECK(vagus_task_reply(task, reply, half) == 0);
    CHECK_FAILS(vagus_task_reply(task, reply, (1 << 30) + 1 - half), EMSGSIZE);
    CHECK(vagus_task_reply(task, reply + half, order->reply_size - half) == 0);
    free(reply);
    return order->status;
}

static struct vagus_group *world;

/* With FIXED set, it is made over a group. */
static struct vagus_farm *make_farm(void)
{
#ifdef OVER_MPI
    struct vagus_farm *farm = vagus_mpi_farm_over(MPI_COMM_WORLD);
#else
    struct vagus_farm *farm = getenv("FIXED")
                                  ? vagus_farm_over(world ? world : (world = join_job(1)))
                                  : vagus_farm_create(0);
#endif

    CHECK(farm && vagus_farm_register(farm, "obey", obey, (void *)"context") == 0);
    return farm;
}

static void lead(struct vagus_farm *farm, void (*work)(struct vagus_farm *, char **), char **words)
{
    int role = vagus_farm_start(farm);

    if (role == VAGUS_FARM_LEADER)
        work(farm, words);
    else if (role != VAGUS_FARM_SERVED)
        announce("%s", vagus_last_error());
    vagus_farm_destroy(farm);
}

static int64_t submit(struct vagus_farm *farm, struct order order, size_t extra)
{
    struct order *input = allocate(sizeof order + extra);

    *input = order;
    draw((uint8_t *)(input + 1), extra, order.seed);

    int64_t task = vagus_farm_submit(farm, "obey", input, sizeof order + extra);
    CHECK(task >= 0);
    free(input);
    return task;
}

static const struct vagus_result *take(struct vagus_farm *farm)
{
    const struct vagus_result *result;
    int status = vagus_farm_next(farm, VAGUS_FOREVER, &result);

    CHECK(status >= 0 && (status == 1) == (result != NULL));
    if (result && result->outcome == VAGUS_TASK_RAN) {
        const struct order *order = result->input;

        CHECK(result->status == order->status && result->output_size == order->reply_size);
        CHECK((uintptr_t)result->output % 8 == 0);
        CHECK(is_drawn(result->output, result->output_size, order->seed + 1));
    }
    return result;
}

/* Takes results until `most` have come or none is left. `seen` has a byte for each task. */
static long take_each_once(struct vagus_farm *farm, char *seen, long most, bool listed)
{
    const struct vagus_result *result;
    long count = 0;

    for (; count < most && (result = take(farm)); count++) {
        CHECK(!seen[result->task]++);
        if (listed || result->attempts > 1 || result->outcome != VAGUS_TASK_RAN)
            announce("task %" PRId64 " outcome %d attempts %d rank %d node %s", result->task,
                     result->outcome, result->attempts, result->rank, result->node);
    }
    return count;
}

static long number(const char *word)
{
    return strtol(word, NULL, 10);
}

/* SEED COUNT: tasks of all sizes, submitted and taken in bursts. */
static void lead_mixture(struct vagus_farm *farm, char **words)
{
    static const uint32_t sizes[] = {0, 0, 0, 1, 7, 8, 9, 100, 4000};
    uint64_t seed = number(words[0]);
    long count = number(words[1]), taken = 0;
    char *seen = allocate(count);

    for (long task = 0; task < count; task++) {
        bool rare = next_random(&seed) % 2000 == 0;
        struct order order = {next_random(&seed), rare ? 3000000 : sizes[next_random(&seed) % 9],
                              .status = (int)(task % 7 == 0) * -3};

        CHECK(submit(farm, order, task % 2500 == 1 ? 2000000 : sizes[next_random(&seed) % 9]) ==
              task);
        if (next_random(&seed) % 500 == 0)
            taken += take_each_once(farm, seen, (long)(next_random(&seed) % 600), false);
    }
    announce("%ld results", taken + take_each_once(farm, seen, count, false));
    CHECK(!take(farm));
    free(seen);
}

/* COUNT MICROSECONDS [MANNER [TASK]]: all alike, or all plain but for that one. Lists each result.
 */
static void lead_alike(struct vagus_farm *farm, char **words)
{
    long count = number(words[0]), odd_one = words[2] && words[3] ? number(words[3]) : -1;
    char *seen = allocate(count);

    for (long task = 0; task < count; task++)
        submit(farm,
               (struct order){task, 8, number(words[1]),
                              .manner = words[2] && (odd_one < 0 || odd_one == task)
                                            ? number(words[2])
                                            : PLAIN},
               0);
    announce("%d workers", vagus_farm_workers(farm));
    announce("%ld results", take_each_once(farm, seen, count, true));
    free(seen);
}

/* MICROSECONDS MANNER: keeps 200 tasks open until the file "go" is there. */
static void lead_stream(struct vagus_farm *farm, char **words)
{
    enum { OPEN = 200, MOST = 1000000 };
    struct order order = {.reply_size = 8, number(words[0]), .manner = number(words[1])};
    char *seen = allocate(MOST);
    long taken = 0;

    for (; order.seed < MOST && access("go", F_OK) < 0; order.seed++)
        if (submit(farm, order, 0) >= OPEN)
            taken += take_each_once(farm, seen, 1, true);
    announce("%ld results of %" PRIu64, taken + take_each_once(farm, seen, MOST, false),
             order.seed);
    free(seen);
}

/* Batches that have grown on short tasks meet long ones, which must still be shared out. */
static void lead_surprise(struct vagus_farm *farm, char **words)
{
    enum { SHORT = 20000, LONG = 12 };
    int long_ones[64] = {0};

    (void)words;
    for (int task = 0; task < 2 * SHORT + LONG; task++)
        submit(farm,
               (struct order){.microseconds = task >= SHORT && task < SHORT + LONG ? 40000 : 0}, 0);
    for (const struct vagus_result *result; (result = take(farm));)
        long_ones[result->rank] += ((const struct order *)result->input)->microseconds > 0;
    for (int rank = 0; rank < 64; rank++)
        CHECK(long_ones[rank] < LONG);
    announce("shared");
}

static void lead_cancelling(struct vagus_farm *farm, char **words)
{
    const struct vagus_result *result;
    struct order endless = {.manner = UNTIL_CANCELLED};

    (void)words;
    CHECK(vagus_farm_workers(farm) == 1 && submit(farm, endless, 0) == 0);
    for (int task = 1; task <= 3; task++)
        submit(farm, (struct order){0}, 0);
    await_file("begun-0");
    CHECK_FAILS(vagus_farm_next(farm, 0.02, &result), ETIMEDOUT);
    CHECK(vagus_farm_cancel(farm, 2) == 1 && vagus_farm_cancel(farm, 0) == 1);
    CHECK(vagus_farm_cancel(farm, 0) == 0);
    CHECK(take(farm)->task == 1 && vagus_farm_cancel(farm, 1) == 0);
    CHECK(take(farm)->task == 3 && !take(farm));
    CHECK_FAILS(vagus_farm_cancel(farm, 4), EINVAL);

    for (int task = 4; task < 1004; task++)
        submit(farm, endless, 0);
    await_file("begun-4");
    CHECK(vagus_farm_cancel(farm, VAGUS_ALL_TASKS) == 1000 && !take(farm));
    CHECK(submit(farm, (struct order){0}, 0) == 1004 && take(farm)->task == 1004);

    /* vagus_farm_destroy ends this one. */
    submit(farm, endless, 0);
    await_file("begun-1005");
    announce("cancelled");
}

static void take_timed_out(struct vagus_farm *farm, int64_t task)
{
    const struct vagus_result *result = take(farm);

    CHECK(result->task == task && result->outcome == VAGUS_TASK_TIMED_OUT);
    CHECK(result->status == -1 && result->output_size == 0);
}

/* COUNT TASK: that one hangs. Lists each result. */
static void lead_hanging(struct vagus_farm *farm, char **words)
{
    long count = number(words[0]);
    char *seen = allocate(count);

    for (long task = 0; task < count; task++) {
        bool hangs = task == number(words[1]);

        CHECK(vagus_farm_set_time_limit(farm, hangs             ? 0.05
                                              : task % 100 < 50 ? 60
                                                                : VAGUS_FOREVER) == 0);
        submit(farm, (struct order){task, 8, .manner = hangs ? HANG : PLAIN}, 0);
    }
    printf("%ld results\n", take_each_once(farm, seen, count, true)); /* not flushed */
    free(seen);
}

/* With one worker, which all of this must leave alive. */
static void lead_overtime(struct vagus_farm *farm, char **words)
{
    (void)words;
    CHECK_FAILS(vagus_farm_set_time_limit(farm, 0), EINVAL);
    CHECK_FAILS(vagus_farm_set_time_limit(farm, NAN), EINVAL);
    CHECK(vagus_farm_set_time_limit(farm, 0.05) == 0);

    double start = seconds_now();
    take_timed_out(farm,
                   submit(farm, (struct order){.reply_size = 9, .manner = UNTIL_CANCELLED}, 0));
    CHECK(seconds_now() - start >= 0.05);
    take_timed_out(farm, submit(farm, (struct order){.microseconds = 60000}, 0));

    /* It outlasts the limit and the grace of the one before. */
    CHECK(vagus_farm_set_time_limit(farm, VAGUS_FOREVER) == 0);
    submit(farm, (struct order){.microseconds = 1200000}, 0);
    CHECK(take(farm)->outcome == VAGUS_TASK_RAN);

    /* Neither the wait for a turn counts, nor that of a large result for a leader who is away. */
    CHECK(vagus_farm_set_time_limit(farm, 1) == 0);
    submit(farm, (struct order){.reply_size = 8 << 20}, 0);
    submit(farm, (struct order){0}, 0);
    usleep(2200000);
    CHECK(take(farm)->outcome == VAGUS_TASK_RAN);
    CHECK(take(farm)->outcome == VAGUS_TASK_RAN && vagus_farm_workers(farm) == 1);
    announce("in time");
}

/* The only worker hangs until the file "go" is there, which under MPI brings it back. */
static void lead_stranded(struct vagus_farm *farm, char **words)
{
    const struct vagus_result *result;

    (void)words;
    CHECK(vagus_farm_set_time_limit(farm, 0.05) == 0);
    submit(farm, (struct order){.manner = UNTIL_GO}, 0);
    CHECK(vagus_farm_set_time_limit(farm, 60) == 0);
    submit(farm, (struct order){0}, 0);
    take_timed_out(farm, 0);
    CHECK_FAILS(vagus_farm_next(farm, VAGUS_FOREVER, &result), EDEADLK);
    CHECK(vagus_farm_workers(farm) == 0);
    announce("%s", vagus_last_error());
#ifdef OVER_MPI
    touch("go");
    while (vagus_farm_next(farm, VAGUS_FOREVER, &result) < 0)
        CHECK(errno == EDEADLK);
    CHECK(result->task == 1 && result->outcome == VAGUS_TASK_RAN && result->rank == 1);

    /* And once more, to come back only after the farm's end. */
    CHECK(unlink("go") == 0 && vagus_farm_set_time_limit(farm, 0.05) == 0);
    take_timed_out(farm, submit(farm, (struct order){.manner = UNTIL_GO}, 0));
#endif
}

/* The leader is away each time that a rank ends itself. */
static void lead_absent(struct vagus_farm *farm, char **words)
{
    const struct vagus_result *result;

    (void)words;
    CHECK(vagus_farm_set_time_limit(farm, 0.05) == 0);
    submit(farm, (struct order){.manner = HANG}, 0);
    do
        usleep(1500000);
    while (vagus_farm_next(farm, 0, &result) < 0 && errno == ETIMEDOUT);
    CHECK(result && result->outcome == VAGUS_TASK_TIMED_OUT && result->attempts <= 2);
    announce("timed out");
}

/* vagus_farm_destroy must not wait for ever. */
static void lead_leaving(struct vagus_farm *farm, char **words)
{
    (void)words;
    CHECK(vagus_farm_set_time_limit(farm, 0.05) == 0);
    submit(farm, (struct order){.manner = HANG}, 0);
    await_file("hung");
    announce("left");
}

static void play_stranded(char **words)
{
    lead(make_farm(), lead_stranded, words);
    touch("go");
}

static void lead_misuse(struct vagus_farm *farm, char **words)
{
    const struct vagus_result *result;

    (void)words;
    CHECK_FAILS(vagus_farm_start(farm), EALREADY);
    CHECK_FAILS(vagus_farm_register(farm, "late", obey, NULL), EALREADY);
    CHECK_FAILS(vagus_farm_submit(farm, "nothing", NULL, 0), ENOENT);
    CHECK_SAYS("no function \"nothing\"");
    CHECK_FAILS(vagus_farm_submit(farm, "obey", NULL, 1), EINVAL);
    CHECK_FAILS(vagus_farm_submit(farm, "obey", "", (1 << 30) + 1), EMSGSIZE);
    CHECK_SAYS("at most 1073741824 bytes");

    char own_name[32];
    snprintf(own_name, sizeof own_name, "only in %d", getpid());
    CHECK(vagus_farm_submit(farm, own_name, NULL, 0) == 0);
    CHECK(vagus_farm_next(farm, VAGUS_FOREVER, &result) == 1);
    CHECK(result->outcome == VAGUS_TASK_UNKNOWN && result->status == -1);
    announce("refused");
}

static void register_too_much(struct vagus_farm *farm, int registered)
{
    char name[257] = "";

    CHECK_FAILS(vagus_farm_register(farm, memset(name, 'x', 256), obey, NULL), EINVAL);
    CHECK_SAYS("1 to 255 bytes");
    for (; registered < 1024; registered++) {
        snprintf(name, sizeof name, "%0255d", registered);
        CHECK(vagus_farm_register(farm, name, obey, NULL) == 0);
    }
    CHECK_FAILS(vagus_farm_register(farm, "one more", obey, NULL), E2BIG);
    CHECK_SAYS("at most 1024 functions");
}

static void play_misuse(char **words)
{
    struct vagus_farm *farm = make_farm();
    char own_name[32];

    snprintf(own_name, sizeof own_name, "only in %d", getpid());
    CHECK(vagus_farm_register(farm, own_name, obey, NULL) == 0);
    CHECK_FAILS(vagus_farm_register(farm, "obey", obey, NULL), EEXIST);
    CHECK_FAILS(vagus_farm_register(farm, "", obey, NULL), EINVAL);
    CHECK_FAILS(vagus_farm_set_policy(farm, "best"), EINVAL);
    CHECK_FAILS(vagus_farm_set_weight(farm, NULL, NAN), EINVAL);
    CHECK_FAILS(vagus_farm_submit(farm, "obey", NULL, 0), EPERM);
    register_too_much(farm, 2);
    lead(farm, lead_misuse, words);
}

/* WEIGHTS, in the environment, is such as "a=3,b=1"; other nodes then get 0. With LIMITED
 * set, the tasks have an ample time limit. */
static void play_alike(char **words)
{
    struct vagus_farm *farm = make_farm();
    char *weights = getenv("WEIGHTS");

    CHECK(!weights || vagus_farm_set_weight(farm, NULL, 0) == 0);
    for (char *node; (node = strsep(&weights, "="));)
        CHECK(vagus_farm_set_weight(farm, node, number(strsep(&weights, ","))) == 0);
    CHECK(!getenv("LIMITED") || vagus_farm_set_time_limit(farm, 60) == 0);
    lead(farm, lead_alike, words);
}

/* Two farms in a row on one group, after one that is never started. */
static void play_series(char **words)
{
    vagus_farm_destroy(make_farm());
    lead(make_farm(), lead_mixture, words);
    lead(make_farm(), lead_mixture, words);
}

static void lead_dying(struct vagus_farm *farm, char **words)
{
    (void)words;
    submit(farm, (struct order){.manner = UNTIL_CANCELLED}, 0);
    await_file("begun-0");
    raise(SIGKILL);
}

#define PLAYER(name)                           \
    static void play_##name(char **words)      \
    {                                          \
        lead(make_farm(), lead_##name, words); \
    }
PLAYER(mixture)
PLAYER(stream)
PLAYER(surprise)
PLAYER(cancelling)
PLAYER(dying)
PLAYER(hanging)
PLAYER(overtime)
PLAYER(absent)
PLAYER(leaving)

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"mixture", play_mixture},   {"alike", play_alike},
        {"stream", play_stream},     {"surprise", play_surprise},
        {"misuse", play_misuse},     {"cancelling", play_cancelling},
        {"series", play_series},     {"dying", play_dying},
        {"hanging", play_hanging},   {"overtime", play_overtime},
        {"stranded", play_stranded}, {"absent", play_absent},
        {"leaving", play_leaving},   {0},
    };

#ifdef OVER_MPI
    MPI_Init(&argc, &argv);
#endif

    int status = argc > 0 ? scenario_main((const struct scenario *[]){scenarios, NULL}, argv) : 2;
    vagus_finalize(world);
#ifdef OVER_MPI
    MPI_Finalize();
#endif
    return status;
}
