/* The public calls that give advice. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "advice/survey.h"
#include "base/cgroup/cgroup.h"
#include "calls/collective.h"
#include "control/client/query.h"
#include "policy/wrr.h"

struct vagus_advice {
    char socket[PATH_MAX]; /* empty without a cluster */
    struct survey survey;
    struct wrr *rotation;
};

static json_t *describe_this_machine(void)
{
    struct cgroup_limits limits;
    char name[SURVEY_NAME_SIZE];

    cgroup_read_limits("/proc", "/sys", &limits);

    double cores = cgroup_usable_cores(&limits);
    return json_pack("[{ss ss ss ss si sf sf sf}]", "name", survey_own_node(name), "address",
                     "127.0.0.1", "state", "up", "metrics", "none", "slots", (int)ceil(cores),
                     "cores", cores, "weight", cores, "speed", 1.0);
}

int vagus_advice_refresh(struct vagus_advice *advice)
{
    struct survey *survey = &advice->survey;
    json_t *answer = NULL;

    if (!advice->socket[0])
        answer = describe_this_machine();
    else if (!(answer =
                   client_query(advice->socket, json_pack("{ss}", "op", "nodes"), last_error())))
        return -1;
    if (survey_take(survey, answer, last_error()) < 0)
        return -1;
    for (size_t i = 0; i < survey->count; i++)
        if (wrr_set_weight(advice->rotation, i, survey->nodes[i].weight) < 0)
            return error_no_memory(last_error());
    return 0;
}

static int find_cluster(struct vagus_advice *advice, const char *folder)
{
    if (client_find(folder, advice->socket, last_error()) == 0)
        return 0;
    advice->socket[0] = '\0';
    return errno == ENOENT ? 0 : -1;
}

struct vagus_advice *vagus_advice_create(const char *folder)
{
    struct vagus_advice *advice = calloc(1, sizeof *advice);

    if (!advice || !(advice->rotation = wrr_create()))
        error_no_memory(last_error());
    else if (find_cluster(advice, folder) == 0 && vagus_advice_refresh(advice) == 0)
        return advice;
    vagus_advice_destroy(advice);
    return NULL;
}

void vagus_advice_destroy(struct vagus_advice *advice)
{
    int saved_errno = errno;

    if (!advice)
        return;
    survey_release(&advice->survey);
    wrr_destroy(advice->rotation);
    free(advice);
    errno = saved_errno;
}

int vagus_advice_count(const struct vagus_advice *advice)
{
    return (int)advice->survey.count;
}

const struct vagus_node *vagus_advice_node(const struct vagus_advice *advice, int index)
{
    if (index >= 0 && index < vagus_advice_count(advice))
        return &advice->survey.nodes[index];
    error_set(last_error(), EINVAL, "there is no node %d among %zu", index, advice->survey.count);
    return NULL;
}

static int fail_without_nodes(void)
{
    return error_set(last_error(), EAGAIN, "no node is up; see `vagus nodes`");
}

int vagus_advice_pick(struct vagus_advice *advice)
{
    size_t node;

    return wrr_pick(advice->rotation, &node) < 0 ? fail_without_nodes() : (int)node;
}

int vagus_advice_split(const struct vagus_advice *advice, size_t items, size_t *shares)
{
    const struct survey *survey = &advice->survey;
    double *weights = calloc(survey->count + 1, sizeof *weights);

    if (!weights)
        return error_no_memory(last_error());
    for (size_t i = 0; i < survey->count; i++)
        weights[i] = survey->nodes[i].weight;

    int status = weight_split(items, weights, survey->count, shares);
    free(weights);
    return status < 0 ? fail_without_nodes() : 0;
}

/* `ranks` has a zero for each node. */
static void weigh_ranks(const struct survey *survey, const char *const *names, int count,
                        unsigned *ranks, double *weights)
{
    bool all_known = true;

    for (int i = 0; i < count && all_known; i++) {
        const struct vagus_node *node = survey_find(survey, names[i]);

        all_known = node != NULL;
        if (node)
            ranks[node - survey->nodes]++;
    }
    for (int i = 0; i < count; i++) {
        const struct vagus_node *node = all_known ? survey_find(survey, names[i]) : NULL;
        unsigned there = node ? ranks[node - survey->nodes] : 1;
        struct policy_node rank = survey_describe_rank(node, there, there);

        weights[i] = weight_live(&rank);
    }
}

int vagus_advice_split_among(const struct vagus_advice *advice, const char *const *nodes, int count,
                             size_t items, size_t *shares)
{
    if (count < 1)
        return error_set(last_error(), EINVAL, "items cannot be split among %d processes", count);

    unsigned *ranks = calloc(advice->survey.count + 1, sizeof *ranks);
    double *weights = calloc(count, sizeof *weights);
    int status = -1;
    if (ranks && weights) {
        weigh_ranks(&advice->survey, nodes, count, ranks, weights);
        status = weight_split(items, weights, count, shares);
    }
    free(ranks);
    free(weights);
    return status < 0 ? error_no_memory(last_error()) : 0;
}

static int split_among_members(const struct vagus_group *group, size_t items, size_t *counts)
{
    const char **nodes = calloc(group->size, sizeof *nodes);

    if (!nodes)
        return error_no_memory(last_error());
    for (int rank = 0; rank < group->size; rank++)
        nodes[rank] = vagus_node_of(group, rank);

    struct vagus_advice *advice = vagus_advice_create(NULL);
    int status = advice ? vagus_advice_split_among(advice, nodes, group->size, items, counts) : -1;
    vagus_advice_destroy(advice);
    free(nodes);
    return status;
}

/* size_t may differ among the machines, so the counts travel as 64 bits. */
int vagus_weighted_counts(struct vagus_group *group, size_t items, size_t *counts)
{
    struct collective counting = collective_begin(group, VAGUS_UINT64, 0);
    uint64_t *wide = collective_allocate(&counting, group->size * sizeof *wide);

    if (wide && group->rank == 0) {
        counting.failed = split_among_members(group, items, counts) < 0;
        for (int rank = 0; rank < group->size; rank++)
            wide[rank] = counts[rank];
    }

    int status = collective_end(&counting);
    if (status == 0)
        status = vagus_broadcast(group, wide, group->size, VAGUS_UINT64, 0);
    for (int rank = 0; status == 0 && wide && rank < group->size; rank++)
        counts[rank] = wide[rank];
    free(wide);
    return status;
}
