/* The collectives in which every rank gets a part from every other. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "calls/collective.h"

/* An all-to-all passes parts on through other ranks only where that saves many steps, and the
 * parts are so small that a step costs more than their bytes. */
enum { FEWEST_RANKS_TO_FORWARD = 8, LARGEST_PART_TO_FORWARD = 1024 };

/* A caller's buffer, with a part for each rank, end to end. */
struct parts {
    uint8_t *bytes;
    size_t *offsets; /* by rank, and then the size. To be freed */
};

/* Without `counts` every part has `count` items. */
static struct parts parts_of(struct collective *collective, const void *data, const size_t *counts,
                             size_t count)
{
    int ranks = collective->group->size;
    size_t *offsets = collective_allocate(collective, (ranks + 1) * sizeof *offsets);

    if (offsets) {
        offsets[0] = 0;
        for (int rank = 0; rank < ranks; rank++)
            offsets[rank + 1] =
                offsets[rank] + collective_size(collective, data, counts ? counts[rank] : count);
    }
    return (struct parts){(uint8_t *)data, offsets};
}

/* The parts of the ranks from `first` up to `end`. */
struct span {
    uint8_t *bytes;
    size_t size;
};

static struct span span_of(const struct parts *parts, int first, int end)
{
    size_t size = first < end ? parts->offsets[end] - parts->offsets[first] : 0;

    return (struct span){size > 0 ? parts->bytes + parts->offsets[first] : NULL, size};
}

static void exchange_spans(struct collective *collective, int to, struct span out, int from,
                           struct span in)
{
    collective_exchange(collective, to, out.bytes, out.size, from, in.bytes, in.size);
}

/* Bruck's algorithm: a rank has the parts of the `step` ranks from itself on, and doubles them.
 * Parts go straight to their places, so those that wrap past the last rank take a second message.
 */
static void gather_by_doubling(struct collective *collective, const struct parts *all)
{
    int rank = collective->group->rank, ranks = collective->group->size;

    for (int step = 1; step < ranks; step *= 2) {
        int to = (rank - step + ranks) % ranks, from = (rank + step) % ranks;
        int length = MIN(step, ranks - step);
        int out_wrapped = rank + length - ranks, in_wrapped = from + length - ranks;

        exchange_spans(collective, to, span_of(all, rank, MIN(rank + length, ranks)), from,
                       span_of(all, from, MIN(from + length, ranks)));
        exchange_spans(collective, out_wrapped > 0 ? to : VAGUS_NULL_RANK,
                       span_of(all, 0, out_wrapped), in_wrapped > 0 ? from : VAGUS_NULL_RANK,
                       span_of(all, 0, in_wrapped));
    }
}

static int allgather(struct vagus_group *group, const void *part, void *all, const size_t *counts,
                     size_t count, enum vagus_type type)
{
    struct collective collective = collective_begin(group, type, 0);
    struct parts parts = parts_of(&collective, all, counts, count);

    collective_size(&collective, part, counts ? counts[group->rank] : count);
    if (parts.offsets && !collective.failed) {
        struct span own = span_of(&parts, group->rank, group->rank + 1);

        if (own.size > 0)
            memmove(own.bytes, part, own.size);
        gather_by_doubling(&collective, &parts);
    }
    free(parts.offsets);
    return collective_end(&collective);
}

int vagus_allgather(struct vagus_group *group, const void *part, void *all, size_t count,
                    enum vagus_type type)
{
    return allgather(group, part, all, NULL, count, type);
}

int vagus_allgatherv(struct vagus_group *group, const void *part, void *all, const size_t *counts,
                     enum vagus_type type)
{
    return allgather(group, part, all, counts, 0, type);
}

/* In each step, the ranks whose numbers add up to it swap their parts. A rank thus has one sender
 * at a time, and the part that comes can take the place of the one that left. */
