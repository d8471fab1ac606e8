#include "schedule/schedule.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "schedule/rule.h"

/* What falls due this soon is done now. */
static const double SLACK_SECONDS = 0.02;

/* A metric in a group. One without a publication only keeps a source of families reading, so that
 * it finds its devices. */
struct entry {
    struct source *source;
    struct metric *metric;
    const struct metric_rule *rule;
    struct publication *publication;
    double total, per; /* of a ratio, when it was last taken */
    double repeat_at;  /* of a device's metric: when it is sent though it has not changed */
    bool has_changed;
    bool fresh; /* it has never been asked for */
    bool awaited;
    bool owed; /* its group was sent while it was awaited */
    struct entry *prev, *next;
};

struct group {
    const struct collection_group *settings;
    struct rule *rules;
    struct entry *entries;
    double next_collect;
    double next_send;
};

struct schedule {
    const struct config *config;
    struct announcer *announcer;
    struct event *timer;
    double origin;
    double tick; /* the time on the grid for which we last woke */
    size_t count;
    struct group groups[];
};

/* The first time after `now` that is a whole number of steps from `origin`. */
static double next_on_grid(double origin, double step, double now)
{
    return origin + (floor((now + SLACK_SECONDS - origin) / step) + 1) * step;
}

/* Returns whether it has moved past its thresholds. */
static bool take(struct entry *entry)
{
    const struct metric_rule *rule = entry->rule;
    struct reading reading = entry->metric->reading;

    entry->awaited = false;
    if (!entry->publication)
        return false;
    if (reading.kind == READING_RATIO) {
        double growth = reading.number - entry->total, span = reading.per - entry->per;

        if (span <= 0 && reading.per > 0)
            return false;
        entry->total = reading.number;
        entry->per = reading.per;
        reading = (struct reading){READING_NUMBER, .number = span > 0 ? fmax(growth, 0) / span : 0};
    }

    double change = publication_set(entry->publication, &reading);
    entry->has_changed = change != 0;
    return isinf(change) || (rule->value_threshold >= 0 && change >= rule->value_threshold &&
                             (rule->percent_threshold == 0 ||
                              change > fabs(reading.number) * rule->percent_threshold / 100));
}

/* Most of a node's hundreds of device metrics, such as sizes and errors, stand still. */
static void send_entry(const struct schedule *schedule, struct group *group, struct entry *entry)
{
    if (entry->source->has_families && !entry->has_changed &&
        schedule->tick + SLACK_SECONDS < entry->repeat_at) {
        group->next_send = fmin(group->next_send, entry->repeat_at);
        return;
    }
    entry->has_changed = false;
    entry->repeat_at = schedule->tick + group->settings->time_threshold;
    publication_send(entry->publication);
}

static void send_group(const struct schedule *schedule, struct group *group)
{
    for (struct entry *entry = group->entries; entry; entry = entry->next) {
        if (!entry->publication)
            continue;
        entry->owed = entry->awaited;
        if (!entry->awaited)
            send_entry(schedule, group, entry);
    }
}

/* Takes the readings that were awaited from `source`; with NULL, those of all sources that answer
 * at once. */
static void settle(struct schedule *schedule, struct group *group, const struct source *source,
                   double now)
{
    bool moved = false;

    for (struct entry *entry = group->entries; entry; entry = entry->next) {
        if (entry->awaited && !entry->metric->wanted &&
            (source ? entry->source == source : !entry->source->slow))
            moved |= take(entry);
    }

    /* After a late reading, the group goes out only if it has not just done so. */
    bool sent_already = false;
    for (struct entry *entry = group->entries; source && entry; entry = entry->next) {
        if (entry->owed && !entry->awaited) {
            entry->owed = false;
            sent_already = true;
            send_entry(schedule, group, entry);
        }
    }
    if (sent_already || !(moved || (!source && group->next_send <= now + SLACK_SECONDS)))
        return;
    group->next_send = next_on_grid(schedule->tick, group->settings->time_threshold, now);
    send_group(schedule, group);
}

