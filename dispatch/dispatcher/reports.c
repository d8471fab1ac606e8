#include "dispatcher/reports.h"

#include <errno.h>

#include "control/control.h"
#include "dispatcher/events.h"
#include "dispatcher/settle.h"
#include "dispatcher/watch.h"

static bool is_live(const struct attempt *attempt)
{
    return attempt->job->spec.flags & JOB_LIVE;
}

static int reserve(struct job *job, uint64_t size, uint64_t *offset)
{
    uint64_t quota = job->dispatcher->settings->output_quota + held_staged_size(&job->spec);

    return spool_reserve(&job->spool, size, quota, offset);
}

static void lose_output(struct attempt *attempt, int cause)
{
    attempt->end.outcome = TASK_OUTPUT_LOST;
    attempt->end.code = (uint32_t)cause;
    if (!is_live(attempt))
        attempt->received[0] = attempt->received[1] = 0;
    settle_finished(attempt);
}

static void settle_if_whole(struct attempt *attempt)
{
    if (attempt->received[0] == attempt->end.sizes[0] &&
        attempt->received[1] == attempt->end.sizes[1])
        settle_finished(attempt);
}

static void take_finished(struct attempt *attempt, const struct wire_finished *end)
{
    struct job *job = attempt->job;

    if (attempt->state == ATTEMPT_COLLECTING)
        return; /* said again on a new connection */
    attempt->state = ATTEMPT_COLLECTING;
    attempt->end = *end;
    if (attempt->run && task_succeeded(end->outcome, end->code))
        policy_end(job->policy, attempt->run, end->seconds, end->cpu_seconds,
                   &attempt->node->speed);
    else if (attempt->run)
        policy_lose(job->policy, attempt->run);
    attempt->run = NULL;
    attempt_vacate(attempt);

    if (attempt->output_failure)
        lose_output(attempt, attempt->output_failure);
    else if (is_live(attempt) || !settle_would_count(attempt))
        settle_finished(attempt);
    else if (reserve(job, end->sizes[0] + end->sizes[1], &attempt->output) < 0)
        lose_output(attempt, errno);
    else
        settle_if_whole(attempt);
}

static void take_live_output(struct attempt *attempt, int stream, const uint8_t *bytes, size_t size)
{
    struct job *job = attempt->job;
    struct extent extent = {.attempt = attempt->id,
                            .offset = attempt->received[stream],
                            .size = (uint32_t)size,
                            .index = attempt->index,
                            .node = attempt->node->index,
                            .stream = (uint8_t)stream};

    if (attempt->output_failure)
        return;
    if (reserve(job, size, &extent.output) < 0 ||
        spool_write(&job->spool, extent.output, bytes, size) < 0 ||
        tasks_add_extent(&job->tasks, &extent) < 0) {
        attempt->output_failure = errno;
        attempt->node->send(attempt->node->link,
                            &(Pb__Abort){MESSAGE(abort), .attempt = attempt->id});
        return;
    }
    attempt->received[stream] += size;
    event_output(job, &extent);
    watch_wake(job);
}

static int take_output(struct attempt *attempt, const Pb__Printed *printed)
{
    int stream = (int)printed->stream;
    size_t size = printed->data.len;
    const uint8_t *bytes = printed->data.data;

    if (printed->stream > STREAM_ERRORS || size > WIRE_CHUNK)
        return -1;
    if (size == 0)
        return 0;
    if (is_live(attempt)) {
        take_live_output(attempt, stream, bytes, size);
        return 0;
    }
    if (attempt->received[stream] + size > attempt->end.sizes[stream])
        return -1;

    uint64_t start = attempt->output + (stream == STREAM_ERRORS ? attempt->end.sizes[0] : 0);
    if (spool_write(&attempt->job->spool, start + attempt->received[stream], bytes, size) < 0) {
        lose_output(attempt, errno);
        return 0;
    }
    attempt->received[stream] += size;
    settle_if_whole(attempt);
    return 0;
}

int reports_take_frame(struct node *node, const Pb__Frame *frame)
{
    Pb__Frame__KindCase kind = frame->kind_case;
    uint64_t id = kind == PB__FRAME__KIND_STARTED    ? frame->started->attempt
                  : kind == PB__FRAME__KIND_FINISHED ? frame->finished->attempt
                  : kind == PB__FRAME__KIND_PRINTED  ? frame->printed->attempt
                                                     : frame->returned->attempt;
    struct attempt *attempt = attempts_find(node->dispatcher, id);

    if (!attempt || attempt->node != node)
        return 0;
    if (kind == PB__FRAME__KIND_STARTED) {
        if (!wire_started_is_sound(frame->started))
            return -1;
        attempt_note_start(attempt, frame->started->pid, frame->started->age);
    } else if (kind == PB__FRAME__KIND_FINISHED) {
        const Pb__Finished *end = frame->finished;

        if (!wire_finished_is_sound(end))
            return -1;
        take_finished(attempt, &(struct wire_finished){id,
                                                       end->outcome,
                                                       end->code,
                                                       end->seconds,
                                                       end->cpu_seconds,
                                                       {end->output_size, end->errors_size}});
    } else if (kind == PB__FRAME__KIND_PRINTED) {
        return take_output(attempt, frame->printed);
    } else if (attempt->state == ATTEMPT_SENT) {
        settle_unstarted(attempt);
    }
    return 0;
}