static void swap_in_pairs(struct collective *collective, const struct parts *out,
                          const struct parts *in)
{
    int rank = collective->group->rank, ranks = collective->group->size;

    for (int step = 0; step < ranks && !collective->failed; step++) {
        int partner = (step - rank + ranks) % ranks;
        struct span leaving = span_of(out, partner, partner + 1);
        struct span coming = span_of(in, partner, partner + 1);

        if (partner == rank && leaving.size == coming.size) {
            if (leaving.bytes && coming.bytes)
                memmove(coming.bytes, leaving.bytes, coming.size);
        } else if (leaving.bytes == coming.bytes) {
            collective_send(collective, partner, leaving.bytes, leaving.size);
            collective_receive(collective, partner, coming.bytes, coming.size);
        } else {
            exchange_spans(collective, partner, leaving, partner, coming);
        }
    }
}

static int alltoall_in_pairs(struct collective *collective, const void *out,
                             const size_t *out_counts, void *in, const size_t *in_counts,
                             size_t count)
{
    struct parts leaving = parts_of(collective, out, out_counts, count);
    struct parts coming = parts_of(collective, in, in_counts, count);

    if (leaving.offsets && coming.offsets)
        swap_in_pairs(collective, &leaving, &coming);
    free(leaving.offsets);
    free(coming.offsets);
    return collective_end(collective);
}

/* Bruck's algorithm. A part is held under the distance from its source to its destination, and
 * covers that distance bit by bit. `size` is that of one part, and is not 0. */
static int alltoall_by_forwarding(struct collective *collective, const uint8_t *out, uint8_t *in,
                                  size_t size)
{
    size_t rank = collective->group->rank, ranks = collective->group->size;
    uint8_t *held = collective_allocate(collective, 2 * ranks * size);

    if (!held)
        return collective_end(collective);

    /* At most half of the distances have any one bit. */
    uint8_t *leaving = held + ranks * size, *coming = leaving + ranks / 2 * size;
    for (size_t distance = 0; distance < ranks; distance++)
        memcpy(held + distance * size, out + (rank + distance) % ranks * size, size);
    for (size_t bit = 1; bit < ranks && !collective->failed; bit *= 2) {
        size_t packed = 0;

        for (size_t distance = bit; distance < ranks;
             distance = (distance + 1) | bit, packed += size)
            memcpy(leaving + packed, held + distance * size, size);
        collective_exchange(collective, (int)((rank + bit) % ranks), leaving, packed,
                            (int)((rank + ranks - bit) % ranks), coming, packed);
        packed = 0;
        for (size_t distance = bit; distance < ranks;
             distance = (distance + 1) | bit, packed += size)
            memcpy(held + distance * size, coming + packed, size);
    }
    for (size_t distance = 0; distance < ranks && !collective->failed; distance++)
        memcpy(in + (rank + ranks - distance) % ranks * size, held + distance * size, size);
    free(held);
    return collective_end(collective);
}

/* Ranks that chose different algorithms could wait for each other for ever. Around a ring some two
 * of them are neighbours, and the sizes of their messages give them away. */
static void check_same_choice(struct collective *collective, bool choice)
{
    int rank = collective->group->rank, ranks = collective->group->size;
    size_t size = choice ? type_width(collective->type) : 0;
    uint64_t out = 0, in;

    collective_exchange(collective, (rank + 1) % ranks, &out, size, (rank + ranks - 1) % ranks, &in,
                        size);
}

int vagus_alltoall(struct vagus_group *group, const void *out, void *in, size_t count,
                   enum vagus_type type)
{
    struct collective collective = collective_begin(group, type, 0);
    size_t size = collective_size(&collective, out, count);

    collective_size(&collective, in, count);
    if (group->size >= FEWEST_RANKS_TO_FORWARD) {
        bool small = size > 0 && size <= LARGEST_PART_TO_FORWARD;

        check_same_choice(&collective, small);
        if (small)
            return alltoall_by_forwarding(&collective, out, in, size);
    }
    return alltoall_in_pairs(&collective, out, NULL, in, NULL, count);
}

int vagus_alltoallv(struct vagus_group *group, const void *out, const size_t *out_counts, void *in,
                    const size_t *in_counts, enum vagus_type type)
{
    struct collective collective = collective_begin(group, type, 0);

    if (!collective.failed && out && out == in &&
        memcmp(out_counts, in_counts, group->size * sizeof *in_counts) != 0)
        collective.failed = error_set(
            last_error(), EINVAL, "one buffer serves both ways only if the counts are the same");
    return alltoall_in_pairs(&collective, out, out_counts, in, in_counts, 0);
}
