#include "alerts/private.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

#include "annotations/listing.h"
#include "base/clock.h"
#include "base/loop.h"

/* How long an alert restored after a restart waits for its metric to reappear on a host that is up,
 * and how long for the host itself. */
enum { METRIC_PATIENCE_SECONDS = 600, HOST_PATIENCE_SECONDS = 86400 };

/* ---- Listing ---- */

void alerts_visit(const struct alerts *alerts, view_alert_visitor *visit, void *visitor)
{
    for (const struct watch *watch = alerts->firing; watch; watch = watch->next) {
        struct view_alert alert = watch_describe(watch);

        visit(visitor, &alert);
    }
}

static void visit_told(void *alerts, view_alert_visitor *visit, void *visitor)
{
    for (const struct watch *watch = ((struct alerts *)alerts)->firing; watch;
         watch = watch->next) {
        struct view_alert alert = watch_describe(watch);

        if (watch->is_told)
            visit(visitor, &alert);
    }
}

void alerts_visit_rules(const struct alerts *alerts, view_rule_visitor *visit, void *visitor)
{
    size_t *firing = calloc(alerts->config->alert_count + 1, sizeof *firing);

    for (const struct watch *watch = alerts->firing; firing && watch; watch = watch->next)
        firing[watch->rule->index]++;
    for (const struct alert_config *rule = alerts->config->alerts; firing && rule;
         rule = rule->next)
        visit(visitor,
              &(struct view_rule){rule->name, rule->text, firing[rule->index],
                                  evaluator_has_matched(alerts->evaluator, rule->index, NULL),
                                  rule->is_default, rule->drains});
    free(firing);
}

json_t *alerts_list_annotations(const struct alerts *alerts, const struct annotation_query *query)
{
    struct annotation_listing listing = {.query = query};

    annotations_visit(alerts->settings.annotations, annotation_listing_add, &listing);
    for (const struct watch *watch = alerts->firing; watch; watch = watch->next) {
        struct annotation annotation = watch_annotation(watch);

        annotation_listing_add(&listing, &annotation, (struct string_list){0});
    }
    return annotation_listing_finish(&listing,
                                     annotations_dropped_before(alerts->settings.annotations));
}

/* ---- Across a restart ---- */

void alerts_remember(struct alerts *alerts, delivery_visitor *visit_delivery,
                     void (*visit_alert)(void *visitor, const struct alert_memory *memory),
                     void *visitor)
{
    notifier_remember(alerts->notifier, visit_delivery, visitor);
    for (const struct watch *watch = alerts->firing; watch; watch = watch->next) {
        struct alert_memory memory = {watch_describe(watch), watch->rule->ordinal, watch->is_told,
                                      watch->is_outage};

        memory.alert.value = watch->first_value;
        visit_alert(visitor, &memory);
    }
}

void alerts_note_saved(struct alerts *alerts)
{
    notifier_note_saved(alerts->notifier);
}

void alerts_recall_delivery(struct alerts *alerts, const struct delivery *delivery)
{
    notifier_recall(alerts->notifier, delivery);
}

void alerts_recall(struct alerts *alerts, const struct alert_memory *memory)
{
    struct subject *subject = subject_named(alerts, memory->alert.cluster, memory->alert.host);

    if (!subject)
        return;
    watch_recall(alerts, subject, memory);
    if (!subject->host && subject->watches.count == 0)
        subject_remove(alerts, subject);
}

static bool forget_subject(struct alerts *alerts, struct subject *subject)
{
    if (!subject || subject->host)
        return false;

    bool had_alerts = subject->watches.count > 0;
    watches_move(alerts, subject, NULL);
    subject_remove(alerts, subject);
    return had_alerts;
}

bool alerts_forget(struct alerts *alerts, const char *cluster, const char *host)
{
    struct subject *subject, *next;
    bool had_alerts = false;

    if (*cluster)
        return forget_subject(alerts, subject_named(alerts, cluster, host));
    HASH_ITER (hh, alerts->subjects, subject, next)
        if (strcmp(subject->name, host) == 0)
            had_alerts |= forget_subject(alerts, subject);
    return had_alerts;
}

