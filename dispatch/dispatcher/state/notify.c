#include "dispatcher/state/notify.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "dispatcher/state/environment.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/state/submission.h"

enum { LONGEST_SECONDS = 300, MAIL_RETRIES = 2 };

/* If it ran before the journal had it, a crash would have it run again. */
static const double SECONDS_TO_STORE = 0.25;

/* Far from the tokens of other jobs, even where a client counts those up. */
static const uint64_t TOKEN_STEP = 0x9e3779b97f4a7c15;

static const char MAIL_SCRIPT[] = "#!/bin/sh\n"
                                  "PATH=$PATH:/usr/sbin:/usr/lib\n"
                                  "printf '%s' \"$1\" | sendmail -i -t\n";

static const char COMMAND_SCRIPT[] =
    "#!/bin/sh\n"
    "export VAGUS_NOTIFY_JOB=\"$2\" VAGUS_NOTIFY_NAME=\"$3\" VAGUS_NOTIFY_STATE=\"$4\" "
    "VAGUS_NOTIFY_TEXT=\"$5\"\n"
    "exec /bin/sh -c \"$1\"\n";

struct news {
    struct job *job;
    enum job_state state;
    char text[JOB_REASON_SIZE + 256];
};

static const char *verb_of(enum job_state state)
{
    static const char *const verbs[] = {[JOB_RUNNING] = "has begun",
                                        [JOB_DONE] = "is done",
                                        [JOB_FAILED] = "failed",
                                        [JOB_CANCELLED] = "was cancelled",
                                        [JOB_UNRUNNABLE] = "cannot run"};

    return verbs[state];
}

static void describe(struct news *news)
{
    const struct job *job = news->job;
    const char *reason = news->state == JOB_RUNNING ? "" : job_reason(job);
    const struct tasks *tasks = &job->tasks;
    char counts[128] = "", cancelled[32] = "";

    if (tasks_cancelled(tasks) > 0)
        snprintf(cancelled, sizeof cancelled, " %u cancelled,", tasks_cancelled(tasks));
    if (news->state != JOB_RUNNING)
        snprintf(counts, sizeof counts, " Tasks: %u succeeded, %u failed,%s %u not run.",
                 tasks->shown_succeeded, tasks->shown_failed, cancelled, job_waiting(job));
    snprintf(news->text, sizeof news->text, "Job %" PRIu64 " (%s) %s%s%s.%s", job->id, job->name,
             verb_of(news->state), reason[0] ? ": " : "", reason, counts);
}

/* The same news has the same token, so a crash halfway does not bring it twice. */
static void submit(const struct news *news, Pb__JobSpec spec, struct pack *arguments)
{
    struct job *job = news->job;
    struct state *state = job->state;
    uint64_t which = 1 + (news->state == JOB_RUNNING) + 2 * (spec.script == MAIL_SCRIPT);
    char name[JOB_NAME_SIZE];

    snprintf(name, sizeof name, "notify-%" PRIu64, job->id);
    spec.token = (job->token + which * TOKEN_STEP) | 1;
    spec.kind = JOB_BATCH;
    spec.flags = JOB_LITERAL | JOB_LIVE;
    spec.name = spec.command = name;
    spec.priority = JOB_MAX_PRIORITY;
    spec.timeout = LONGEST_SECONDS;
    spec.begin = (uint32_t)ceil(state->time + SECONDS_TO_STORE);
    if (job->environment)
        spec.environment = message_bytes(job->environment->variables, job->environment->size);

    struct job *messenger = jobs_find_token(state, spec.token);
    if (!messenger)
        messenger = submission_enter(
            state, state->jobs.last_id + 1,
            (Pb__Submitted){MESSAGE(submitted), .user = job->user->name, .spec = &spec});
    if (messenger && messenger->user == job->user && state_check(state, !arguments->failed)) {
        Pb__Task *task = &(Pb__Task){MESSAGE(task), .number = 1,
                                     .arguments = message_of_strings(string_list_of(arguments))};

        job_emit(messenger, &(Pb__Tasks){MESSAGE(tasks), .n_tasks = 1, .tasks = &task});
        settle_close_input(messenger, false);
    }
    pack_release(arguments);
}

static void send_mail(const struct news *news, const Pb__JobSpec *spec)
{
    const struct job *job = news->job;
    struct pack mail = {0};
    char name[JOB_NAME_SIZE];

    /* A header is one line of ASCII. */
    snprintf(name, sizeof name, "%s", job->name);
    for (char *byte = name; *byte; byte++)
        if (*byte < ' ' || *byte > '~')
            *byte = '?';
    pack_format(&mail,
                "To: %s\nSubject: Vagus job %" PRIu64 " (%s) %s\nAuto-Submitted: auto-generated\n"
                "MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n"
                "Content-Transfer-Encoding: 8bit\n\n%s\n\n`vagus jobs %" PRIu64 "` has more.\n",
                spec->notify->mail, job->id, name, verb_of(news->state), news->text, job->id);
    submit(news,
           (Pb__JobSpec){MESSAGE(job_spec), .script = MAIL_SCRIPT, .folder = "/",
                         .umask = spec->umask, .retries = MAIL_RETRIES},
           &mail);
}

static void run_command(const struct news *news, const Pb__JobSpec *spec)
{
    struct pack arguments = {0};

    string_list_add(&arguments, spec->notify->command);
    pack_format(&arguments, "%" PRIu64, news->job->id);
    string_list_add(&arguments, news->job->name);
    string_list_add(&arguments, job_state_name(news->state));
    string_list_add(&arguments, news->text);
    submit(news,
           (Pb__JobSpec){MESSAGE(job_spec), .script = COMMAND_SCRIPT, .folder = spec->folder,
                         .umask = spec->umask},
           &arguments);
}

static void notify(struct job *job, enum job_state state, unsigned settled)
{
    struct arena arena = {0};
    const Pb__JobSpec *spec = job_spec(job, &arena);
    struct news news = {.job = job, .state = state};

    describe(&news);
    if (state_check(job->state, spec) && spec->notify->mail[0])
        send_mail(&news, spec);
    if (spec && spec->notify->command[0])
        run_command(&news, spec);
    job_emit(job, &(Pb__Notified){MESSAGE(notified), .on = settled});
    arena_release(&arena);
}

static bool is_due(const struct job *job, unsigned on)
{
    return job->terms.notify & ~job->notified & on;
}

bool notify_begin_is_due(const struct job *job)
{
    return is_due(job, NOTIFY_BEGIN) && job->started > 0;
}

void notify_begin(struct job *job)
{
    notify(job, JOB_RUNNING, NOTIFY_BEGIN);
}

void notify_end(struct job *job)
{
    enum job_state verdict = job_verdict(job);
    bool failed = verdict == JOB_FAILED || verdict == JOB_UNRUNNABLE;

    if (is_due(job, NOTIFY_END | (failed ? NOTIFY_FAIL : 0)))
        notify(job, verdict, NOTIFY_ALL);
}
