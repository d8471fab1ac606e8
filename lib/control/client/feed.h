/* Standard input on its way to a task, which asks for each part. */
#pragma once

#include "control/client/connection.h"

/* Start it zeroed.  */
struct feed {
    bool is_open, was_asked;
    int source;
    int reader; /* the same without blocking, since another may take what poll saw; or -1 */
    bool is_terminal, ended;

    struct pack kept; /* all so far, while that is little, for a task that starts again */
    uint64_t kept_from;

    uint64_t asker; /* whose request is open, or 0 */
    uint64_t wanted;

    Pb__WindowSize window;
    bool resized;
};

void feed_open(struct feed *feed, int source);
void feed_release(struct feed *feed);

/* For a task with a terminal. */
void feed_resize(struct feed *feed, Pb__WindowSize window);

void feed_take_request(struct feed *feed, const Pb__TaskRequest *request);

/* What to poll, or -1. Lowers `seconds` if it has to be asked again later. */
int feed_descriptor(const struct feed *feed, double *seconds);

/* Once that is readable. */
void feed_read(struct feed *feed);

/* Answers the open request, if there is news. */
void feed_answer(struct feed *feed, struct connection *connection);
