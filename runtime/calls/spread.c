/* The barrier, and the collectives that move data to or from a root, in about log2(N) steps. */
#include <stdlib.h>
#include <string.h>

#include "calls/collective.h"

/* Dissemination: after the step of length k, a rank has heard from the 2k - 1 before it. */
int vagus_barrier(struct vagus_group *group)
{
    struct collective barrier = collective_begin(group, VAGUS_BYTE, 0);

    for (int step = 1; step < group->size; step *= 2)
        collective_exchange(&barrier, (group->rank + step) % group->size, NULL, 0,
                            (group->rank - step + group->size) % group->size, NULL, 0);
    return collective_end(&barrier);
}

int vagus_broadcast(struct vagus_group *group, void *data, size_t count, enum vagus_type type,
                    int root)
{
    struct collective broadcast = collective_begin(group, type, root);
    size_t size = collective_size(&broadcast, data, count);
    struct tree tree = tree_around(&broadcast, root);

    collective_receive(&broadcast, tree.parent, data, size);
    for (int i = tree.child_count; i-- > 0;)
        collective_send(&broadcast, tree.children[i].rank, data, size);
    return collective_end(&broadcast);
}

/* The parts of one rank's subtree, laid end to end in the order of their places. */
struct bundle {
    struct collective collective;
    struct tree tree;
    size_t *offsets; /* in bytes, by place less this rank's; the last is the size */
    size_t size, own_size;
    size_t wrap; /* at the root: where the parts of the ranks below it begin */
    uint8_t *bytes;
    uint8_t *allocated;
};

/* Without `counts` every rank has `count` items. */
static struct bundle bundle_begin(struct vagus_group *group, const void *all, const void *part,
                                  const size_t *counts, size_t count, enum vagus_type type,
                                  int root)
{
    struct bundle bundle = {.collective = collective_begin(group, type, root)};
    struct collective *collective = &bundle.collective;

    bundle.own_size = collective_size(collective, part, counts ? counts[group->rank] : count);
    bundle.tree = tree_around(collective, root);

    int places = bundle.tree.end - bundle.tree.place;
    bundle.offsets = collective_allocate(collective, (places + 1) * sizeof *bundle.offsets);
    if (!bundle.offsets)
        return bundle;
    for (int i = 0; i < places; i++) {
        int rank = (group->rank + i) % group->size;

        if (rank == 0)
            bundle.wrap = bundle.size;
        bundle.offsets[i] = bundle.size;
        bundle.size += collective_size(collective, &bundle, counts ? counts[rank] : count);
    }
    bundle.offsets[places] = bundle.size;
    collective_size(collective, group->rank == root ? all : &bundle,
                    bundle.size / type_width(type));

    /* A leaf has only its own part, and rank 0 as the root has them all in the right order. */
    if (group->rank == root ? root == 0 : places == 1)
        bundle.bytes = (uint8_t *)(group->rank == root ? all : part);
    else
        bundle.bytes = bundle.allocated = collective_allocate(collective, bundle.size);
    return bundle;
}

static int bundle_end(struct bundle *bundle)
{
    free(bundle->offsets);
    free(bundle->allocated);
    return collective_end(&bundle->collective);
}

static void move(const struct bundle *bundle, void *to, size_t to_offset, const void *from,
                 size_t from_offset, size_t size)
{
    if (!bundle->collective.failed && size > 0 && to && from)
        memmove((uint8_t *)to + to_offset, (const uint8_t *)from + from_offset, size);
}

static uint8_t *branch_of(const struct bundle *bundle, struct branch child, size_t *size)
{
    size_t start = bundle->offsets[child.place - bundle->tree.place];

    *size = bundle->offsets[child.end - bundle->tree.place] - start;
    return *size > 0 ? bundle->bytes + start : NULL;
}

static int scatter(struct bundle bundle, const void *all, void *part)
{
    size_t size, tail = bundle.size - bundle.wrap;

    if (bundle.tree.place == 0 && bundle.allocated) {
        move(&bundle, bundle.bytes, 0, all, tail, bundle.wrap);
        move(&bundle, bundle.bytes, bundle.wrap, all, 0, tail);
    }
    collective_receive(&bundle.collective, bundle.tree.parent, bundle.bytes, bundle.size);
    for (int i = bundle.tree.child_count; i-- > 0 && !bundle.collective.failed;) {
        const uint8_t *branch = branch_of(&bundle, bundle.tree.children[i], &size);

        collective_send(&bundle.collective, bundle.tree.children[i].rank, branch, size);
    }
    move(&bundle, part, 0, bundle.bytes, 0, bundle.own_size);
    return bundle_end(&bundle);
}

static int gather(struct bundle bundle, const void *part, void *all)
{
    size_t size, tail = bundle.size - bundle.wrap;

    if (bundle.bytes != part)
        move(&bundle, bundle.bytes, 0, part, 0, bundle.own_size);
    for (int i = 0; i < bundle.tree.child_count && !bundle.collective.failed; i++) {
        uint8_t *branch = branch_of(&bundle, bundle.tree.children[i], &size);

        collective_receive(&bundle.collective, bundle.tree.children[i].rank, branch, size);
    }
    collective_send(&bundle.collective, bundle.tree.parent, bundle.bytes, bundle.size);
    if (bundle.tree.place == 0 && bundle.allocated) {
        move(&bundle, all, tail, bundle.bytes, 0, bundle.wrap);
        move(&bundle, all, 0, bundle.bytes, bundle.wrap, tail);
    }
    return bundle_end(&bundle);
}

int vagus_scatter(struct vagus_group *group, const void *all, void *part, size_t count,
                  enum vagus_type type, int root)
{
    return scatter(bundle_begin(group, all, part, NULL, count, type, root), all, part);
}

int vagus_gather(struct vagus_group *group, const void *part, void *all, size_t count,
                 enum vagus_type type, int root)
{
    return gather(bundle_begin(group, all, part, NULL, count, type, root), part, all);
}

int vagus_scatterv(struct vagus_group *group, const void *all, void *part, const size_t *counts,
                   enum vagus_type type, int root)
{
    return scatter(bundle_begin(group, all, part, counts, 0, type, root), all, part);
}

int vagus_gatherv(struct vagus_group *group, const void *part, void *all, const size_t *counts,
                  enum vagus_type type, int root)
{
    return gather(bundle_begin(group, all, part, counts, 0, type, root), part, all);
}
