#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <vagus/runtime.h>

int main(void)
{
    struct vagus_group *world = vagus_init(0);
    if (!world)
        errx(1, "%s", vagus_last_error());

    int32_t rank = vagus_rank(world), size = vagus_size(world), heard, sum;
    if (vagus_send(world, &rank, 1, VAGUS_INT32, (rank + 1) % size, 0) < 0 ||
        vagus_recv(world, &heard, 1, VAGUS_INT32, VAGUS_ANY_SOURCE, 0, VAGUS_FOREVER, NULL) < 0 ||
        vagus_allreduce(world, &heard, &sum, 1, VAGUS_INT32, VAGUS_SUM) < 0)
        errx(1, "%s", vagus_last_error());
    printf("rank %d heard %d, and all heard %d together\n", rank, heard, sum);
    vagus_finalize(world);
}
