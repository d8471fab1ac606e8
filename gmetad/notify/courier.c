#include "notify/courier.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/offload.h"
#include "base/pidfd.h"

enum { MOST_RUNNING = 16, LONGEST_RUN_SECONDS = 60, LAST_SECONDS = 2 };
enum { MOST_BYTES_A_QUEUE = 16 << 20 };

/* A disk that hangs must not keep people from hearing of it. */
enum { LONGEST_SAVE_SECONDS = 5 };

struct parcel {
    struct pack bytes; /* hold the texts of the next two */
    struct route route;
    struct delivery delivery;
    uint64_t number;   /* in the order of their sending */
    double held_until; /* unless it is saved before */
    unsigned failures;
    struct parcel *prev, *next;
};

/* Its first parcel is under way, or waits for the timer: to be saved, or to be tried again. */
struct queue {
    struct courier *courier;
    struct parcel *parcels;
    size_t bytes;
    struct event *timer;
    bool is_held, is_retired;
    struct error failure; /* the thread's; empty after success */
    struct problem problem;
    struct queue *next;
    char name[];
};

struct courier {
    struct event_base *base;
    struct courier_settings settings;
    struct offload *threads;
    struct queue *queues;
    uint64_t sent, remembered, saved; /* each is the number of the last such parcel */
    int stopping;                     /* turns readable at the end */
    bool is_stopping;
    struct complaint failures, overflow;
};

/* ---- On a thread ---- */

/* Ours come last, and so count for the shell. */
static char **environment_of(const struct parcel *parcel)
{
    const struct delivery *delivery = &parcel->delivery;
    size_t count = 0;

    while (environ[count])
        count++;

    char **all = calloc(count + string_list_count(delivery->variables) + 2, sizeof *all);
    if (!all)
        return NULL;
    memcpy(all, environ, count * sizeof *all);
    STRING_LIST_EACH (variable, delivery->variables)
        all[count++] = (char *)variable;
    if (*parcel->route.address)
        all[count] = (char *)parcel->route.address;
    return all;
}

