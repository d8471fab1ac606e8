/* A rank that runs tasks. It takes batches in order, and looks for news from the leader between
 * them and whenever a task asks whether it is cancelled. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

#include "base/array.h"
#include "base/clock.h"
#include "engine/engine.h"
#include "farm/handback.h"
#include "farm/ledger.h"
#include "farm/quick_clock.h"

static const double LOOK_SECONDS = 0.002;
static const double LONG_WAIT = 3600;

/* Results up to this size reach the leader as soon as an empty message would. */
enum { SHORT_RESULTS = 1024 };

struct batch {
    struct batch *prev, *next;
    struct parcel *message;
    struct unpack entries; /* those that have not begun */
    uint32_t left;
    double time_limit; /* or 0 */
    bool cancelled;
    ARRAY(int64_t) cancelled_tasks;
};

struct worker {
    struct vagus_farm *farm;
    const struct function *functions[FARM_MOST_FUNCTIONS]; /* by the leader's numbers */
    struct batch *batches;                                 /* the one that runs first */
    struct pack results;
    struct message_header header; /* of those, with the clocks as they were at their start */
    double started;
    bool has_answered;         /* the batch that runs */
    struct handback *handback; /* only in a pool */
    int awaited_answers;       /* to HANDED_BACK; below 0 if one has come before the task's end */
    enum { SERVING, STOPPED, FAILED } state;
    int failure;          /* an errno */
    struct error trouble; /* kept apart, since the task that runs may yet fail in other ways */
    struct quick_clock clock;
    double looked;
    double deadline; /* of the task that runs */
    bool has_killer;
    timer_t killer;
};

struct vagus_task {
    struct worker *worker; /* NULL in the leader */
    int64_t number;
    struct pack *output;
    size_t start; /* of its entry */
};

static void fail(struct worker *worker)
{
    worker->state = FAILED;
    worker->failure = errno;
    worker->trouble = *last_error();
}

static void take_functions(struct worker *worker, struct unpack in, uint32_t count)
{
    while (count-- > 0) {
        struct entry entry = message_next(&in);

        if ((uint32_t)entry.value < FARM_MOST_FUNCTIONS)
            worker->functions[entry.value] = farm_function(worker->farm, entry_text(entry));
    }
}

static void take_tasks(struct worker *worker, struct delivery *delivery, struct unpack in,
                       const struct message_header *header)
{
    if (worker->awaited_answers > 0)
        return;

    struct parcel *message = parcel_create(delivery->memory);
    struct batch *batch = message ? malloc(sizeof *batch) : NULL;
    delivery->memory = NULL;
    if (!batch) {
        parcel_drop(message);
        error_no_memory(last_error());
        fail(worker);
        return;
    }
    *batch = (struct batch){.message = message,
                            .entries = in,
                            .left = header->entries,
                            .time_limit = 1e-9 * (double)header->nanoseconds};
    DL_APPEND(worker->batches, batch);
}

static void take_cancel(struct worker *worker, int64_t task)
{
    struct batch *batch;

    DL_FOREACH (worker->batches, batch) {
        batch->cancelled |= task == VAGUS_ALL_TASKS;
        (void)array_push(&batch->cancelled_tasks, task); /* at worst it runs, to no purpose */
    }
}

static void take_message(struct worker *worker, struct delivery *delivery)
{
    struct unpack in = unpack_from(delivery->data, delivery->size);
    struct message_header header;

    if (!message_read(&in, &header)) {
        error_set(last_error(), EPROTO, "the farm's leader sent a malformed message");
        fail(worker);
    } else if (header.kind == MESSAGE_FUNCTIONS) {
        take_functions(worker, in, header.entries);
    } else if (header.kind == MESSAGE_TASKS) {
        take_tasks(worker, delivery, in, &header);
    } else if (header.kind == MESSAGE_CANCEL && header.entries > 0) {
        take_cancel(worker, message_next(&in).task);
    } else if (header.kind == MESSAGE_TAKEN_BACK) {
        worker->awaited_answers--;
    } else if (header.kind == MESSAGE_STOP) {
        worker->state = STOPPED;
    }
}

/* Takes one delivery, and returns whether there was one. */
static bool hear(struct worker *worker, double timeout)
{
    struct carrier *carrier = worker->farm->carrier;
    struct delivery delivery;
    int status = carrier->receive(carrier, timeout, &delivery);

    if (status <= 0) {
        if (status < 0)
            fail(worker);
        return false;
    }
    if (delivery.peer == 0 && delivery.kind == DELIVERY_MESSAGE) {
        take_message(worker, &delivery);
    } else if (delivery.peer == 0 && delivery.kind == DELIVERY_LEFT) {
        worker->state = STOPPED;
    } else if (delivery.peer == 0) {
        error_prefix(last_error(), "the farm has lost its leader: ");
        fail(worker);
    }
    free(delivery.memory);
    return true;
}