static void give_up_on_recalled(struct alerts *alerts, double now)
{
    for (struct watch *watch = alerts->firing; watch; watch = watch->next) {
        struct subject *subject = watch->subject;

        if (!watch->is_recalled)
            continue;
        if (!subject->host && now - alerts->started > HOST_PATIENCE_SECONDS) {
            forget_subject(alerts, subject);
            return; /* the list has changed; the next patrol goes on */
        }
        if (subject->host && host_is_up(subject->host, now) &&
            now - subject->settled > METRIC_PATIENCE_SECONDS) {
            watch->is_recalled = false;
            subject_mark(alerts, subject, subject->applying);
        }
    }
}

/* ---- Every second ---- */

void alerts_apply_silences(struct alerts *alerts)
{
    alerts->silences_change = annotations_next_silence_change(alerts->settings.annotations);
    for (struct watch *watch = alerts->firing; watch; watch = watch->next)
        watch_apply_silences(alerts, watch);
    alerts->settings.changed(alerts->settings.context);
}

static void report_unmatched(struct alerts *alerts)
{
    const struct alert_config *rule, *first = NULL;
    size_t others = 0;
    struct error why;
    char more[64] = "";

    DL_FOREACH (alerts->config->alerts, rule) {
        if (rule->is_default ||
            evaluator_has_matched(alerts->evaluator, rule->index, first ? NULL : &why))
            continue;
        others += first != NULL;
        first = first ? first : rule;
    }
    if (others > 0)
        snprintf(more, sizeof more, " (and %zu more; see `vagus alerts --rules`)", others);
    if (first)
        problem_raise(alerts->settings.problems, &alerts->unmatched,
                      "alert \"%s\" matches nothing: %s%s", first->name, why.text, more);
    else
        problem_clear(alerts->settings.problems, &alerts->unmatched,
                      "every alert matches something now");
}

static void on_patrol(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct alerts *alerts = context;
    double now = clock_monotonic();

    if (clock_wall() >= alerts->silences_change)
        alerts_apply_silences(alerts);
    if (now - alerts->started > METRIC_PATIENCE_SECONDS)
        give_up_on_recalled(alerts, now);
    if (now - alerts->started > alerts->config->settle_time && now - alerts->configured > 1)
        report_unmatched(alerts);
}

/* ---- The whole ---- */

int alerts_configure(struct alerts *alerts, const struct config *config, const struct model *model)
{
    struct evaluator *evaluator = evaluator_create(config, ++alerts->generation);
    const struct cluster *cluster;
    struct host *host;

    if (!evaluator)
        return -1;
    evaluator_destroy(alerts->evaluator);
    alerts->evaluator = evaluator;
    alerts->config = config;
    alerts->configured = clock_monotonic();
    notifier_configure(alerts->notifier, config);
    for (struct subject *subject = alerts->subjects; subject; subject = subject->hh.next)
        watches_move(alerts, subject, config);
    for (size_t at = 0; (cluster = model_next_cluster(model, &at));)
        for (size_t next = 0; (host = cluster_next_host(cluster, &next));)
            if (host->data)
                subject_renew(alerts, host);
    problem_forget(alerts->settings.problems, &alerts->unmatched);
    alerts_apply_silences(alerts);
    return 0;
}

void alerts_finish(struct alerts *alerts)
{
    notifier_finish(alerts->notifier);
}

static bool save(void *context, bool is_urgent)
{
    const struct alerts *alerts = context;

    return alerts->settings.save(alerts->settings.context, is_urgent);
}

struct alerts *alerts_create(struct event_base *base, const struct alerts_settings *settings)
{
    struct alerts *alerts = malloc(sizeof *alerts);

    if (!alerts)
        return NULL;
    *alerts = (struct alerts){
        .settings = *settings,
        .notifier = notifier_create(
            base, &(struct notifier_settings){settings->problems, visit_told, save, alerts}),
        .review = evtimer_new(base, subjects_review, alerts),
        .patrol = loop_every(base, 1, on_patrol, alerts),
        .started = clock_monotonic()};
    if (alerts->notifier && alerts->review && alerts->patrol)
        return alerts;
    alerts_destroy(alerts);
    return NULL;
}

void alerts_destroy(struct alerts *alerts)
{
    if (!alerts)
        return;
    notifier_destroy(alerts->notifier);
    while (alerts->subjects)
        subject_remove(alerts, alerts->subjects);
    evaluator_destroy(alerts->evaluator);
    problem_forget(alerts->settings.problems, &alerts->unmatched);
    loop_free_event(alerts->review);
    loop_free_event(alerts->patrol);
    free(alerts);
}
