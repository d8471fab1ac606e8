/* Tells foreign load that will last from a burst. The caller keeps one for each node. */
#pragma once

/* Start it zeroed. */
struct load_history {
    double average, latest;
    double time;            /* of `latest` */
    double crest;           /* the sample after the last rise */
    double fall, fell_when; /* the deepest recent fall from a crest */
};

/* Takes a sample of the foreign runnable threads. Returns how many are probably a passing burst:
 * those that are new, up to the number that the node has recently lost. */
double load_note(struct load_history *history, double foreign_runnable, double now);
