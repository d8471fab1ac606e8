/* The time that samples get. Private to the store.
 *
 * An RRD takes nothing older than its last update, and an update far ahead wipes its history. So
 * while the clock is in doubt (base/trusted_clock.h) for being ahead, samples get its time but stay
 * in their backlogs. If it steps again they are redated; if the new time lasts, they were right.
 * While it is in doubt for being behind, they get the trusted time. */
#pragma once

#include "base/trusted_clock.h"
#include "store/writer.h"

/* Set the first three, and zero the rest. */
struct dating {
    struct backlog_table *table;
    struct writer *writer;
    struct problems *problems;

    struct problem problem;
    struct trusted_clock clock;
    double started;   /* by clock_uptime */
    bool is_starting; /* the clock has not yet been trusted in this run */
    double offset;    /* of the time last given, from clock_uptime */

    /* For samples that were dated before the last step back, and come after it. */
    struct redating late;
    double late_until;
};

/* `latest` is the last update of the archive, or 0. */
void dating_start(struct dating *dating, double latest);
void dating_stop(struct dating *dating);

/* Notices steps of the clock, and deals with them. */
double dating_now(struct dating *dating);

/* For each sample that is about to be stored. Returns the time that it is to have. */
uint32_t dating_admit(struct dating *dating, uint32_t time);