static void on_refreshed(void *context, struct source *source)
{
    struct schedule *schedule = context;
    double now = clock_monotonic();

    for (size_t i = 0; i < schedule->count; i++)
        settle(schedule, &schedule->groups[i], source, now);
}

static void ask_for_due(const struct schedule *schedule, struct group *group, double now,
                        struct source **asked)
{
    bool due = group->next_collect <= now + SLACK_SECONDS;

    for (struct entry *entry = group->entries; entry; entry = entry->next) {
        struct source *source = entry->source;

        if (!due && !entry->fresh)
            continue;
        entry->fresh = false;
        entry->awaited = entry->metric->wanted = true;
        if (!source->listener.asked)
            LL_APPEND2(*asked, source, listener.next_asked);
        source->listener.asked = true;
    }
    if (due)
        group->next_collect = next_on_grid(schedule->origin, group->settings->collect_every, now);
}

static void refresh_asked(struct source *asked, double now)
{
    for (struct source *source = asked; source; source = source->listener.next_asked) {
        source->listener.asked = false;
        source->refresh(source, now);
        for (size_t i = 0; i < source->count && !source->slow; i++)
            source->metrics[i].wanted = false;
    }
}

static double next_due(const struct schedule *schedule)
{
    double due = INFINITY;

    for (size_t i = 0; i < schedule->count; i++) {
        const struct group *group = &schedule->groups[i];

        if (group->entries)
            due = fmin(due, fmin(group->next_collect, group->next_send));
    }
    return due;
}

/* libevent reads the coarse clock, which lags. A timer that ends between two of its ticks wakes the
 * loop twice, so this one ends just before the last tick. */
static void wake_at(struct schedule *schedule, double due)
{
    struct timespec resolution;

    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    event_base_update_cache_time(event_get_base(schedule->timer));

    double tick = resolution.tv_nsec / 1e9;
    loop_after(schedule->timer, floor((due - clock_monotonic()) / tick) * tick - tick / 8);
}

static void on_timer(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct schedule *schedule = context;
    double now = clock_monotonic(), due = next_due(schedule);
    struct source *asked = NULL;

    if (due <= now + SLACK_SECONDS)
        schedule->tick = due;
    for (size_t i = 0; i < schedule->count; i++)
        ask_for_due(schedule, &schedule->groups[i], now, &asked);
    refresh_asked(asked, now);
    for (size_t i = 0; i < schedule->count; i++)
        settle(schedule, &schedule->groups[i], NULL, now);

    due = next_due(schedule);
    if (isfinite(due))
        wake_at(schedule, due);
}

static int append_entry(struct group *group, struct entry model)
{
    struct entry *entry = malloc(sizeof *entry);

    if (!entry)
        return -1;
    *entry = model;
    DL_APPEND(group->entries, entry);
    return 0;
}

static int publish(struct schedule *schedule, struct group *group, struct entry entry,
                   struct metric_description description)
{
    double threshold = group->settings->time_threshold;

    /* Receivers use tmax to decide when a host is down or a value is stale. They allow four times
     * as long, so Ganglia's usual tmax can stay where it is close to the real interval. */
    if (strcmp(description.name, "heartbeat") == 0 ||
        (description.tmax > 0 && threshold > 2.0 * description.tmax))
        description.tmax = (uint32_t)fmin(ceil(threshold), UINT32_MAX);
    if (description.is_of_device && description.dmax > 0)
        description.dmax = (uint32_t)fmin(fmax(description.dmax, 4 * threshold), UINT32_MAX);
    entry.publication = publication_create(schedule->announcer, &description);
    if (entry.publication && append_entry(group, entry) == 0)
        return 0;
    publication_destroy(entry.publication);
    return -1;
}

