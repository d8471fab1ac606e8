#include "calls/collective.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

_Static_assert(RANKS_MOST_EVER <= 1 << MOST_CHILDREN, "a tree must hold the largest group");

static void fail_as_broken(const struct vagus_group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (group->members[rank].peer->fate == FATE_LOST) {
            fail_as_gone(group, group->members[rank].peer->member);
            return;
        }
    error_set(last_error(), EHOSTDOWN,
              "a collective has failed in this group; go on with vagus_group_shrink");
}

struct collective collective_begin(struct vagus_group *group, enum vagus_type type, int root)
{
    struct collective collective = {group, type, deadline_after(group->timeout), .failed = true};

    if (group->broken)
        fail_as_broken(group);
    else
        collective.failed = check_rank(group, root) < 0;
    return collective;
}

int collective_end(struct collective *collective)
{
    struct vagus_group *group = collective->group;
    struct engine *engine = group->engine;
    int saved_errno = errno;

    if (!collective->failed)
        return 0;
    if (!group->broken)
        engine_tell(engine, RANK_BREAK, group->context);
    group->broken = true;
    /* With no coordinator to spread the news, hanging up does. */
    for (int rank = 0; engine->cut_off && rank < group->size; rank++)
        if (group->members[rank].peer->line == LINE_OPEN)
            line_break(engine, group->members[rank].peer);
    errno = saved_errno;
    return -1;
}

size_t collective_size(struct collective *collective, const void *data, size_t count)
{
    size_t size = 0;

    collective->failed = collective->failed || check_items(data, count, collective->type, &size);
    return collective->failed ? 0 : size;
}

void *collective_allocate(struct collective *collective, size_t size)
{
    void *memory = collective->failed ? NULL : malloc(size ? size : 1);

    if (!memory && !collective->failed)
        collective->failed = error_no_memory(last_error());
    return memory;
}

static int judge(const struct vagus_request *request, size_t size)
{
    const struct transfer *transfer = &request->transfer;

    if (transfer->failure == EHOSTDOWN && request->group->broken) {
        fail_as_broken(request->group);
        return -1;
    }
    if (transfer->failure == EMSGSIZE || transfer->failure == EBADMSG ||
        (!transfer->failure && transfer->envelope.size != size))
        return error_set(last_error(), EINVAL,
                         "rank %d passed another count or type, or is in another collective",
                         group_rank_of(request->group, transfer->envelope.member));
    return request_outcome(request, NULL);
}

static void finish(struct collective *collective, struct vagus_request *request, size_t size)
{
    if (!collective->failed && request_await(request, collective->deadline))
        collective->failed = judge(request, size) < 0;
    else if (!collective->failed)
        collective->failed =
            error_set(last_error(), ETIMEDOUT, "rank %d did not do its part within %g s",
                      group_rank_of(request->group, request->transfer.envelope.member),
                      request->group->timeout);
    request_abandon(request);
}

void collective_exchange(struct collective *collective, int to, const void *out, size_t out_size,
                         int from, void *in, size_t in_size)
{
    struct vagus_group *group = collective->group;
    struct vagus_request send, receive;

    if (collective->failed)
        return;
    request_start(&receive, group, false, from, TAG_COLLECTIVE, in, in_size, collective->type);
    request_start(&send, group, true, to, TAG_COLLECTIVE, out, out_size, collective->type);
    finish(collective, &send, out_size);
    finish(collective, &receive, in_size);
}

void collective_send(struct collective *collective, int to, const void *data, size_t size)
{
    collective_exchange(collective, to, data, size, VAGUS_NULL_RANK, NULL, 0);
}

void collective_receive(struct collective *collective, int from, void *data, size_t size)
{
    collective_exchange(collective, VAGUS_NULL_RANK, NULL, 0, from, data, size);
}

struct tree tree_around(const struct collective *collective, int root)
{
    if (collective->failed)
        return (struct tree){.parent = VAGUS_NULL_RANK};

    int size = collective->group->size;
    int place = (collective->group->rank - root + size) % size;
    int reach = place > 0 ? place & -place : size;
    struct tree tree = {
        .place = place,
        .end = MIN(place + reach, size),
        .parent = place > 0 ? (place - reach + root) % size : VAGUS_NULL_RANK,
    };

    for (int step = 1; place + step < tree.end; step *= 2)
        tree.children[tree.child_count++] = (struct branch){
            (place + step + root) % size, place + step, MIN(place + 2 * step, size)};
    return tree;
}
