/* From the options that were read to a job's description, and its submission. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "control/client/query.h"
#include "control/job/files.h"
#include "control/job/folder_mark.h"
#include "control/request/notify.h"
#include "control/request/parts.h"

/* Reading files smaller than this is quicker than first asking the head whether it would accept
 * them. */
enum { QUICKLY_READ = 1 << 20 };

/* Uses $PWD if it names the current folder, since other nodes may have that folder only under the
 * path with symbolic links. */
static int find_folder(struct job_request *request, struct error *error)
{
    const char *named = request->workdir ? request->workdir : "";
    if (named[0] == '/')
        return file_path(request->folder, error, "%s", named);

    char *current = get_current_dir_name();
    if (!current)
        return error_system(error, "cannot tell the current folder");

    int status = file_path(request->folder, error, "%s%s%s", current, named[0] ? "/" : "", named);
    free(current);
    return status;
}

/* umask(2) can read the mask only by changing it, which would affect a program's other threads. */
static int read_umask(uint32_t *mask, struct error *error)
{
    static const char label[] = "\nUmask:";
    struct pack status = {0};
    int result = file_read("/proc/self/status", 1 << 20, &status, error);
    const char *line = result == 0 ? strstr((const char *)status.data, label) : NULL;

    *mask = line ? (uint32_t)strtoul(line + strlen(label), NULL, 8) : 022;
    pack_release(&status);
    return result;
}

static uint64_t *list_job_ids(struct string_list numbers, size_t *count, struct arena *arena)
{
    uint64_t *ids = arena_alloc(arena, string_list_count(numbers) * sizeof *ids);
    long long id;

    *count = 0;
    if (ids)
        STRING_LIST_EACH (number, numbers)
            if (parse_integer(number, 1, LLONG_MAX, &id, NULL) == 0)
                ids[(*count)++] = (uint64_t)id;
    return ids;
}

static int set_dependencies(struct job_request *request)
{
    Pb__JobSpec *spec = &request->spec;
    struct arena *arena = &request->lists;
    size_t total = 0, count;

    for (int on = AFTER_ANY; on < AFTER_KINDS; on++)
        total += string_list_count(string_list_of(&request->after[on]));

    Pb__Dependency *all = arena_alloc(arena, total * sizeof *all);
    spec->dependencies = arena_alloc(arena, total * sizeof(Pb__Dependency *));
    spec->n_dependencies = 0;
    for (int on = AFTER_ANY; on < AFTER_KINDS; on++) {
        const uint64_t *ids = list_job_ids(string_list_of(&request->after[on]), &count, arena);

        if (!ids || !all || !spec->dependencies)
            return -1;
        for (size_t i = 0; i < count; i++, all++) {
            *all = (Pb__Dependency){MESSAGE(dependency), .job = ids[i], .on = on};
            spec->dependencies[spec->n_dependencies++] = all;
        }
    }
    spec->after =
        list_job_ids(string_list_of(&request->after[AFTER_SUCCESS]), &spec->n_after, arena);
    return spec->after ? 0 : -1;
}

static int set_lists(struct job_request *request)
{
    Pb__JobSpec *spec = &request->spec;
    struct arena *arena = &request->lists;

    spec->weights =
        message_split_strings(string_list_of(&request->weights), &spec->n_weights, arena);
    spec->nodes = message_split_strings(string_list_of(&request->nodes), &spec->n_nodes, arena);
    spec->excluded =
        message_split_strings(string_list_of(&request->excluded), &spec->n_excluded, arena);
    spec->requirements =
        message_split_strings(string_list_of(&request->requirements), &spec->n_requirements, arena);
    spec->resources =
        message_split_strings(string_list_of(&request->resources), &spec->n_resources, arena);
    return spec->weights && spec->nodes && spec->excluded && spec->requirements && spec->resources
               ? set_dependencies(request)
               : -1;
}

static int check_contradictions(const Pb__JobSpec *spec, struct error *error)
{
    if ((spec->flags & JOB_AUTO) && (spec->flags & JOB_NO_RERUN))
        return error_set(error, EINVAL,
                         "--auto lets tasks start again, and --no-rerun forbids that; drop one");
    if (spec->flags & JOB_ALLOCATION && (spec->flags & (JOB_AUTO | JOB_SPECULATE) ||
                                         spec->retries > 0 || spec->halt_when != HALT_NEVER))
        return error_set(
            error, EINVAL,
            "--auto, --retries, --speculate and --halt are for independent tasks; give "
            "them to `vagus run` inside the script");
    if (spec->timeout > 0 && spec->warning_seconds >= spec->timeout)
        return error_set(error, EINVAL,
                         "--signal: %g s before a --timeout of %g s, no task has started yet; give "
                         "a shorter time",
                         spec->warning_seconds, spec->timeout);
    return 0;
}

/* A user who names a folder explicitly, or runs a command on every node, means whatever folder each
 * node has at that path. */
static bool wants_own_folder(const struct job_request *request)
{
    const char *named = request->workdir;

    if (files_need_courier(&request->spec))
        return true;
    return request->spec.kind != JOB_EVERYWHERE && strcmp(request->folder, "/") != 0 &&
           (!named || (named[0] != '/' && strcmp(named, ".") != 0));
}

int request_finish(struct job_request *request, struct error *error)
{
    Pb__JobSpec *spec = &request->spec;

    if (check_contradictions(spec, error) < 0)
        return -1;
    if (request->ranks > 0 && spec->ranks_per_node > request->ranks)
        spec->ranks_per_node = request->ranks;
    environment_finish(request);
    if (request->environment.failed || request->command.failed || request->requirements.failed ||
        set_lists(request) < 0)
        return error_no_memory(error);
    spec->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__job_spec__descriptor);
    spec->environment = message_of_strings(string_list_of(&request->environment));
    spec->notify = notify_finish(&request->notify);
    spec->folder = request->folder;
    if (read_umask(&spec->umask, error) < 0 || find_folder(request, error) < 0 ||
        stage_describe(&request->stage, spec, error) < 0 || task_io_finish(request, error) < 0)
        return -1;
    if (wants_own_folder(request))
        folder_mark_take(spec);
    return 0;
}

static int check_staged_size(const Pb__JobSpec *spec, const char *socket, struct error *error)
{
    uint64_t bytes = job_spec_staged_size(spec);

    if (bytes < QUICKLY_READ)
        return 0;

    json_t *answer = client_query(
        socket, json_pack("{ss sI}", "op", "may-stage", "bytes", (json_int_t)bytes), error);
    json_decref(answer);
    return answer ? 0 : -1;
}

int request_read_files(struct job_request *request, const char *socket, struct error *error)
{
    if (request->stage.is_read)
        return 0;
    return check_staged_size(&request->spec, socket, error) < 0
               ? -1
               : stage_read(&request->stage, error);
}

struct client *request_submit(struct job_request *request, const char *socket, struct error *error)
{
    if (request_read_files(request, socket, error) < 0)
        return NULL;

    struct client *client = client_submit(socket, &request->spec, false, error);
    if (client && request->io.reads_input) {
        if (!request->feed.is_open)
            feed_open(&request->feed, STDIN_FILENO);
        client_set_feed(client, &request->feed);
    }
    return client;
}