/* The default groups come last, and take only metrics that no other group has named exactly. */
static int add_metric(struct schedule *schedule, struct entry entry,
                      const struct metric_description *description)
{
    const char *family = entry.source->has_families ? entry.metric->description->name : NULL;
    char title[RULE_TITLE_SIZE];
    bool taken = false;

    for (size_t i = 0; i < schedule->count; i++) {
        struct group *group = &schedule->groups[i];
        bool closed = taken && group->settings->is_default;

        for (size_t at = 0; at < group->settings->rules.count; at++) {
            struct rule *rule = &group->rules[at];

            if (family ? !rule_matches_member(rule, family, description, title)
                       : !rule_matches(rule, description, title))
                continue;

            struct metric_description titled = *description;
            if (title[0])
                titled.title = title;
            entry.rule = rule->settings;
            rule->used = true;
            if (!closed && publish(schedule, group, entry, titled) < 0)
                return -1;
            taken |= rule->exact || rule->pattern || (family && rule->is_family);
            closed = true;
        }
    }
    return 0;
}

/* Removes the entries that match `like` in each of source, metric and rule that it sets. */
static void remove_entries(struct group *group, struct entry like)
{
    struct entry *entry, *following;

    DL_FOREACH_SAFE (group->entries, entry, following) {
        if ((like.source && entry->source != like.source) ||
            (like.metric && entry->metric != like.metric) ||
            (like.rule && (entry->rule != like.rule || !entry->publication)))
            continue;
        DL_DELETE(group->entries, entry);
        publication_destroy(entry->publication);
        free(entry);
    }
}

/* Modules and devices add their metrics late. So a name that is now exact may until now have
 * matched other metrics as a prefix. */
static void note_exact_name(struct schedule *schedule, const char *name)
{
    for (size_t i = 0; i < schedule->count; i++) {
        struct group *group = &schedule->groups[i];

        for (size_t at = 0; at < group->settings->rules.count; at++) {
            struct rule *rule = &group->rules[at];

            if (rule->pattern || rule->exact || strcmp(rule->settings->name, name) != 0)
                continue;
            rule->exact = true;
            if (rule->used && !rule->is_family)
                remove_entries(group, (struct entry){.rule = rule->settings});
        }
    }
}

/* It comes with a reading, or with a probe under way, so it need not be asked for. */
static void on_added(void *schedule, struct source *source, struct metric *member,
                     const struct metric_description *description)
{
    note_exact_name(schedule, description->name);
    if (add_metric(schedule, (struct entry){source, member, .awaited = true}, description) < 0)
        log_warning("%s is left out: out of memory", description->name);
}

static void on_removed(void *context, struct metric *member)
{
    struct schedule *schedule = context;

    for (size_t i = 0; i < schedule->count; i++)
        remove_entries(&schedule->groups[i], (struct entry){.metric = member});
}

/* Whether the rule has the family's name, or one that a member might have. */
static bool claim_for_family(struct rule *rule, const char *family)
{
    const char *name = rule->settings->name;
    size_t length = strlen(family);

    if (rule->pattern || strncmp(name, family, length) != 0 ||
        (name[length] && name[length] != '_' && !isdigit((unsigned char)name[length])))
        return false;
    rule->is_family |= !name[length];
    rule->used = true;
    return true;
}

/* A pattern alone does not start such a source, so an older configuration file gets no new metrics
 * by accident. */
static int add_families(struct schedule *schedule, struct source *source)
{
    bool is_wanted = source->is_requested;

    for (size_t i = 0; i < schedule->count; i++) {
        struct group *group = &schedule->groups[i];
        const struct metric_rule *claimant = NULL;

        for (size_t at = 0; at < group->settings->rules.count; at++) {
            struct rule *rule = &group->rules[at];

            for (size_t family = 0; family < source->count; family++)
                if (claim_for_family(rule, source->metrics[family].description->name) ||
                    (rule->pattern && source->is_requested))
                    claimant = rule->settings;
        }
        if (claimant && append_entry(group, (struct entry){source, source->metrics, claimant}) < 0)
            return -1;
        is_wanted |= claimant != NULL;
    }
    if (is_wanted)
        source->refresh(source, clock_monotonic());
    return 0;
}

