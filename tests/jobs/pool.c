/* Usage: pool local|cluster|worker */
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "check.h"

enum { LARGE = 5 << 20, SHORT_TASKS = 2000 };

static int echo(struct vagus_task *task, const void *input, size_t size, void *farm)
{
    struct iovec halves[] = {{(void *)input, size / 2},
                             {(char *)input + size / 2, size - size / 2}};

    if (size < LARGE)
        return vagus_task_reply(task, input, size);
    vagus_hold_release(vagus_task_hold_input(task));
    CHECK(vagus_pool_print(farm, VAGUS_STDOUT, "large", 5) == 0);
    return vagus_task_reply_parts(task, halves, 2);
}

static int crash(struct vagus_task *task, const void *input, size_t size, void *farm)
{
    (void)task, (void)input, (void)size, (void)farm;
    return raise(SIGKILL);
}

static int hold(struct vagus_task *task, const void *input, size_t size, void *farm)
{
    (void)task, (void)size, (void)farm;
    while (access(input, F_OK) < 0)
        usleep(10000);
    return 0;
}

static void keep_output(int stream, const void *data, size_t size, void *printed)
{
    if (stream == VAGUS_STDOUT && size < 8)
        memcpy(printed, data, size);
}

static const struct vagus_result *next(struct vagus_farm *pool)
{
    const struct vagus_result *result;

    CHECK(vagus_farm_next(pool, 60, &result) == 1);
    return result;
}

/* Those in one batch with the task that is held come back while it still is. */
static void go_around_a_long_task(struct vagus_farm *pool)
{
    int64_t held = -1, sum = 0;

    for (int64_t i = 0; i < SHORT_TASKS; i++) {
        if (i == SHORT_TASKS / 2)
            held = vagus_farm_submit(pool, "hold", "go", 3);
        CHECK(vagus_farm_submit(pool, "echo", &i, sizeof i) >= 0);
    }
    for (int i = 0; i < SHORT_TASKS; i++)
        sum += *(const int64_t *)next(pool)->output;
    CHECK(sum == SHORT_TASKS * (SHORT_TASKS - 1) / 2 && vagus_pool_withdraw(pool, held) == 0);
    CHECK(fclose(fopen("go", "w")) == 0 && next(pool)->task == held);
}

static void lead(struct vagus_farm *pool)
{
    static char large[LARGE + 3], printed[8];
    const struct vagus_result *result;

    CHECK(vagus_pool_set_output(pool, keep_output, printed) == 0 &&
          vagus_farm_start(pool) == VAGUS_FARM_LEADER);
    CHECK(vagus_pool_withdraw(pool, vagus_farm_submit(pool, "crash", NULL, 0)) == 1);
    go_around_a_long_task(pool);

    CHECK(vagus_farm_submit(pool, "crash", NULL, 0) >= 0);
    result = next(pool);
    CHECK(result->outcome == VAGUS_TASK_FATAL && strstr(result->why, "signal 9"));

    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (char)(i % 251);
    CHECK(vagus_pool_submit_parts(
              pool, "echo", (struct iovec[]){{large, 1}, {large + 1, sizeof large - 1}}, 2) >= 0);
    result = next(pool);

    const void *output = result->output;
    struct vagus_hold *held = vagus_pool_hold_output(pool);
    CHECK(result->output_size == sizeof large && strcmp(printed, "large") == 0);
    CHECK(vagus_farm_submit(pool, "hold", "never", 6) >= 0);
    vagus_pool_abort(pool);
    CHECK(memcmp(output, large, sizeof large) == 0);
    vagus_hold_release(held);
}

int main(int argc, char **argv)
{
    bool is_worker = argc == 2 && strcmp(argv[1], "worker") == 0;
    struct vagus_options *options = vagus_options_create();

    CHECK(argc == 2 && vagus_options_add(options, "jobs", "2") == 0);

    struct vagus_farm *farm =
        is_worker ? vagus_farm_create(0)
                  : vagus_pool_create(NULL, (const char *[]){argv[0], "worker", NULL}, options,
                                      strcmp(argv[1], "local") == 0 ? VAGUS_POOL_LOCAL : 0);
    vagus_options_destroy(options);
    CHECK(farm && vagus_farm_register(farm, "echo", echo, farm) == 0 &&
          vagus_farm_register(farm, "crash", crash, farm) == 0 &&
          vagus_farm_register(farm, "hold", hold, farm) == 0);
    if (!is_worker) {
        lead(farm);
        return 0;
    }
    CHECK(vagus_farm_start(farm) == VAGUS_FARM_SERVED);
    vagus_farm_destroy(farm);
    return 0;
}
