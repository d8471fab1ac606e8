#include "worker/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { LARGEST_ENTRY = 1 << 20, MOST_IDLE_WAKES = 2 };

/* Leaves `content` empty if the process is gone. */
static void read_entry(pid_t pid, const char *name, struct pack *content)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    if (file_read(path, LARGEST_ENTRY, content, NULL) < 0)
        pack_release(content);
}

static const char *text_after(const struct pack *content, const char *label)
{
    const char *row = content->data ? strstr((const char *)content->data, label) : NULL;

    return row ? row + strlen(label) : "";
}

static uint64_t number_after(const struct pack *content, const char *label)
{
    return strtoull(text_after(content, label), NULL, 10);
}

int proc_parent(pid_t pid, pid_t *parent)
{
    struct pack status = {0};

    read_entry(pid, "status", &status);
    *parent = (pid_t)number_after(&status, "\nPPid:");

    char state = *text_after(&status, "\nState:\t");
    bool alive = state && (state != 'Z' || number_after(&status, "\nThreads:") > 1);
    pack_release(&status);
    return alive ? 0 : -1;
}

/* prlimit would need a capability to ask about another user's process. */
uint64_t proc_mark(pid_t pid)
{
    struct pack limits = {0};

    read_entry(pid, "limits", &limits);

    uint64_t mark = number_after(&limits, "Max file locks");
    pack_release(&limits);
    return mark;
}

bool proc_is_named(pid_t pid, const char *name)
{
    struct pack own = {0};

    read_entry(pid, "comm", &own);

    bool matches = own.size == strlen(name) + 1 && memcmp(own.data, name, strlen(name)) == 0;
    pack_release(&own);
    return matches;
}

bool proc_is_busy(pid_t pid, uint64_t *wakes)
{
    struct pack status = {0};

    read_entry(pid, "status", &status);

    uint64_t now = number_after(&status, "\nvoluntary_ctxt_switches:");
    bool busy = *text_after(&status, "\nState:\t") == 'R' || now - *wakes > MOST_IDLE_WAKES;
    if (busy)
        *wakes = now;
    pack_release(&status);
    return busy;
}
