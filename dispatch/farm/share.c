#include "farm/share.h"

#include <math.h>

/* Two of a CPU quota's usual periods. */
static const double SHORTEST_MEASUREMENT = 0.2;
static const double VALID_SECONDS = 2;
static const double CONFIRMING_PART = 0.75;

void share_note_run(struct share *share, double seconds, double cpu_seconds, double now)
{
    share->seconds += seconds;
    share->cpu_seconds += cpu_seconds;
    if (share->seconds >= SHORTEST_MEASUREMENT)
        *share = (struct share){.measured = share->cpu_seconds / share->seconds,
                                .valid_until = now + VALID_SECONDS};
}

bool share_confirms(const struct share *share, const struct policy_node *load, double now)
{
    return now < share->valid_until &&
           share->measured >= CONFIRMING_PART * weight_cpu_share(load, 1);
}

void share_apply(const struct share *share, struct policy_node *load, double now)
{
    if (now < share->valid_until && share->measured > 0)
        load->foreign_runnable = fmax(load->foreign_runnable, load->cores / share->measured - 1);
}