int schedule_add_source(struct schedule *schedule, struct source *source)
{
    source->listener = (struct source_listener){on_refreshed, on_added, on_removed, schedule};
    loop_after(schedule->timer, 0);
    if (source->has_families)
        return add_families(schedule, source);
    for (size_t i = 0; i < source->count; i++)
        note_exact_name(schedule, source->metrics[i].description->name);
    for (size_t i = 0; i < source->count; i++) {
        struct metric *metric = &source->metrics[i];

        if (add_metric(schedule, (struct entry){source, metric, .fresh = true},
                       metric->description) < 0)
            return -1;
    }
    return 0;
}

void schedule_remove_source(struct schedule *schedule, struct source *source)
{
    source->listener = (struct source_listener){0};
    for (size_t i = 0; i < schedule->count; i++)
        remove_entries(&schedule->groups[i], (struct entry){.source = source});
}

void schedule_warn_of_unknown(const struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct group *group = &schedule->groups[i];

        for (size_t at = 0; at < group->settings->rules.count; at++) {
            const struct metric_rule *rule = group->rules[at].settings;
            struct error warning;

            if (group->rules[at].used || rule->is_pattern || group->settings->is_default)
                continue;
            error_set(&warning, 0, "no module has the metric \"%s\"; `gmond -m` lists them",
                      rule->name);
            config_blame(schedule->config, rule->line, &warning);
            log_warning("%s", warning.text);
        }
    }
}

void schedule_visit(const struct schedule *schedule, schedule_visitor *visit, void *context)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct group *group = &schedule->groups[i];

        for (const struct entry *entry = group->entries; entry; entry = entry->next)
            if (entry->publication)
                visit(context, group->settings, publication_description(entry->publication),
                      &entry->metric->reading);
    }
}

static int add_group(struct schedule *schedule, const struct collection_group *settings,
                     struct error *error)
{
    struct rule *rules = calloc(settings->rules.count + 1, sizeof *rules);

    if (!rules)
        return error_no_memory(error);
    schedule->groups[schedule->count++] =
        (struct group){.settings = settings,
                       .rules = rules,
                       .next_collect = settings->once ? INFINITY : schedule->origin,
                       .next_send = schedule->origin};
    for (size_t i = 0; i < settings->rules.count; i++) {
        if (rule_compile(&rules[i], &settings->rules.items[i], error) < 0)
            return config_blame(schedule->config, settings->rules.items[i].line, error);
        rules[i].exact = settings->is_default;
    }
    return 0;
}

struct schedule *schedule_create(struct event_base *base, const struct config *config,
                                 struct announcer *announcer, struct error *error)
{
    struct schedule *schedule =
        calloc(1, sizeof *schedule + config->groups.count * sizeof(struct group));

    if (!schedule) {
        error_no_memory(error);
        return NULL;
    }
    schedule->config = config;
    schedule->announcer = announcer;
    schedule->tick = schedule->origin = clock_monotonic();
    schedule->timer = evtimer_new(base, on_timer, schedule);

    int status = schedule->timer ? 0 : error_no_memory(error);
    for (size_t i = 0; i < config->groups.count && status == 0; i++)
        status = add_group(schedule, &config->groups.items[i], error);
    if (status == 0)
        return schedule;
    schedule_destroy(schedule);
    return NULL;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    for (size_t i = 0; i < schedule->count; i++) {
        struct group *group = &schedule->groups[i];

        remove_entries(group, (struct entry){0});
        for (size_t at = 0; at < group->settings->rules.count; at++)
            rule_release(&group->rules[at]);
        free(group->rules);
    }
    loop_free_event(schedule->timer);
    free(schedule);
}
