#include "expected/expected.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/loop.h"
#include "ganglia/model/roster.h"

enum { ROLL_CALL_SECONDS = 5 };

struct expected {
    struct grid *grid;
    struct event *timer;
    bool has_pruned;
};

bool expected_has(const struct config *config, const char *cluster, const char *host)
{
    for (const struct expectation *each = config->expectations; each; each = each->next)
        if (strcmp(each->cluster, cluster) == 0 && string_list_has(each->hosts, host))
            return true;
    return false;
}

static void call_roll(struct grid *grid, const struct expectation *expectation)
{
    struct member *member = grid_add_member(grid, expectation->cluster, false);
    double epoch = clock_monotonic() - clock_wall() + 1;

    if (!member)
        return;
    STRING_LIST_EACH (name, expectation->hosts) {
        struct host *host = cluster_find_host(member->cluster, name);

        if (!host && (host = cluster_add_host(member->cluster, name, "", epoch)))
            host_hear(host, epoch);
        if (host)
            host_set_limits(host, host->tmax, 0);
    }
}

static bool was_never_heard(const struct host *host)
{
    return !*host->address && host->series.count == 0 &&
           clock_monotonic() - host->heard > clock_wall() / 2;
}

/* Removes hosts that earlier settings expected, and that were never heard. */
static void prune(const struct grid *grid, const struct cluster *cluster)
{
    struct roster names = {0};
    struct cursor cursor = {0};
    struct host *host;
    bool found;

    for (const struct expectation *each = grid->config->expectations; each; each = each->next)
        if (strcmp(each->cluster, cluster->name) == 0)
            STRING_LIST_EACH (name, each->hosts)
                roster_insert(&names, roster_position(&names, name, &found), name, (void *)name);
    while ((host = cluster_step_host(cluster, &cursor)))
        if (was_never_heard(host) && !roster_find(&names, host->name))
            host_remove(host);
    free(names.entries);
}

static void on_roll_call(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct expected *expected = context;
    struct grid *grid = expected->grid;
    const struct cluster *cluster;

    for (size_t at = 0; !expected->has_pruned && (cluster = model_next_cluster(grid->model, &at));)
        prune(grid, cluster);
    expected->has_pruned = true;
    for (const struct expectation *each = grid->config->expectations; each; each = each->next)
        call_roll(grid, each);
    if (grid->config->expectations)
        loop_after(expected->timer, ROLL_CALL_SECONDS);
}

struct expected *expected_create(struct grid *grid, double settled)
{
    struct expected *expected = malloc(sizeof *expected);

    if (!expected)
        return NULL;
    *expected = (struct expected){grid, .timer = evtimer_new(grid->base, on_roll_call, expected)};
    if (!expected->timer) {
        free(expected);
        return NULL;
    }
    loop_after(expected->timer, fmax(0, settled - clock_monotonic()));
    return expected;
}

void expected_destroy(struct expected *expected)
{
    if (expected)
        loop_free_event(expected->timer);
    free(expected);
}
