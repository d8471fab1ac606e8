#include "plan/site.h"

#include "dispatcher/state/user.h"
#include "plan/audit.h"
#include "simulator/draw.h"

static struct behaviour behave(void *context, const struct attempt *attempt)
{
    const struct site *site = context;
    const struct request *request = &site->requests.items[attempt->job->id - 1];

    if (request->fails_on >> attempt->node->index % 32 & 1)
        return (struct behaviour){.seconds = 0.01, .exit_code = 1};
    return (struct behaviour){.seconds = request->seconds * draw_log_normal(attempt->job->id, 0,
                                                                            attempt->index, 0,
                                                                            request->spread)};
}

static void changed(void *context UNUSED, const struct change *change)
{
    if (change->event->kind_case == PB__EVENT__KIND_ASSIGNED)
        audit_assignment(change->attempt);
}

static void rested(void *context)
{
    struct site *site = context;

    if (!site->unaudited)
        audit_counts(site_state(site));
    if (site->rested)
        site->rested(site);
}

struct site *site_create(struct simulator_settings settings, size_t nodes, unsigned slots)
{
    struct site *site = calloc(1, sizeof *site);

    require(site);
    settings.behave = behave;
    settings.changed = changed;
    settings.rested = rested;
    settings.context = site;
    require(site->simulator = simulator_create(&settings));
    while (nodes-- > 0)
        require(simulator_add_node(site->simulator,
                                   (struct machine_spec){slots, .memory = slots * GIB}) == 0);
    return site;
}

void site_destroy(struct site *site)
{
    simulator_destroy(site->simulator);
    array_release(&site->requests);
    free(site);
}

struct state *site_state(const struct site *site)
{
    return simulator_state(site->simulator);
}

struct node *site_node(const struct site *site, size_t index)
{
    return site_state(site)->nodes.by_index.items[index];
}

uint64_t site_try(struct site *site, struct request request)
{
    uint64_t id = simulator_submit(site->simulator, request.user, request.spec,
                                   request.tasks > 0 ? request.tasks : 1, NULL);

    require(id == 0 || array_push(&site->requests, request) == 0);
    return id;
}

uint64_t site_submit(struct site *site, struct request request)
{
    uint64_t id = site_try(site, request);

    require(id > 0);
    return id;
}

void site_run(struct site *site, double seconds)
{
    assert_int_equal(simulator_run_until(site->simulator, site_state(site)->now + seconds), 0);
}

void site_finish(struct site *site)
{
    assert_int_equal(simulator_finish(site->simulator), 0);
}

const struct job_history *site_history(const struct site *site, uint64_t job)
{
    return simulator_history(site->simulator, job);
}

size_t site_slots_of(const struct site *site, const char *user)
{
    return users_find(site_state(site), user)->slots;
}

void site_cap(struct site *site, const char *user, struct caps caps)
{
    assert_true(state_emit(
        site_state(site), NULL, NULL, 0,
        &(Pb__Caps){MESSAGE(caps), .user = user, .slots = caps.slots, .seconds = caps.seconds}));
}