static void look_if_due(struct worker *worker, double now)
{
    if (now - worker->looked < LOOK_SECONDS)
        return;
    worker->looked = now;
    while (worker->state == SERVING && hear(worker, 0))
        ;
}

static bool is_cancelled(const struct worker *worker, int64_t task)
{
    const struct batch *batch = worker->batches;

    if (batch->cancelled || worker->state != SERVING)
        return true;
    ARRAY_EACH (cancelled, &batch->cancelled_tasks)
        if (*cancelled == task)
            return true;
    return false;
}

int vagus_task_is_cancelled(struct vagus_task *task)
{
    if (!task->worker)
        return 0;

    double now = clock_monotonic();
    look_if_due(task->worker, now);
    return now >= task->worker->deadline || is_cancelled(task->worker, task->number);
}

int64_t vagus_task_number(const struct vagus_task *task)
{
    return task->number;
}

static uint64_t cpu_nanoseconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

/* Sends the results of the batch that runs, whose last entry may go on in parts. */
static void answer(struct worker *worker, const struct iovec *parts, int count)
{
    struct message_header header = worker->header;

    header.nanoseconds = (uint64_t)((clock_monotonic() - worker->started) * 1e9);
    header.cpu_nanoseconds = cpu_nanoseconds() - header.cpu_nanoseconds;
    worker->has_answered = true;
    if (worker->state == SERVING &&
        (parts ? farm_send_parts(worker->farm, 0, &worker->results, header, parts, count)
               : farm_send(worker->farm, 0, &worker->results, header)) < 0)
        fail(worker);
}

/* If the other tasks were handed back meanwhile, this one is all that is left to answer. */
static void end_task(struct vagus_task *task)
{
    struct worker *worker = task->worker;
    struct pack *out = task->output;

    if (!worker || !handback_end_task(worker->handback))
        return;
    memmove(out->data + MESSAGE_HEADER_SIZE, out->data + task->start, out->size - task->start);
    out->size -= task->start - MESSAGE_HEADER_SIZE;
    task->start = MESSAGE_HEADER_SIZE;
    worker->header.entries = 1;
    worker->awaited_answers++;
    for (struct batch *batch = worker->batches; batch; batch = batch->next)
        batch->left = 0;
}

static int check_reply(const struct vagus_task *task, size_t size)
{
    if (task->worker && task->worker->has_answered)
        return error_set(last_error(), EALREADY, "the task has ended");
    if (size > FARM_MOST_PAYLOAD - (task->output->size - task->start - ENTRY_HEADER_SIZE))
        return error_set(last_error(), EMSGSIZE, "a task's output is at most %d bytes",
                         FARM_MOST_PAYLOAD);
    return 0;
}

int vagus_task_reply(struct vagus_task *task, const void *output, size_t size)
{
    struct handback *handback = task->worker ? task->worker->handback : NULL;
    struct pack *out = task->output;

    if (!output && size > 0)
        return error_set(last_error(), EINVAL, "the output of %zu bytes is NULL", size);
    if (check_reply(task, size) < 0)
        return -1;

    bool failed_before = out->failed;
    handback_lock(handback);
    pack_raw(out, output, size);
    handback_unlock(handback);
    if (!out->failed)
        return 0;
    out->failed = failed_before; /* the function may still end its task in good order */
    return error_no_memory(last_error());
}

int vagus_task_reply_parts(struct vagus_task *task, const struct iovec *parts, int count)
{
    struct worker *worker = task->worker;
    size_t size = message_size_of_parts(parts, count);
    int status = check_reply(task, size);

    /* Under a time limit, only the function's return tells whether there is an output. */
    if (!worker || !worker->handback || isfinite(worker->deadline) || count <= 0) {
        for (int i = 0; i < count && status == 0; i++)
            status = vagus_task_reply(task, parts[i].iov_base, parts[i].iov_len);
    } else if (status == 0) {
        end_task(task);
        message_close_with_parts(task->output, task->start,
                                 (struct entry){ENTRY_RAN, .size = size});
        answer(worker, parts, count);
    }
    return status;
}

struct vagus_hold *vagus_task_hold_input(struct vagus_task *task)
{
    if (task->worker)
        return parcel_hold(task->worker->batches->message);
    error_set(last_error(), EPERM, "a task that runs in the leader cannot hold its input");
    return NULL;
}

static void run_task(struct worker *worker, const struct function *function, struct entry entry,
                     struct pack *out)
{
    struct vagus_task task = {worker, entry.task, out, message_open_entry(out)};

    if (worker && isinf(worker->deadline) && !out->failed)
        handback_begin_task(worker->handback, task.start, worker->header.entries - 1);

