#include "slurm/slurm.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/offload.h"
#include "slurm/answers.h"
#include "slurm/poll.h"

/* After a slow answer, wait this many times as long as it took before asking slurmctld again. */
static const double REST_FACTOR = 4;

/* The pause before trying sacct again on a Slurm that keeps no accounts. */
static const double ACCOUNTS_PAUSE_SECONDS = 3600;

struct slurm {
    struct slurm_poll settings;
    double interval, next_sacct;
    struct event *timer;
    struct offload *asking, *answering;
    struct sql sql; /* the answering thread's */
    struct problems *problems;
    struct problem queue_problem, accounts_problem;
};

/* ---- Asking Slurm ---- */

struct round {
    struct slurm *slurm;
    struct slurm_poll poll;
};

static void run_round(void *round)
{
    slurm_poll_run(&((struct round *)round)->poll);
}

static void report(struct slurm *slurm, const struct slurm_poll *poll)
{
    if (poll->queue_failure.text[0]) {
        problem_raise(slurm->problems, &slurm->queue_problem, "Slurm's jobs are out of date: %s",
                      poll->queue_failure.text);
        return;
    }
    problem_clear(slurm->problems, &slurm->queue_problem, "Slurm's jobs are up to date again");
    if (poll->accounts_failure.text[0])
        problem_raise(slurm->problems, &slurm->accounts_problem,
                      "what Slurm's jobs have used is out of date: sacct: %s",
                      poll->accounts_failure.text);
    else
        problem_clear(slurm->problems, &slurm->accounts_problem, "sacct answers again");
}

static void on_round_done(void *context, bool ran)
{
    struct round *round = context;
    struct slurm *slurm = round->slurm;

    if (ran) {
        report(slurm, &round->poll);
        slurm->settings.period = round->poll.period;
        if (!round->poll.asks_sacct && slurm->next_sacct <= clock_monotonic())
            slurm->next_sacct = clock_monotonic() + ACCOUNTS_PAUSE_SECONDS;
        loop_after(slurm->timer, fmax(slurm->interval, REST_FACTOR * round->poll.queue_seconds));
    }
    free(round);
}

static void on_timer(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct slurm *slurm = context;
    struct round *round = malloc(sizeof *round);

    if (round) {
        *round = (struct round){slurm, slurm->settings};
        round->poll.asks_sacct = slurm->next_sacct <= clock_monotonic();
    }
    if (round && offload_submit(slurm->asking, run_round, on_round_done, round) == 0)
        return;
    free(round);
    loop_after(slurm->timer, slurm->interval);
}

/* ---- Answering ---- */

struct call {
    struct slurm *slurm;
    json_t *question, *answer;
    int code;
    struct error error;
    view_answered *done;
    void *context;
};

static void run_call(void *context)
{
    struct call *call = context;
    struct sql *sql = &call->slurm->sql;

    if (!sql->database)
        ledger_open(sql, call->slurm->settings.folder);
    sql_script(sql, "BEGIN");
    call->answer = answer_question(sql, call->question, &call->error);
    call->code = errno;
    if (sql_finish(sql, &call->error) == 0)
        return;
    error_prefix(&call->error, "cannot read %s/" LEDGER_FILE ": ", call->slurm->settings.folder);
    call->code = EIO;
    json_decref(call->answer);
    call->answer = NULL;
    sql_close(sql);
}

static void on_call_done(void *context, bool ran)
{
    struct call *call = context;

    call->done(call->context, call->answer, ran ? call->code : EAGAIN,
               ran ? call->error.text : "gmetad is stopping");
    json_decref(call->question);
    free(call);
}

int slurm_ask(struct slurm *slurm, json_t *question, view_answered *done, void *context)
{
    struct call *call = malloc(sizeof *call);

    if (call)
        *call =
            (struct call){.slurm = slurm, .question = question, .done = done, .context = context};
    if (!call || offload_submit(slurm->answering, run_call, on_call_done, call) < 0) {
        free(call);
        return -1;
    }
    json_incref(question);
    return 0;
}

/* ---- Starting and stopping ---- */

struct slurm *slurm_create(struct event_base *base, const struct config *config,
                           struct problems *problems)
{
    struct slurm *slurm = calloc(1, sizeof *slurm);

    if (!slurm)
        return NULL;
    snprintf(slurm->settings.folder, PATH_MAX, "%s", config->journal_dir);
    if (config->slurm.programs)
        snprintf(slurm->settings.programs, PATH_MAX, "%s/", config->slurm.programs);
    slurm->settings.keep_seconds = (int64_t)config->slurm.keep_seconds;
    slurm->settings.period = SLURM_LONGEST_PERIOD;
    slurm->interval = config->slurm.interval;
    slurm->problems = problems;
    slurm->asking = offload_create(base, 1);
    slurm->answering = offload_create(base, 1);
    slurm->timer = evtimer_new(base, on_timer, slurm);
    if (!slurm->asking || !slurm->answering || !slurm->timer) {
        slurm_destroy(slurm);
        return NULL;
    }
    loop_after(slurm->timer, 0);
    return slurm;
}

void slurm_destroy(struct slurm *slurm)
{
    if (!slurm)
        return;
    offload_abandon(slurm->asking);
    offload_destroy(slurm->answering);
    sql_close(&slurm->sql);
    loop_free_event(slurm->timer);
    problem_forget(slurm->problems, &slurm->queue_problem);
    problem_forget(slurm->problems, &slurm->accounts_problem);
    free(slurm);
}
