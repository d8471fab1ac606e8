#include "gang/gang.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/host_list.h"
#include "control/client/query.h"
#include "control/ranks/local.h"
#include "control/ranks/protocol.h"
#include "control/template/template.h"
#include "follow/enqueue.h"
#include "follow/standin.h"

void gang_release(struct gang *gang)
{
    local_stop(&gang->cluster);
    request_release(&gang->request);
}

int gang_next_option(const struct gang *gang, int argc, char **argv, const struct option *options)
{
    if (optind < argc && strcmp(argv[optind], "-np") == 0)
        argv[optind][2] = '\0';
    return command_next_option(gang->ask.command, argc, argv, "+n:", options);
}

int gang_read_option(struct gang *gang, int option, const char *value, struct error *error)
{
    switch (option) {
    case 'n':
        return request_read_option(&gang->request, REQUEST_RANKS, value, error) < 0 ? -1 : 0;
    case GANG_DETACH:
        gang->request.spec.flags |= JOB_DETACHED;
        return 0;
    case GANG_LOCAL:
        gang->local = true;
        return 0;
    case FOLLOW_TAG:
        gang->follow.tag = TAG_NUMBER;
        return 0;
    default:
        return request_read_option(&gang->request, option, value, error) < 0 ? -1 : 0;
    }
}

static bool is_chosen(const struct job_request *request, const char *name)
{
    return (request->nodes.size == 0 || host_list_has(string_list_of(&request->nodes), name)) &&
           !host_list_has(string_list_of(&request->excluded), name);
}

static uint32_t cpus_of(const struct gang *gang)
{
    return gang->request.spec.cpus ? gang->request.spec.cpus : 1;
}

int gang_find_cluster(struct gang *gang, struct error *error)
{
    if (local_or_find_cluster(&gang->local, gang->request.dir, gang->ask.socket, error) < 0 ||
        (gang->local && request_check_local(&gang->request, error) < 0))
        return -1;
    if (gang->local && gang->request.spec.flags & JOB_DETACHED)
        return error_set(error, EINVAL, "--detach needs a cluster");
    gang->ranks = gang->request.ranks;
    if (gang->ranks > 0)
        return 0;
    gang->request.spec.flags |= JOB_UNSIZED;
    gang->ranks = gang->local ? MAX(local_job_usual_size() / cpus_of(gang), 1) : 1;
    return 0;
}

static int start_own_cluster(struct gang *gang, struct error *error)
{
    gang->follow.role = FOLLOW_TIED;
    if (local_start(&gang->cluster, gang->ranks * cpus_of(gang), error) < 0)
        return -1;
    memcpy(gang->ask.socket, gang->cluster.socket, sizeof gang->ask.socket);
    return 0;
}

int gang_prepare(struct gang *gang, const char *code, char *const *words, int count,
                 struct error *error)
{
    struct job_request *request = &gang->request;
    const char *slash = strrchr(words[0], '/');

    pack_text(&request->command, code);
    request->quote = true;
    request_set_command(request, words, count);
    if (request->command.size > TEMPLATE_MAX_CODE)
        return error_set(error, E2BIG, "the command is over %d bytes", TEMPLATE_MAX_CODE);
    if (!request->spec.name)
        request->spec.name = slash ? slash + 1 : words[0];
    request->spec.kind = JOB_GANG;
    request->spec.flags |= JOB_LITERAL | JOB_LIVE;
    gang->follow.bar = BAR_NEVER;

    /* A job that is started from inside a rank is one of its own. */
    unsetenv(RANK_SOCKET_VARIABLE);
    setenv(RANK_LAUNCHED_VARIABLE, "1", true);
    if (!(request->spec.flags & JOB_DETACHED))
        standin_describe_input(&request->io, NULL, false);
    if (request_finish(request, error) < 0)
        return -1;
    return gang->local ? start_own_cluster(gang, error) : 0;
}

bool gang_fits_without(const struct gang *gang, const json_t *avoided)
{
    json_t *nodes = client_query(gang->ask.socket, json_pack("{ss}", "op", "nodes"), NULL), *node;
    uint32_t room = 0, per_node = gang->request.spec.ranks_per_node;
    size_t i;

    json_array_foreach (nodes, i, node) {
        const char *name = json_get_text(node, "name");
        uint32_t ranks = (uint32_t)json_get_number(node, "slots") / cpus_of(gang);

        if (is_chosen(&gang->request, name) && !json_object_get(avoided, name) &&
            strcmp(json_get_text(node, "state"), "up") == 0)
            room += per_node > 0 ? MIN(ranks, per_node) : ranks;
    }
    json_decref(nodes);
    return room >= gang->ranks;
}

int gang_avoid(struct gang *gang, const json_t *avoided, struct error *error)
{
    json_t *nodes = client_query(gang->ask.socket, json_pack("{ss}", "op", "nodes"), error);
    struct pack others = {0};
    json_t *node;
    size_t i;

    if (!nodes)
        return -1;
    json_array_foreach (nodes, i, node) {
        const char *name = json_string_value(json_object_get(node, "name"));

        if (name && is_chosen(&gang->request, name) && !json_object_get(avoided, name))
            string_list_add(&others, name);
    }
    json_decref(nodes);
    pack_release(&gang->request.nodes);
    gang->request.nodes = others;

    Pb__JobSpec *spec = &gang->request.spec;
    spec->nodes =
        message_split_strings(string_list_of(&others), &spec->n_nodes, &gang->request.lists);
    if (others.failed || !spec->nodes)
        return error_no_memory(error);
    return others.size > 0 ? 0 : error_set(error, ENODEV, "no other node is left");
}

struct follow_ending gang_run(struct gang *gang)
{
    struct follow_ending ending = {0};
    struct error error;
    struct ranks_feed ranks = {.count = gang->request.spec.flags & JOB_UNSIZED ? 1 : gang->ranks};

    if (gang->request.spec.flags & JOB_DETACHED)
        return enqueue(&gang->ask, &gang->request, enqueue_feed_ranks, &ranks, "", &gang->job);

    struct client *client = request_submit(&gang->request, gang->ask.socket, &error);
    if (!client || enqueue_feed_ranks(&ranks, client, &error) < 0) {
        ending.status = command_failed(&error);
    } else {
        if (gang->local)
            client_set_patience(client, LOCAL_PATIENCE);
        ending = follow_job(client, NULL, NULL, &gang->follow);
        gang->job = client_job_id(client);
    }
    client_destroy(client);
    return ending;
}
