#include "store/dating.h"

#include <math.h>

#include "base/clock.h"

enum { HOUR = 3600, DAY = 24 * HOUR, PROBATION_FOR_A_DAY = 120, LONGEST_LATENESS = 120 };

/* How long to distrust the clock at a start. Downtime is ordinary, and a clock that is wrong at
 * boot is soon corrected, so the wait is in proportion to the history that a wrong clock would
 * destroy. */
static double probation(const struct dating *dating, double lead)
{
    if (!dating->is_starting || lead < 0)
        return TRUSTED_CLOCK_PROBATION;
    return lead <= HOUR ? 0 : fmin(ceil(lead / DAY) * PROBATION_FOR_A_DAY, TRUSTED_CLOCK_PROBATION);
}

/* A time that separates the samples taken before the clock came into doubt from those taken
 * since. */
static uint32_t divide(const struct doubt *doubt)
{
    return doubt->since + doubt->lead / 2;
}

static void redate(struct dating *dating, uint32_t after, double seconds)
{
    const struct redating redating = {after, llround(seconds)};

    backlogs_redate(dating->table, &redating);
    recorder_add_redating(writer_recorder(dating->writer), &redating);
}

/* If the clock is set back for good soon after the start, it was wrong from the start. So the files
 * made since then have wrong times too. */
static void follow_back(struct dating *dating, double now, double step, double stepped)
{
    redate(dating, (uint32_t)now, step);
    if (stepped - dating->started > HOUR)
        return;
    for (struct backlog *backlog = dating->table->first; backlog; backlog = backlog->hh.next)
        if (backlog->file_is_new)
            backlog->file_shift = (int32_t)fmax(backlog->file_shift + round(step), INT32_MIN);
}

static void set_doubt(struct dating *dating, double trusted, double lead)
{
    struct doubt *doubt = &dating->table->doubt;

    if (lead > 0) {
        doubt->since = doubt->lead > 0 ? doubt->since : (uint32_t)trusted;
        doubt->lead = (uint32_t)lround(lead);
    } else if (doubt->lead > 0) {
        *doubt = (struct doubt){0};
        recorder_note_doubt(writer_recorder(dating->writer), doubt);
        writer_hold(dating->writer, NULL);
    }
}

static void report(struct dating *dating, double lead, double waited)
{
    double minutes = ceil((probation(dating, lead) - waited) / 60);

    if (lead > 0)
        problem_raise(dating->problems, &dating->problem,
                      "the clock is %.0f s ahead of %s; new samples wait in the journal until it "
                      "is set back, or has stayed so for %.0f min more",
                      lead, dating->is_starting ? "the RRDs" : "where it was", minutes);
    else if (lead < 0 && !dating->is_starting)
        problem_raise(dating->problems, &dating->problem,
                      "the clock is %.0f s behind where it was; samples are dated as before until "
                      "it is set right, or has stayed so for %.0f min more",
                      -lead, minutes);
    else
        problem_clear(dating->problems, &dating->problem, "the clock is trusted again");
}

double dating_now(struct dating *dating)
{
    const struct doubt *doubt = &dating->table->doubt;
    double wall = clock_wall(), uptime = clock_uptime();
    double trusted = trusted_clock_read(&dating->clock, wall, uptime);
    double waited = uptime - dating->clock.stepped;

    if (wall > trusted && waited >= probation(dating, wall - trusted)) {
        trusted_clock_start(&dating->clock, 0, wall, uptime);
        trusted = wall;
    }
    dating->is_starting &= trusted != wall;

    /* At a start, the archive may be what is ahead of the true time, and new files must not copy
     * its error. */
    double now = dating->is_starting ? wall : fmax(wall, trusted);
    double step = now - uptime - dating->offset;
    dating->offset += step;
    if (doubt->lead > 0 && fabs(step) > TRUSTED_CLOCK_LARGE_STEP)
        redate(dating, divide(doubt), step);
    else if (step < -TRUSTED_CLOCK_LARGE_STEP)
        follow_back(dating, now, step, uptime - waited);
    if (step < -TRUSTED_CLOCK_LARGE_STEP) {
        dating->late = (struct redating){(uint32_t)(now - step / 2), llround(step)};
        dating->late_until = uptime + fmin(-step / 2, LONGEST_LATENESS);
    }

    set_doubt(dating, trusted, wall - trusted);
    report(dating, wall - trusted, waited);
    return now;
}

uint32_t dating_admit(struct dating *dating, uint32_t time)
{
    const struct doubt *doubt = &dating->table->doubt;

    if (time > dating->late.after && clock_uptime() < dating->late_until)
        time = redating_apply(&dating->late, time);
    if (doubt->lead > 0 && time > divide(doubt)) {
        recorder_note_doubt(writer_recorder(dating->writer), doubt);
        writer_hold(dating->writer, &dating->problem);
    }
    return time;
}

void dating_start(struct dating *dating, double latest)
{
    const struct doubt *doubt = &dating->table->doubt;
    double wall = clock_wall(), uptime = clock_uptime();
    bool was_in_doubt = doubt->lead > 0;

    /* The last run ended in doubt, and the clock has been set back since. */
    if (was_in_doubt && wall < divide(doubt))
        redate(dating, divide(doubt), -(double)doubt->lead);
    trusted_clock_start(&dating->clock, was_in_doubt ? doubt->since : latest, wall, uptime);
    dating->started = uptime;
    dating->is_starting = true;
    dating->offset = wall - uptime;
    dating_now(dating);
    if (was_in_doubt)
        dating_admit(dating, (uint32_t)wall);
}

void dating_stop(struct dating *dating)
{
    problem_forget(dating->problems, &dating->problem);
}
