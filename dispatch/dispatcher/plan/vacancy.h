/* When nodes will have room for a job, as the tasks that run there end. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Room for one more task. */
struct vacancy {
    struct node *node;
    unsigned untimed; /* the tasks without a time limit that must end first */
    double time;      /* by which those with one will have */
    bool claimed;     /* by a job that would have to give way */
};

typedef ARRAY(struct vacancy) vacancies;

/* Finds as many vacancies as the job needs at once, on nodes that it may claim. False if there are
 * too few. */
bool vacancies_find_soonest(const struct job *job, vacancies *found);

/* When the node can be expected to have room for that many. A task without a time limit is assumed
 * to be half done. */
double vacancy_time(const struct job *job, const struct node *node, unsigned tasks);
