/* Simulates a shared cluster, and prints the fields of a struct month as JSON.
 * Usage: month SEED NODES DAYS LOAD SWEEP_SECONDS */
#include "simulator/month.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

static void print_month(const struct month *month)
{
    printf("{\"jobs\": %zu, \"tasks\": %zu, \"succeeded\": %zu, \"work_waited\": %.4f, "
           "\"busy_while_waiting\": %.4f, \"busy\": %.4f, \"waits\": [",
           month->jobs, month->tasks, month->succeeded, month->work_waited,
           month->busy_while_waiting, month->busy);
    for (size_t i = 0; i < MONTH_WIDTHS; i++)
        printf(
            "%s{\"jobs\": %zu, \"median\": %.0f, \"longest\": %.0f, \"longest_as_oldest\": %.0f}",
            i > 0 ? ", " : "", month->waits[i].jobs, month->waits[i].median,
            month->waits[i].longest, month->waits[i].longest_as_oldest);
    puts("]}");
}

int main(int argc, char **argv)
{
    struct workload workload;
    struct month month;
    long long seed, nodes;
    double sweep_seconds;

    if (argc != 6 || parse_integer(argv[1], 0, INT32_MAX, &seed, NULL) < 0 ||
        parse_integer(argv[2], 1, 10000, &nodes, NULL) < 0 ||
        parse_real(argv[3], &workload.days, NULL) < 0 || workload.days <= 0 ||
        parse_real(argv[4], &workload.load, NULL) < 0 || workload.load <= 0 ||
        parse_real(argv[5], &sweep_seconds, NULL) < 0 || sweep_seconds <= 0) {
        fputs("Usage: month SEED NODES DAYS LOAD SWEEP_SECONDS\n", stderr);
        return 2;
    }
    workload.seed = (uint64_t)seed;
    workload.nodes = (size_t)nodes;
    if (month_simulate(&workload, sweep_seconds, &month) < 0) {
        fprintf(stderr, "month: %s\n", strerror(errno));
        return 1;
    }
    print_month(&month);
    return 0;
}
