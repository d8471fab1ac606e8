#include "policy/weight.h"

#include <errno.h>
#include <math.h>

/* No factor reaches zero, so a job still ends when every node is in trouble. */
static const double LOWEST_FACTOR = 0.05;
static const double FEWEST_CORES = 0.01;
static const double MOST_RUNNABLE = 1e6;

/* With less than this part of its memory available, a node is losing its page cache. */
static const double AMPLE_MEMORY = 0.2;

/* Metrics come from the network. fmax turns a NaN into `low`. */
static double clamp(double value, double low, double high)
{
    return fmin(fmax(value, low), high);
}

static double declared_cores(const struct policy_node *node)
{
    return node->cores > 0 ? node->cores : node->slots;
}

static double speed_of(const struct policy_node *node)
{
    return node->speed > 0 ? node->speed : 1;
}

double weight_capacity(const struct policy_node *node)
{
    return fmin(node->slots, declared_cores(node));
}

double weight_cpu_share(const struct policy_node *node, double own_cpus)
{
    double cores = declared_cores(node);
    double threads = own_cpus;

    if (node->fresh) {
        if (node->usable_cores > 0)
            cores = clamp(node->usable_cores, FEWEST_CORES, cores);
        threads += clamp(node->foreign_runnable, 0, MOST_RUNNABLE);
    }
    return threads > cores ? cores / threads : 1;
}

double weight_memory_factor(const struct policy_node *node)
{
    if (!node->fresh)
        return 1;

    double factor = 1 - clamp(node->memory_pressure, 0, 100) / 100;
    if (node->memory_total > 0)
        factor *= fmin(1, node->memory_available / (AMPLE_MEMORY * node->memory_total));
    return fmax(factor, LOWEST_FACTOR);
}

double weight_link_factor(const struct policy_node *node, double best_link)
{
    if (!node->fresh || !(node->link_speed > 0) || !(best_link > 0))
        return 1;

    double unused = 1 - clamp(node->link_bytes / node->link_speed, 0, 1);
    return fmax(unused, LOWEST_FACTOR) * clamp(node->link_speed / best_link, LOWEST_FACTOR, 1);
}

double weight_live(const struct policy_node *node)
{
    return node->slots * weight_cpu_share(node, node->slots) * weight_memory_factor(node) *
           speed_of(node);
}

double weight_next_rate(const struct policy_node *node, double cpus)
{
    /* Tasks sent ahead wait for a slot, and take no CPU meanwhile. */
    double own_cpus = fmin(node->busy_cpus + cpus, fmax(node->slots, cpus));

    return weight_cpu_share(node, own_cpus) * weight_memory_factor(node) * speed_of(node);
}

int weight_split(size_t items, const double *weights, size_t count, size_t *shares)
{
    long double total = 0;

    for (size_t i = 0; i < count; i++)
        total += fmax(weights[i], 0);
    if (total <= 0) {
        errno = EAGAIN;
        return -1;
    }

    /* Rounding the running sum, rather than each share, leaves nothing over. */
    long double sum = 0;
    size_t given = 0;
    for (size_t i = 0; i < count; i++) {
        sum += fmax(weights[i], 0);
        shares[i] = (size_t)roundl(sum / total * items) - given;
        given += shares[i];
    }
    return 0;
}
