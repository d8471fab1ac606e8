/* Turns Result and Output messages into events, leaving out what came over an earlier connection.
 */
#pragma once

#include "control/client/job.h"

struct live_task;

/* How much of one attempt's streams has been passed on. */
struct shown {
    uint64_t attempt;
    uint64_t sizes[2];
};

/* Start it zeroed. */
struct results {
    bool without_output;
    struct pack bitmap; /* of the indices that are done with */

    /* The result whose output is coming. */
    struct pack texts;
    struct client_result result; /* points into texts */
    uint64_t to_come;
    enum { RESULT_NONE, RESULT_COMING, RESULT_INTERRUPTED } state;
    struct shown shown;
    bool started_over; /* for the owner to report and clear */

    struct live_task *live; /* by index */
};

void results_release(struct results *results);

/* Lists what has been received already, so that a new connection need not send it again. */
void results_resume(struct results *results, Pb__Watch *watch);

/* These return 1 if they fill `event`, else 0, or -1 with errno EPROTO or ENOMEM. */
int results_take_result(struct results *results, const Pb__Result *message);
int results_take_output(struct results *results, const Pb__Output *message,
                        struct client_event *event);
int results_next(struct results *results, struct client_event *event);
