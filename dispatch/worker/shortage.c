#include "worker/shortage.h"

#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "worker/ending.h"
#include "worker/headroom.h"

/* Bytes a second that one busy task can take. The watch comes back before they could run out. */
static const double FASTEST_GROWTH = 2e9, SHORTEST_PAUSE = 0.005, LONGEST_PAUSE = 0.1;
/* A task that gives way should make room for this much more of the others' growth. */
static const double RELIEF_SECONDS = 0.5;
/* How long a killed task may take to give its memory back, and a kill to show in a task. */
static const double DYING_SECONDS = 2;
static const double MIB = 1 << 20;

struct shortage {
    struct worker *worker;
    struct headroom *headroom;
    double margin; /* with less than this left, the node is short */
    struct event *timer;

    double available, read_at;
    double available_when_hurried; /* or more, if it has been more since */
    double lowest, lowest_at;      /* lately */
    double relief_until;           /* no other task is chosen before, while one is dying */

    double kills;       /* the kernel's count */
    double unexplained; /* of those, the recent ones that no task has been found for */
    double killed_at;
};

static struct process *tasks_of(const struct shortage *shortage)
{
    return shortage->worker->processes->all;
}

/* ---- Before the kernel must act ---- */

struct candidate {
    struct process *process;
    double bytes;
    bool within_request;
    double loss; /* seconds of work; endless if it cannot run again */
};

static struct candidate assess(struct process *process)
{
    const Pb__JobSpec *spec = process->job->spec;
    double bytes = process->group ? group_read_memory(process->group).held
                                  : meter_usage(process->meter)->memory;
    bool reruns = job_kind_reruns(spec->kind, spec->flags);

    return (struct candidate){
        .process = process,
        .bytes = bytes,
        .within_request = spec->memory > 0 && bytes <= (double)spec->memory,
        .loss = process->stopped ? 0 : (reruns ? meter_seconds(process->meter) : INFINITY),
    };
}

static bool should_go_first(const struct candidate *one, const struct candidate *other,
                            double enough)
{
    if (one->within_request != other->within_request)
        return other->within_request;
    if (one->bytes >= enough && other->bytes >= enough && one->loss != other->loss)
        return one->loss < other->loss;
    return one->bytes > other->bytes;
}

/* A dying task is hidden from the OOM killer before its memory is free. If the worker found no page
 * in that moment, the kernel would take the worker. So it sets some pages aside, frees them after
 * the signal, and then does nothing until more have come back. If there are none to set aside, the
 * kernel takes a task now, which is safe. Returns whether this task still had to go. */
