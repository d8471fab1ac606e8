#include "dispatcher/store/snapshot.h"

enum { TASKS_PER_EVENT = 256 };

struct snapshot {
    const struct job *job;
    snapshot_visitor *visit;
    void *context;
    int status;
};

static void give(struct snapshot *snapshot, Pb__Event event, const void *message)
{
    event.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__event__descriptor);
    event.job = snapshot->job->id;
    message_enclose(&event, message);
    if (snapshot->status == 0)
        snapshot->status = snapshot->visit(snapshot->context, &event);
}

static void give_submitted(struct snapshot *snapshot)
{
    const struct job *job = snapshot->job;
    struct arena arena = {0};
    Pb__JobSpec *spec = job_spec(job, &arena);

    if (!spec)
        snapshot->status = -1;
    give(snapshot, (Pb__Event){.time = job->submitted},
         &(Pb__Submitted){MESSAGE(submitted), .user = job->user->name, .spec = spec,
                          .by_admin = job->terms.by_admin,
                          .failed_predecessor = job->failed_predecessor,
                          .predecessor_state = job->predecessor_state});
    arena_release(&arena);
}

static void give_input(struct snapshot *snapshot)
{
    const struct job *job = snapshot->job;
    Pb__Task tasks[TASKS_PER_EVENT], *pointers[TASKS_PER_EVENT];

    for (uint32_t first = 0, count; first < job->tasks.count; first += count) {
        for (count = 0; count < TASKS_PER_EVENT && first + count < job->tasks.count; count++) {
            tasks[count] = (Pb__Task){
                MESSAGE(task), .number = tasks_at(&job->tasks, first + count)->number,
                .arguments = message_of_strings(tasks_arguments(&job->tasks, first + count))};
            pointers[count] = &tasks[count];
        }
        give(snapshot, (Pb__Event){0},
             &(Pb__Tasks){MESSAGE(tasks), .first = first, .n_tasks = count, .tasks = pointers});
    }
    if (job->input != INPUT_OPEN)
        give(snapshot, (Pb__Event){0},
             &(Pb__InputClosed){MESSAGE(input_closed), .tasks = job->tasks.count,
                                .cut_short = job->input == INPUT_CUT_SHORT});
}

static void give_tally(struct snapshot *snapshot, const struct tally *tally)
{
    Pb__Event on_node = {.node = tally->node->name};
    Pb__NodeInfo info = {MESSAGE(node_info), .slots = tally->slots};

    give(snapshot, on_node, &(Pb__NodeJoined){MESSAGE(node_joined), .info = &info});
    give(snapshot, on_node, &(Pb__Prepared){MESSAGE(prepared)});
    ARRAY_EACH (sample, &tally->samples) {
        on_node.time = sample->time;
        give(snapshot, on_node,
             &(Pb__LoadSample){MESSAGE(load_sample), .weight = sample->weight,
                               .foreign = sample->foreign, .used = sample->used,
                               .slots = tally->slots});
    }
}

static void give_unjournalled(struct snapshot *snapshot)
{
    const struct job *job = snapshot->job;

    TALLIES_EACH (tally, &job->tallies)
        if (tally->why_unfit)
            give(snapshot, (Pb__Event){.node = tally->node->name},
                 &(Pb__Prepared){MESSAGE(prepared), .why_unfit = tally->why_unfit});
    STRING_LIST_EACH (text, job_notices(job))
        give(snapshot, (Pb__Event){0}, &(Pb__Notice){MESSAGE(notice), .text = text});
    if (job->farm)
        give(snapshot, (Pb__Event){0}, job->farm->latest);
}

static void give_what_it_said(struct snapshot *snapshot)
{
    const struct job *job = snapshot->job;

    ARRAY_EACH (extent, &job->tasks.extents)
        if (!extent->discarded)
            give(snapshot, (Pb__Event){.node = extent->node->name, .attempt = extent->attempt},
                 &(Pb__Spooled){MESSAGE(spooled), .stream = extent->stream,
                                .offset = extent->offset, .size = extent->size,
                                .place = extent->place, .index = extent->index});
    give_unjournalled(snapshot);
    if (job->reason)
        give(snapshot, (Pb__Event){0},
             &(Pb__Stopped){MESSAGE(stopped), .verdict = job->verdict, .reason = job->reason});
}

int snapshot_outline(const struct job *job, snapshot_visitor *visit, void *context)
{
    struct snapshot snapshot = {job, visit, context, 0};

    give_submitted(&snapshot);
    give_input(&snapshot);
    TALLIES_EACH (tally, &job->tallies)
        give_tally(&snapshot, tally);
    give_what_it_said(&snapshot);
    return snapshot.status;
}

int snapshot_record(const struct job *job, const struct record *record, snapshot_visitor *visit,
                    void *context)
{
    struct snapshot snapshot = {job, visit, context, 0};
    Pb__Placement placement = placement_message(record->placement);
    Pb__RankEnded rank;
    struct use_message use;

    give(&snapshot,
         (Pb__Event){.node = record->node ? record->node->name : NULL, .attempt = record->attempt},
         &(Pb__Record){MESSAGE(record), .index = record->index, .start = record->start,
                       .seconds = record->seconds, .outcome = record->outcome, .code = record->code,
                       .kind = record->kind, .move_cause = record->move_cause,
                       .placement = &placement, .share = record->share,
                       .without_slot = record->share == 0,
                       .use = use_message(&record->use, record->curve, &use),
                       .rank = rank_end_message(record->rank, &rank), .place = record->place,
                       .output_size = record->sizes[0], .errors_size = record->sizes[1]});
    return snapshot.status;
}

int snapshot_unjournalled(const struct job *job, snapshot_visitor *visit, void *context)
{
    struct snapshot snapshot = {job, visit, context, 0};

    give_unjournalled(&snapshot);
    return snapshot.status;
}

int snapshot_ending(const struct job *job, snapshot_visitor *visit, void *context)
{
    struct snapshot snapshot = {job, visit, context, 0};

    give(&snapshot, (Pb__Event){.time = job->ended},
         &(Pb__JobEnded){MESSAGE(job_ended), .succeeded = job->tasks.succeeded,
                         .failed = job->tasks.failed, .time_limit = job->last_time_limit,
                         .started = job->started});
    return snapshot.status;
}
