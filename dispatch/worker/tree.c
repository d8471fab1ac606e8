#include "worker/tree.h"

#include <dirent.h>
#include <signal.h>
#include <unistd.h>

#include "worker/proc.h"

struct sighting {
    pid_t pid, parent_pid, group, session;
    uint64_t mark;
    const struct sighting *parent; /* or NULL */
    bool belongs;                  /* to the tree that is being signalled */
};

static bool has_session(const struct tree *tree, pid_t session)
{
    ARRAY_EACH (known, &tree->sessions)
        if (*known == session)
            return true;
    return false;
}

void tree_add_session(struct tree *tree, pid_t session)
{
    if (session > 0 && !has_session(tree, session))
        (void)array_push(&tree->sessions, session); /* the mark still finds its processes */
}

void tree_release(struct tree *tree)
{
    array_release(&tree->sessions);
}

bool tree_claims(const struct tree *tree, pid_t session, uint64_t mark)
{
    return (mark >= tree->first_mark && mark <= tree->last_mark) || has_session(tree, session);
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct sighting *)left)->pid - ((const struct sighting *)right)->pid;
}

void process_table_read(process_table *table)
{
    DIR *proc = opendir("/proc");

    table->count = 0;
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        struct sighting seen = {.pid = (pid_t)strtol(entry->d_name, NULL, 10)};

        if (seen.pid <= 1 || seen.pid == getpid() || proc_parent(seen.pid, &seen.parent_pid) < 0)
            continue;
        seen.group = getpgid(seen.pid);
        seen.session = getsid(seen.pid);
        seen.mark = proc_mark(seen.pid);
        if (array_push(table, seen) < 0)
            break;
    }
    closedir(proc);

    array_sort(table, by_pid);
    ARRAY_EACH (seen, table)
        seen->parent = bsearch(&(struct sighting){.pid = seen->parent_pid}, table->items,
                               table->count, sizeof *seen, by_pid);
}

static void find_members(const struct tree *tree, process_table *table)
{
    ARRAY_EACH (seen, table)
        seen->belongs = tree_claims(tree, seen->session, seen->mark);
    for (bool grew = true; grew;) {
        grew = false;
        ARRAY_EACH (seen, table)
            if (!seen->belongs && seen->parent && seen->parent->belongs)
                seen->belongs = grew = true;
    }
}

size_t tree_signal(struct tree *tree, process_table *table, int signal, pid_t spared)
{
    size_t signalled = 0;

    find_members(tree, table);
    ARRAY_EACH (seen, table) {
        if (seen->belongs && seen->group != spared) {
            tree_add_session(tree, seen->session);
            signalled += kill(seen->pid, signal) == 0;
            if (signal == SIGTERM)
                kill(seen->pid, SIGCONT);
        }
    }
    return signalled;
}

void tree_kill(struct tree *tree)
{
    enum { FIRST_PAUSE = 1000, LAST_PAUSE = 2000 * 1000 };
    process_table table = {0};

    for (useconds_t pause = FIRST_PAUSE;; pause *= 2) {
        process_table_read(&table);
        if (tree_signal(tree, &table, SIGKILL, 0) == 0 || pause >= LAST_PAUSE)
            break;
        usleep(pause);
    }
    array_release(&table);
}
