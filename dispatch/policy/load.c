#include "policy/load.h"

#include <math.h>

/* In seconds: how long load takes to count as lasting, and how long a past burst is remembered. */
static const double SETTLING = 30;
static const double MEMORY = 180;

static void note_fall(struct load_history *history, double load, double now)
{
    if (now - history->fell_when > MEMORY)
        history->fall = 0;
    if (load > history->latest)
        history->crest = load;
    if (load < history->latest && history->crest - load >= history->fall) {
        history->fall = history->crest - load;
        history->fell_when = now;
    }
}

double load_note(struct load_history *history, double foreign_runnable, double now)
{
    if (!isfinite(foreign_runnable))
        return 0;

    double load = fmax(foreign_runnable, 0);
    double kept = exp(-fmax(now - history->time, 0) / SETTLING);

    note_fall(history, load, now);
    history->average = history->latest + (history->average - history->latest) * kept;
    history->latest = load;
    history->time = now;
    if (load <= history->average)
        return 0;

    /* Load that is there only half of the time will soon be gone again, so it mostly counts as a
     * burst. */
    double presence = history->average / load;
    return fmin(load * (1 - presence * presence * presence), history->fall);
}
