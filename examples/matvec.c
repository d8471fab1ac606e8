/* A matrix times a vector, split once by the nodes' load. Each rank gets some columns and their
 * part of the vector, and the partial products are summed at rank 0.
 *
 *     cc matvec.c -o matvec $(pkg-config --cflags --libs vagus) -lm
 *     vagus launch ./matvec [SIZE] */
#include <err.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <vagus/dispatch.h>

enum { USUAL_SIZE = 2000, MOST_SIZE = 100000 };

/* Columns of `rows` numbers, end to end, and the vector's item for each. */
struct columns {
    size_t rows, count;
    double *matrix, *vector;
};

static void check(int status)
{
    if (status < 0)
        errx(1, "%s", vagus_last_error());
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);

    if (!memory)
        err(1, "no room for %zu items", count);
    return memory;
}

static struct columns columns_create(size_t rows, size_t count)
{
    return (struct columns){rows, count, allocate(rows * count, sizeof(double)),
                            allocate(count, sizeof(double))};
}

static void columns_release(struct columns *columns)
{
    free(columns->matrix);
    free(columns->vector);
}

static void invent(struct columns *all)
{
    for (size_t column = 0; column < all->count; column++) {
        all->vector[column] = (double)(column % 7 + 1);
        for (size_t row = 0; row < all->rows; row++)
            all->matrix[column * all->rows + row] = 1 / (double)(row + 2 * column + 1);
    }
}

static double *multiply(const struct columns *columns)
{
    double *product = allocate(columns->rows, sizeof *product);

    for (size_t column = 0; column < columns->count; column++)
        for (size_t row = 0; row < columns->rows; row++)
            product[row] += columns->matrix[column * columns->rows + row] * columns->vector[column];
    return product;
}

static struct columns share_out(struct vagus_group *world, const struct columns *all, size_t size)
{
    size_t *counts = allocate(vagus_size(world), sizeof *counts);

    check(vagus_weighted_counts(world, size, counts));

    struct columns own = columns_create(size, counts[vagus_rank(world)]);
    check(vagus_scatterv(world, all->vector, own.vector, counts, VAGUS_DOUBLE, 0));
    for (int rank = 0; rank < vagus_size(world); rank++) {
        if (vagus_rank(world) == 0)
            printf("rank %d on %s: %zu columns\n", rank, vagus_node_of(world, rank), counts[rank]);
        counts[rank] *= size;
    }
    check(vagus_scatterv(world, all->matrix, own.matrix, counts, VAGUS_DOUBLE, 0));
    free(counts);
    return own;
}

/* The sums were made in another order, so their last bits may differ. */
static bool matches_serial(const struct columns *all, const double *product)
{
    double *serial = multiply(all), sum = 0;
    bool same = true;

    for (size_t row = 0; row < all->rows; row++) {
        same &= fabs(product[row] - serial[row]) <= 1e-10 * serial[row];
        sum += product[row];
    }
    printf("the product sums to %.6f, and %s the serial one\n", sum,
           same ? "matches" : "DIFFERS from");
    free(serial);
    return same;
}

int main(int argc, char **argv)
{
    char *rest = NULL;
    long size = argc > 1 ? strtol(argv[1], &rest, 10) : USUAL_SIZE;

    if (argc > 2 || (rest && *rest) || size < 1 || size > MOST_SIZE)
        errx(2, "usage: matvec [SIZE], with a size of 1 to %d", MOST_SIZE);

    struct vagus_group *world = vagus_init(0);
    check(world ? 0 : -1);

    bool leads = vagus_rank(world) == 0;
    struct columns all = columns_create(size, leads ? size : 0);
    invent(&all);

    struct columns own = share_out(world, &all, size);
    double *product = multiply(&own);
    check(vagus_reduce(world, product, product, size, VAGUS_DOUBLE, VAGUS_SUM, 0));

    bool right = !leads || matches_serial(&all, product);
    free(product);
    columns_release(&own);
    columns_release(&all);
    vagus_finalize(world);
    return right ? 0 : 1;
}
