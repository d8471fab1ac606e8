#include "dispatcher/workers/drains.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "dispatcher/workers/worker.h"
#include "ganglia/model/roster.h"

#define REASON_START "by the alert \""

/* The first wish for each host, by its name. The caller frees the entries. */
static struct roster index_wishes(const struct drains *drains)
{
    struct roster by_host = {0};
    bool found;

    ARRAY_EACH (wish, &drains->wishes) {
        size_t position = roster_position(&by_host, wish->host, &found);

        if (!found)
            roster_insert(&by_host, position, wish->host, wish);
    }
    return by_host;
}

void drains_take(struct drains *drains, struct unpack *body)
{
    struct drains fresh = {.capped = drains->capped};
    struct roster earlier = index_wishes(drains);

    pack_raw(&fresh.request, body->next, body->left);

    struct unpack in = unpack_from(fresh.request.data, fresh.request.size);
    fresh.most = unpack_u32(&in);
    fresh.share = unpack_double(&in);

    struct string_list items = string_list_unpack(&in);
    STRING_LIST_EACH_PAIR (host, alert, items) {
        const struct drain_wish *before = roster_find(&earlier, host);
        const struct drain_wish wish = {host, alert, before && before->is_granted};

        in.failed |= array_push(&fresh.wishes, wish) < 0;
    }
    free(earlier.entries);
    body->failed = in.failed;
    drains_release(in.failed ? &fresh : drains);
    if (!in.failed)
        *drains = fresh;
}

static bool is_held_by_alert(const struct node *node)
{
    return node->drained && starts_with(node->why_drained, REASON_START);
}

static void set_drained(struct node *node, const char *alert)
{
    char why[NODE_REASON_SIZE] = "";

    if (alert)
        snprintf(why, sizeof why, REASON_START "%.150s\"", alert);
    log_info("%s is %s%s", node->name, alert ? "drained " : "resumed, since its alerts have ended",
             why);
    store_advance(node->state);
    node_emit(node, &(Pb__Drained){MESSAGE(drained), .drained = alert != NULL, .why = why});
}

void drains_apply(struct drains *drains, struct state *state)
{
    size_t listed = 0, held = 0, left_out = 0;

    if (drains->request.size == 0)
        return;

    struct roster by_host = index_wishes(drains);
    ARRAY_EACH (each, &state->nodes.by_index) {
        struct node *node = *each;

        listed += node->listed;
        if (is_held_by_alert(node) && !roster_find(&by_host, node->name))
            set_drained(node, NULL);
        held += is_held_by_alert(node);
    }

    double most = fmax(drains->most, floor(drains->share * (double)listed));
    ARRAY_EACH (wish, &drains->wishes) {
        struct node *node = nodes_find(state, wish->host);

        if (!node || !node->listed || wish != roster_find(&by_host, wish->host))
            continue;
        if (!node->drained && !wish->is_granted && (double)held < most) {
            set_drained(node, wish->alert);
            held++;
        }
        wish->is_granted |= node->drained;
        left_out += !wish->is_granted;
    }
    free(by_host.entries);
    if (left_out > 0)
        log_complain(&drains->capped,
                     "alerts would drain %zu more nodes than max_drained allows, %.0f", left_out,
                     most);
}

void drains_release(struct drains *drains)
{
    pack_release(&drains->request);
    array_release(&drains->wishes);
}

void drains_list(const struct state *state, struct pack *list)
{
    ARRAY_EACH (each, &state->nodes.by_index)
        if ((*each)->drained)
            string_list_add_all(list, (*each)->name, (*each)->why_drained, NULL);
}
