#include "input/ingest.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Ages come in whole seconds, so one moment may seem to move by this much from poll to poll. */
#define JITTER_SECONDS 1.5

/* An RRD that is updated with a future time accepts nothing more until that time has come. */
enum { FURTHEST_AHEAD_SECONDS = 3600 };

static void leave_out(struct ingest *ingest, const char *what, const char *name)
{
    const char *cause = errno == ENOSPC         ? "the cap on their number is reached"
                        : errno == ENAMETOOLONG ? "a name or text is too long"
                        : errno == EINVAL       ? "it has no name"
                        : errno == EEXIST       ? "another cluster or grid has that name"
                                                : strerror(errno);

    error_set(&ingest->fault, errno, "left out the %s \"%.64s\": %s", what, name, cause);
}

/* A step of the source's clock is believed at once only if it leads to our own time. */
static uint32_t steady_time(struct ingest *ingest, uint32_t localtime, double ours)
{
    struct member *member = ingest->member;
    double uptime = clock_uptime();

    if (member->localtime == 0 || fabs(localtime - ours) <= TRUSTED_CLOCK_LARGE_STEP)
        trusted_clock_start(&member->clock, 0, localtime, uptime);

    double steady = round(trusted_clock_read(&member->clock, localtime, uptime));
    if (steady != localtime)
        error_set(&ingest->fault, ERANGE,
                  "its clock has stepped by %.0f s; its samples are dated as before until that has "
                  "lasted an hour",
                  localtime - steady);
    return (uint32_t)fmin(steady, UINT32_MAX);
}

static uint32_t time_of(struct ingest *ingest, const struct xml_group *group)
{
    uint32_t ours = (uint32_t)store_now(ingest->grid->store);
    uint32_t theirs = group->localtime > 0 ? group->localtime : ours;

    if (ingest->paces)
        theirs = steady_time(ingest, theirs, ours);
    if (theirs <= ours + FURTHEST_AHEAD_SECONDS)
        return theirs;
    error_set(&ingest->fault, ERANGE, "its clock is %u s ahead, so its samples get our time",
              theirs - ours);
    return ours;
}

static int begin_grid(struct ingest *ingest, struct member *member, const struct xml_group *group)
{
    char *authority = ingest->paces ? strndup(group->url, MODEL_DEFAULTS.longest_text) : NULL;

    if (!ingest->paces)
        errno = EEXIST;
    if (!authority)
        return -1;
    free(member->authority);
    member->authority = authority;
    ingest->hosts_up = ingest->hosts_down = 0;
    summary_begin_round(&member->summary);
    return 0;
}

static void begin_member(struct ingest *ingest, const struct xml_group *group)
{
    const char *name = *group->name ? group->name : ingest->source->label;
    struct member *member = grid_add_member(ingest->grid, name, group->is_grid);

    ingest->paces =
        member && member_claim(member, ingest->source, ingest->source->step, ingest->as_of);
    if (!member || (group->is_grid && begin_grid(ingest, member, group) < 0)) {
        leave_out(ingest, group->is_grid ? "grid" : "cluster", name);
        return;
    }
    if (!group->is_grid)
        cluster_describe(member->cluster, group->owner, group->latlong, group->url);
    ingest->member = member;
    memcpy(ingest->member_name, name, strlen(name) + 1);
    ingest->localtime = time_of(ingest, group);
}

static void end_member(struct ingest *ingest)
{
    struct member *member = ingest->member;

    if (!ingest->has_hosts && ingest->has_alternative) {
        member = NULL; /* the alternative's samples would have the same time, and be lost */
    } else if (member && ingest->paces && member->cluster) {
        member_sweep(member, ingest->localtime, ingest->as_of);
    } else if (member && ingest->paces) {
        member->summary.hosts_up = ingest->hosts_up;
        member->summary.hosts_down = ingest->hosts_down;
        summary_derive_rates(&member->summary, (double)ingest->localtime - member->localtime);
        member_publish(member, ingest->localtime);
    }
    if (member && ingest->paces)
        member->localtime = ingest->localtime;
    ingest->member = NULL;
    ingest->host = NULL;
    *ingest->member_name = *ingest->host_name = '\0';
}

static void on_group_begins(void *context, const struct xml_group *group)
{
    struct ingest *ingest = context;
    bool is_passed = group->is_grid && !ingest->grid->config->scalable;

    ingest->group_is_passed[ingest->open_groups++] = is_passed;
    if (!is_passed && ingest->depth++ == 0)
        begin_member(ingest, group);
}

static void on_group_ends(void *context)
{
    struct ingest *ingest = context;

    if (ingest->group_is_passed[--ingest->open_groups])
        return;
    if (ingest->summed_at_depth == ingest->depth)
        ingest->summed_at_depth = 0;
    if (--ingest->depth == 0)
        end_member(ingest);
}

/* A host that was up at one poll must not appear down before the next poll could show otherwise. */
static uint32_t patient_tmax(const struct ingest *ingest, uint32_t tmax)
{
    uint64_t seconds = (uint64_t)tmax + 2 * ingest->source->step;
    uint32_t least = (uint32_t)((seconds + HEARTBEATS_TO_DOWN - 1) / HEARTBEATS_TO_DOWN);

    return tmax > least ? tmax : least;
}

