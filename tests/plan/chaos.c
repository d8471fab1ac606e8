#include "plan/chaos.h"

#include "dispatcher/plan/fit.h"
#include "dispatcher/state/settle.h"
#include "simulator/draw.h"

enum { NODES = 5, STEPS = 60 };

static const char *const USERS[] = {"ann", "bob", "cy", "di"};

#define PICK(seed, array) (array)[draw(seed, sizeof(array) / sizeof *(array))]

static bool one_in(uint64_t *seed, unsigned count)
{
    return draw(seed, count) == 0;
}

static double foreign(void *context UNUSED, size_t node, double time, double *until)
{
    double round = floor(time / 20 + 1e-9);

    *until = 20 * (round + 1);
    return draw_uniform(node, 0, (uint64_t)(round + 1), 0) < 0.2 ? 12 : 0;
}

static void choose_needs(uint64_t *seed, Pb__JobSpec *spec)
{
    static const char *gpu[] = {"gpu=1"}, *nodes[] = {"n2", "n3"};
    static const char *calm[] = {METRIC_FOREIGN_RUNNABLE "<1"};

    spec->cpus = one_in(seed, 3) ? 1U << draw(seed, 4) : 1;
    spec->memory = one_in(seed, 4) ? (1 + draw(seed, 12)) * GIB / 2 : 0;
    spec->resources = gpu;
    spec->n_resources = one_in(seed, 8);
    spec->nodes = nodes;
    spec->n_nodes = one_in(seed, 8) ? 2 : 0;
    spec->requirements = calm;
    spec->n_requirements = spec->kind != JOB_GANG && one_in(seed, 10);
}

static void choose_behaviour(uint64_t *seed, struct request *request)
{
    static const char *const names[] = {"align", "sort", "fetch"};

    request->spec.name = PICK(seed, names);
    request->spec.flags |= one_in(seed, 2) && !(request->spec.flags & JOB_NO_RERUN) ? JOB_AUTO : 0;
    request->spec.cpus = request->spec.cpus > 1 ? request->spec.cpus : 0;
    request->sized = one_in(seed, 2);
    request->like = (struct behaviour){.threads = one_in(seed, 5) ? 3 : 0,
                                       .waiting = one_in(seed, 3) ? 0.9 : 0,
                                       .grows_for = draw(seed, 4)};
    if (request->spec.memory == 0 && one_in(seed, 2))
        request->like.memory = (1 + draw(seed, 8)) * GIB / 2.0;
}

static void submit(struct site *site, uint64_t *seed)
{
    static const enum job_kind kinds[] = {JOB_BATCH, JOB_BATCH, JOB_BATCH, JOB_BATCH,     JOB_RUN,
                                          JOB_RUN,   JOB_GANG,  JOB_GANG,  JOB_EVERYWHERE};
    static const char *const policies[] = {"", "", "", "pull", "wrr", "static"};
    static const char *const environments[] = {"A=1", "B=2"};
    static const uint32_t flags[] = {0, 0, JOB_ONE_NETWORK, JOB_SPECULATE, JOB_NO_RERUN};
    struct request request = {.user = PICK(seed, USERS), .spread = 0.5};
    Pb__JobSpec *spec = &request.spec;
    Pb__Dependency *dependency = &(Pb__Dependency){MESSAGE(dependency)};
    uint64_t after[2] = {0};

    spec->kind = PICK(seed, kinds);
    request.tasks = one_in(seed, 3) ? 1 : 1 + draw(seed, spec->kind == JOB_GANG ? 8 : 20);
    request.seconds = 1 + draw(seed, 15);
    request.fails_on = one_in(seed, 5) ? draw(seed, 1 << NODES) : 0;
    if (spec->kind == JOB_RUN && one_in(seed, 6)) { /* so short that they are sent ahead */
        request.tasks = 200;
        request.seconds = 0.002;
    }
    if (spec->kind != JOB_EVERYWHERE)
        choose_needs(seed, spec);
    spec->policy = PICK(seed, policies);
    spec->flags = PICK(seed, flags);
    spec->flags |= one_in(seed, 12) ? JOB_EXCLUSIVE : 0;
    spec->environment = message_bytes(PICK(seed, environments), sizeof "A=1");
    spec->timeout = one_in(seed, 2) ? 1 + draw(seed, 40) : 0;
    spec->priority = one_in(seed, 4) ? (int32_t)draw(seed, 3) - 1 : 0;
    spec->retries = draw(seed, 3);
    spec->most_running = spec->kind <= JOB_BATCH && one_in(seed, 6) ? 2 : 0;
    spec->halt_when = one_in(seed, 6) ? draw(seed, 3) : HALT_NEVER;
    spec->after = after;
    while (spec->n_after < 2 && site->requests.count > 0 && one_in(seed, 5))
        after[spec->n_after++] = site->requests.count - draw(seed, 4) % site->requests.count;
    if (site->requests.count > 0 && one_in(seed, 5)) {
        dependency->job = site->requests.count - draw(seed, 4) % site->requests.count;
        dependency->on = one_in(seed, 2) ? AFTER_EACH : draw(seed, AFTER_KINDS);
        spec->dependencies = &dependency;
        spec->n_dependencies = 1;
    }
    if (site->measured && spec->kind != JOB_EVERYWHERE)
        choose_behaviour(seed, &request);
    site_try(site, request);
}

