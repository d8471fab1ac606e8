#include <string.h>

#include "dispatcher/workers/worker.h"

/* Nodes get this long to find a head that has just started. */
static const double SETTLING_SECONDS = 5;

void heads_tell(struct worker *worker)
{
    struct workers *workers = worker->all;
    Pb__Heads heads = {MESSAGE(heads)};

    heads.addresses = message_split_strings(string_list_of(&workers->heads), &heads.n_addresses,
                                            &workers->orders);
    if (heads.addresses && heads.n_addresses > 0)
        worker_send(worker, &heads);
    arena_reset(&workers->orders);
}

void workers_list_heads(const struct workers *workers, struct pack *text)
{
    string_list_join(text, workers->address);
    STRING_LIST_EACH (address, string_list_of(&workers->heads))
        if (strcmp(address, workers->address) != 0)
            string_list_join(text, address);
}

static bool is_remote(const struct workers *workers, const struct node *node)
{
    return strcmp(node->info->machine, workers->machine) != 0;
}

static bool is_isolated(const struct workers *workers)
{
    for (const struct worker *worker = workers->proven; worker; worker = worker->next)
        if (worker->node && is_remote(workers, worker->node))
            return false;
    NODES_EACH (node, workers->state)
        if (node->listed && node->presence != NODE_LEFT && is_remote(workers, node))
            return workers->state->now - workers->started > SETTLING_SECONDS;
    return false;
}

void heads_tick(struct workers *workers)
{
    struct lease *lease = workers->settings.lease;
    struct pack listed = {0}, *told = &workers->heads;

    if (lease_term(lease) == 0)
        return;
    if (!workers->state->has_standby)
        state_emit(workers->state, NULL, NULL, 0, &(Pb__Standby){MESSAGE(standby)});
    lease_set_isolated(lease, is_isolated(workers));

    lease_list_heads(lease, &listed);
    if (listed.size == 0 ||
        (listed.size == told->size && memcmp(listed.data, told->data, listed.size) == 0)) {
        pack_release(&listed);
        return;
    }
    pack_release(told);
    *told = listed;
    for (struct worker *worker = workers->proven; worker; worker = worker->next)
        if (worker->node)
            heads_tell(worker);
}