    int status = function->run(&task, entry.bytes, entry.size, function->context);
    end_task(&task);
    if (!worker || !worker->has_answered)
        message_close_entry(out, task.start, ENTRY_RAN, status);
}

void worker_run_here(const struct function *function, struct entry task, struct pack *out)
{
    run_task(NULL, function, task, out);
}

/* Nothing short of the process's end stops a C function safely. The kernel sends the signal, so it
 * takes no handler or thread, and comes whatever the function has blocked or locked. 0 disarms. */
static int set_killer(struct worker *worker, double seconds)
{
    struct sigevent killing = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct timeval span = clock_timeval(seconds);

    if (!worker->farm->carrier->survives_loss)
        return 0;
    if (!worker->has_killer && timer_create(CLOCK_MONOTONIC, &killing, &worker->killer) < 0)
        return error_system(last_error(), "cannot make a timer for the tasks' time limit");
    worker->has_killer = true;
    return timer_settime(worker->killer, 0,
                         &(struct itimerspec){.it_value = {span.tv_sec, 1000 * span.tv_usec}},
                         NULL);
}

static void run_within(struct worker *worker, const struct function *function, struct entry entry,
                       double time_limit)
{
    struct pack *out = &worker->results;
    size_t start = out->size;

    if (farm_tell(worker->farm, 0, MESSAGE_BEGUN, NULL) < 0 ||
        set_killer(worker, time_limit + GRACE_SECONDS) < 0) {
        fail(worker);
        return;
    }
    worker->deadline = clock_monotonic() + time_limit;
    run_task(worker, function, entry, out);

    bool late = clock_monotonic() >= worker->deadline;
    worker->deadline = INFINITY;
    set_killer(worker, 0);
    if (late) {
        out->size = start;
        message_add(out, (struct entry){.task = ENTRY_TIMED_OUT});
    } else if (out->size > SHORT_RESULTS &&
               farm_tell(worker->farm, 0, MESSAGE_RETURNED, NULL) < 0) {
        fail(worker);
    }
}

static void run_next(struct worker *worker, struct batch *batch)
{
    struct entry entry = message_next(&batch->entries);
    const struct function *function =
        (uint32_t)entry.value < FARM_MOST_FUNCTIONS ? worker->functions[entry.value] : NULL;

    batch->left--;
    if (is_cancelled(worker, entry.task))
        message_add(&worker->results, (struct entry){.task = ENTRY_SKIPPED});
    else if (!function)
        message_add(&worker->results, (struct entry){.task = ENTRY_UNKNOWN});
    else if (batch->time_limit > 0)
        run_within(worker, function, entry, batch->time_limit);
    else
        run_task(worker, function, entry, &worker->results);
}

static void drop_batch(struct worker *worker)
{
    struct batch *batch = worker->batches;

    DL_DELETE(worker->batches, batch);
    array_release(&batch->cancelled_tasks);
    parcel_drop(batch->message);
    free(batch);
}

static void run_batch(struct worker *worker)
{
    struct batch *batch = worker->batches;
    double now = worker->started = clock_monotonic();

    worker->header = (struct message_header){MESSAGE_RESULTS, .cpu_nanoseconds = cpu_nanoseconds()};
    worker->has_answered = false;
    message_begin(&worker->results);
    while (batch->left > 0 && !worker->has_answered && now - worker->started < BATCH_MOST_SECONDS &&
           worker->results.size < BATCH_MOST_BYTES) {
        look_if_due(worker, now);
        worker->header.entries++;
        run_next(worker, batch);
        now = quick_clock_now(&worker->clock);
    }
    drop_batch(worker);
    if (worker->header.entries > 0 && !worker->has_answered)
        answer(worker, NULL, 0);
}

int worker_serve(struct vagus_farm *farm)
{
    struct worker worker = {.farm = farm, .deadline = INFINITY};
    struct entry ready = {.value = FARM_PROTOCOL_VERSION,
                          .size = strlen(farm->node) + 1,
                          .bytes = (const uint8_t *)farm->node};

    if ((farm->carrier->send_parts &&
         !(worker.handback = handback_create(farm, &worker.results))) ||
        farm_tell(farm, 0, MESSAGE_READY, &ready) < 0)
        fail(&worker);
    while (worker.state == SERVING) {
        if (worker.batches)
            run_batch(&worker);
        else
            hear(&worker, LONG_WAIT);
    }
    while (worker.batches)
        drop_batch(&worker);
    handback_destroy(worker.handback);
    pack_release(&worker.results);
    if (worker.has_killer)
        timer_delete(worker.killer);
    farm_tell(farm, 0, MESSAGE_STOPPED, NULL);
    return worker.state == FAILED
               ? error_set(last_error(), worker.failure, "%s", worker.trouble.text)
               : 0;
}
