#include "grid/private.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/loop.h"
#include "ganglia/model/roster.h"

enum {
    STEPS_TO_YIELD = 2,   /* of silence, after which another source may set the pace */
    STEPS_TO_SILENCE = 4, /* after which the sums are no longer believed */
    FORGET_SECONDS = 86400,
};

struct member *grid_find_member(const struct grid *grid, const char *name)
{
    return roster_find(&grid->members, name);
}

static struct member *create_member(struct grid *grid, const char *name, bool is_grid)
{
    size_t name_size = strlen(name) + 1;
    struct member *member = calloc(1, sizeof *member + name_size);

    if (!member)
        return NULL;
    memcpy(member->name, name, name_size);
    member->grid = grid;
    member->summary.descriptions = &grid->descriptions;
    member->step = grid->step;
    member->delivered = member->summed = clock_monotonic();
    if (is_grid)
        return member;
    if (!(member->sweeper = evtimer_new(grid->base, sweep_continue, member)) ||
        !(member->cluster = model_add_cluster(grid->model, name))) {
        member_destroy(member);
        return NULL;
    }
    member->cluster->data = member;
    return member;
}

struct member *grid_add_member(struct grid *grid, const char *name, bool is_grid)
{
    bool found;
    size_t position = roster_position(&grid->members, name, &found);
    struct member *member = found ? grid->members.entries[position].item : NULL;

    if (member && is_grid == !member->cluster)
        return member;
    if (member)
        errno = EEXIST;
    else if (strlen(name) >= MODEL_NAME_SIZE)
        errno = ENAMETOOLONG;
    else if (grid->members.count >= MODEL_DEFAULTS.most_clusters)
        errno = ENOSPC;
    else if ((member = create_member(grid, name, is_grid)) &&
             roster_insert(&grid->members, position, member->name, member) == 0)
        return member;
    else
        member_destroy(member);
    return NULL;
}

void member_destroy(struct member *member)
{
    if (!member)
        return;
    if (member->cluster)
        cluster_remove(member->cluster);
    summary_release(&member->summary);
    member->grid->summary_is_stale = true;
    loop_free_event(member->sweeper);
    loop_free_event(member->metronome);
    free(member->authority);
    free(member->pacer.label);
    free(member);
}

bool member_claim(struct member *member, const struct source_config *source, uint32_t step,
                  double now)
{
    struct pacer *pacer = &member->pacer;
    /* After a reload, the sources start anew and are numbered anew. */
    bool is_current = pacer->label && pacer->generation == source->generation;
    bool is_ours = is_current && pacer->number == source->number;

    if (member->is_heard ||
        (is_current && !is_ours && now - member->delivered < STEPS_TO_YIELD * member->step))
        return false;
    if (!is_ours) {
        free(pacer->label);
        *pacer = (struct pacer){strdup(source->label), source->generation, source->number};
    }
    member->step = step;
    member->delivered = now;
    return true;
}

static void on_beat(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct member *member = context;

    member->delivered = clock_monotonic();
    member_sweep(member, metronome_beat(member->grid, member->metronome, member->step),
                 member->delivered);
}

int member_listen(struct member *member, uint32_t step)
{
    if (member->is_heard)
        return 0;
    if (!(member->metronome = evtimer_new(member->grid->base, on_beat, member)))
        return -1;
    member->is_heard = true;
    member->step = step;
    metronome_beat(member->grid, member->metronome, step);
    return 0;
}

void grid_stop_listening(struct grid *grid)
{
    struct member *member;

    for (size_t at = 0; (member = roster_next(&grid->members, &at));) {
        loop_free_event(member->metronome);
        member->metronome = NULL;
        member->is_heard = false;
    }
}

static bool is_fed_by(const struct member *member, const struct config *config)
{
    for (const struct channel_config *channel = config->channels; channel; channel = channel->next)
        if (strcmp(channel->cluster, member->name) == 0)
            return true;
    for (const struct source_config *source = config->sources; source; source = source->next)
        if (strcmp(source->label, member->name) == 0 ||
            (member->pacer.label && strcmp(source->label, member->pacer.label) == 0))
            return true;
    return config->health_cluster && strcmp(config->health_cluster, member->name) == 0;
}

void grid_retire_members(struct grid *grid, const struct config *before)
{
    struct member *member;

    for (size_t at = 0; (member = roster_next(&grid->members, &at));) {
        if (!is_fed_by(member, before) || is_fed_by(member, grid->config))
            continue;
        member->delivered = -INFINITY;
        /* Go from the end, so that no removal has to move the other hosts. */
        for (size_t left = member->cluster ? member->cluster->hosts.count : 0; left > 0; left--)
            host_remove(member->cluster->hosts.entries[left - 1].item);
    }
}

void member_publish(struct member *member, uint32_t time)
{
    summary_publish(&member->summary);
    member->summed = clock_monotonic();
    member->grid->summary_is_stale = true;
    if (time > 0)
        summary_store(&member->summary, member->grid->store, member->name, time, member->step);
}

static void check_hosts(struct member *member, double now)
{
    struct host *host;
    uint32_t up = 0;

    for (size_t at = 0; (host = cluster_next_host(member->cluster, &at));) {
        up += presence_check(member->grid, host, now);
        tracks_check(member->grid, host, now);
    }
    member->summary.hosts_up = up;
    member->summary.hosts_down = member->cluster->hosts.count - up;
}

static void give_up_on_grid(struct member *member)
{
    struct tally *tally;

    member->summary.hosts_down += member->summary.hosts_up;
    member->summary.hosts_up = 0;
    /* Do not start a new round for this, since a late poll may be in the middle of one. */
    for (size_t at = 0; (tally = roster_next(&member->summary.tallies, &at));)
        tally->published = (struct sums){0};
    member->summed = clock_monotonic();
    member->grid->summary_is_stale = true;
}

bool member_patrol(struct member *member, double now)
{
    bool is_silent = now - member->summed > STEPS_TO_SILENCE * member->step;

    if (member->cluster)
        check_hosts(member, now);
    if (is_silent && !member->cluster)
        give_up_on_grid(member);
    else if (is_silent && !member->sweep.running)
        member_sweep(member, 0, now);
    return now - member->delivered < FORGET_SECONDS + STEPS_TO_SILENCE * member->step ||
           member->is_heard || member->holders > 0 ||
           (member->cluster && member->cluster->hosts.count > 0);
}
