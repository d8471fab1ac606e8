#include "worker/warden.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "worker/groups.h"
#include "worker/identity.h"
#include "worker/proc.h"
#include "worker/tree.h"

enum { PLACES = 4 * WIRE_MAX_SLOTS };

struct warden {
    pid_t pid;
    int lifeline;    /* the warden wakes when this closes */
    pid_t *sessions; /* shared with it */
    uint32_t marks;
    unsigned vacant_count;
    uint16_t vacant[PLACES];
};

/* Marks are 63 bits: a one, then 30 that tell this worker from others, then a count. */
static uint64_t first_mark(const struct worker *worker)
{
    return 1ULL << 62 | worker->instance >> 34 << 32;
}

uint64_t warden_next_mark(struct worker *worker)
{
    return first_mark(worker) + worker->warden->marks++;
}

static void remove_scratch(const char *scratch)
{
    DIR *folder = opendir(scratch);
    char path[PATH_MAX];

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && file_path(path, NULL, "%s/%s", scratch, entry->d_name) == 0)
            identity_remove_folder(path);
    if (folder)
        closedir(folder);
    rmdir(scratch);
}

static void keep_watch(const struct worker *worker, const pid_t *sessions, int lifeline)
{
    struct tree tasks = {.first_mark = first_mark(worker),
                         .last_mark = first_mark(worker) + UINT32_MAX};
    sigset_t all;
    char byte;

    /* What is aimed at the worker's group or terminal must not end its warden first. */
    setsid();
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "vagus-warden");
    dup2(lifeline, STDIN_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        ;

    for (size_t i = 0; i < PLACES; i++)
        tree_add_session(&tasks, sessions[i]);
    tree_kill(&tasks);
    tree_release(&tasks);
    groups_remove_all(worker->groups);
    remove_scratch(worker->scratch);
}

struct warden *warden_create(const struct worker *worker, struct error *error)
{
    struct warden *warden = malloc(sizeof *warden);
    pid_t *sessions = mmap(NULL, PLACES * sizeof *sessions, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2] = {-1, -1};
    pid_t pid = warden && sessions != MAP_FAILED && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid == 0) {
        keep_watch(worker, sessions, ends[0]);
        _exit(0);
    }
    file_close(ends[0]);
    if (pid < 0) {
        error_system(error, "cannot start the process that watches over tasks");
        file_close(ends[1]);
        if (sessions != MAP_FAILED)
            munmap(sessions, PLACES * sizeof *sessions);
        free(warden);
        return NULL;
    }
    *warden = (struct warden){.pid = pid, .lifeline = ends[1], .sessions = sessions};
    while (warden->vacant_count < PLACES) {
        warden->vacant[warden->vacant_count] = PLACES - 1 - warden->vacant_count;
        warden->vacant_count++;
    }
    return warden;
}

void warden_dismiss(struct warden *warden)
{
    enum { PAUSE_MICROSECONDS = 2000, MOST_QUIET_PAUSES = 1500 };
    uint64_t wakes = 0;

    if (!warden || warden->lifeline < 0)
        return;
    file_close(warden->lifeline);
    warden->lifeline = -1;
    for (int quiet = 0; quiet < MOST_QUIET_PAUSES && waitpid(warden->pid, NULL, WNOHANG) == 0;) {
        usleep(PAUSE_MICROSECONDS);
        quiet = proc_is_busy(warden->pid, &wakes) ? 0 : quiet + 1;
    }
}

void warden_destroy(struct warden *warden)
{
    if (!warden)
        return;
    warden_dismiss(warden);
    munmap(warden->sessions, PLACES * sizeof *warden->sessions);
    free(warden);
}

pid_t warden_pid(const struct warden *warden)
{
    return warden ? warden->pid : 0;
}

pid_t *warden_claim(struct warden *warden)
{
    if (warden->vacant_count == 0) {
        errno = EAGAIN;
        return NULL;
    }
    return &warden->sessions[warden->vacant[--warden->vacant_count]];
}

void warden_vacate(struct warden *warden, pid_t *place)
{
    if (!place)
        return;
    *place = 0;
    warden->vacant[warden->vacant_count++] = (uint16_t)(place - warden->sessions);
}
