#include "farm/handback.h"

#include <time.h>

#include "base/clock.h"
#include "base/thread.h"
#include "engine/engine.h"

struct handback {
    struct vagus_farm *farm;
    const struct pack *results;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool is_parked, stopping;

    uint64_t tasks_begun;
    enum { BETWEEN_TASKS, IN_TASK, IN_LONG_TASK } stage;
    size_t start;
    uint32_t entries;
};

static void hand_back(struct handback *handback)
{
    struct pack out = {0};

    pack_raw(&out, handback->results->data, handback->start);
    if (farm_send(handback->farm, 0, &out,
                  (struct message_header){MESSAGE_HANDED_BACK, .entries = handback->entries}) == 0)
        handback->stage = IN_LONG_TASK;
    pack_release(&out);
}

/* It does not wake for each task, only often enough to see one that is still the same. */
static void *watch(void *context)
{
    struct handback *handback = context;
    uint64_t seen = 0;

    pthread_mutex_lock(&handback->lock);
    while (!handback->stopping) {
        struct timeval due = clock_timeval(clock_monotonic() + BATCH_MOST_SECONDS);

        if (seen == handback->tasks_begun && handback->stage == IN_TASK)
            hand_back(handback);
        handback->is_parked = seen == handback->tasks_begun;
        seen = handback->tasks_begun;
        if (handback->is_parked)
            pthread_cond_wait(&handback->woken, &handback->lock);
        else
            pthread_cond_clockwait(&handback->woken, &handback->lock, CLOCK_MONOTONIC,
                                   &(struct timespec){due.tv_sec, 1000 * due.tv_usec});
    }
    pthread_mutex_unlock(&handback->lock);
    return NULL;
}

struct handback *handback_create(struct vagus_farm *farm, const struct pack *results)
{
    struct handback *handback = malloc(sizeof *handback);

    if (!handback) {
        error_no_memory(last_error());
        return NULL;
    }
    *handback = (struct handback){farm, results, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .woken = PTHREAD_COND_INITIALIZER};
    if (thread_start(&handback->thread, watch, handback, last_error()) == 0)
        return handback;
    free(handback);
    return NULL;
}

void handback_destroy(struct handback *handback)
{
    if (!handback)
        return;
    handback_lock(handback);
    handback->stopping = true;
    pthread_cond_signal(&handback->woken);
    handback_unlock(handback);
    pthread_join(handback->thread, NULL);
    free(handback);
}

void handback_begin_task(struct handback *handback, size_t start, uint32_t entries)
{
    if (!handback)
        return;
    handback_lock(handback);
    handback->tasks_begun++;
    handback->stage = IN_TASK;
    handback->start = start;
    handback->entries = entries;
    if (handback->is_parked)
        pthread_cond_signal(&handback->woken);
    handback->is_parked = false;
    handback_unlock(handback);
}

bool handback_end_task(struct handback *handback)
{
    if (!handback)
        return false;
    handback_lock(handback);

    bool was_long = handback->stage == IN_LONG_TASK;
    handback->stage = BETWEEN_TASKS;
    handback_unlock(handback);
    return was_long;
}

void handback_lock(struct handback *handback)
{
    if (handback)
        pthread_mutex_lock(&handback->lock);
}

void handback_unlock(struct handback *handback)
{
    if (handback)
        pthread_mutex_unlock(&handback->lock);
}
