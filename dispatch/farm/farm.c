/* A farm's beginning and end. */
#include "farm/farm.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/engine.h"
#include "farm/leader.h"

/* In seconds. Any less fits a timer, and 64 bits of nanoseconds. */
static const double AS_GOOD_AS_FOREVER = 1e9;

int vagus_private_fail(int code, const char *message)
{
    return error_set(last_error(), code, "%s", message);
}

static int prepare(struct vagus_farm *farm)
{
    struct carrier *carrier = farm->carrier;
    const char *policy = getenv("VAGUS_POLICY");

    if (policy && *policy && vagus_farm_set_policy(farm, policy) < 0)
        return error_prefix(last_error(), "VAGUS_POLICY: ");
    survey_own_node(farm->node);
    farm->weights = json_object();
    if (!farm->weights)
        return error_no_memory(last_error());

    /* The leader mostly waits. Asked for now, its stand-in sets itself up while the others do. */
    if (carrier->rank == 0 && carrier->recruit)
        farm->helper = carrier->recruit(carrier, carrier->on_cluster ? farm->node : "", false);
    return farm->helper < 0 ? -1 : 0;
}

struct vagus_farm *vagus_private_farm_create(struct carrier *carrier)
{
    struct vagus_farm *farm = malloc(sizeof *farm);

    if (!farm) {
        carrier->destroy(carrier);
        error_no_memory(last_error());
        return NULL;
    }
    *farm = (struct vagus_farm){.carrier = carrier, .default_weight = -1};
    if (prepare(farm) == 0)
        return farm;
    vagus_farm_destroy(farm);
    return NULL;
}

/* Whoever leaves without having started must say so, or the others would wait for it. */
static void leave_unstarted(struct vagus_farm *farm)
{
    if (farm->carrier->rank > 0)
        farm_tell(farm, 0, MESSAGE_STOPPED, NULL);
    else
        farm->leader = leader_create(farm);
}

void vagus_farm_destroy(struct vagus_farm *farm)
{
    int saved_errno = errno;
    struct error saved_error = *last_error();

    if (!farm)
        return;
    if (!farm->started)
        leave_unstarted(farm);
    leader_destroy(farm->leader);
    farm->carrier->destroy(farm->carrier);
    ARRAY_EACH (function, &farm->functions)
        free(function->name);
    array_release(&farm->functions);
    json_decref(farm->weights);
    free(farm);
    *last_error() = saved_error;
    errno = saved_errno;
}

static int check_unstarted(const struct vagus_farm *farm)
{
    return farm->started ? error_set(last_error(), EALREADY, "the farm has been started") : 0;
}

const struct function *farm_function(const struct vagus_farm *farm, const char *name)
{
    for (size_t i = 0; name && i < farm->functions.count; i++)
        if (strcmp(farm->functions.items[i].name, name) == 0)
            return &farm->functions.items[i];
    return NULL;
}

int vagus_farm_register(struct vagus_farm *farm, const char *name, vagus_function *function,
                        void *context)
{
    if (check_unstarted(farm) < 0)
        return -1;
    if (!function || !name || !*name || strlen(name) > FARM_MOST_NAME)
        return error_set(last_error(), EINVAL, "a function needs code and a name of 1 to %d bytes",
                         FARM_MOST_NAME);
    if (farm_function(farm, name))
        return error_set(last_error(), EEXIST, "the farm has a function \"%s\" already", name);
    if (farm->functions.count == FARM_MOST_FUNCTIONS)
        return error_set(last_error(), E2BIG, "a farm has at most %d functions",
                         FARM_MOST_FUNCTIONS);

    struct function added = {strdup(name), function, context};
    if (!added.name || array_push(&farm->functions, added) < 0) {
        free(added.name);
        return error_no_memory(last_error());
    }
    return 0;
}

int vagus_farm_set_policy(struct vagus_farm *farm, const char *policy)
{
    if (check_unstarted(farm) < 0)
        return -1;
    if (!policy || policy_kind_parse(policy, &farm->policy) < 0)
        return error_set(last_error(), EINVAL, "\"%s\" is not adaptive, wrr, pull or static",
                         policy ? policy : "");
    return 0;
}

int vagus_farm_set_weight(struct vagus_farm *farm, const char *node, double weight)
{
    if (check_unstarted(farm) < 0)
        return -1;
    if (!isfinite(weight) || weight < 0)
        return error_set(last_error(), EINVAL, "a weight is 0 or more, not %g", weight);
    if (!node)
        farm->default_weight = weight;
    else if (json_object_set_new_nocheck(farm->weights, node, json_real(weight)) < 0)
        return error_no_memory(last_error());
    return 0;
}

int vagus_farm_set_time_limit(struct vagus_farm *farm, double seconds)
{
    if (isnan(seconds) || seconds == 0)
        return error_set(last_error(), EINVAL,
                         "a time limit is more than 0 seconds, or VAGUS_FOREVER; not %g", seconds);
    farm->time_limit = seconds > 0 && seconds < AS_GOOD_AS_FOREVER ? seconds : 0;
    return 0;
}

int vagus_farm_start(struct vagus_farm *farm)
{
    if (check_unstarted(farm) < 0)
        return -1;
    if (farm->carrier->rank > 0) {
        farm->started = true;
        return worker_serve(farm) < 0 ? -1 : VAGUS_FARM_SERVED;
    }
    farm->leader = leader_create(farm);
    farm->started = farm->leader != NULL;
    return farm->leader && leader_gather(farm->leader) == 0 ? VAGUS_FARM_LEADER : -1;
}

int farm_send(struct vagus_farm *farm, int peer, struct pack *out, struct message_header header)
{
    message_end(out, header);
    if (out->failed)
        return error_no_memory(last_error());
    return farm->carrier->send(farm->carrier, peer, out->data, out->size);
}

int farm_send_parts(struct vagus_farm *farm, int peer, struct pack *out,
                    struct message_header header, const struct iovec *parts, int count)
{
    message_end(out, header);
    if (out->failed)
        return error_no_memory(last_error());
    return farm->carrier->send_parts(farm->carrier, peer, out, parts, count);
}

int farm_tell(struct vagus_farm *farm, int peer, enum message_kind kind, const struct entry *entry)
{
    struct pack out = {0};

    message_begin(&out);
    if (entry)
        message_add(&out, *entry);

    int status = farm_send(farm, peer, &out,
                           (struct message_header){.kind = kind, .entries = entry != NULL});
    pack_release(&out);
    return status;
}
