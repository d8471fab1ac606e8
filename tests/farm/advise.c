/* Prints what the advice calls say, as JSON. With an argument it is a rank, and prints its counts.
 */

#include "runtime/scenario.h"
#include "vagus/dispatch.h"

enum { MOST = 16, PICKS = 12, ITEMS = 600 };

static void print_shares(const char *name, const size_t *shares, int count)
{
    printf("\"%s\": [", name);
    for (int i = 0; i < count; i++)
        printf("%s%zu", i ? ", " : "", shares[i]);
    putchar(']');
}

static void print_advice(struct vagus_advice *advice)
{
    int count = vagus_advice_count(advice), pick;
    size_t shares[MOST];

    printf("{\"nodes\": [");
    for (int i = 0; i < count; i++) {
        const struct vagus_node *node = vagus_advice_node(advice, i);

        printf("%s{\"name\": \"%s\", \"address\": \"%s\", \"up\": %d, \"slots\": %d, "
               "\"weight\": %g}",
               i ? ", " : "", node->name, node->address, node->up, node->slots, node->weight);
    }
    CHECK(!vagus_advice_node(advice, count) && errno == EINVAL);
    printf("], \"picks\": \"");
    for (int i = 0; i < PICKS && (pick = vagus_advice_pick(advice)) >= 0; i++)
        printf("%s%s", i ? " " : "", vagus_advice_node(advice, pick)->name);
    printf("\", ");
    if (vagus_advice_split(advice, ITEMS, shares) == 0)
        print_shares("shares", shares, count);
    else
        printf("\"error\": \"%s\"", vagus_last_error());
    announce("}");
}

static void print_counts(void)
{
    struct vagus_group *world = join_job(1);
    size_t counts[MOST];

    CHECK(vagus_weighted_counts(world, ITEMS, counts) == 0);
    printf("{\"node\": \"%s\", \"rank\": %d, ", vagus_node_of(world, vagus_rank(world)),
           vagus_rank(world));
    print_shares("counts", counts, vagus_size(world));
    announce("}");
    vagus_finalize(world);
}

/* It refreshes, and prints again, for each line of its input. */
int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        print_counts();
        return 0;
    }

    struct vagus_advice *advice = vagus_advice_create(NULL);
    if (!advice) {
        announce("%s", vagus_last_error());
        return 1;
    }
    print_advice(advice);
    while (getchar() == '\n') {
        CHECK(vagus_advice_refresh(advice) == 0);
        print_advice(advice);
    }
    vagus_advice_destroy(advice);
    return 0;
}
