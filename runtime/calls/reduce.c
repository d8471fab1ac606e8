#include "calls/reduce.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define EACH_ITEM(expression)            \
    for (size_t i = 0; i < count; i++) { \
        const item a = lefts[i];         \
        const item b = rights[i];        \
        results[i] = (item)(expression); \
    }

/* `wide` is the type to compute in: unsigned for integers, so that they wrap around. */
#define DEFINE_COMBINER(name, type, wide, FURTHER_OPERATIONS)                         \
    static void name(void *result, const void *left, const void *right, size_t count, \
                     enum vagus_operation operation)                                  \
    {                                                                                 \
        typedef type item;                                                            \
        const item *lefts = left, *rights = right;                                    \
        item *results = result;                                                       \
                                                                                      \
        if (operation == VAGUS_SUM)                                                   \
            EACH_ITEM((wide)a + (wide)b)                                              \
        if (operation == VAGUS_PRODUCT)                                               \
            EACH_ITEM((wide)a *(wide)b)                                               \
        if (operation == VAGUS_MIN)                                                   \
            EACH_ITEM(b < a ? b : a)                                                  \
        if (operation == VAGUS_MAX)                                                   \
            EACH_ITEM(b > a ? b : a)                                                  \
        FURTHER_OPERATIONS /* NOLINT(bugprone-macro-parentheses): statements */       \
    }

#define BIT_OPERATIONS              \
    if (operation == VAGUS_BIT_AND) \
        EACH_ITEM(a &b)             \
    if (operation == VAGUS_BIT_OR)  \
        EACH_ITEM(a | b)            \
    if (operation == VAGUS_BIT_XOR) \
    EACH_ITEM(a ^ b)

DEFINE_COMBINER(combine_int8, int8_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_uint8, uint8_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_int16, int16_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_uint16, uint16_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_int32, int32_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_uint32, uint32_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_int64, int64_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_uint64, uint64_t, uint64_t, BIT_OPERATIONS)
DEFINE_COMBINER(combine_float, float, float, )
DEFINE_COMBINER(combine_double, double, double, )

static combiner *const combiners[] = {
    [VAGUS_BYTE] = combine_uint8,    [VAGUS_INT8] = combine_int8,
    [VAGUS_UINT8] = combine_uint8,   [VAGUS_INT16] = combine_int16,
    [VAGUS_UINT16] = combine_uint16, [VAGUS_INT32] = combine_int32,
    [VAGUS_UINT32] = combine_uint32, [VAGUS_INT64] = combine_int64,
    [VAGUS_UINT64] = combine_uint64, [VAGUS_FLOAT] = combine_float,
    [VAGUS_DOUBLE] = combine_double,
};

void reduction_combine(const struct reduction *reduction, void *result, const void *left,
                       const void *right, size_t size)
{
    if (!reduction->collective.failed)
        reduction->combiner(result, left, right, size / type_width(reduction->collective.type),
                            reduction->operation);
}

void reduce_to_root(struct reduction *reduction, const void *input, void *result, int root)
{
    struct collective *collective = &reduction->collective;
    struct tree tree = tree_around(collective, root);
    size_t size = collective_size(collective, input, reduction->count);
    void *incoming = collective_allocate(collective, size), *partial = NULL;

    if (collective->group->rank != root && tree.child_count > 0)
        result = partial = collective_allocate(collective, size);
    else if (collective->group->rank == root &&
             collective_size(collective, result, reduction->count) > 0)
        input = memmove(result, input, size);
    for (int i = 0; i < tree.child_count; i++) {
        collective_receive(collective, tree.children[i].rank, incoming, size);
        reduction_combine(reduction, result, input, incoming, size);
        input = result;
    }
    collective_send(collective, tree.parent, input, size);
    free(partial);
    free(incoming);
}

static struct reduction reduction_begin(struct vagus_group *group, size_t count,
                                        enum vagus_type type, enum vagus_operation operation,
                                        int root)
{
    struct reduction reduction = {collective_begin(group, type, root), operation, .count = count};
    bool real = type == VAGUS_FLOAT || type == VAGUS_DOUBLE;

    collective_size(&reduction.collective, NULL, 0); /* checks the type */
    if (reduction.collective.failed)
        return reduction;
    reduction.combiner = combiners[type];
    if ((unsigned)operation > (real ? VAGUS_MAX : VAGUS_BIT_XOR))
        reduction.collective.failed = error_set(
            last_error(), EINVAL, "%d is not an operation on %s", (int)operation, type_name(type));
    return reduction;
}

int vagus_reduce(struct vagus_group *group, const void *input, void *result, size_t count,
                 enum vagus_type type, enum vagus_operation operation, int root)
{
    struct reduction reduction = reduction_begin(group, count, type, operation, root);

    reduce_to_root(&reduction, input, result, root);
    return collective_end(&reduction.collective);
}

int vagus_allreduce(struct vagus_group *group, const void *input, void *result, size_t count,
                    enum vagus_type type, enum vagus_operation operation)
{
    struct reduction reduction = reduction_begin(group, count, type, operation, 0);

    reduce_to_all(&reduction, input, result);
    return collective_end(&reduction.collective);
}
