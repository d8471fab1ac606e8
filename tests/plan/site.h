/* A simulated cluster for a test. Whenever its plan rests, audit.h's checks are made. */
#pragma once

#include "policy/checks.h"
#include "simulator/simulator.h"

enum { MINUTE = 60, HOUR = 3600, DAY = 24 * HOUR };
#define GIB (1ULL << 30)

struct request {
    const char *user;
    uint32_t tasks; /* 0 for 1 */
    double seconds;
    double spread;         /* of the logarithm of the tasks' lengths */
    uint32_t fails_on;     /* at once, on these nodes: a bit for each index */
    struct behaviour like; /* what else its tasks do. Their memory varies as their lengths do */
    bool sized;            /* each names files of a megabyte for each of its seconds */
    const double *lengths; /* of each task, in place of `seconds` */
    Pb__JobSpec spec;
};

struct site {
    struct simulator *simulator;
    ARRAY(struct request) requests; /* by job, from 1 */
    bool measured;
    bool unaudited;       /* for one too large to recount at every step */
    struct foreign_load { /* unless the settings have a `foreign` */
        double threads, from, until;
    } loads[8];            /* by node */
    uint32_t outcomes[32]; /* of all attempts, by task_outcome */
    void (*heard)(struct site *site, const struct change *change);
    void (*rested)(struct site *site);
    void *context;
};

struct site *site_create(struct simulator_settings settings, size_t nodes, unsigned slots);
void site_destroy(struct site *site);

/* With workers that measure, and jobs that stay in the state. */
struct site *site_create_measured(size_t nodes, unsigned slots);
void site_add_node(struct site *site, struct machine_spec spec);

struct state *site_state(const struct site *site);
struct node *site_node(const struct site *site, size_t index);

/* The first gives 0 for a job that is refused. */
uint64_t site_try(struct site *site, struct request request);
uint64_t site_submit(struct site *site, struct request request);

/* The user, and then the other fields of a request. */
#define SUBMIT(site, ...) site_submit(site, (struct request){.user = __VA_ARGS__})

void site_run(struct site *site, double seconds);
void site_finish(struct site *site);

/* Runs until all jobs have ended, which that one must as done. Returns the seconds that it took. */
double site_time(struct site *site, uint64_t job);

double site_length_of(const struct site *site, uint64_t job, uint32_t index);
const struct job_history *site_history(const struct site *site, uint64_t job);
size_t site_slots_of(const struct site *site, const char *user);
void site_cap(struct site *site, const char *user, struct caps caps);
