/* An alert's life: its condition holds, it fires, it is announced, and it ends. */
#include "alerts/private.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"

enum { FEWEST_IN_OUTAGE = 3, OUTAGE_SLACK_SECONDS = 2 };

/* A host that has fallen silent may be dead, and its values prove nothing until it is heard. */
#define UNHEARD_PAUSE_SECONDS 0.25

struct view_alert watch_describe(const struct watch *watch)
{
    return (struct view_alert){.name = watch->rule->name,
                               .condition = watch->rule->text,
                               .cluster = watch->subject->cluster,
                               .host = watch->subject->name,
                               .metric = *watch->metric ? watch->metric : NULL,
                               .labels = string_list_of(&watch->labels),
                               .value = watch->value,
                               .since = watch->since,
                               .silence = watch->silence,
                               .drains = watch->rule->drains};
}

struct annotation watch_annotation(const struct watch *watch)
{
    return (struct annotation){.kind = ANNOTATION_ALERT,
                               .start = watch->since,
                               .end = NAN,
                               .value = watch->first_value,
                               .name = watch->rule->name,
                               .metric = watch->metric,
                               .cluster = watch->subject->cluster,
                               .hosts = watch->subject->name,
                               .text = watch->rule->text,
                               .user = ""};
}

/* ---- Telling ---- */

/* Hosts that die at one moment were last heard up to this far apart. */
static double spread_of(const struct host *host)
{
    return host ? (double)host->tmax + host->delay + OUTAGE_SLACK_SECONDS : OUTAGE_SLACK_SECONDS;
}

static bool is_in_outage(struct outage *outage, const struct host *host, double now)
{
    const struct host *other;
    size_t silent = 0, others = 0;

    if (outage->cluster == host->cluster && fabs(outage->heard - host->heard) <= spread_of(host) &&
        now - outage->reckoned <= (outage->is_general ? spread_of(host) : 1))
        return outage->is_general;
    for (size_t at = 0; (other = cluster_next_host(host->cluster, &at));) {
        bool is_silent = now - other->heard >= 2.0 * other->tmax;

        if (is_silent && fabs(other->heard - host->heard) <= spread_of(host))
            silent++;
        else
            others += !is_silent;
    }
    *outage = (struct outage){host->cluster, host->heard, now,
                              silent >= FEWEST_IN_OUTAGE && silent > others};
    return outage->is_general;
}

static void tell(struct alerts *alerts, struct watch *watch, enum alert_state state)
{
    struct view_alert alert = watch_describe(watch);

    alert.value = watch->last_value;
    notifier_tell(alerts->notifier,
                  &(struct alert_change){watch->rule, &alert, state, watch->is_outage,
                                         spread_of(watch->subject->host)});
    watch->is_told = true;
}

void watch_apply_silences(struct alerts *alerts, struct watch *watch)
{
    const struct view_alert alert = watch_describe(watch);

    watch->silence = annotations_silence_of(alerts->settings.annotations, &alert);
    if (!watch->silence && !watch->is_told)
        tell(alerts, watch, ALERT_FIRING);
}

static void log_change(struct alerts *alerts, const struct watch *watch, enum alert_state state)
{
    char value[48] = "";

    if (!isnan(watch->last_value))
        snprintf(value, sizeof value, ", at %g", watch->last_value);
    log_info("alert \"%s\" %s on %s in %s%s%s%s", watch->rule->name, alert_state_name(state),
             watch->subject->name, watch->subject->cluster, *watch->metric ? ": " : "",
             watch->metric, value);
    alerts->settings.changed(alerts->settings.context);
}

static void fire(struct alerts *alerts, struct watch *watch, double now)
{
    const struct host *host = watch->subject->host;

    watch->is_firing = true;
    watch->since = clock_wall();
    watch->first_value = watch->value;
    watch->is_outage = !host_is_up(host, now) && is_in_outage(&alerts->outage, host, now);
    DL_APPEND(alerts->firing, watch);
    watch_apply_silences(alerts, watch);
    log_change(alerts, watch, ALERT_FIRING);
}

static void free_watch(struct watch *watch)
{
    pack_release(&watch->labels);
    free(watch);
}

/* Whoever was told that it fires is told that it has ended, even if it is now silenced. */
static void end(struct alerts *alerts, struct watch *watch, enum alert_state state)
{
    if (watch->is_firing) {
        struct annotation past = watch_annotation(watch);

        past.end = fmax(clock_wall(), past.start);
        annotations_add(alerts->settings.annotations, &past, NULL);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
        DL_DELETE(alerts->firing, watch);
        if (watch->is_told)
            tell(alerts, watch, state);
        log_change(alerts, watch, state);
    }
    free_watch(watch);
}

/* ---- A subject's watches ---- */

static int order(const struct watch *watch, size_t rule, const char *metric)
{
    if (watch->rule->index != rule)
        return watch->rule->index < rule ? -1 : 1;
    return strcmp(watch->metric, metric);
}

static int compare_watches(const void *left, const void *right)
{
    const struct watch *other = *(struct watch *const *)right;

    return order(*(struct watch *const *)left, other->rule->index, other->metric);
}