static void cancel(struct site *site, uint64_t *seed)
{
    struct job *job = jobs_find(site_state(site), site->requests.count - draw(seed, 6));

    if (!job || job_has_ended(job))
        return;
    if (job->tasks.count == 0 || one_in(seed, 2)) {
        settle_stop(job, JOB_CANCELLED, true, "cancelled");
        return;
    }

    uint32_t index = draw(seed, job->tasks.count);
    if (tasks_at(&job->tasks, index)->copies > 0)
        settle_abort_all(job, index);
    else if (!tasks_at(&job->tasks, index)->done)
        settle_without_attempt(job, index, TASK_CANCELLED);
}

/* Only to wider choices of nodes, so that the job can still run. */
static void modify(struct site *site, uint64_t *seed)
{
    struct job *job = jobs_find(site_state(site), site->requests.count - draw(seed, 6));
    struct arena arena = {0};
    Pb__JobSpec *spec = job ? job_spec(job, &arena) : NULL, changes = {MESSAGE(job_spec)};

    if (spec) {
        job_spec_take_modifiable(&changes, spec);
        changes.priority = (int32_t)draw(seed, 3) - 1;
        changes.begin = one_in(seed, 2) ? (uint32_t)job->state->time + draw(seed, 20) : 0;
        changes.n_nodes = changes.n_requirements = 0;
        changes.memory /= 2;
        job_emit(job, &(Pb__Modified){MESSAGE(modified), .spec = &changes});
    }
    arena_release(&arena);
}

static void drain(struct site *site, size_t node, bool drained)
{
    node_emit(site_node(site, node), &(Pb__Drained){MESSAGE(drained), .drained = drained});
}

static void mend(struct site *site, size_t node)
{
    simulator_revive_node(site->simulator, node);
    if (site_node(site, node)->drained)
        drain(site, node, false);
}

static void act(struct site *site, uint64_t *seed)
{
    unsigned choice = draw(seed, 30), node = draw(seed, NODES);
    const char *user = PICK(seed, USERS);

    if (site->measured && one_in(seed, 10))
        simulator_set_foreign_memory(site->simulator, node, draw(seed, 4) * GIB / 4.0);
    if (one_in(seed, 4))
        modify(site, seed);
    if (choice < 18)
        submit(site, seed);
    else if (choice < 21)
        cancel(site, seed);
    else if (choice < 25)
        mend(site, node);
    else if (choice < 27)
        simulator_crash_node(site->simulator, node);
    else if (choice == 27)
        drain(site, node, true);
    else if (choice == 28)
        site_cap(site, user, (struct caps){.slots = draw(seed, 10), .seconds = 10 * node});
    else
        require(simulator_restart(site->simulator) == 0);
}

static void fail_for_stuck_job(const struct site *site, uint64_t seed)
{
    ARRAY_EACH (entry, &site_state(site)->jobs.all.entries) {
        if (!entry->job || job_has_ended(entry->job))
            continue;
        NODES_EACH (node, site_state(site)) {
            struct error why = {"it has room"};

            fit_count(entry->job, node, FIT_NOW, &why);
            print_error("job %d, on %s: %s\n", (int)entry->job->id, node->name, why.text);
        }
    }
    fail_msg("with seed %d, some job never ends", (int)seed);
}

struct site *chaos_run(struct chaos chaos)
{
    static const struct machine_spec machines[NODES] = {
        {8, .memory = 8 * GIB, .resource = "gpu=2"},
        {4, .speed = 0.5, .memory = 16 * GIB},
        {8, .cores = 4, .memory = 4 * GIB, .resource = "gpu=1"},
        {1, .memory = GIB},
        {3, .speed = 2, .memory = 6 * GIB},
    };
    struct site *site =
        site_create((struct simulator_settings){.sweep_seconds = CHAOS_SWEEP_SECONDS,
                                                .half_life = MINUTE,
                                                .metrics_delay = 2,
                                                .measures = chaos.seed % 3 != 0,
                                                .keeps_ended_jobs = chaos.seed % 2,
                                                .keeps_journal = true,
                                                .foreign = foreign},
                    0, 0);
    uint64_t seed = chaos.seed;

    site->rested = chaos.rested;
    site->context = chaos.context;
    for (size_t node = 0; node < NODES; node++) {
        struct machine_spec machine = machines[node];

        machine.yield_seconds = site->measured && node == NODES - 1 ? 5 : 0;
        site_add_node(site, machine);
    }
    for (int step = 0; step < STEPS; step++) {
        act(site, &seed);
        if (!one_in(&seed, 3))
            site_run(site, draw(&seed, 8000) / 1000.0);
    }
    for (size_t node = 0; node < NODES; node++) {
        mend(site, node);
        if (site->measured)
            simulator_set_foreign_memory(site->simulator, node, 0);
    }
    for (size_t user = 0; user < sizeof USERS / sizeof *USERS; user++)
        site_cap(site, USERS[user], (struct caps){0});
    if (simulator_finish(site->simulator) < 0)
        fail_for_stuck_job(site, chaos.seed);
    return site;
}
