/* Tells foreign load that will last from a burst. The caller keeps one for each node. */
#pragma once

/* Start it zeroed. */
struct load_history {
    double average, latest;
    double time;            /* of `latest` */
    double crest;           /* the sample after the last rise */
    double fall, fell_when; /* the deepest recent fall from a crest */
};

/* Takes in a sample of the foreign runnable threads. Returns how many may soon be gone: those that
 * are new, on a node that as many have lately left. */
double load_note(struct load_history *history, double foreign_runnable, double now);