/* The index of the watch, or the index at which to insert it. */
static size_t position_of(const struct subject *subject, size_t rule, const char *metric)
{
    size_t low = 0, high = subject->watches.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (order(subject->watches.items[middle], rule, metric) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct watch *find(const struct subject *subject, size_t rule, const char *metric)
{
    size_t at = position_of(subject, rule, metric);

    return at < subject->watches.count && order(subject->watches.items[at], rule, metric) == 0
               ? subject->watches.items[at]
               : NULL;
}

static struct watch *add(struct subject *subject, const struct alert_config *rule,
                         const char *metric)
{
    size_t at = position_of(subject, rule->index, metric), size = strlen(metric) + 1;
    struct watch *watch = malloc(sizeof *watch + size);

    if (!watch || array_push(&subject->watches, watch) < 0) {
        free(watch);
        return NULL;
    }
    *watch = (struct watch){.rule = rule,
                            .subject = subject,
                            .since = clock_monotonic(),
                            .last_value = NAN,
                            .value = NAN};
    memcpy(watch->metric, metric, size);

    struct watch **place = subject->watches.items + at;
    memmove(place + 1, place, (subject->watches.count - 1 - at) * sizeof(struct watch *));
    return *place = watch;
}

static void remove_at(struct alerts *alerts, struct subject *subject, size_t at,
                      enum alert_state state)
{
    struct watch **place = subject->watches.items + at, *watch = *place;

    memmove(place, place + 1, (--subject->watches.count - at) * sizeof(struct watch *));
    end(alerts, watch, state);
}

/* ---- Judging ---- */

struct judging {
    struct alerts *alerts;
    struct subject *subject;
};

/* What is unknown neither starts an alert nor clears one. */
static void take_verdict(void *context, const struct verdict *verdict)
{
    const struct judging *judging = context;
    struct subject *subject = judging->subject;
    struct watch *watch = find(subject, verdict->rule->index, verdict->metric);
    struct metric_label label;

    if (!watch && verdict->holds == 1 && (watch = add(subject, verdict->rule, verdict->metric)))
        for (size_t at = 0;
             verdict->metadata && metadata_next_label(verdict->metadata, &at, &label);)
            string_list_add_all(&watch->labels, label.key, label.value, NULL);
    if (!watch)
        return;
    watch->is_visited = true;
    watch->is_recalled = false;
    watch->value = verdict->value;
    if (!isnan(verdict->value))
        watch->last_value = verdict->value;
    if (verdict->holds == 0 || (isnan(verdict->holds) && !watch->is_firing))
        remove_at(judging->alerts, subject,
                  position_of(subject, verdict->rule->index, verdict->metric), ALERT_CLEARED);
}

void watches_judge(struct alerts *alerts, struct subject *subject, size_t rule)
{
    evaluator_run(alerts->evaluator, rule, take_verdict, &(struct judging){alerts, subject});
    for (size_t at = position_of(subject, rule, "");
         at < subject->watches.count && subject->watches.items[at]->rule->index == rule;) {
        struct watch *watch = subject->watches.items[at];

        if (watch->is_visited || watch->is_recalled) {
            watch->is_visited = false;
            at++;
        } else {
            remove_at(alerts, subject, at, ALERT_GONE);
        }
    }
}

double watches_advance(struct alerts *alerts, struct subject *subject)
{
    const struct host *host = subject->host;
    double now = clock_monotonic(), next = INFINITY;

    ARRAY_EACH (each, &subject->watches) {
        struct watch *watch = *each;
        const struct condition *condition = &watch->rule->condition;
        double due = watch->since + condition->seconds;

        if (watch->is_firing)
            continue;
        /* A value that has just arrived proves that the host is alive. For a missing value, the
         * host must be heard again first. */
        bool needs_hearing = host_is_up(host, now) ? condition->seconds > 0 || condition->has_absent
                                                   : !condition->has_down;
        if (now >= due && (!needs_hearing || host->heard >= due))
            fire(alerts, watch, now);
        else
            next = fmin(next, fmax(due, now + UNHEARD_PAUSE_SECONDS));
    }
    return next;
}

/* ---- Restarts and new rules ---- */

void watch_recall(struct alerts *alerts, struct subject *subject, const struct alert_memory *memory)
{
    const struct view_alert *alert = &memory->alert;
    const struct alert_config *same =
        config_same_alert(alerts->config, alert->name, memory->ordinal);
    const struct alert_config former = {.name = alert->name,
                                        .text = alert->condition,
                                        .index = SIZE_MAX,
                                        .ordinal = memory->ordinal};
    const struct alert_config *rule = same ? same : &former;
    bool is_in_force = same && condition_applies(&same->condition, alert->cluster, alert->host);
    struct watch *watch =
        find(subject, rule->index, alert->metric) ? NULL : add(subject, rule, alert->metric);

    if (!watch)
        return;
    watch->is_firing = watch->is_recalled = true;
    watch->is_outage = memory->is_outage;
    watch->since = alert->since;
    watch->first_value = alert->value;
    watch->is_told = memory->is_told;
    pack_raw(&watch->labels, alert->labels.bytes, alert->labels.size);
    DL_APPEND(alerts->firing, watch);
    if (is_in_force)
        watch_apply_silences(alerts, watch);
    else
        remove_at(alerts, subject, position_of(subject, rule->index, alert->metric), ALERT_GONE);
}

void watches_move(struct alerts *alerts, struct subject *subject, const struct config *config)
{
    size_t kept = 0;

    ARRAY_EACH (each, &subject->watches) {
        struct watch *watch = *each;
        const struct alert_config *rule =
            config ? config_same_alert(config, watch->rule->name, watch->rule->ordinal) : NULL;

        /* If the condition has changed, the time for which the old one held does not count. */
        if (rule && condition_applies(&rule->condition, subject->cluster, subject->name) &&
            (watch->is_firing || strcmp(rule->text, watch->rule->text) == 0)) {
            watch->rule = rule;
            subject->watches.items[kept++] = watch;
        } else {
            end(alerts, watch, ALERT_GONE);
        }
    }
    subject->watches.count = kept;
    array_sort(&subject->watches, compare_watches);
}

void watches_release(struct subject *subject)
{
    ARRAY_EACH (each, &subject->watches)
        free_watch(*each);
    array_release(&subject->watches);
}
