#include "worker/sweeper.h"

#include <utlist.h>

#include "base/offload.h"

struct sweeper {
    struct offload *thread;
    process_table table;
    bool is_busy;          /* from the start of a reading until its last sweep is done */
    struct sweep *served;  /* by the reading that is under way */
    struct sweep *waiting; /* for the next, since that one may miss their newest processes */
};

void sweep_cancel(struct sweep *sweep)
{
    if (sweep->list)
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
        DL_DELETE(*sweep->list, sweep);
    sweep->list = NULL;
}

static void move(struct sweep *sweep, struct sweep **list)
{
    sweep_cancel(sweep);
    sweep->list = list;
    DL_APPEND(*list, sweep);
}

static void read_table(void *context)
{
    process_table_read(&((struct sweeper *)context)->table);
}

static void on_table_read(void *context, bool ran);

static void serve_waiting(struct sweeper *sweeper)
{
    if (!sweeper->waiting || sweeper->is_busy ||
        offload_submit(sweeper->thread, read_table, on_table_read, sweeper) < 0)
        return;
    sweeper->is_busy = true;
    while (sweeper->waiting)
        move(sweeper->waiting, &sweeper->served);
}

static void on_table_read(void *context, bool ran)
{
    struct sweeper *sweeper = context;

    if (!ran)
        return;
    while (sweeper->served) {
        struct sweep *sweep = sweeper->served;

        tree_signal(sweep->tree, &sweeper->table, sweep->signal, sweep->spared);
        sweep_cancel(sweep);
        sweep->done(sweep->context);
    }
    sweeper->is_busy = false;
    serve_waiting(sweeper);
}

void sweep_start(struct sweep *sweep, struct sweeper *sweeper, int signal, pid_t spared)
{
    sweep->signal = signal;
    sweep->spared = spared;
    move(sweep, &sweeper->waiting);
    serve_waiting(sweeper);
}

struct sweeper *sweeper_create(struct event_base *base)
{
    struct sweeper *sweeper = calloc(1, sizeof *sweeper);

    if (sweeper && (sweeper->thread = offload_create(base, 1)))
        return sweeper;
    free(sweeper);
    return NULL;
}

void sweeper_destroy(struct sweeper *sweeper)
{
    if (!sweeper)
        return;
    offload_destroy(sweeper->thread);
    array_release(&sweeper->table);
    free(sweeper);
}
