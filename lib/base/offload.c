#include "base/offload.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/error.h"
#include "base/thread.h"

struct request {
    offload_work *work;
    offload_done *done;
    void *context;
    struct request *prev, *next;
    struct request *earlier, *later; /* among the pending */
};

struct offload {
    int doorbell;
    struct event *rung;
    struct request *all_pending;
    size_t pending;
    unsigned most_threads;
    unsigned thread_count;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct request *waiting;
    struct request *finished;
    bool hushed;
    bool stopping;
    bool abandoned; /* the last thread to end releases it */
    pthread_t threads[];
};

static void report(struct offload *offload, struct request *requests, bool ran)
{
    struct request *request, *following;

    DL_FOREACH_SAFE (requests, request, following) {
        DL_DELETE2(offload->all_pending, request, earlier, later);
        offload->pending--;
        request->done(request->context, ran);
        free(request);
    }
}

static void release(struct offload *offload)
{
    report(offload, offload->finished, !offload->abandoned);
    report(offload, offload->waiting, false);
    if (offload->rung)
        event_free(offload->rung);
    if (offload->doorbell >= 0)
        close(offload->doorbell);
    pthread_cond_destroy(&offload->changed);
    pthread_mutex_destroy(&offload->mutex);
    free(offload);
}

static void *run_requests(void *context)
{
    struct offload *offload = context;

    pthread_mutex_lock(&offload->mutex);
    while (!offload->stopping) {
        struct request *request = offload->waiting;

        if (!request) {
            pthread_cond_wait(&offload->changed, &offload->mutex);
            continue;
        }
        DL_DELETE(offload->waiting, request);
        pthread_mutex_unlock(&offload->mutex);
        request->work(request->context);
        pthread_mutex_lock(&offload->mutex);
        DL_APPEND(offload->finished, request);
        if (offload->hushed)
            continue;
        pthread_mutex_unlock(&offload->mutex);

        /* Wake the loop outside the mutex, since it needs the mutex at once. */
        eventfd_write(offload->doorbell, 1);
        pthread_mutex_lock(&offload->mutex);
    }

    bool is_last = offload->abandoned && --offload->thread_count == 0;
    pthread_mutex_unlock(&offload->mutex);
    if (is_last)
        release(offload);
    return NULL;
}

void offload_set_hushed(struct offload *offload, bool hushed)
{
    pthread_mutex_lock(&offload->mutex);
    offload->hushed = hushed;
    bool is_due = !hushed && offload->finished;
    pthread_mutex_unlock(&offload->mutex);
    if (is_due)
        eventfd_write(offload->doorbell, 1);
}

void offload_collect(struct offload *offload)
{
    pthread_mutex_lock(&offload->mutex);
    struct request *finished = offload->finished;
    offload->finished = NULL;
    pthread_mutex_unlock(&offload->mutex);
    report(offload, finished, true);
}

static void on_rung(evutil_socket_t doorbell, short what UNUSED, void *offload)
{
    eventfd_t rings;

    eventfd_read(doorbell, &rings);
    offload_collect(offload);
}

struct offload *offload_create(struct event_base *base, unsigned most_threads)
{
    struct offload *offload = calloc(1, sizeof *offload + most_threads * sizeof(pthread_t));

    if (!offload)
        return NULL;
    offload->most_threads = most_threads;
    pthread_mutex_init(&offload->mutex, NULL);
    pthread_cond_init(&offload->changed, NULL);
    offload->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (offload->doorbell >= 0)
        offload->rung = event_new(base, offload->doorbell, EV_READ | EV_PERSIST, on_rung, offload);
    if (!offload->rung || event_add(offload->rung, NULL) < 0) {
        offload_destroy(offload);
        return NULL;
    }
    return offload;
}

static void begin_stopping(struct offload *offload)
{
    pthread_mutex_lock(&offload->mutex);
    offload->stopping = true;
    pthread_cond_broadcast(&offload->changed);
    pthread_mutex_unlock(&offload->mutex);
}

int offload_stop(struct offload *offload, unsigned seconds)
{
    struct timespec deadline;

    if (!offload)
        return 0;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    begin_stopping(offload);
    for (; offload->thread_count > 0; offload->thread_count--) {
        errno = pthread_timedjoin_np(offload->threads[offload->thread_count - 1], NULL, &deadline);
        if (errno != 0)
            return -1;
    }
    return 0;
}

void offload_destroy(struct offload *offload)
{
    int saved_errno = errno;

    if (!offload)
        return;
    begin_stopping(offload);
    for (unsigned i = 0; i < offload->thread_count; i++)
        pthread_join(offload->threads[i], NULL);
    release(offload);
    errno = saved_errno;
}

void offload_abandon(struct offload *offload)
{
    if (!offload || offload->pending == 0) {
        offload_destroy(offload);
        return;
    }
    event_free(offload->rung);
    offload->rung = NULL;
    pthread_mutex_lock(&offload->mutex);
    offload->stopping = offload->abandoned = true;
    for (unsigned i = 0; i < offload->thread_count; i++)
        pthread_detach(offload->threads[i]);
    pthread_cond_broadcast(&offload->changed);
    pthread_mutex_unlock(&offload->mutex);
}

int offload_submit(struct offload *offload, offload_work *work, offload_done *done, void *context)
{
    if (offload->stopping) {
        errno = ECANCELED;
        return -1;
    }
    if (offload->thread_count <= offload->pending &&
        offload->thread_count < offload->most_threads &&
        thread_start(&offload->threads[offload->thread_count], run_requests, offload, NULL) == 0)
        offload->thread_count++;

    struct request *request = offload->thread_count > 0 ? malloc(sizeof *request) : NULL;
    if (!request)
        return -1;
    *request = (struct request){.work = work, .done = done, .context = context};
    DL_APPEND2(offload->all_pending, request, earlier, later);
    offload->pending++;
    pthread_mutex_lock(&offload->mutex);
    DL_APPEND(offload->waiting, request);
    pthread_mutex_unlock(&offload->mutex);
    pthread_cond_signal(&offload->changed);
    return 0;
}

size_t offload_pending(const struct offload *offload)
{
    return offload->pending;
}

void offload_each_pending(const struct offload *offload, offload_work *work,
                          void (*visit)(void *context, void *work_context), void *context)
{
    for (const struct request *request = offload->all_pending; request; request = request->later)
        if (request->work == work)
            visit(context, request->context);
}
