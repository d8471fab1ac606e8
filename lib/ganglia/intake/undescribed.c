#include "ganglia/intake/undescribed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/loop.h"
#include "ganglia/model/roster.h"

/* Ganglia's defaults send every metric within an hour. */
enum { REVIEW_EVERY_SECONDS = 2, GIVEN_UP_SECONDS = 2 * 3600 };

struct entry {
    double first, last;
    const char *metric;
    UT_hash_handle hh;
    char host[]; /* and after it the metric; the two are the key */
};

struct undescribed {
    const struct cluster *cluster;
    undescribed_callback *report;
    void *context;
    struct event *review;
    struct entry *entries; /* the oldest first */
    bool has_reported;
};

static bool is_over(const struct undescribed *undescribed, const struct entry *entry, double now)
{
    const struct host *host = cluster_find_host(undescribed->cluster, entry->host);

    return !host || !host_is_up(host, now) || roster_find(&host->series, entry->metric) ||
           now - entry->last > GIVEN_UP_SECONDS;
}

static void forget(struct undescribed *undescribed, struct entry *entry)
{
    HASH_DELETE(hh, undescribed->entries, entry); // NOLINT(clang-analyzer-unix.Malloc)
    free(entry);
}

static void report_overdue(struct undescribed *undescribed, size_t overdue)
{
    const struct entry *oldest = undescribed->entries;
    char others[64] = "";
    struct error message;

    if (overdue > 1)
        snprintf(others, sizeof others, " and of %s%zu more",
                 overdue == UNDESCRIBED_MOST_KEPT ? "at least " : "", overdue - 1);
    error_set(&message, 0,
              "the values of \"%.64s\" from %.64s%s are dropped, since no metadata has come for "
              "them; set send_metadata_interval = 60 in the sender's gmond.conf, and restart it",
              oldest->metric, oldest->host, others);
    undescribed->report(undescribed->context, message.text);
}

static void on_review(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct undescribed *undescribed = context;
    double now = clock_monotonic();
    size_t overdue = 0;

    for (struct entry *entry = undescribed->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        if (is_over(undescribed, entry, now))
            forget(undescribed, entry);
        else
            overdue += now - entry->first >= UNDESCRIBED_PATIENCE_SECONDS;
    }
    if (overdue > 0)
        report_overdue(undescribed, overdue);
    else if (undescribed->has_reported)
        undescribed->report(undescribed->context, NULL);
    undescribed->has_reported = overdue > 0;
    if (undescribed->entries)
        loop_after(undescribed->review, REVIEW_EVERY_SECONDS);
}

void undescribed_note(struct undescribed *undescribed, const char *host, const char *metric,
                      double now)
{
    char key[2 * MODEL_NAME_SIZE];
    size_t size = snprintf(key, sizeof key, "%.255s%c%.255s", host, '\0', metric) + 1;
    struct entry *entry;

    HASH_FIND(hh, undescribed->entries, key, size, entry);
    if (entry) {
        entry->last = now;
        return;
    }
    if (HASH_COUNT(undescribed->entries) == UNDESCRIBED_MOST_KEPT ||
        !(entry = calloc(1, sizeof *entry + size)))
        return;
    memcpy(entry->host, key, size);
    entry->metric = entry->host + strlen(entry->host) + 1;
    entry->first = entry->last = now;
    HASH_ADD_KEYPTR(hh, undescribed->entries, entry->host, size, entry);
    if (HASH_ADD_FAILED(entry))
        free(entry);
    else if (!evtimer_pending(undescribed->review, NULL))
        loop_after(undescribed->review, REVIEW_EVERY_SECONDS);
}

struct undescribed *undescribed_create(struct event_base *base, const struct cluster *cluster,
                                       undescribed_callback *report, void *context)
{
    struct undescribed *undescribed = malloc(sizeof *undescribed);

    if (!undescribed)
        return NULL;
    *undescribed = (struct undescribed){.cluster = cluster,
                                        .report = report,
                                        .context = context,
                                        .review = evtimer_new(base, on_review, undescribed)};
    if (undescribed->review)
        return undescribed;
    free(undescribed);
    return NULL;
}

void undescribed_destroy(struct undescribed *undescribed)
{
    if (!undescribed)
        return;
    for (struct entry *entry = undescribed->entries, *next; entry; entry = next) {
        next = entry->hh.next;
        forget(undescribed, entry);
    }
    loop_free_event(undescribed->review);
    free(undescribed);
}