static bool kill_with_reserve(const struct shortage *shortage, struct process *process)
{
    enum { RESERVE = 2 << 20, MOST_PAUSES = 200, PAUSE_MICROSECONDS = 1000 };
    void *reserve = mmap(NULL, RESERVE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    bool still_short = headroom_read(shortage->headroom) < shortage->margin;

    if (still_short)
        process_signal(process, SIGKILL);
    if (reserve != MAP_FAILED)
        munmap(reserve, RESERVE);
    for (int i = 0; i < MOST_PAUSES && headroom_read(shortage->headroom) < 4 * RESERVE; i++)
        usleep(PAUSE_MICROSECONDS);
    return still_short;
}

static void make_room(struct shortage *shortage, double enough, double now)
{
    struct candidate chosen = {0};
    struct process *process;
    double held = 0;

    DL_FOREACH (tasks_of(shortage), process) {
        if (process->phase == KILLING && now < shortage->relief_until)
            return;
        if (process->phase == KILLING || !process_is_running(process))
            continue;

        struct candidate candidate = assess(process);
        held += candidate.bytes;
        if (!chosen.process || should_go_first(&candidate, &chosen, enough))
            chosen = candidate;
    }
    /* Otherwise the tasks are not the cause, and their end would be no cure. */
    if (!chosen.process || held < shortage->margin || !kill_with_reserve(shortage, chosen.process))
        return;
    log_warning("only %.0f MiB of memory are left, so a task of job %llu with %.0f MiB gives way",
                fmax(shortage->available, 0) / MIB, (unsigned long long)chosen.process->job->id,
                chosen.bytes / MIB);
    shortage->relief_until = now + DYING_SECONDS;
    usage_note_memory(meter_usage(chosen.process->meter), chosen.bytes,
                      meter_seconds(chosen.process->meter));
    ending_kill(chosen.process, TASK_GAVE_WAY);
}

/* ---- After it has ---- */

static void count_kills(struct shortage *shortage, double now)
{
    double kills = headroom_read_kills(shortage->headroom);

    if (now > shortage->killed_at + DYING_SECONDS)
        shortage->unexplained = 0;
    if (kills > shortage->kills) {
        shortage->unexplained += kills - shortage->kills;
        shortage->killed_at = now;
    }
    shortage->kills = kills;
}

/* The kernel takes the largest process of any task. A kill that may have been anywhere on the
 * machine also needs a node that was nearly full. Samples lag, hence the halves. */
static bool fits_a_victim(const struct shortage *shortage, const struct process *suspect,
                          double bytes)
{
    struct process *process;

    DL_FOREACH (tasks_of(shortage), process)
        if (process != suspect && bytes < meter_usage(process->meter)->sample.largest / 2)
            return false;
    return !headroom_counts_all_kills(shortage->headroom) || bytes >= shortage->lowest / 2;
}

bool shortage_explains(struct shortage *shortage, const struct process *process, double bytes,
                       bool by_sigkill)
{
    if (!by_sigkill && bytes < shortage->margin)
        return false;
    count_kills(shortage, clock_monotonic());
    if (shortage->unexplained == 0 || !(by_sigkill || fits_a_victim(shortage, process, bytes)))
        return false;
    shortage->unexplained--;
    return true;
}

/* ---- The watch ---- */

/* Returns how many bytes a second are going. */
static double read_available(struct shortage *shortage, double now)
{
    double before = shortage->available, span = now - shortage->read_at;

    shortage->available = headroom_read(shortage->headroom);
    shortage->read_at = now;
    shortage->available_when_hurried = fmax(shortage->available_when_hurried, shortage->available);
    if (shortage->available <= shortage->lowest || now > shortage->lowest_at + DYING_SECONDS) {
        shortage->lowest = shortage->available;
        shortage->lowest_at = now;
    }
    return fmax(before - shortage->available, 0) / span;
}

/* So that growth is reported at once, and the choice is made by fresh figures. */
static void sample_if_grown(struct shortage *shortage, unsigned tasks)
{
    double notable = fmin(16 * MIB * tasks, fmax(shortage->available / 8, shortage->margin / 4));
    struct process *process;

    if (shortage->available_when_hurried - shortage->available < notable &&
        shortage->unexplained == 0)
        return;
    shortage->available_when_hurried = shortage->available;
    DL_FOREACH (tasks_of(shortage), process)
        meter_hurry(process->meter);
}

static void pause_watch(struct shortage *shortage, unsigned tasks)
{
    double growth = FASTEST_GROWTH * fmin(tasks, ceil(shortage->worker->cores));
    double safe = (shortage->available - shortage->margin) / growth;

    loop_after(shortage->timer, fmax(fmin(safe, LONGEST_PAUSE), SHORTEST_PAUSE));
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct shortage *shortage = context;
    double now = clock_monotonic(), growth = read_available(shortage, now);
    unsigned tasks = shortage->worker->processes->count;

    if (tasks == 0)
        return;
    if (!shortage->worker->groups)
        count_kills(shortage, now);
    sample_if_grown(shortage, tasks);
    pause_watch(shortage, tasks);
    if (shortage->available < shortage->margin)
        make_room(shortage, 2 * shortage->margin - shortage->available + growth * RELIEF_SECONDS,
                  now);
}

void shortage_watch(struct shortage *shortage)
{
    if (evtimer_pending(shortage->timer, NULL))
        return;
    read_available(shortage, clock_monotonic());
    shortage->kills = headroom_read_kills(shortage->headroom);
    pause_watch(shortage, 1);
}

struct shortage *shortage_create(struct worker *worker)
{
    struct shortage *shortage = calloc(1, sizeof *shortage);

    if (!shortage)
        return NULL;
    shortage->worker = worker;
    shortage->headroom = headroom_create();
    shortage->timer = evtimer_new(worker->base, on_timer, shortage);
    if (!shortage->headroom || !shortage->timer) {
        shortage_destroy(shortage);
        return NULL;
    }
    shortage->margin = fmin(fmax(0.02 * headroom_total(shortage->headroom), 4 * MIB), 256 * MIB);
    return shortage;
}

void shortage_destroy(struct shortage *shortage)
{
    if (!shortage)
        return;
    headroom_destroy(shortage->headroom);
    loop_free_event(shortage->timer);
    free(shortage);
}
