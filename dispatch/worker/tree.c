#include "worker/tree.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum { LARGEST_ENTRY = 16 << 10 };

struct sighting {
    pid_t pid, parent, session;
    bool belongs;
};

static bool has_session(const struct tree *tree, pid_t session)
{
    for (size_t i = 0; i < tree->session_count; i++)
        if (tree->sessions[i] == session)
            return true;
    return false;
}

void tree_add_session(struct tree *tree, pid_t session)
{
    if (session <= 0 || has_session(tree, session))
        return;

    pid_t *sessions = reallocarray(tree->sessions, tree->session_count + 1, sizeof *sessions);
    if (sessions) {
        sessions[tree->session_count++] = session;
        tree->sessions = sessions;
    }
}

void tree_release(struct tree *tree)
{
    free(tree->sessions);
    tree->sessions = NULL;
    tree->session_count = 0;
}

static bool read_entry(pid_t pid, const char *name, struct pack *content)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return file_read(path, LARGEST_ENTRY, content, NULL) == 0;
}

/* prlimit would need a capability to ask about another user's process. */
static bool is_marked(const struct tree *tree, pid_t pid, struct pack *content)
{
    static const char label[] = "Max file locks";
    const char *row =
        read_entry(pid, "limits", content) ? strstr((char *)content->data, label) : NULL;
    uint64_t mark = row ? strtoull(row + strlen(label), NULL, 10) : 0;

    return mark >= tree->first_mark && mark <= tree->last_mark;
}

/* False for a process that has ended. A zombie with further threads has not. */
static bool sight(pid_t pid, struct sighting *seen, struct pack *content)
{
    enum { PARENT = 0, SESSION = 2, THREADS = 16 }; /* among the numbers after the state */
    long numbers[THREADS + 1];
    char *next = read_entry(pid, "stat", content) ? strrchr((char *)content->data, ')') : NULL;

    if (!next || strlen(next) < sizeof ") S")
        return false;

    char state = next[2];
    next += 3;
    for (int i = 0; i <= THREADS; i++)
        numbers[i] = strtol(next, &next, 10);
    *seen = (struct sighting){pid, (pid_t)numbers[PARENT], (pid_t)numbers[SESSION], false};
    return state != 'Z' || numbers[THREADS] > 1;
}

static void survey(const struct tree *tree, struct pack *sightings)
{
    struct pack content = {0};
    DIR *proc = opendir("/proc");

    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct sighting seen;

        if (pid <= 1 || pid == getpid() || !sight(pid, &seen, &content))
            continue;
        seen.belongs = has_session(tree, seen.session) || is_marked(tree, pid, &content);
        pack_raw(sightings, &seen, sizeof seen);
    }
    if (proc)
        closedir(proc);
    pack_release(&content);
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct sighting *)left)->pid - ((const struct sighting *)right)->pid;
}

static void include_descendants(struct sighting *all, size_t count)
{
    qsort(all, count, sizeof *all, by_pid);
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < count; i++) {
            const struct sighting *parent =
                bsearch(&(struct sighting){.pid = all[i].parent}, all, count, sizeof *all, by_pid);

            if (!all[i].belongs && parent && parent->belongs)
                all[i].belongs = grew = true;
        }
    }
}

size_t tree_signal(struct tree *tree, int signal)
{
    struct pack sightings = {0};
    size_t signalled = 0;

    survey(tree, &sightings);

    struct sighting *all = (struct sighting *)sightings.data;
    size_t count = sightings.size / sizeof *all;
    if (count > 0)
        include_descendants(all, count);
    for (size_t i = 0; i < count; i++) {
        if (all[i].belongs) {
            tree_add_session(tree, all[i].session);
            signalled += kill(all[i].pid, signal) == 0;
        }
    }
    pack_release(&sightings);
    return signalled;
}

void tree_kill(struct tree *tree)
{
    enum { FIRST_PAUSE = 1000, LAST_PAUSE = 2000 * 1000 };

    for (useconds_t pause = FIRST_PAUSE; tree_signal(tree, SIGKILL) && pause < LAST_PAUSE;
         pause *= 2)
        usleep(pause);
}
