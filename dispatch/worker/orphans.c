#include "worker/orphans.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "worker/proc.h"

/* As it was when first seen. What an `exec` has left may stay for months, and is read only once. */
struct orphan {
    pid_t pid, session;
    uint64_t mark;
    UT_hash_handle hh;
};

struct orphans {
    int children; /* the main thread's file in /proc */
    pid_t warden; /* its one child from the start */
    struct pack text;
    struct orphan *by_pid;
};

struct orphans *orphans_create(pid_t warden, struct error *error)
{
    static const char path[] = "/proc/thread-self/children";
    struct orphans *orphans = calloc(1, sizeof *orphans);

    if (!orphans) {
        error_no_memory(error);
        return NULL;
    }
    orphans->warden = warden;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    orphans->children = open(path, O_RDONLY | O_CLOEXEC);
    if (orphans->children >= 0)
        return orphans;
    error_system(error, "cannot open %s, which needs a kernel with CONFIG_PROC_CHILDREN", path);
    free(orphans);
    return NULL;
}

void orphans_destroy(struct orphans *orphans)
{
    if (!orphans)
        return;
    while (orphans->by_pid)
        orphans_forget(orphans, orphans->by_pid->pid);
    file_close(orphans->children);
    pack_release(&orphans->text);
    free(orphans);
}

static struct orphan *find(const struct orphans *orphans, pid_t pid)
{
    struct orphan *orphan;

    HASH_FIND(hh, orphans->by_pid, &pid, sizeof pid, orphan);
    return orphan;
}

void orphans_forget(struct orphans *orphans, pid_t pid)
{
    struct orphan *orphan = find(orphans, pid);

    if (orphan)
        HASH_DEL(orphans->by_pid, orphan);
    free(orphan);
}

static const struct orphan *find_or_add(struct orphans *orphans, pid_t pid)
{
    struct orphan *orphan = find(orphans, pid);

    if (orphan || !(orphan = malloc(sizeof *orphan)))
        return orphan;
    *orphan = (struct orphan){.pid = pid, .session = getsid(pid), .mark = proc_mark(pid)};
    HASH_ADD(hh, orphans->by_pid, pid, sizeof pid, orphan);
    if (!HASH_ADD_FAILED(orphan))
        return orphan;
    free(orphan);
    return NULL;
}

static int read_children(struct orphans *orphans)
{
    struct pack *text = &orphans->text;
    char part[4096];
    ssize_t size;

    pack_reset(text);
    while ((size = pread(orphans->children, part, sizeof part, (off_t)text->size)) > 0 &&
           !text->failed)
        pack_raw(text, part, (size_t)size);
    pack_u8(text, '\0');
    return size < 0 || text->failed ? -1 : 0;
}

bool orphan_belongs(struct orphans *orphans, pid_t pid, const struct tree *tree)
{
    const struct orphan *orphan = find_or_add(orphans, pid);

    return orphan && tree_claims(tree, orphan->session, orphan->mark);
}

void orphans_list(struct orphans *orphans, const struct tree *tree, pid_list *list)
{
    list->count = 0;
    if (read_children(orphans) < 0)
        return;

    char *next = (char *)orphans->text.data;
    for (pid_t pid; (pid = (pid_t)strtol(next, &next, 10)) > 0;)
        if (orphan_belongs(orphans, pid, tree) && array_push(list, pid) < 0)
            return;
}

enum orphans_found orphans_search(struct orphans *orphans, const struct tree *tree)
{
    enum orphans_found found = NO_ORPHANS;

    if (read_children(orphans) < 0)
        return ORPHANS_OF_TREE;

    char *next = (char *)orphans->text.data;
    for (pid_t pid; (pid = (pid_t)strtol(next, &next, 10)) > 0;) {
        if (pid == orphans->warden)
            continue;

        const struct orphan *orphan = find_or_add(orphans, pid);

        if (!orphan || tree_claims(tree, orphan->session, orphan->mark))
            return ORPHANS_OF_TREE;
        found = ORPHANS_OF_OTHERS;
    }
    return found;
}
