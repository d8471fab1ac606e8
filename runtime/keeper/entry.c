#include "keeper/entry.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/net/socket.h"
#include "base/parse.h"
#include "control/job/spec.h"
#include "control/ranks/child.h"
#include "control/ranks/protocol.h"

static int open_inherited(const char *text, struct error *error)
{
    int session = child_inherit_socket(text);

    if (session < 0)
        return error_set(error, EBADF,
                         "the socket in " RANK_SOCKET_VARIABLE " is closed: this process has been "
                         "a rank before, or whatever started it did not pass the socket on");
    return session;
}

static int open_to_worker(struct entry *entry, struct error *error)
{
    const char *path = entry->worker = getenv("VAGUS_SOCKET");
    const char *head = getenv("VAGUS_HEAD"), *job = getenv("VAGUS_JOB");
    struct endpoint endpoint;

    if (head && job && endpoint_parse(head, 0, &endpoint, NULL) == 0) {
        address_parse(endpoint.host, endpoint.port, &entry->head, NULL);
        entry->job = strtoull(job, NULL, 10);
    }
    entry->ticket = getenv("VAGUS_TICKET");
    entry->address = getenv("VAGUS_ADDRESS");
    if (!path || !entry->ticket || !entry->address)
        return error_set(error, EINVAL,
                         "a rank needs VAGUS_SOCKET, VAGUS_TICKET and VAGUS_ADDRESS as its worker "
                         "set them");
    return socket_connect_local(path, error);
}

static int count_ranks(uint32_t *ranks, struct error *error)
{
    const char *wanted = getenv("VAGUS_RANKS");
    /* The other cores of a task's node belong to other tasks. */
    long long count = getenv("VAGUS_TASK") ? 1 : local_job_usual_size();

    if (wanted && parse_integer(wanted, 1, RANKS_MOST_AT_ONCE, &count, error) < 0)
        return error_prefix(error, "VAGUS_RANKS: ");
    *ranks = count;
    return 0;
}

static int read_own_command(struct entry *entry, struct error *error)
{
    char *program = (char *)pack_extend(&entry->program, PATH_MAX);

    if (!program || !realpath("/proc/self/exe", program))
        return error_system(error, "cannot find this program's file");
    if (file_read("/proc/self/cmdline", JOB_MAX_SPEC_SIZE, &entry->command_line, error) < 0)
        return -1;

    entry->argv = string_list_array(string_list_of(&entry->command_line), 0);
    return entry->argv ? 0 : error_no_memory(error);
}

static int host_job(struct entry *entry, struct event_base *base, struct local_settings settings,
                    struct error *error)
{
    int session = -1;

    if (count_ranks(&settings.ranks, error) < 0 || read_own_command(entry, error) < 0)
        return -1;
    settings.program = (const char *)entry->program.data;
    settings.argv = entry->argv;
    settings.own_session = &session;
    entry->hosted = local_job_create(base, &settings, error);
    if (entry->hosted)
        return session;
    file_close(session);
    return -1;
}

int entry_open(struct entry *entry, struct event_base *base, struct local_settings hosting,
               struct error *error)
{
    const char *inherited = getenv(RANK_SOCKET_VARIABLE);

    entry->address = "127.0.0.1";
    if (inherited)
        return open_inherited(inherited, error);
    if (getenv(RANK_LAUNCHED_VARIABLE))
        return open_to_worker(entry, error);
    return host_job(entry, base, hosting, error);
}

void entry_release(struct entry *entry)
{
    local_job_destroy(entry->hosted);
    free(entry->argv);
    pack_release(&entry->program);
    pack_release(&entry->command_line);
}
