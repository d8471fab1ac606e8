#include "worker/sampler.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/process_memory.h"
#include "worker/figures.h"

/* Telling shared pages apart takes the kernel 10 ms a gigabyte. It gets this part of a core. */
static const double PAGE_TABLES_SHARE = 0.01;

/* One process. A parent comes before its children in the table's order. So a child that is reaped
 * during a sample may be missed that once, but never counts both itself and in its parent. */
struct member {
    pid_t pid, parent;
    double born; /* in ticks since boot; 0 until it has been read */
    double own_cpu_seconds;
    struct spent spent;
    double resident; /* anonymous and shared */
    double faulted;  /* bytes, at a page a fault */
    double borrowed; /* the part of `resident` that counts for others; NaN if unknown */
    bool disowns;    /* it ignores SIGCHLD, so its children's use is not added to its own */
    bool idle;       /* no thread has run since the sample before, so they were not read */
    bool gone;
    UT_hash_handle hh;
};

void spent_add(struct spent *sum, struct spent more)
{
    sum->cpu_seconds += more.cpu_seconds;
    sum->read_bytes += more.read_bytes;
    sum->written_bytes += more.written_bytes;
    sum->storage_bytes += more.storage_bytes;
}

void spent_parse_io(struct spent *spent, const char *io)
{
    if (!io[0])
        return;
    spent->read_bytes = figures_number(io, "rchar:");
    spent->written_bytes = figures_number(io, "wchar:");
    spent->storage_bytes = figures_number(io, "read_bytes:") + figures_number(io, "write_bytes:");
}

