/* The inside of a simulator, shared by the files of this folder alone. */
#pragma once

#include "policy/ranking.h"
#include "simulator/simulator.h"

struct made_up_worker {
    struct machine machine;
    uint64_t instance;
    bool alive;
    double load_until, report_at;
    double due; /* its next event */
};

/* What the head has sent to a worker. A subscriber may apply no event, so the answer comes later.
 */
struct order {
    enum { ORDER_BRIEF, ORDER_START, ORDER_ABORT, ORDER_EVICT, ORDER_PAUSE } kind;
    uint32_t node;
    uint64_t job;
    struct process process;
};

struct simulator {
    struct simulator_settings settings;
    struct state *state;
    struct plan *plan;
    double plan_at;

    ARRAY(struct made_up_worker) workers; /* by node */
    struct ranking agenda;                /* of workers, the next that is due first */
    ARRAY(struct order) orders;
    double last_busy; /* when some attempt last existed */

    ARRAY(struct job_history) history; /* by id, from 1 */
    size_t unfinished;
    ARRAY(uint64_t) ended; /* jobs to archive */
    ARRAY(Pb__Event *) journal;
};

/* workers.c */
void orders_note(struct simulator *simulator, const struct change *change);
void orders_deliver(struct simulator *simulator);
void worker_visit(struct simulator *simulator, size_t node);
void worker_connect(struct simulator *simulator, size_t index);

/* clients.c */
void history_note(struct simulator *simulator, const struct change *change);
void history_take_ended(struct simulator *simulator);
