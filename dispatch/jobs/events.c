#include <string.h>
#include <utlist.h>

#include "jobs/client.h"

/* On the client's list, and on its job's. */
struct kept_event {
    struct vagus_event event;
    struct kept_event *prev, *next, *job_prev, *job_next;
    char bytes[];
};

int events_add(struct vagus_client *client, struct vagus_event event)
{
    const char *text = event.text ? event.text : "", *node = event.node ? event.node : "";
    struct kept_event *kept = malloc(sizeof *kept + event.size + strlen(text) + strlen(node) + 2);

    if (!kept)
        return -1;
    if (event.size > 0)
        event.data = memcpy(kept->bytes, event.data, event.size);

    char *kept_text = kept->bytes + event.size, *kept_node = stpcpy(kept_text, text) + 1;
    stpcpy(kept_node, node);
    event.text = kept_text;
    event.node = kept_node;
    kept->event = event;
    DL_APPEND(client->events, kept);
    if (event.job)
        DL_APPEND2(event.job->events, kept, job_prev, job_next);
    return 0;
}

void events_drop_of(struct vagus_job *job)
{
    struct kept_event *kept, *following;

    DL_FOREACH_SAFE2 (job->events, kept, following, job_next) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist keeps its links whole
        DL_DELETE(job->owner->events, kept);
        free(kept);
    }
    job->events = NULL;
}

const struct vagus_event *events_take(struct vagus_client *client)
{
    struct kept_event *oldest = client->events;

    free(client->taken);
    client->taken = oldest;
    if (!oldest)
        return NULL;
    DL_DELETE(client->events, oldest);
    if (oldest->event.job)
        DL_DELETE2(oldest->event.job->events, oldest, job_prev, job_next);
    return &oldest->event;
}

static enum vagus_ending ending_of(enum task_outcome outcome)
{
    switch (outcome) {
    case TASK_EXITED:
        return VAGUS_EXITED;
    case TASK_SIGNALLED:
        return VAGUS_SIGNALLED;
    case TASK_TIMED_OUT:
    case TASK_CPU_LIMIT:
        return VAGUS_TIMED_OUT;
    case TASK_OUT_OF_MEMORY:
        return VAGUS_OUT_OF_MEMORY;
    case TASK_NODE_LOST:
    case TASK_KILLS_WORKERS:
        return VAGUS_NODE_LOST;
    case TASK_CANCELLED:
        return VAGUS_CANCELLED;
    default:
        return VAGUS_OTHER_ENDING;
    }
}

struct vagus_event event_of_result(const struct client_result *result,
                                   char text[TASK_OUTCOME_TEXT_SIZE])
{
    return (struct vagus_event){.type = VAGUS_EVENT_RESULT,
                                .text = task_outcome_text(result->outcome, result->code, text),
                                .task = result->number,
                                .node = result->node,
                                .ending = ending_of(result->outcome),
                                .code = (int)result->code,
                                .seconds = result->seconds,
                                .peak_memory = result->peak_memory,
                                .gpu_seconds = result->gpu_seconds,
                                .peak_gpu_memory = result->peak_gpu_memory};
}
