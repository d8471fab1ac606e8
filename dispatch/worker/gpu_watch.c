#include "worker/gpu_watch.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/offload.h"
#include "gpu/gpu.h"
#include "worker/ending.h"
#include "worker/head.h"
#include "worker/proc.h"

static const double LOOK_SECONDS = 1, PATIENCE_SECONDS = 5, SEARCH_SECONDS = 60;

/* A process on a GPU. */
struct user {
    unsigned gpu; /* by the head's number */
    struct gpu_process process;
    pid_t session;
    uint64_t mark;
    bool serves_others;
};

/* The thread's while it looks. It outlives the watch if the driver hangs. */
struct look {
    struct gpu_watch *watch;
    bool are_amd;
    struct pack ids;
    gpu_list gpus; /* one for each id; without a driver if it was not found */
    double search_at;
    struct error trouble;

    uint64_t answered;                 /* a bit for each GPU */
    double use[WIRE_MAX_WATCHED_GPUS]; /* from 0 to 1, or NaN */
    ARRAY(struct user) users;
};

struct gpu_watch {
    struct worker *worker;
    struct offload *thread;
    struct event *timer;
    struct look *look;
    double asked_at, answered_at; /* the second is 0 before the first answer */
    struct complaint trouble;

    uint64_t suspected, foreign; /* a bit for each GPU */
    uint32_t indices[WIRE_MAX_WATCHED_GPUS];
    Pb__ForeignGpus message;
};

/* ---- On the thread ---- */

/* `id` is as in a mask: a number among the usable ones, or the start of a UUID. */
static struct gpu find_gpu(const gpu_list *all, const char *id)
{
    struct gpu part;
    char *end;
    long left = strtol(id, &end, 10);

    ARRAY_EACH (gpu, all)
        if (gpu->usable && (*end ? strncasecmp(gpu->uuid, id, strlen(id)) == 0 : left-- == 0))
            return *gpu;
    return strncmp(id, "MIG-", 4) == 0 && gpu_find_mig(&part, id) == 0 ? part : (struct gpu){0};
}

static void search(struct look *look)
{
    gpu_list all = {0};

    look->gpus.count = 0;
    look->search_at = clock_monotonic() + SEARCH_SECONDS;
    if ((look->are_amd ? gpu_list_amd(&all, "/sys", &look->trouble)
                       : gpu_list_nvidia(&all, &look->trouble)) == 0)
        look->trouble.text[0] = '\0';
    STRING_LIST_EACH (id, string_list_of(&look->ids))
        if (look->gpus.count == WIRE_MAX_WATCHED_GPUS ||
            array_push(&look->gpus, find_gpu(&all, id)) < 0)
            break;
    array_release(&all);
}

static void take_look(void *context)
{
    struct look *look = context;
    gpu_process_list processes = {0};

    if (clock_monotonic() >= look->search_at)
        search(look);
    look->answered = look->users.count = 0;
    for (unsigned number = 0; number < look->gpus.count; number++) {
        const struct gpu *gpu = &look->gpus.items[number];

        if (!gpu->driver || gpu_read_processes(gpu, &processes) < 0)
            continue;
        look->answered |= 1ULL << number;
        look->use[number] = gpu_read_use(gpu) / 100;
        ARRAY_EACH (process, &processes) {
            /* The server of NVIDIA's Multi-Process Service stays on the GPU between its clients. */
            struct user user = {number, *process, getsid(process->pid), proc_mark(process->pid),
                                proc_is_named(process->pid, "nvidia-cuda-mps")};

            (void)array_push(&look->users, user); /* the next look makes up for it */
        }
    }
    array_release(&processes);
}

/* ---- On the loop ---- */

static bool belongs_to(const struct user *user, const struct process *task)
{
    return user->process.pid > 0 && tree_claims(&task->tree, user->session, user->mark);
}

static void credit(const struct look *look, const struct process *task)
{
    struct gpu_sample sample = {0};
    uint64_t involved = task->held_gpus & look->answered;

    ARRAY_EACH (user, &look->users) {
        if (!belongs_to(user, task))
            continue;
        involved |= 1ULL << user->gpu;
        sample.use += fmax(look->use[user->gpu] * user->process.share, 0);
        sample.memory += fmax(user->process.memory, 0);
    }
    for (unsigned number = 0; number < look->gpus.count; number++)
        sample.gpus += involved >> number & 1 && !isnan(look->use[number]);
    usage_take_gpu_sample(process_usage(task), sample, meter_seconds(task->meter));
}

