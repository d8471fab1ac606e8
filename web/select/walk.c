#include "select/walk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "select/pattern.h"

static const double slice_seconds = 0.001;

struct walk {
    struct request *request;
    const struct walker *walker;
    void *state;
    struct pattern *pattern;
    bool one_cluster;
    struct cursor cluster; /* the one that it is in */
    struct cursor host;
    struct walk *prev, *next;
};

struct walks {
    const struct view *view;
    struct event *turn;
    struct walk *queue;
};

static void walk_free(struct walk *walk)
{
    pattern_destroy(walk->pattern);
    free(walk);
}

static void walk_fail(struct walk *walk, int code, const char *message)
{
    walk->walker->release(walk->state);
    request_fail(walk->request, code, message);
    walk_free(walk);
}

enum progress { FAILED = -1, UNFINISHED, FINISHED };

static enum progress advance(const struct model *model, struct walk *walk, struct error *error)
{
    const struct cluster *cluster = model_find_cluster(model, walk->cluster.name);
    const double deadline = clock_monotonic() + slice_seconds;
    double now;

    while ((now = clock_monotonic()) < deadline) {
        const struct host *host = cluster ? cluster_step_host(cluster, &walk->host) : NULL;

        if (host) {
            pattern_begin_host(walk->pattern);
            int selected = pattern_match(walk->pattern, host->name, error);
            if (selected < 0 ||
                (selected && walk->walker->visit(walk->state, host, now, error) < 0))
                return FAILED;
        } else if (!walk->one_cluster && (cluster = model_step_cluster(model, &walk->cluster))) {
            walk->host = (struct cursor){0};
        } else {
            return FINISHED;
        }
    }
    return UNFINISHED;
}

static void take_turn(UNUSED evutil_socket_t socket, UNUSED short events, void *context)
{
    struct walks *walks = context;
    struct walk *walk = walks->queue;
    struct error error;

    DL_DELETE(walks->queue, walk);
    switch (advance(walks->view->model, walk, &error)) {
    case FAILED:
        walk_fail(walk, errno, error.text);
        break;
    case UNFINISHED:
        DL_APPEND(walks->queue, walk);
        break;
    case FINISHED:
        walk->walker->finish(walk->state, walk->request);
        walk_free(walk);
        break;
    }
    if (walks->queue)
        loop_after(walks->turn, 0);
}

/* Walks take turns, so all their answers are in memory at once. */
static int claim_room(const struct walks *walks, struct request *request, enum walker_size size,
                      struct error *error)
{
    enum { VALUES_A_HOST = 8 };
    const struct model_counts counts = model_counts(walks->view->model);
    const size_t values[] = {[KEEPS_LITTLE] = 0,
                             [KEEPS_HOSTS] = counts.hosts * VALUES_A_HOST,
                             [KEEPS_SERIES] = counts.series};

    return request_admit(request, values[size], error);
}

int walk_start(struct walks *walks, struct request *request, const struct place_parameters *place,
               const struct walker *walker, void *state, struct error *error)
{
    struct walk *walk = calloc(1, sizeof *walk);

    if (!walk) {
        walker->release(state);
        return error_no_memory(error);
    }
    if (lookup_member(walks->view, request, place->cluster, walk->cluster.name, error) < 0 ||
        pattern_read(request, place->host_pattern, &walk->pattern, error) < 0 ||
        claim_room(walks, request, walker->size, error) < 0) {
        walker->release(state);
        walk_free(walk);
        return -1;
    }
    walk->request = request;
    walk->walker = walker;
    walk->state = state;
    walk->one_cluster = *walk->cluster.name;
    DL_APPEND(walks->queue, walk);
    loop_after(walks->turn, 0);
    return 0;
}

struct walks *walks_create(struct event_base *base, const struct view *view)
{
    struct walks *walks = calloc(1, sizeof *walks);

    if (!walks)
        return NULL;
    walks->view = view;
    walks->turn = evtimer_new(base, take_turn, walks);
    if (!walks->turn) {
        free(walks);
        return NULL;
    }
    return walks;
}

void walks_destroy(struct walks *walks)
{
    struct walk *walk, *next;

    if (!walks)
        return;
    DL_FOREACH_SAFE (walks->queue, walk, next)
        walk_fail(walk, EAGAIN, "gmetad is stopping");
    loop_free_event(walks->turn);
    free(walks);
}
