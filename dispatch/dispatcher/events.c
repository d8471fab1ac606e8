#include "dispatcher/events.h"

#include "dispatcher/store.h"

static struct pack *begin(struct job *job, enum event_type type)
{
    return store_begin(job->dispatcher->store, type, job);
}

static void end(const struct job *job)
{
    store_end(job->dispatcher->store);
}

static void pack_reason(struct pack *out, struct policy_reason reason)
{
    pack_double(out, reason.weight);
    pack_u8(out, reason.cause);
    pack_u8(out, reason.blind);
}

void event_counters(struct dispatcher *dispatcher)
{
    struct pack *out = store_begin(dispatcher->store, EVENT_COUNTERS, NULL);

    pack_u64(out, dispatcher->jobs.last_id);
    pack_u64(out, dispatcher->last_attempt);
    store_end(dispatcher->store);
}

void event_node(const struct node *node)
{
    struct pack *out = store_begin(node->dispatcher->store, EVENT_NODE, NULL);

    pack_string(out, node->name);
    pack_u8(out, node->listed && (node->link || node->absence != NODE_LEFT));
    pack_u8(out, node->drained);
    pack_string(out, node->why_drained);
    pack_u8(out, node->revoked);
    pack_bytes(out, node->packed_hello.data, node->packed_hello.size);
    store_end(node->dispatcher->store);
}

void event_standing_facts(struct dispatcher *dispatcher)
{
    event_counters(dispatcher);
    NODES_EACH (node, dispatcher)
        if (node->listed || node->drained || node->revoked)
            event_node(node);
}

void event_submitted(struct job *job)
{
    struct pack *out = begin(job, EVENT_SUBMITTED);

    pack_string(out, job->user->name);
    pack_double(out, job->submitted);
    pack_bytes(out, job->packed_spec, job->packed_size);
    end(job);
}

void event_tasks_added(struct job *job, uint32_t first)
{
    struct pack *out = begin(job, EVENT_TASKS);

    pack_u32(out, first);
    pack_u32(out, job->tasks.count - first);
    for (uint32_t index = first; index < job->tasks.count; index++) {
        struct string_list arguments = tasks_arguments(&job->tasks, index);

        pack_u32(out, tasks_at(&job->tasks, index)->number);
        string_list_pack(out, arguments);
    }
    end(job);
}

void event_input_closed(struct job *job)
{
    struct pack *out = begin(job, EVENT_INPUT_CLOSED);

    pack_u32(out, job->tasks.count);
    pack_u8(out, job->input_cut_short);
    end(job);
}

void event_attempt_started(struct attempt *attempt)
{
    struct pack *out = begin(attempt->job, EVENT_STARTED);

    pack_u64(out, attempt->id);
    pack_u32(out, attempt->index);
    pack_string(out, attempt->node->name);
    pack_u32(out, attempt->slots);
    pack_double(out, attempt->start);
    pack_reason(out, attempt->reason);
    pack_u8(out, attempt->aborted);
    pack_bytes(out, attempt->variables.data, attempt->variables.size);
    end(attempt->job);
    attempt->journalled = true;
}

void event_attempt_dropped(const struct attempt *attempt)
{
    pack_u64(begin(attempt->job, EVENT_DROPPED), attempt->id);
    end(attempt->job);
}

void event_output(struct job *job, const struct extent *extent)
{
    struct pack *out = begin(job, EVENT_OUTPUT);

    pack_u64(out, extent->attempt);
    pack_u8(out, extent->stream);
    pack_u64(out, extent->offset);
    pack_u32(out, extent->size);
    pack_u64(out, extent->output);
    end(job);
}

void event_record(struct job *job, const struct record *record)
{
    struct pack *out = begin(job, EVENT_RECORD);

    pack_u64(out, record->attempt);
    pack_u32(out, record->index);
    pack_string(out, nodes_name(job->dispatcher, record->node));
    pack_double(out, record->start);
    pack_double(out, record->seconds);
    pack_u8(out, record->outcome);
    pack_u32(out, record->code);
    pack_u8(out, record->standing);
    pack_reason(out, record->reason);
    pack_u64(out, record->output);
    pack_u64(out, record->sizes[0]);
    pack_u64(out, record->sizes[1]);
    end(job);
}

void event_stopped(struct job *job)
{
    struct pack *out = begin(job, EVENT_STOPPED);

    pack_u8(out, job->verdict);
    pack_u8(out, job->aborting);
    pack_string(out, job->reason);
    end(job);
}

void event_ended(struct job *job)
{
    struct pack *out = begin(job, EVENT_ENDED);

    pack_double(out, job->ended);
    pack_u32(out, job->tasks.succeeded);
    pack_u32(out, job->tasks.failed);
    end(job);
}

void event_forgotten(const struct job *job)
{
    pack_u64(store_begin(job->dispatcher->store, EVENT_FORGOTTEN, NULL), job->id);
    end(job);
}