static bool is_held_by_user(const struct processes *tasks, const struct user *user)
{
    for (const struct process *task = tasks->all; task; task = task->next)
        if (task->held_gpus >> user->gpu & 1 && belongs_to(user, task))
            return true;
    return false;
}

static void find_foreign(struct gpu_watch *watch)
{
    const struct look *look = watch->look;
    struct worker *worker = watch->worker;
    uint64_t suspected = 0, before = watch->foreign;

    ARRAY_EACH (user, &look->users)
        if (!user->serves_others && !is_held_by_user(worker->processes, user))
            suspected |= 1ULL << user->gpu;

    /* The process of a task that has just ended looks foreign too, but only once. */
    watch->foreign = watch->answered_at == 0 ? suspected : suspected & watch->suspected;
    watch->suspected = suspected;
    watch->message = (Pb__ForeignGpus){MESSAGE(foreign_gpus), .indices = watch->indices};
    for (uint32_t number = 0; number < look->gpus.count; number++)
        if (watch->foreign >> number & 1)
            watch->indices[watch->message.n_indices++] = number;
    if (watch->foreign != before)
        head_tell(worker->head, &watch->message);
}

static void look_destroy(struct look *look)
{
    pack_release(&look->ids);
    array_release(&look->gpus);
    array_release(&look->users);
    free(look);
}

static void on_looked(void *context, bool ran)
{
    struct look *look = context;
    struct gpu_watch *watch = look->watch;

    if (!ran) {
        look_destroy(look);
        return;
    }
    if (look->trouble.text[0])
        log_complain(&watch->trouble, "%s; their use is not measured", look->trouble.text);
    else
        log_recovered(&watch->trouble, "can read the GPUs again");
    for (struct process *task = watch->worker->processes->all; task; task = task->next)
        if (process_is_running(task) && !task->exited)
            credit(look, task);
    if (!watch->worker->settings->shares_gpus)
        find_foreign(watch);
    watch->answered_at = clock_monotonic();
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct gpu_watch *watch = context;

    if (offload_pending(watch->thread) == 0) {
        watch->asked_at = clock_monotonic();
        offload_submit(watch->thread, take_look, on_looked, watch->look);
    } else if (clock_monotonic() - watch->asked_at > PATIENCE_SECONDS) {
        log_complain(&watch->trouble,
                     "the GPUs' driver does not answer; their use is not measured");
    }
}

Pb__ForeignGpus *gpu_watch_foreign(struct gpu_watch *watch)
{
    return watch && watch->foreign ? &watch->message : NULL;
}

struct gpu_watch *gpu_watch_create(struct worker *worker)
{
    const struct gpus *gpus = &worker->settings->gpus;
    struct gpu_watch *watch = calloc(1, sizeof *watch);

    if (!watch)
        return NULL;
    watch->worker = worker;
    watch->thread = offload_create(worker->base, 1);
    watch->timer = loop_every(worker->base, LOOK_SECONDS, on_timer, watch);
    watch->look = calloc(1, sizeof *watch->look);
    if (!watch->thread || !watch->timer || !watch->look) {
        gpu_watch_destroy(watch);
        return NULL;
    }
    *watch->look = (struct look){.watch = watch, .are_amd = gpus->are_amd};
    pack_raw(&watch->look->ids, gpus->ids.data, gpus->ids.size);

    on_timer(-1, 0, watch);
    while (offload_pending(watch->thread) > 0 &&
           clock_monotonic() - watch->asked_at < PATIENCE_SECONDS)
        event_base_loop(worker->base, EVLOOP_ONCE);
    return watch;
}

void gpu_watch_destroy(struct gpu_watch *watch)
{
    if (!watch)
        return;
    if (watch->look && !(watch->thread && offload_pending(watch->thread) > 0))
        look_destroy(watch->look);
    offload_abandon(watch->thread);
    loop_free_event(watch->timer);
    free(watch);
}
