#include "dispatcher/briefing.h"

#include <errno.h>
#include <stdio.h>
#include <utlist.h>

#include "base/link.h"
#include "dispatcher/attempt.h"
#include "dispatcher/fit.h"
#include "dispatcher/gang.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/settle.h"

static bool is_briefed(const struct stint *stint)
{
    return stint->node->link && stint->briefed == stint->node->connection;
}

bool briefing_is_complete(const struct stint *stint)
{
    return is_briefed(stint) && stint->ready;
}

void briefing_give(struct stint *stint)
{
    const struct job *job = stint->job;
    struct node *node = stint->node;

    if (is_briefed(stint))
        return;
    stint->briefed = node->connection;
    stint->ready = false;

    struct arena arena = {0};
    Pb__JobSpec *spec = held_describe(job->packed_spec, job->packed_size, &arena);
    if (spec)
        node->send(node->link, &(Pb__Brief){MESSAGE(brief), .job = job->id, .user = job->user->name,
                                            .output_quota = job->dispatcher->settings->output_quota,
                                            .spec = spec});
    else
        link_finish(node->link, "out of memory");
    arena_release(&arena);
}

static void stop_staging(struct stint *stint)
{
    if (stint->prev)
        DL_DELETE(stint->node->staging, stint);
    stint->prev = stint->next = NULL;
}

static void send_staged_part(struct stint *stint)
{
    struct job *job = stint->job;
    uint64_t left = held_staged_size(&job->spec) - stint->staged;
    uint32_t size = left < WIRE_CHUNK ? (uint32_t)left : WIRE_CHUNK;
    uint8_t bytes[WIRE_CHUNK];

    stop_staging(stint);
    if (spool_read(&job->spool, stint->staged, size, bytes) < 0) {
        lifecycle_stop(job, JOB_UNRUNNABLE, true, "the head cannot read the staged files: %s",
                       strerror(errno));
        return;
    }
    stint->node->send(stint->node->link, &(Pb__Files){MESSAGE(files), .token = job->spec.token,
                                                      .data = message_bytes(bytes, size)});
    stint->staged += size;
    if (size < left)
        DL_APPEND(stint->node->staging, stint);
}

void briefing_continue(struct node *node)
{
    while (node->staging && link_backlog(node->link) < WIRE_BACKLOG)
        send_staged_part(node->staging);
}

static int check_still_possible(const struct job *job, struct error *error)
{
    if (job->spec.kind == JOB_EVERYWHERE)
        return 0;
    if (fit_check_possible(job, true, error) < 0)
        return -1;
    return job->spec.kind == JOB_GANG && !job->started ? gang_check_possible(job, error) : 0;
}

static void leave_out(struct stint *stint, const char *why)
{
    struct job *job = stint->job;
    struct node *node = stint->node;
    struct error error;

    if (!stint->why_unfit) {
        stint->why_unfit = strndup(why, JOB_REASON_SIZE);
        job_notice(job, "%s is left out: %s", node->name, why);
    }
    stop_staging(stint);
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (attempt->job == job && attempt->state == ATTEMPT_SENT)
            settle_unstarted(attempt);
    }
    node_changed(node);
    if (check_still_possible(job, &error) < 0)
        lifecycle_stop(job, JOB_UNRUNNABLE, false, "%s", error.text);
}

void briefing_take_frame(struct node *node, const Pb__Frame *frame)
{
    bool prepared = frame->kind_case == PB__FRAME__KIND_PREPARED;
    struct job *job = jobs_find_token(node->dispatcher,
                                      prepared ? frame->prepared->token : frame->want_files->token);
    struct stint *stint = job && !job->ended ? stint_find(job, node) : NULL;

    /* A node gets the files of no job but those that it was asked to run. */
    if (!stint || !is_briefed(stint))
        return;
    if (prepared && !frame->prepared->why_unfit[0]) {
        stint->ready = true;
        node_changed(node);
    } else if (prepared) {
        leave_out(stint, frame->prepared->why_unfit);
    } else if (!stint->prev && held_staged_size(&job->spec) > 0) {
        stint->staged = 0;
        DL_APPEND(node->staging, stint);
        briefing_continue(node);
    }
}

void briefing_withdraw(struct job *job)
{
    STINTS_EACH (stint, job) {
        stop_staging(stint);
        if (is_briefed(stint))
            stint->node->send(stint->node->link,
                              &(Pb__Forget){MESSAGE(forget), .token = job->spec.token});
    }
}

void briefing_abandon(struct node *node)
{
    while (node->staging)
        stop_staging(node->staging);
}
