/* What a node is worth to a job, from what its worker declared and what its metrics say. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A zero means "unknown" or "none" in every field but `slots`, `room` and `allowed`. */
struct policy_node {
    /* Declared by the worker. */
    unsigned slots;
    double cores;

    /* From gmond. Ignored unless `fresh`. */
    bool fresh;
    double usable_cores;
    double foreign_runnable;
    double foreign_new; /* load_note(): the part of those that may be a passing burst */
    double memory_total, memory_available; /* in any one unit; with a total, zero is none */
    double memory_pressure;                /* percent */
    double link_speed, link_bytes;         /* bytes a second */

    /* From the caller's ledger. */
    double speed;     /* speed_value() */
    double busy_cpus; /* taken by the tasks of all our jobs */

    /* For one job. */
    bool allowed;        /* up, not drained, and meets what the job requires */
    unsigned room;       /* how many more of its tasks may be sent there now */
    double fixed_weight; /* stands in for the capacity */
};

/* Cores' worth of work that the node does when idle: its slots, or its cores if those are fewer. */
double weight_capacity(const struct policy_node *node);

/* Its capacity under its present foreign load, times its speed. Our own tasks do not lower it. */
double weight_live(const struct policy_node *node);

/* The part of a core that each of our threads gets when `own_cpus` of them run. */
double weight_cpu_share(const struct policy_node *node, double own_cpus);

/* 1, or less when the node is short of memory. */
double weight_memory_factor(const struct policy_node *node);

/* Its free link capacity as a part of `best_link`, in bytes a second. 1 if either is unknown. */
double weight_link_factor(const struct policy_node *node, double best_link);

/* How fast one more task of `cpus` CPUs would run there: 1 on an idle node of usual speed. */
double weight_next_rate(const struct policy_node *node, double cpus);

/* Shares out `items` in proportion to the weights; the shares sum to `items`, and each is within
 * one of its exact value. Returns -1 with errno EAGAIN if no weight is positive. */
int weight_split(size_t items, const double *weights, size_t count, size_t *shares);
