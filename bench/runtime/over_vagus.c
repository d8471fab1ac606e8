#include <err.h>

#include "runtime/transport.h"
#include "vagus/runtime.h"

static struct vagus_group *world;
static int other;

int transport_open(char **words)
{
    (void)words;
    world = vagus_init(0);
    if (!world)
        errx(1, "%s", vagus_last_error());
    other = 1 - vagus_rank(world);
    return vagus_rank(world);
}

void transport_close(void)
{
    vagus_finalize(world);
}

void transport_send(const void *data, size_t size)
{
    if (vagus_send(world, data, size, VAGUS_BYTE, other, 0) < 0)
        errx(1, "%s", vagus_last_error());
}

void transport_receive(void *data, size_t size)
{
    if (vagus_recv(world, data, size, VAGUS_BYTE, other, 0, VAGUS_FOREVER, NULL) < 0)
        errx(1, "%s", vagus_last_error());
}

void transport_sum(const double *input, double *sums, size_t count)
{
    if (vagus_allreduce(world, input, sums, count, VAGUS_DOUBLE, VAGUS_SUM) < 0)
        errx(1, "%s", vagus_last_error());
}
