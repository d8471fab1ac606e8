/* When each host is judged. A new value only marks the rules that name its metric, and the host is
 * judged by those a moment later, once for all the values that came together. */
#include "alerts/private.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"

#define REVIEW_SECONDS 0.1

struct subject *subject_named(struct alerts *alerts, const char *cluster, const char *name)
{
    size_t cluster_size = strlen(cluster) + 1, key_size = cluster_size + strlen(name) + 1;
    struct subject *subject = calloc(1, sizeof *subject + key_size), *known;

    if (!subject)
        return NULL;
    memcpy(subject->cluster, cluster, cluster_size);
    subject->name = memcpy(subject->cluster + cluster_size, name, key_size - cluster_size);
    HASH_FIND(hh, alerts->subjects, subject->cluster, key_size, known);
    if (!known) {
        HASH_ADD(hh, alerts->subjects, cluster, key_size, subject);
        if (!HASH_ADD_FAILED(subject))
            return subject;
    }
    free(subject);
    return known;
}

static struct subject *subject_of(const struct host *host)
{
    return host->data ? ((struct presence *)host->data)->subject : NULL;
}

static void attend(struct alerts *alerts, struct subject *subject, double due)
{
    if (subject->prev) {
        subject->due = fmin(subject->due, due);
        return;
    }
    subject->due = due;
    if (!alerts->attended)
        loop_after(alerts->review, fmax(0, alerts->reviewed + REVIEW_SECONDS - clock_monotonic()));
    DL_APPEND(alerts->attended, subject);
}

static void leave_alone(struct alerts *alerts, struct subject *subject)
{
    if (subject->prev)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
        DL_DELETE(alerts->attended, subject);
    subject->prev = NULL;
}

void subject_remove(struct alerts *alerts, struct subject *subject)
{
    leave_alone(alerts, subject);
    HASH_DEL(alerts->subjects, subject);
    watches_release(subject);
    free(subject->applying);
    free(subject);
}

void subject_mark(struct alerts *alerts, struct subject *subject, const uint64_t *rules)
{
    uint64_t any = 0;

    for (size_t i = 0, words = evaluator_set_words(alerts->evaluator); i < words; i++)
        any |= subject->unjudged[i] |= rules[i] & subject->applying[i];
    if (any && !subject->has_unjudged) {
        subject->has_unjudged = true;
        attend(alerts, subject, 0);
    }
}

static void judge(struct alerts *alerts, struct subject *subject)
{
    subject->has_unjudged = false;
    evaluator_bind(alerts->evaluator, subject->host, subject->unjudged, subject->is_settling);
    for (size_t i = 0, words = evaluator_set_words(alerts->evaluator); i < words; i++)
        for (uint64_t *word = &subject->unjudged[i]; *word; *word &= *word - 1)
            watches_judge(alerts, subject, 64 * i + (size_t)__builtin_ctzll(*word));
    subject->judgings++;
}

static void review(struct alerts *alerts, struct subject *subject, double now)
{
    if (subject->is_settling && now >= subject->settled) {
        subject->is_settling = false;
        subject_mark(alerts, subject, subject->applying);
    }
    if (subject->has_unjudged)
        judge(alerts, subject);
    subject->due =
        fmin(watches_advance(alerts, subject), subject->is_settling ? subject->settled : INFINITY);
    if (isinf(subject->due))
        leave_alone(alerts, subject);
}

void subjects_review(int unused UNUSED, short what UNUSED, void *context)
{
    struct alerts *alerts = context;
    struct subject *subject, *next;
    double now = alerts->reviewed = clock_monotonic();

    DL_FOREACH_SAFE (alerts->attended, subject, next)
        if (now >= subject->due)
            review(alerts, subject, now);
    if (alerts->attended)
        loop_after(alerts->review, REVIEW_SECONDS);
}

void subject_renew(struct alerts *alerts, struct host *host)
{
    struct presence *presence = host->data;
    size_t words = evaluator_set_words(alerts->evaluator);
    struct subject *subject = presence->subject;

    if (!subject &&
        (words == 0 || !(subject = subject_named(alerts, host->cluster->name, host->name))))
        return;
    free(subject->applying);
    subject->has_unjudged = false;
    if (!(subject->applying = calloc(2 * words + 1, sizeof *subject->applying))) {
        watches_move(alerts, subject, NULL);
        subject_remove(alerts, subject);
        presence->subject = NULL;
        return;
    }
    presence->subject = subject;
    subject->host = host;
    subject->unjudged = subject->applying + words;
    for (size_t i = 0; i < alerts->config->alert_count; i++)
        if (condition_applies(&evaluator_rule(alerts->evaluator, i)->condition, subject->cluster,
                              subject->name))
            subject->applying[i / 64] |= 1ULL << i % 64;
    subject_mark(alerts, subject, subject->applying);
}

/* ---- What the grid tells ---- */

/* No value goes unjudged, however soon the next one comes. */
void alerts_series_changing(struct alerts *alerts, const struct series *series)
{
    struct subject *subject = subject_of(series->host);
    const struct track *track = series->data;

    if (subject && subject->has_unjudged && track->unjudged_at == subject->judgings) {
        judge(alerts, subject);
        watches_advance(alerts, subject);
    }
}

void alerts_series_changed(struct alerts *alerts, const struct series *series)
{
    struct subject *subject = subject_of(series->host);
    const uint64_t *rules =
        subject ? evaluator_rules_of(alerts->evaluator, series->metadata) : NULL;

    if (!rules)
        return;
    subject_mark(alerts, subject, rules);
    if (series->data)
        ((struct track *)series->data)->unjudged_at = subject->judgings;
}

void alerts_host_turned(struct alerts *alerts, struct host *host, bool up)
{
    if (!subject_of(host))
        subject_renew(alerts, host);

    struct subject *subject = subject_of(host);
    if (!subject)
        return;
    subject->is_settling = up;
    subject->settled = clock_monotonic() + alerts->config->settle_time;
    subject_mark(alerts, subject, subject->applying);
}

void alerts_host_released(struct alerts *alerts, struct host *host)
{
    struct subject *subject = subject_of(host);

    if (subject) {
        watches_move(alerts, subject, NULL);
        subject_remove(alerts, subject);
    }
}