static double seconds_on(clockid_t clock)
{
    struct timespec time;

    return clock_gettime(clock, &time) < 0 ? NAN : (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct member *find(const struct sampler *sampler, pid_t pid)
{
    struct member *member;

    HASH_FIND(hh, sampler->members, &pid, sizeof pid, member);
    return member;
}

static void add(struct sampler *sampler, pid_t pid)
{
    struct member *member = find(sampler, pid) ? NULL : malloc(sizeof *member);

    if (!member)
        return;
    *member = (struct member){.pid = pid, .borrowed = NAN};
    HASH_ADD(hh, sampler->members, pid, sizeof pid, member);
    if (HASH_ADD_FAILED(member))
        free(member);
}

static void forget(struct sampler *sampler, struct member *member)
{
    HASH_DEL(sampler->members, member); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
    free(member);
}

static void add_children(struct sampler *sampler, pid_t pid, pid_t thread)
{
    enum { LARGEST_LIST = 16 << 20 };
    struct pack list = {0};
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
    if (file_read(path, LARGEST_LIST, &list, NULL) == 0) {
        char *next = (char *)list.data;

        for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
            add(sampler, child);
    }
    pack_release(&list);
}

static void read_threads(struct sampler *sampler, pid_t pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", pid);

    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

        if (thread > 0) {
            waits_read(&sampler->waits, dirfd(threads), pid, thread);
            add_children(sampler, pid, thread);
        }
    }
    closedir(threads);
}

/* Fails if it has gone, even if another process has its number now. */
static int read_times(struct member *member, int folder)
{
    /* The numbers of the columns in proc(5). */
    enum { PARENT = 4, FAULTS = 10, CHILDREN_USER = 16, CHILDREN_SYSTEM, THREADS = 20, BORN = 22 };
    enum { FEW_THREADS = 16 };
    char text[FIGURES_SIZE], *next = strrchr(figures_read(folder, "stat", text), ')');
    double columns[BORN + 1];
    clockid_t clock;

    if (!next || clock_getcpuclockid(member->pid, &clock) != 0)
        return -1;
    next += strlen(") R");
    for (int column = PARENT; column <= BORN; column++)
        columns[column] = strtod(next, &next);

    double own = seconds_on(clock);
    if (isnan(own) || (member->born != 0 && member->born != columns[BORN]))
        return -1;
    member->born = columns[BORN];
    member->parent = (pid_t)columns[PARENT];
    member->faulted = columns[FAULTS] * (double)sysconf(_SC_PAGESIZE);
    member->idle = own == member->own_cpu_seconds && columns[THREADS] > FEW_THREADS;
    member->own_cpu_seconds = own;
    member->spent.cpu_seconds =
        own + (columns[CHILDREN_USER] + columns[CHILDREN_SYSTEM]) / (double)sysconf(_SC_CLK_TCK);
    return 0;
}

static void read_status(struct member *member, int folder, struct sample *sample)
{
    char status[FIGURES_SIZE];
    const char *ignored = figures_find(figures_read(folder, "status", status), "SigIgn:");
    double files = figures_number(status, "RssFile:") * 1024;
    double resident = figures_number(status, "RssAnon:") + figures_number(status, "RssShmem:");

    /* One that is ending has none of these. */
    if (isnan(resident))
        sample->vanished = fmax(sample->vanished, member->resident);
    member->resident = fmax(resident * 1024, 0);
    member->disowns = ignored && strtoull(ignored, NULL, 16) >> (SIGCHLD - 1) & 1;
    sample->largest = fmax(sample->largest, member->resident);
    sample->mapped_files = fmax(sample->mapped_files, files);
    sample->spike =
        fmax(sample->spike, figures_number(status, "VmHWM:") * 1024 - sample->mapped_files);
}

static void read_member(struct sampler *sampler, struct member *member)
{
    char path[32], io[FIGURES_SIZE];

    snprintf(path, sizeof path, "/proc/%d", member->pid);

    int folder = open(path, O_PATH | O_CLOEXEC);
    member->gone = folder < 0 || read_times(member, folder) < 0;
    if (!member->gone) {
        read_status(member, folder, &sampler->sample);
        spent_parse_io(&member->spent, figures_read(folder, "io", io));
        spent_add(&sampler->sample.spent, member->spent);
        if (!member->idle)
            read_threads(sampler, member->pid);
    }
    file_close(folder);
}

static void forget_the_gone(struct sampler *sampler)
{
    struct member *member, *following;

    HASH_ITER (hh, sampler->members, member, following) {
        if (!member->gone)
            continue;

        const struct member *parent = find(sampler, member->parent);
        if (parent && parent->disowns)
            spent_add(&sampler->sample.unclaimed, member->spent);
        sampler->sample.vanished = fmax(sampler->sample.vanished, member->resident);
        forget(sampler, member);
    }
}

/* Between vfork and exec a child has its parent's very memory, which the kernel counts for both.
 * No process comes by that much memory with so few faults, even in huge pages. */
static bool is_vforked(const struct sampler *sampler, const struct member *member, double own)
{
    return find(sampler, member->parent) && own > 0.75 * member->resident &&
           member->faulted < own / 1024;
}

static void tell_shared_pages_apart(struct sampler *sampler)
{
    double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    struct process_memory own;

    for (struct member *member = sampler->members; member; member = member->hh.next) {
        if (process_memory_proportional("/proc", member->pid, &own) < 0)
            continue;

        double bytes = own.anonymous + own.shared;
        member->borrowed =
            is_vforked(sampler, member, bytes) ? NAN : fmax(member->resident - bytes, 0);
    }
    /* A process that ended meanwhile has left its part to those that were read after it. */
    for (struct member *member = sampler->members; member; member = member->hh.next) {
        if (process_memory_resident("/proc", member->pid, &own) < 0)
            member->resident = 0;
    }
    sampler->page_tables_due =
        clock_monotonic() + (seconds_on(CLOCK_THREAD_CPUTIME_ID) - began) / PAGE_TABLES_SHARE;
}

/* Until the page tables are read again, a process's new pages count as its own. A new process has
 * only those that it has touched. */
static double sum_memory(struct sampler *sampler)
{
    double sum = 0;

    if (HASH_COUNT(sampler->members) > 1 && clock_monotonic() >= sampler->page_tables_due)
        tell_shared_pages_apart(sampler);
    for (const struct member *member = sampler->members; member; member = member->hh.next)
        sum += isnan(member->borrowed) ? fmin(member->resident, member->faulted)
                                       : fmax(member->resident - member->borrowed, 0);
    return fmax(sum, sampler->sample.largest);
}

static bool was_skipped(void *sampler, pid_t process)
{
    const struct member *member = find(sampler, process);

    return member && member->idle;
}

void sampler_take(struct sampler *sampler)
{
    struct sample *sample = &sampler->sample;
    double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);

    *sample = (struct sample){.unclaimed = sample->unclaimed, .mapped_files = sample->mapped_files};
    if (sampler->first > 0)
        add(sampler, sampler->first);
    ARRAY_EACH (orphan, &sampler->orphans)
        add(sampler, *orphan);
    waits_begin_round(&sampler->waits);
    for (struct member *member = sampler->members; member; member = member->hh.next)
        read_member(sampler, member);
    forget_the_gone(sampler);
    waits_end_round(&sampler->waits, was_skipped, sampler);

    spent_add(&sample->spent, sample->unclaimed);
    sample->threads =
        (struct thread_times){sampler->waits.cpu_seconds, sampler->waits.wait_seconds};
    sample->first_thread = waits_of(&sampler->waits, sampler->first);
    sample->runnable = sampler->waits.runnable;
    sample->taken_at = clock_monotonic();
    sample->cost = seconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
    if (!sampler->memory_is_known)
        sample->memory = sum_memory(sampler);
}

void sampler_release(struct sampler *sampler)
{
    struct member *member, *following;

    HASH_ITER (hh, sampler->members, member, following)
        forget(sampler, member);
    waits_release(&sampler->waits);
    array_release(&sampler->orphans);
}
