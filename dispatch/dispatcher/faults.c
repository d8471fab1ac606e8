#include "dispatcher/faults.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "dispatcher/events.h"
#include "dispatcher/settle.h"

enum { SUSPICIOUS_STREAK = 5 };
static const double FIRST_ASIDE = 10, LONGEST_ASIDE = 600;
static const double LEAST_PATIENCE = 5, MOST_PATIENCE = 300, PATIENCE_PART = 0.1;
static const double LASTING_SECONDS = 0.1;

/* Otherwise it is the job that fails, and one user's typo would close the cluster. */
static bool does_well_elsewhere(const struct attempt *attempt)
{
    const struct job *job = attempt->job;

    if (attempt->stint->succeeded > 0)
        return false;
    if (job->tasks.succeeded > 0)
        return true;

    /* A broken node fails many tasks before a sound one has finished its first. */
    double now = clock_monotonic();
    for (const struct attempt *other = job->attempts; other; other = other->job_next)
        if (job->failed_attempts == attempt->stint->failed && other->node != attempt->node &&
            other->state == ATTEMPT_RUNNING &&
            now - other->since > fmax(SUSPICIOUS_STREAK * attempt->end.seconds, LASTING_SECONDS))
            return true;
    return false;
}

void faults_note_end(const struct attempt *attempt)
{
    struct node *node = attempt->node;

    if (attempt->end.outcome == TASK_CANCELLED || !job_is_movable(attempt->job))
        return;
    if (task_succeeded(attempt->end.outcome, attempt->end.code)) {
        node->failure_streak = 0;
        node->aside_seconds = 0;
        return;
    }
    if (++node->failure_streak < SUSPICIOUS_STREAK || node->aside_until > 0 ||
        attempt->stint->failed + 1 < SUSPICIOUS_STREAK || !does_well_elsewhere(attempt))
        return;
    node->aside_seconds = fmin(fmax(2 * node->aside_seconds, FIRST_ASIDE), LONGEST_ASIDE);
    node->aside_until = clock_monotonic() + node->aside_seconds;
    node_changed(node);
    log_warning("%s is set aside for %.0f s, after %u failures in a row", node->name,
                node->aside_seconds, node->failure_streak);
    job_notice(attempt->job,
               "%s is set aside for %.0f s: it fails tasks that do not fail elsewhere", node->name,
               node->aside_seconds);
}

void faults_forgive(struct node *node)
{
    node->failure_streak = 0;
    node->aside_seconds = node->aside_until = 0;
    node_changed(node);
}

static void lose(struct attempt *attempt, bool death)
{
    settle_lost(attempt, death && !attempt->unconfirmed);
}

void faults_lose_attempts(struct node *node, bool death)
{
    while (node->attempts)
        lose(node->attempts, death);
}

static bool is_overdue(const struct attempt *attempt, double now)
{
    const struct node *node = attempt->node;
    double patience = PATIENCE_PART * (node->heard - attempt->since);

    return now - node->heard > fmin(fmax(patience, LEAST_PATIENCE), MOST_PATIENCE);
}

void faults_tick(struct dispatcher *dispatcher, double now)
{
    NODES_EACH (node, dispatcher) {
        if (node->aside_until > 0 && now > node->aside_until) {
            node->aside_until = 0;
            node_changed(node);
        }
        for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
            following = attempt->next;
            if (!node->link && (attempt->aborted || is_overdue(attempt, now)))
                lose(attempt, true);
            else if (!attempt->journalled && !attempt->ahead &&
                     now - attempt->since > LASTING_SECONDS)
                event_attempt_started(attempt);
        }
    }
}
