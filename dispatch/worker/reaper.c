#include "worker/reaper.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "worker/figures.h"

struct reaper {
    int own_io;      /* /proc/self/io */
    double own_peak; /* the worker's, in bytes, when it was last read */
    double page_size;
};

struct reaper *reaper_create(void)
{
    struct reaper *reaper = malloc(sizeof *reaper);

    if (reaper)
        *reaper = (struct reaper){.own_io = open("/proc/self/io", O_RDONLY | O_CLOEXEC),
                                  .page_size = (double)sysconf(_SC_PAGESIZE)};
    return reaper;
}

void reaper_destroy(struct reaper *reaper)
{
    if (reaper)
        file_close(reaper->own_io);
    free(reaper);
}

pid_t reaper_peek(void)
{
    siginfo_t child = {0};

    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 ? 0 : child.si_pid;
}

static const char *read_entry(pid_t pid, const char *name, char text[FIGURES_SIZE])
{
    char path[48];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return figures_read(AT_FDCWD, path, text);
}

/* Only root may read the `io` of a process that has ended. But reaping adds it to the worker's own,
 * together with whatever the worker's other threads move in those microseconds. */
static void wait_and_count_io(const struct reaper *reaper, pid_t pid, struct remains *remains,
                              struct rusage *usage)
{
    struct spent *spent = &remains->spent, before = {0};
    char io[FIGURES_SIZE];

    if (geteuid() == 0 && read_entry(pid, "io", io)[0]) {
        spent_parse_io(spent, io);
        wait4(pid, &remains->status, WNOHANG, usage);
        return;
    }
    spent_parse_io(&before, figures_reread(reaper->own_io, io));
    before.read_bytes += (double)strlen(io);
    wait4(pid, &remains->status, WNOHANG, usage);
    spent_parse_io(spent, figures_reread(reaper->own_io, io));
    spent->read_bytes -= before.read_bytes;
    spent->written_bytes -= before.written_bytes;
    spent->storage_bytes -= before.storage_bytes;
}

/* A task starts in the worker's memory, so ru_maxrss is never less than the worker's peak. */
static bool may_be_inherited(struct reaper *reaper, double resident)
{
    enum { COUNTING_ERROR = 1 << 20 };
    char status[FIGURES_SIZE];

    if (resident > reaper->own_peak + COUNTING_ERROR) {
        figures_read(AT_FDCWD, "/proc/self/status", status);
        reaper->own_peak = fmax(reaper->own_peak, figures_number(status, "VmHWM:") * 1024);
    }
    return resident <= reaper->own_peak + COUNTING_ERROR;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void reaper_reap(struct reaper *reaper, pid_t pid, struct remains *remains)
{
    char schedstat[FIGURES_SIZE];
    struct rusage usage = {0};

    *remains = (struct remains){.first_thread =
                                    thread_times_parse(read_entry(pid, "schedstat", schedstat))};
    wait_and_count_io(reaper, pid, remains, &usage);
    remains->spent.cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    remains->most_resident = (double)usage.ru_maxrss * 1024;
    remains->resident_is_bound = may_be_inherited(reaper, remains->most_resident);
    if (remains->resident_is_bound)
        remains->most_resident =
            fmin(remains->most_resident, (double)usage.ru_minflt * reaper->page_size);
}
