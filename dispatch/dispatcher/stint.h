/* A job's dealings with one node. */
#pragma once

#include "dispatcher/node.h"

struct sample {
    double time; /* since the epoch */
    float weight, foreign, used;
};

struct stint {
    struct job *job;
    struct node *node;

    uint64_t briefed; /* the node's connection on which it was told of the job */
    bool ready;       /* it has answered that it can run it */
    char *why_unfit;  /* or NULL */
    uint64_t staged;  /* bytes sent, while it is in the node's `staging` list */
    struct stint *prev, *next;

    unsigned running;
    uint32_t succeeded, failed; /* attempts */
    double seconds;
    struct pack samples; /* an array, thinned as it grows */
    double sample_step;

    UT_hash_handle hh;
};

#define STINTS_EACH(item, job) \
    for (struct stint * (item) = (job)->stints; item; (item) = (item)->hh.next)

struct stint *stint_find(const struct job *job, const struct node *node);
struct stint *stint_find_or_add(struct job *job, struct node *node); /* NULL for lack of memory */
void stints_release(struct job *job);

/* Notes the node's weight and load, if they have changed, for the job's page. */
void stint_sample(struct stint *stint);