static void keep_host(struct ingest *ingest, const struct xml_host *listed, uint32_t tmax, bool up)
{
    struct member *member = ingest->member;
    double heard = ingest->as_of - listed->age;
    size_t known = member->cluster->hosts.count;
    struct host *host = cluster_add_host(member->cluster, listed->name, listed->address, heard);

    if (!host) {
        leave_out(ingest, "host", listed->name);
        return;
    }
    ingest->host = host;
    memcpy(ingest->host_name, host->name, strlen(host->name) + 1);
    host_set_delay(host, 2 * ingest->source->step);
    host_set_tags(host, listed->tags);
    host_set_location(host, listed->location);
    host_set_started(host, listed->started);

    /* Newer data, heard directly or from another source, takes precedence. */
    double margin = member->is_heard ? JITTER_SECONDS : -JITTER_SECONDS;
    if (member->cluster->hosts.count > known || heard > host->heard + margin ||
        (ingest->paces && !up)) {
        host_set_limits(host, up ? patient_tmax(ingest, tmax) : tmax, listed->dmax);
        host_hear(host, heard);
    }
}

static void on_host(void *context, const struct xml_host *listed)
{
    struct ingest *ingest = context;
    uint32_t tmax = listed->tmax > 0 ? listed->tmax : GANGLIA_HOST_TMAX;
    bool up = listed->age < (uint64_t)HEARTBEATS_TO_DOWN * tmax;

    ingest->host = NULL;
    *ingest->host_name = '\0';
    ingest->host_is_up = up;
    ingest->has_hosts = true;
    if (ingest->member && ingest->member->cluster)
        keep_host(ingest, listed, tmax, up);
    else if (up)
        ingest->hosts_up++;
    else
        ingest->hosts_down++;
}

static bool is_news(const struct series *series, const char *text, double when)
{
    char room[NUMBER_TEXT_SIZE];

    if (series->form == SERIES_NO_VALUE || when > series->updated + JITTER_SECONDS)
        return true;

    const struct track *track = series->data;
    bool was_heard = track && track->listed_until == 0;
    return !was_heard && when > series->updated - JITTER_SECONDS &&
           strcmp(series_text(series, room), text) != 0;
}

static int set_value(struct series *series, const struct xml_metric *metric, double when)
{
    if (!*metric->exact)
        return series_set_text(series, metric->value, when);

    const struct value total = {VALUE_DOUBLE, WHOLE_FORMAT,
                                .number = number_from_text(metric->exact)};
    return series_set_value(series, &total, when);
}

static void keep_metric(struct ingest *ingest, const struct xml_metric *metric)
{
    double when = ingest->as_of - metric->age;
    struct series *series = host_describe_series(ingest->host, &metric->metadata, when);
    bool takes = series && is_news(series, *metric->exact ? metric->exact : metric->value, when);

    if (!series || (takes && set_value(series, metric, when) < 0)) {
        leave_out(ingest, "metric", metric->metadata.name);
        return;
    }

    /* The source that triggers the sweeps must list the series again before each one. */
    struct track *track = series->data;
    if (track && (takes || track->listed_until > 0))
        track->listed_until = ingest->as_of + (ingest->paces ? 0.9 : 2.0) * ingest->source->step;
}

static void add_to_grid(struct ingest *ingest, const struct xml_metric *metric, uint32_t hosts)
{
    double number = number_from_text(*metric->exact ? metric->exact : metric->value);

    if (metric->metadata.type == METRIC_STRING || isnan(number) ||
        !grid_summarizes(ingest->grid, metric->metadata.name))
        return;

    struct tally *tally = summary_tally(&ingest->member->summary, &metric->metadata);
    if (tally)
        tally_add(tally, number, number, hosts);
}

static bool is_in_grid(const struct ingest *ingest)
{
    return ingest->member && !ingest->member->cluster;
}

static void on_metric(void *context, const struct xml_metric *metric)
{
    struct ingest *ingest = context;

    ingest->values++;
    if (ingest->host)
        keep_metric(ingest, metric);
    else if (is_in_grid(ingest) && ingest->host_is_up)
        add_to_grid(ingest, metric, 1);
}

static void on_host_counts(void *context, uint32_t up, uint32_t down)
{
    struct ingest *ingest = context;

    ingest->has_hosts |= up > 0 || down > 0;
    if (ingest->summed_at_depth > 0 && ingest->summed_at_depth < ingest->depth)
        return;
    ingest->summed_at_depth = ingest->depth;
    ingest->hosts_up += up;
    ingest->hosts_down += down;
}

static void on_sum(void *context, const struct xml_metric *sum)
{
    struct ingest *ingest = context;

    ingest->values++;
    if (is_in_grid(ingest) &&
        (ingest->summed_at_depth == 0 || ingest->summed_at_depth == ingest->depth))
        add_to_grid(ingest, sum, sum->hosts);
}

const struct xml_handlers INGEST_HANDLERS = {.group_begins = on_group_begins,
                                             .group_ends = on_group_ends,
                                             .host = on_host,
                                             .metric = on_metric,
                                             .host_counts = on_host_counts,
                                             .sum = on_sum};

void ingest_begin(struct ingest *ingest, struct grid *grid, const struct source_config *source,
                  double as_of)
{
    *ingest = (struct ingest){.grid = grid, .source = source, .as_of = as_of};
}

void ingest_resume(struct ingest *ingest)
{
    struct member *member = ingest->member = grid_find_member(ingest->grid, ingest->member_name);

    ingest->host =
        member && member->cluster ? cluster_find_host(member->cluster, ingest->host_name) : NULL;
}

void ingest_salvage(struct ingest *ingest)
{
    ingest_resume(ingest);
    if (ingest->member && ingest->member->cluster)
        end_member(ingest);
}
