#include "policy/packing.h"

#include <math.h>
#include <stdbool.h>

static const double FEWEST_IN_ROUND = 12;

/* Tasks that take this many times the shortest may be in each other's way. */
static const double STRETCHED = 3;

/* With half as many tasks, throughput must keep this fraction. With twice as many, it must gain by
 * the same factor. */
static const double HOLDS = 0.8;

/* A trial may halve the rate for a round, so it is made only with this many rounds to go. */
static const double FEWEST_ROUNDS_LEFT = 3;

/* Tasks that were in each other's way from the start show no slowdown, so a long job makes one
 * trial anyway. */
static const double ROUNDS_LEFT_ON_NO_SIGN = 40;

enum { MOST_FAILED_TRIALS = 5 };

static void begin_trial(struct packing *packing, double running, double rate, bool fewer)
{
    packing->trial = fewer ? PACKING_TRYING_FEWER : PACKING_TRYING_MORE;
    packing->steady_limit = packing->limit;
    packing->steady_rate = rate;
    packing->limit = fewer ? ceil(running / 2) : 2 * packing->limit;
}

static void end_trial(struct packing *packing, double running, double rate)
{
    bool fewer = packing->trial == PACKING_TRYING_FEWER;

    packing->trial = PACKING_STEADY;
    if (fewer ? rate >= HOLDS * packing->steady_rate : HOLDS * rate >= packing->steady_rate) {
        packing->failed_trials = 0;
        if (running >= 2)
            begin_trial(packing, running, rate, fewer);
        return;
    }
    packing->limit = packing->steady_limit;
    packing->failed_trials += packing->failed_trials < MOST_FAILED_TRIALS;
    packing->rounds_to_rest = 2U << packing->failed_trials;
}

static void end_round(struct packing *packing, size_t left)
{
    double running = packing->running / packing->tasks, seconds = packing->seconds / packing->tasks;
    double rate = running / seconds; /* Little's law */
    bool stretched = seconds > STRETCHED * packing->shortest && running >= 2;
    double rounds_needed = stretched                     ? FEWEST_ROUNDS_LEFT
                           : packing->failed_trials == 0 ? ROUNDS_LEFT_ON_NO_SIGN
                                                         : INFINITY;

    if (packing->trial != PACKING_STEADY)
        end_trial(packing, running, rate);
    else if (packing->rounds_to_rest > 0)
        packing->rounds_to_rest--;
    else if (packing->limit > 0 && (packing->failed_trials % 2 || !stretched))
        begin_trial(packing, running, rate, false);
    else if ((double)left > rounds_needed * running && running >= 2)
        begin_trial(packing, running, rate, true);
    packing->round_began = packing->tasks = packing->seconds = packing->running = 0;
}

void packing_note(struct packing *packing, double now, double seconds, size_t running, size_t left)
{
    if (!(seconds > 0))
        return;
    if (packing->shortest == 0 || seconds < packing->shortest)
        packing->shortest = seconds;
    if (packing->round_began == 0 && (packing->limit == 0 || (double)running <= packing->limit))
        packing->round_began = now;
    if (packing->round_began == 0 || now - seconds < packing->round_began)
        return;

    packing->tasks++;
    packing->seconds += seconds;
    packing->running += (double)running;
    if (packing->tasks >= fmax(FEWEST_IN_ROUND, (double)running))
        end_round(packing, left);
}
