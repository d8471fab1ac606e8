/* How many tasks that mostly wait should run at once.
 *
 * They may all be waiting for one thing, such as a disk or a server. More of them then only make
 * each take longer. So when tasks take much longer than the shortest did, it tries half as many,
 * and stays there if the rate holds. Now and then it tries twice as many again. */
#pragma once

#include <stddef.h>

/* Start it zeroed. */
struct packing {
    double limit; /* on the tasks that run; 0 for none */
    double shortest;

    /* A round measures the tasks that started after the number running had come within the
     * limit. */
    double round_began;             /* or 0 */
    double tasks, seconds, running; /* sums */

    enum { PACKING_STEADY, PACKING_TRYING_FEWER, PACKING_TRYING_MORE } trial;
    double steady_limit, steady_rate;
    unsigned failed_trials, rounds_to_rest;
};

/* A task has succeeded after `seconds`, while `running` ran, itself included, and `left` waited. */
void packing_note(struct packing *packing, double now, double seconds, size_t running, size_t left);