/* Returns 0 or an errno. */
static int spawn(const struct parcel *parcel, int input, int errors, pid_t *child)
{
    const char *words[] = {"sh", "-c", parcel->route.script, NULL};
    char **environment = environment_of(parcel);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    if (!environment)
        return ENOMEM;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (errors >= 0)
        posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    /* librrd's descriptors would otherwise stay open in it. */
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int code = posix_spawn(child, "/bin/sh", &actions, &attributes, (char **)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(environment);
    return code;
}

static void await_child(struct queue *queue, pid_t child, int errors)
{
    struct pollfd ends[] = {{pidfd_of(child), POLLIN, 0}, {queue->courier->stopping, POLLIN, 0}};
    bool is_late = ends[0].fd >= 0 && poll(ends, 2, LONGEST_RUN_SECONDS * 1000) == 0;
    char said[200] = "";
    int status;

    file_close(ends[0].fd);
    if (is_late)
        kill(-child, SIGKILL);
    /* Its outcome is unknown, so it is kept if it may be repeated. */
    if (ends[1].revents && !ends[0].revents) {
        if (queue->parcels->route.retries > 0)
            error_set(&queue->failure, EINPROGRESS, "is still running");
        return;
    }
    if (waitpid(child, &status, 0) < 0 || status == 0)
        return;
    if (errors >= 0 && pread(errors, said, sizeof said - 1, 0) > 0)
        said[strcspn(said, "\n")] = '\0';
    if (is_late)
        error_set(&queue->failure, ETIME, "was killed after %d s", LONGEST_RUN_SECONDS);
    else if (*said)
        error_set(&queue->failure, ECHILD, "failed: %s", said);
    else if (WIFEXITED(status))
        error_set(&queue->failure, ECHILD, "exited with status %d", WEXITSTATUS(status));
    else
        error_set(&queue->failure, ECHILD, "was ended by signal %d", WTERMSIG(status));
}

/* The script's input is a file, not a pipe, so that it can finish after gmetad has exited. */
static void execute(void *context)
{
    struct queue *queue = context;
    const struct parcel *parcel = queue->parcels;
    const char *text = parcel->delivery.input;
    int input = memfd_create("message", MFD_CLOEXEC);
    int errors = parcel->route.retries > 0 ? memfd_create("errors", MFD_CLOEXEC) : -1;
    pid_t child = 0;
    int code = input < 0 || file_write_at(input, text, strlen(text), 0) < 0
                   ? errno
                   : spawn(parcel, input, errors, &child);

    if (code == 0)
        await_child(queue, child, errors);
    else
        error_set(&queue->failure, code, "cannot be started: %s", strerror(code));
    file_close(input);
    file_close(errors);
}

/* ---- On the loop ---- */

static void on_executed(void *context, bool ran);

static void drop_first(struct queue *queue)
{
    struct parcel *parcel = queue->parcels;

    DL_DELETE(queue->parcels, parcel);
    queue->bytes -= parcel->bytes.size;
    pack_release(&parcel->bytes);
    free(parcel);
}

static void begin(struct queue *queue)
{
    struct courier *courier = queue->courier;
    const struct parcel *parcel = queue->parcels;

    *queue->failure.text = '\0';
    queue->is_held = false;
    if (!parcel || courier->is_stopping)
        return;

    double hold = parcel->number > courier->saved ? parcel->held_until - clock_monotonic() : 0;
    if (hold > 0) {
        queue->is_held = true;
        loop_after(queue->timer, hold);
    } else if (offload_submit(courier->threads, execute, on_executed, queue) < 0) {
        loop_after(queue->timer, 1);
    }
}

static void on_timer(evutil_socket_t unused UNUSED, short what UNUSED, void *queue)
{
    begin(queue);
}

static void on_executed(void *context, bool ran)
{
    struct queue *queue = context;
    struct courier *courier = queue->courier;
    struct parcel *parcel = queue->parcels;
    const char *title = parcel->route.title, *failure = queue->failure.text;

    if (!ran)
        return;
    if (!*failure) {
        problem_clear(courier->settings.problems, &queue->problem, "%s works again", title);
    } else if (parcel->route.retries == 0 || queue->is_retired) {
        log_complain(&courier->failures, "%s %s", title, failure);
    } else if (courier->is_stopping) {
        return;
    } else if (parcel->failures < parcel->route.retries) {
        problem_raise(courier->settings.problems, &queue->problem, "%s %s; trying again", title,
                      failure);
        loop_after(queue->timer, exp2(parcel->failures++));
        return;
    } else {
        problem_raise(courier->settings.problems, &queue->problem, "%s %s; a message was given up",
                      title, failure);
    }
    if (parcel->delivery.recipient)
        courier->settings.save(courier->settings.context, false);
    drop_first(queue);
    begin(queue);
}

static struct queue *queue_named(struct courier *courier, const char *name)
{
    struct queue *queue = courier->queues;

    while (queue && strcmp(queue->name, name) != 0)
        queue = queue->next;
    if (queue || !(queue = calloc(1, sizeof *queue + strlen(name) + 1)))
        return queue;
    if (!(queue->timer = evtimer_new(courier->base, on_timer, queue))) {
        free(queue);
        return NULL;
    }
    queue->courier = courier;
    memcpy(queue->name, name, strlen(name) + 1);
    LL_PREPEND(courier->queues, queue);
    return queue;
}

static struct parcel *wrap(const struct queue *queue, const struct route *route,
                           const struct delivery *delivery)
{
    struct parcel *parcel = calloc(1, sizeof *parcel);

    if (!parcel)
        return NULL;
    pack_string(&parcel->bytes, route->title);
    pack_string(&parcel->bytes, route->script);
    pack_string(&parcel->bytes, route->address);
    pack_string(&parcel->bytes, delivery->input);
    string_list_pack(&parcel->bytes, delivery->variables);
    pack_string(&parcel->bytes, delivery->recipient);

    struct unpack in = unpack_from(parcel->bytes.data, parcel->bytes.size);
    parcel->route.title = unpack_string(&in);
    parcel->route.script = unpack_string(&in);
    parcel->route.address = unpack_string(&in);
    parcel->route.retries = route->retries;
    parcel->delivery.input = unpack_string(&in);
    parcel->delivery.variables = string_list_unpack(&in);
    parcel->delivery.recipient = delivery->recipient ? unpack_string(&in) : NULL;
    parcel->delivery.queue = queue->name;
    if (!in.failed)
        return parcel;
    pack_release(&parcel->bytes);
    free(parcel);
    return NULL;
}

void courier_send(struct courier *courier, const struct route *route,
                  const struct delivery *delivery)
{
    struct queue *queue = queue_named(courier, delivery->queue);
    struct parcel *parcel =
        queue && queue->bytes < MOST_BYTES_A_QUEUE ? wrap(queue, route, delivery) : NULL;

    if (!parcel) {
        log_complain(&courier->overflow, "too many messages wait; left out one for %s",
                     route->title);
        return;
    }
    parcel->number = ++courier->sent;
    if (delivery->recipient && courier->settings.save(courier->settings.context, true))
        parcel->held_until = clock_monotonic() + LONGEST_SAVE_SECONDS;
    queue->bytes += parcel->bytes.size;
    DL_APPEND(queue->parcels, parcel);
    /* Nothing begins before the loop runs, since until then gmetad may be root. */
    if (queue->parcels == parcel) {
        queue->is_held = true;
        loop_after(queue->timer, 0);
    }
}

void courier_remember(struct courier *courier, delivery_visitor *visit, void *visitor)
{
    courier->remembered = courier->sent;
    for (const struct queue *queue = courier->queues; queue; queue = queue->next)
        for (const struct parcel *parcel = queue->parcels; parcel; parcel = parcel->next)
            if (parcel->delivery.recipient)
                visit(visitor, &parcel->delivery);
}

static void release_held(struct courier *courier, uint64_t last)
{
    courier->saved = last;
    for (struct queue *queue = courier->queues; queue; queue = queue->next) {
        if (queue->is_held) {
            event_del(queue->timer);
            begin(queue);
        }
    }
}

void courier_note_saved(struct courier *courier)
{
    release_held(courier, courier->remembered);
}

void courier_stop_retries(struct courier *courier)
{
    for (struct queue *queue = courier->queues; queue; queue = queue->next) {
        queue->is_retired = true;
        problem_forget(courier->settings.problems, &queue->problem);
    }
}

void courier_resume_retries(struct courier *courier, const char *name)
{
    struct queue *queue = queue_named(courier, name);

    if (queue)
        queue->is_retired = false;
}

struct courier *courier_create(struct event_base *base, const struct courier_settings *settings)
{
    struct courier *courier = malloc(sizeof *courier);

    if (!courier)
        return NULL;
    *courier = (struct courier){.base = base,
                                .settings = *settings,
                                .threads = offload_create(base, MOST_RUNNING),
                                .stopping = eventfd(0, EFD_CLOEXEC)};
    if (courier->threads && courier->stopping >= 0)
        return courier;
    offload_destroy(courier->threads);
    file_close(courier->stopping);
    free(courier);
    return NULL;
}

void courier_finish(struct courier *courier)
{
    release_held(courier, courier->sent);
    for (double deadline = clock_monotonic() + LAST_SECONDS;
         offload_pending(courier->threads) > 0 && clock_monotonic() < deadline; poll(NULL, 0, 2))
        offload_collect(courier->threads);
    courier->is_stopping = true;
    eventfd_write(courier->stopping, 1);
    offload_destroy(courier->threads);
    courier->threads = NULL;
}

void courier_destroy(struct courier *courier)
{
    struct queue *queue, *next;

    if (!courier)
        return;
    offload_destroy(courier->threads);
    courier_stop_retries(courier);
    LL_FOREACH_SAFE (courier->queues, queue, next) {
        if (queue->parcels)
            log_warning("stopping with messages left for %s", queue->parcels->route.title);
        while (queue->parcels)
            drop_first(queue);
        loop_free_event(queue->timer);
        free(queue);
    }
    file_close(courier->stopping);
    free(courier);
}
