/* The leader's side of time limits.
 *
 * A task with a limit travels alone, and its worker says when it begins. The worker judges a
 * function that returns. For one that does not, the leader gives the result, and counts the worker
 * as hung until it answers or is lost. */
#include <math.h>
#include <utlist.h>

#include "farm/leader.h"

static void set_alarm(struct leader *leader, struct run *run, enum run_clock clock, double due)
{
    run->clock = clock;
    run->due = due;
    leader->next_overtime_review = fmin(leader->next_overtime_review, due);
}

void overtime_note_begun(struct leader *leader, struct run *run, double now)
{
    run->earliest_start = leader->listened;
    set_alarm(leader, run, CLOCK_RUNNING, now + run->tasks->time_limit);
}

static void give_up(struct leader *leader, struct run *run)
{
    struct task *task = run->tasks;

    DL_DELETE(run->tasks, task);
    ledger_answer(&leader->ledger, task, VAGUS_TASK_TIMED_OUT, (struct answer){0}, NULL);
}

void overtime_note_lost(struct leader *leader, struct run *run, double now)
{
    /* A leader that was outside its calls cannot tell a rank that ended itself for its overtime
     * from one that crashed early. The task gets the benefit of that doubt once. */
    bool may_have_overrun = run->clock == CLOCK_RUNNING &&
                            now - run->earliest_start >= run->tasks->time_limit + GRACE_SECONDS;

    if (run->clock == CLOCK_IN_GRACE || (may_have_overrun && run->tasks->deaths > 0))
        give_up(leader, run);
}

void overtime_review(struct leader *leader, double now)
{
    if (now < leader->next_overtime_review)
        return;
    leader->next_overtime_review = INFINITY;
    for (int peer = 1; peer < leader->peer_count; peer++) {
        struct run *run = leader->workers[peer].runs;

        if (!run || run->clock == CLOCK_STOPPED)
            continue;
        if (now < run->due) {
            set_alarm(leader, run, run->clock, run->due);
        } else if (run->clock == CLOCK_RUNNING) {
            /* From now, so that a leader that was away first hears what has been sent to it. */
            set_alarm(leader, run, CLOCK_IN_GRACE, now + GRACE_SECONDS);
        } else {
            give_up(leader, run);
            crew_set_aside(leader, peer);
        }
    }
}
