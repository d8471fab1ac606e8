/* The calls of vagus/pool.h, but for those on a task, which are in worker.c. */
#include <errno.h>
#include <math.h>
#include <sys/epoll.h>

#include "control/client/query.h"
#include "engine/engine.h"
#include "farm/leader.h"
#include "farm/pool/pool.h"

struct vagus_farm *vagus_pool_create(const char *folder, const char *const *argv,
                                     const struct vagus_options *options, unsigned flags)
{
    char socket[PATH_MAX] = "";

    if (flags & ~(unsigned)VAGUS_POOL_LOCAL || !argv || !argv[0]) {
        error_set(last_error(), EINVAL,
                  "a pool needs a command, and knows no flag but VAGUS_POOL_LOCAL");
        return NULL;
    }
    if (!(flags & VAGUS_POOL_LOCAL) && client_find(folder, socket, last_error()) < 0) {
        if (errno != ENOENT)
            return NULL;
        socket[0] = '\0';
    }

    struct pool *pool = pool_create(socket, argv, options, last_error());
    struct vagus_farm *farm = pool ? vagus_private_farm_create(&pool->carrier) : NULL;
    if (farm)
        farm->pool = pool;
    return farm;
}

static int check_pool(const struct vagus_farm *farm)
{
    return farm->pool ? 0 : error_set(last_error(), EPERM, "only a pool's leader may do this");
}

static int check_started(const struct vagus_farm *farm)
{
    return check_pool(farm) < 0 ? -1 : leader_check(farm);
}

int vagus_pool_set_idle_time(struct vagus_farm *pool, double seconds)
{
    if (check_pool(pool) < 0)
        return -1;
    if (isnan(seconds) || seconds == 0)
        return error_set(last_error(), EINVAL,
                         "an idle time is more than 0 seconds, or VAGUS_FOREVER; not %g", seconds);
    pool->pool->idle_seconds = seconds > 0 ? seconds : INFINITY;
    return 0;
}

int vagus_pool_set_output(struct vagus_farm *pool, vagus_output_handler *handler, void *context)
{
    if (check_pool(pool) < 0)
        return -1;
    pool->pool->output = handler;
    pool->pool->output_context = context;
    return 0;
}

int vagus_pool_descriptor(struct vagus_farm *pool)
{
    if (check_started(pool) < 0)
        return -1;

    struct doorbell *doorbell = &pool->pool->doorbell;
    if (doorbell->descriptor < 0 && doorbell_open(doorbell, last_error()) < 0)
        return -1;
    if (doorbell_watch(doorbell, pool->pool->poller, EPOLLIN) < 0)
        return error_system(last_error(), "cannot make a descriptor for an event loop");
    leader_rearm(pool->leader);
    return doorbell->descriptor;
}

int64_t vagus_pool_submit_parts(struct vagus_farm *pool, const char *function,
                                const struct iovec *parts, int count)
{
    if (check_pool(pool) < 0)
        return -1;
    return leader_submit(pool, function, parts, message_size_of_parts(parts, count), count);
}

int vagus_pool_is_waiting(struct vagus_farm *pool, int64_t task)
{
    if (check_started(pool) < 0)
        return -1;

    const struct task *found = ledger_find(&pool->leader->ledger, task);
    return found && found->stage == TASK_QUEUED;
}

int vagus_pool_withdraw(struct vagus_farm *pool, int64_t task)
{
    int is_waiting = vagus_pool_is_waiting(pool, task);

    if (is_waiting > 0) {
        vagus_farm_cancel(pool, task);
        pool_rearm(pool->pool, 0);
    }
    return is_waiting;
}

void vagus_pool_abort(struct vagus_farm *pool)
{
    if (pool && pool->pool) {
        pool->pool->is_aborted = true;
        pool_kill_workers(pool->pool);
    }
    vagus_farm_destroy(pool);
}

int vagus_pool_print(struct vagus_farm *pool, enum vagus_stream stream, const void *data,
                     size_t size)
{
    if (pool->pool || !pool->carrier->send_parts)
        return error_set(last_error(), EPERM, "only a pool's worker may do this");
    if (size > FARM_MOST_PAYLOAD)
        return error_set(last_error(), EMSGSIZE, "at most %d bytes are printed at once",
                         FARM_MOST_PAYLOAD);
    return farm_tell(pool, 0, MESSAGE_PRINTED, &(struct entry){0, (int32_t)stream, size, data});
}

struct vagus_hold *vagus_pool_hold_output(struct vagus_farm *pool)
{
    if (check_started(pool) < 0)
        return NULL;

    const struct task *task = pool->leader->ledger.taken;
    if (task && task_output_parcel(task))
        return parcel_hold(task_output_parcel(task));
    error_set(last_error(), ENODATA, "there is no output to hold");
    return NULL;
}
