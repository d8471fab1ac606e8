/* Minimum and maximum with location. Each item is widened to 64 bits and paired with its location,
 * so that the two travel in one message, of one type, through the usual reductions. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "calls/reduce.h"

struct pair {
    union {
        int64_t as_signed;
        uint64_t as_unsigned;
        double as_real;
    };
    int64_t location;
};

enum { WORDS_IN_A_PAIR = sizeof(struct pair) / sizeof(int64_t) };

#define NEVER_NAN(value) false

/* The order of pairs is total, so the winner does not depend on the order of the steps. */
#define DEFINE_CHOOSER(field, is_nan)                                                           \
    static void choose_##field(void *result, const void *left, const void *right, size_t words, \
                               enum vagus_operation operation)                                  \
    {                                                                                           \
        const struct pair *lefts = left, *rights = right;                                       \
        struct pair *results = result;                                                          \
                                                                                                \
        for (size_t i = 0; i < words / WORDS_IN_A_PAIR; i++) {                                  \
            struct pair a = lefts[i], b = rights[i];                                            \
            int lead = (b.field > a.field) - (b.field < a.field);                               \
                                                                                                \
            lead = operation == VAGUS_MAX ? lead : -lead;                                       \
            lead += (bool)is_nan(b.field);                                                      \
            lead -= (bool)is_nan(a.field);                                                      \
            results[i] = lead > 0 || (lead == 0 && b.location < a.location) ? b : a;            \
        }                                                                                       \
    }

DEFINE_CHOOSER(as_signed, NEVER_NAN)
DEFINE_CHOOSER(as_unsigned, NEVER_NAN)
DEFINE_CHOOSER(as_real, isnan)

struct widening {
    enum vagus_type wide_type;
    combiner *choose;
    void (*widen)(struct pair *pairs, const void *items, size_t count);
    void (*narrow)(void *items, const struct pair *pairs, size_t count);
};

#define DEFINE_WIDENING(type, wide_type, field)                                        \
    static void widen_##type(struct pair *pairs, const void *items, size_t count)      \
    {                                                                                  \
        for (size_t i = 0; i < count; i++)                                             \
            pairs[i].field = ((const type *)items)[i];                                 \
    }                                                                                  \
    static void narrow_##type(void *items, const struct pair *pairs, size_t count)     \
    {                                                                                  \
        for (size_t i = 0; i < count; i++)                                             \
            ((type *)items)[i] = (type)pairs[i].field;                                 \
    }                                                                                  \
    static const struct widening of_##type = {wide_type, choose_##field, widen_##type, \
                                              narrow_##type};

// NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): they are numbers, not characters
DEFINE_WIDENING(int8_t, VAGUS_INT64, as_signed)
DEFINE_WIDENING(int16_t, VAGUS_INT64, as_signed)
DEFINE_WIDENING(int32_t, VAGUS_INT64, as_signed)
DEFINE_WIDENING(int64_t, VAGUS_INT64, as_signed)
DEFINE_WIDENING(uint8_t, VAGUS_UINT64, as_unsigned)
DEFINE_WIDENING(uint16_t, VAGUS_UINT64, as_unsigned)
DEFINE_WIDENING(uint32_t, VAGUS_UINT64, as_unsigned)
DEFINE_WIDENING(uint64_t, VAGUS_UINT64, as_unsigned)
DEFINE_WIDENING(float, VAGUS_DOUBLE, as_real)
DEFINE_WIDENING(double, VAGUS_DOUBLE, as_real)

static const struct widening *const widenings[] = {
    [VAGUS_BYTE] = &of_uint8_t,    [VAGUS_INT8] = &of_int8_t,     [VAGUS_UINT8] = &of_uint8_t,
    [VAGUS_INT16] = &of_int16_t,   [VAGUS_UINT16] = &of_uint16_t, [VAGUS_INT32] = &of_int32_t,
    [VAGUS_UINT32] = &of_uint32_t, [VAGUS_INT64] = &of_int64_t,   [VAGUS_UINT64] = &of_uint64_t,
    [VAGUS_FLOAT] = &of_float,     [VAGUS_DOUBLE] = &of_double,
};

/* With `everywhere`, the root does not matter. */
static int reduce_pairs(struct vagus_group *group, const void *input,
                        const int64_t *input_locations, void *result, int64_t *result_locations,
                        size_t count, enum vagus_type type, enum vagus_operation operation,
                        int root, bool everywhere)
{
    struct reduction reduction = {collective_begin(group, type, root), operation,
                                  .count = WORDS_IN_A_PAIR * count};
    struct collective *collective = &reduction.collective;
    size_t results = everywhere || group->rank == root ? count : 0;

    collective_size(collective, input, count);
    collective_size(collective, result, results);
    collective_size(collective, result_locations, results);
    if (!collective->failed && operation != VAGUS_MIN && operation != VAGUS_MAX)
        collective->failed = error_set(
            last_error(), EINVAL, "only VAGUS_MIN and VAGUS_MAX have a location, not operation %d",
            (int)operation);
    if (collective->failed)
        return collective_end(collective);

    const struct widening *widening = widenings[type];
    collective->type = widening->wide_type;
    reduction.combiner = widening->choose;

    struct pair *pairs =
        collective_allocate(collective, collective_size(collective, input, reduction.count));
    if (!pairs)
        return collective_end(collective);
    widening->widen(pairs, input, count);
    for (size_t i = 0; i < count; i++)
        pairs[i].location = input_locations ? input_locations[i] : group->rank;
    if (everywhere)
        reduce_to_all(&reduction, pairs, pairs);
    else
        reduce_to_root(&reduction, pairs, pairs, root);
    if (!collective->failed) {
        widening->narrow(result, pairs, results);
        for (size_t i = 0; i < results; i++)
            result_locations[i] = pairs[i].location;
    }
    free(pairs);
    return collective_end(collective);
}

int vagus_reduce_located(struct vagus_group *group, const void *input,
                         const int64_t *input_locations, void *result, int64_t *result_locations,
                         size_t count, enum vagus_type type, enum vagus_operation operation,
                         int root)
{
    return reduce_pairs(group, input, input_locations, result, result_locations, count, type,
                        operation, root, false);
}

int vagus_allreduce_located(struct vagus_group *group, const void *input,
                            const int64_t *input_locations, void *result, int64_t *result_locations,
                            size_t count, enum vagus_type type, enum vagus_operation operation)
{
    return reduce_pairs(group, input, input_locations, result, result_locations, count, type,
                        operation, 0, true);
}
