#include "dispatcher/plan/allocation.h"

#include <sys/param.h>

#include "control/job/wrapping.h"
#include "dispatcher/state/settle.h"

void allocation_describe(const struct job *job, const gang_shares *shares, struct pack *variables)
{
    struct arena arena = {0};
    const Pb__JobSpec *spec = job_spec(job, &arena);
    unsigned ranks_a_task = spec ? job->needs->slots / MAX(job_spec_step_cpus(spec), 1) : 1;

    arena_release(&arena);
    pack_format(variables, WRAPPING_NETWORK "=%s", shares->items[0].node->info->network);
    pack_format(variables, WRAPPING_PLACES "=");
    ARRAY_EACH (share, shares) {
        variables->size -= !variables->failed;
        pack_format(variables, "%s%s/%s/%u", share == shares->items ? "" : ",", share->node->name,
                    share->node->info->address, share->tasks * ranks_a_task);
    }
}

bool allocation_is_over(const struct job *job)
{
    return job->terms.flags & JOB_ALLOCATION && !job_is_stopped(job) && job->attempts &&
           job->tasks.succeeded + job->tasks.failed > 0;
}

void allocation_end(struct job *job)
{
    const struct tasks *tasks = &job->tasks;

    if (tasks_at(tasks, 0)->done) {
        settle_stop(job, tasks_has_succeeded(tasks, 0) ? JOB_DONE : JOB_FAILED, true, "%s", "");
        return;
    }

    const struct record *lost = &tasks->records.items[tasks->records.count - 1];
    settle_stop(job, JOB_FAILED, true, "it lost its slots on %s",
                lost->node ? lost->node->name : "a node");
}
