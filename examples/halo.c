/* Heat in a rod whose ends are kept cold. Each rank has a stretch of it, and a halo: a copy of the
 * cell beyond each end of the stretch, which it gets from that neighbour before each step.
 *
 *     cc halo.c -o halo $(pkg-config --cflags --libs vagus)
 *     vagus launch ./halo */
#include <err.h>
#include <stdio.h>
#include <vagus/runtime.h>

enum { CELLS = 1200, STEPS = 500 };

static void check(int status)
{
    if (status < 0)
        errx(1, "%s", vagus_last_error());
}

static void shift(struct vagus_group *world, const double *edge, int to, double *halo, int from)
{
    check(vagus_sendrecv(world, edge, 1, VAGUS_DOUBLE, to, 0, halo, 1, VAGUS_DOUBLE, from, 0,
                         VAGUS_FOREVER, NULL));
}

/* Cells 1 to `count` are this rank's own. */
static void diffuse(double *heat, int count)
{
    double before = heat[0];

    for (int i = 1; i <= count; i++) {
        double old = heat[i];

        heat[i] = (before + 2 * old + heat[i + 1]) / 4;
        before = old;
    }
}

int main(void)
{
    struct vagus_group *world = vagus_init(0);
    check(world ? 0 : -1);

    int rank = vagus_rank(world), size = vagus_size(world);
    int first = CELLS * rank / size, count = CELLS * (rank + 1) / size - first;
    int left = rank > 0 ? rank - 1 : VAGUS_NULL_RANK;
    int right = rank < size - 1 ? rank + 1 : VAGUS_NULL_RANK;
    double heat[CELLS + 2] = {0}, peak = -1;
    int64_t cell = 0;

    for (int i = 1; i <= count; i++)
        heat[i] = (first + i) % 810;
    for (int step = 0; step < STEPS; step++) {
        shift(world, &heat[count], right, &heat[0], left);
        shift(world, &heat[1], left, &heat[count + 1], right);
        diffuse(heat, count);
    }

    for (int i = 1; i <= count; i++)
        if (heat[i] > peak) {
            peak = heat[i];
            cell = first + i;
        }
    check(vagus_reduce_located(world, &peak, &cell, &peak, &cell, 1, VAGUS_DOUBLE, VAGUS_MAX, 0));
    if (rank == 0)
        printf("cell %d is the hottest, at %.9f\n", (int)cell, peak);
    vagus_finalize(world);
}
