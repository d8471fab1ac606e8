#include "batch/promise.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/parse.h"
#include "base/text.h"
#include "batch/slurm.h"

enum { MOST_COUNT = 1 << 20 };

struct words {
    int count;
    char *const *all;
};

/* The option's last value, in any of its spellings: --time=5, --time 5, -t5 or -t 5. NULL if it is
 * not given. */
static const char *value_of(struct words words, enum slurm_option which)
{
    const struct directive_option *option = &SLURM_OPTIONS[which];
    size_t length = strlen(option->name);
    const char *value = NULL;

    for (int i = 0; i < words.count; i++) {
        const char *word = words.all[i], *rest = NULL;

        if (strncmp(word, "--", 2) == 0 && strncmp(word + 2, option->name, length) == 0 &&
            strchr("=", word[2 + length]))
            rest = word + 2 + length;
        else if (option->letter && word[0] == '-' && word[1] == option->letter)
            rest = word + 2;
        if (rest && (*rest || !option->has_value))
            value = rest + (*rest == '=');
        else if (rest && i + 1 < words.count)
            value = words.all[++i];
    }
    return value;
}

/* Also the count that ends "gpu:a100:2". 0 if there is none. */
static uint32_t count_in(const char *text)
{
    const char *colon = text ? strrchr(text, ':') : NULL;
    long long count;

    return text && parse_integer(colon ? colon + 1 : text, 1, MOST_COUNT, &count, NULL) == 0
               ? (uint32_t)count
               : 0;
}

/* A bare number is megabytes. */
static uint64_t size_in(const char *text)
{
    uint64_t bytes;

    if (!text || parse_size(text, &bytes, NULL) < 0)
        return 0;
    return text[strspn(text, "0123456789")] ? bytes : bytes << 20;
}

static uint32_t count_cpus(struct words words, uint32_t nodes)
{
    uint32_t each = count_in(value_of(words, CPUS_PER_TASK));
    uint32_t tasks = count_in(value_of(words, TASKS_PER_NODE));
    uint32_t all_tasks = count_in(value_of(words, TASKS));

    if (value_of(words, EXCLUSIVE) || each + tasks + all_tasks == 0)
        return 0;
    if (tasks == 0)
        tasks = all_tasks > nodes ? all_tasks - nodes + 1 : 1;
    return (uint32_t)MIN((uint64_t)tasks * (each ? each : 1), MOST_COUNT);
}

int promise_read(int count, char *const *options, struct promise *promise, struct error *error)
{
    static const enum slurm_option not_for_pools[] = {ARRAY_RANGES, WRAP,    WAIT,
                                                      NAME,         COMMENT, CLUSTERS};
    struct words words = {count, options};
    const char *nodes = value_of(words, NODES), *time = value_of(words, TIME);
    const char *gres = value_of(words, GRES);

    for (size_t i = 0; i < sizeof not_for_pools / sizeof *not_for_pools; i++)
        if (value_of(words, not_for_pools[i]))
            return error_set(error, EINVAL, "a pool cannot pass --%s to sbatch",
                             SLURM_OPTIONS[not_for_pools[i]].name);
    *promise = (struct promise){.nodes = nodes ? count_in(nodes) : 1,
                                .seconds = time ? MAX(parse_slurm_time(time), 0) : 0,
                                .memory = size_in(value_of(words, MEMORY))};
    if (promise->nodes == 0)
        return error_set(error, EINVAL, "--nodes: a pool takes one count, and not \"%s\"", nodes);

    /* Slurm's limits are in whole minutes. */
    promise->seconds = 60 * ceil(promise->seconds / 60);
    promise->cpus = count_cpus(words, promise->nodes);
    if (promise->memory == 0)
        promise->memory = promise->cpus * size_in(value_of(words, MEMORY_PER_CPU));
    promise->gpus = gres && starts_with(gres, "gpu") && !strchr(gres, ',')
                        ? count_in(gres)
                        : count_in(value_of(words, GPUS_PER_NODE));
    promise->has_gpus = (gres && strstr(gres, "gpu")) || value_of(words, GPUS) ||
                        value_of(words, GPUS_PER_NODE) || value_of(words, GPUS_PER_TASK) ||
                        value_of(words, EXCLUSIVE);
    return 0;
}
