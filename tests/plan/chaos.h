/* Seeded runs with a bit of everything: several users, every kind of job and policy, uneven nodes
 * with foreign load, failures, cancels, drains, caps, crashes and restarts. With a seed
 * that is no multiple of 3, workers also measure, and tasks use memory, wait, move and pause. */
#pragma once

#include "plan/site.h"

struct chaos {
    uint64_t seed;
    void (*rested)(struct site *site); /* optional */
    void *context;
};

#define CHAOS_SWEEP_SECONDS 1.0

/* Returns once every job has ended, or fails the test. Destroy the site. */
struct site *chaos_run(struct chaos chaos);
