#include "plan/site.h"

#include "dispatcher/state/user.h"
#include "plan/audit.h"
#include "simulator/draw.h"

double site_length_of(const struct site *site, uint64_t job, uint32_t index)
{
    const struct request *request = &site->requests.items[job - 1];

    if (request->lengths)
        return request->lengths[index];
    return request->seconds * draw_log_normal(job, 0, index, 0, request->spread);
}

static struct behaviour behave(void *context, const struct attempt *attempt)
{
    const struct site *site = context;
    const struct request *request = &site->requests.items[attempt->job->id - 1];
    struct behaviour behaviour = request->like;

    if (request->fails_on >> attempt->node->index % 32 & 1)
        return (struct behaviour){.seconds = 0.01, .exit_code = 1};
    behaviour.seconds = site_length_of(site, attempt->job->id, attempt->index);
    if (request->seconds > 0)
        behaviour.memory *= behaviour.seconds / request->seconds;
    return behaviour;
}

static uint64_t size(void *context, uint64_t job, uint32_t index)
{
    const struct site *site = context;
    const struct request *request = &site->requests.items[job - 1];

    return request->sized ? (uint64_t)(1e6 * site_length_of(site, job, index)) : 0;
}

static double foreign(void *context, size_t node, double time, double *until)
{
    const struct site *site = context;
    struct foreign_load load = node < sizeof site->loads / sizeof *site->loads
                                   ? site->loads[node]
                                   : (struct foreign_load){0};

    time += 1e-9;
    *until = time < load.from ? load.from : time < load.until ? load.until : INFINITY;
    return load.threads > 0 && time >= load.from && time < load.until ? load.threads : 0;
}

static void changed(void *context, const struct change *change)
{
    struct site *site = context;

    if (change->event->kind_case == PB__EVENT__KIND_ASSIGNED)
        audit_assignment(change->attempt);
    if (change->event->kind_case == PB__EVENT__KIND_RECORD)
        site->outcomes[change->event->record->outcome]++;
    if (site->heard)
        site->heard(site, change);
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
    site->measured = settings.measures;
    settings.behave = behave;
    settings.size = size;
    settings.foreign = settings.foreign ? settings.foreign : foreign;
    settings.changed = changed;
    settings.rested = rested;
    settings.context = site;
    require(site->simulator = simulator_create(&settings));
    while (nodes-- > 0)
        site_add_node(site, (struct machine_spec){slots, .memory = slots * GIB});
    return site;
}

struct site *site_create_measured(size_t nodes, unsigned slots)
{
    return site_create(
        (struct simulator_settings){
            .metrics_delay = 1, .measures = true, .keeps_ended_jobs = true, .keeps_journal = true},
        nodes, slots);
}

void site_add_node(struct site *site, struct machine_spec spec)
{
    require(simulator_add_node(site->simulator, spec) == 0);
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
    require(array_push(&site->requests, request) == 0);

    uint64_t id = simulator_submit(site->simulator, request.user, request.spec,
                                   request.tasks > 0 ? request.tasks : 1, NULL);
    site->requests.count -= id == 0;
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

double site_time(struct site *site, uint64_t job)
{
    site_finish(site);
    assert_int_equal(site_history(site, job)->verdict, JOB_DONE);
    return site_history(site, job)->ended - site_history(site, job)->submitted;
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
