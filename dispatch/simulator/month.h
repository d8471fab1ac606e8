/* Runs a workload, and measures how full the cluster was and how long jobs waited. */
#pragma once

#include "simulator/workload.h"

/* By the slots that a job needs at once: 1, up to 8, up to 32, up to 128, and more. */
enum { MONTH_WIDTHS = 5 };

/* Seconds from when a job was free to start until its first task did. */
struct waits {
    size_t jobs;
    double median, longest;
    double longest_as_oldest; /* counted from when all its user's earlier jobs had started */
};

struct month {
    size_t jobs, tasks;
    size_t succeeded; /* jobs */

    /* While jobs arrive: the part of that time in which some task only lacked a place; the part of
     * the slots that was busy then; and the part that was busy over the whole time. */
    double work_waited, busy_while_waiting, busy;

    struct waits waits[MONTH_WIDTHS];
};

/* Goes on until every job has ended. Fails as simulator_finish does. */
int month_simulate(const struct workload *workload, double sweep_seconds, struct month *month);
