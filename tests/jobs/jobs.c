/* Usage: jobs SCENARIO */
#include <poll.h>
#include <stdbool.h>
#include <unistd.h>

#include "check.h"

#define HELD "until [ -e go ]; do sleep 0.05; done"

static struct vagus_job *submit_with(struct vagus_client *client, const char *command,
                                     const char *name, const char *value)
{
    struct vagus_options *options = vagus_options_create();

    CHECK(vagus_options_add(options, name, value) == 0);

    struct vagus_job *job = vagus_submit(client, command, NULL, options);
    vagus_options_destroy(options);
    CHECK(job);
    return job;
}

static void check_stream(struct vagus_job *job, enum vagus_stream stream, const char *expected)
{
    size_t size;
    char *text = vagus_job_read(job, stream, &size);

    CHECK(text && size == strlen(expected) && strcmp(text, expected) == 0);
    free(text);
}

static void one_by_one(struct vagus_client *client)
{
    struct vagus_job *job = vagus_submit(client, "echo {} $WORD; umask; echo oh >&2", NULL, NULL);
    struct vagus_job *held = submit_with(client, HELD, "name", "held");

    CHECK(vagus_job_wait(job, VAGUS_FOREVER) == VAGUS_JOB_DONE);
    check_stream(job, VAGUS_STDOUT, "{} given\n0027\n");
    check_stream(vagus_attach(client, vagus_job_id(job, VAGUS_FOREVER)), VAGUS_STDERR, "oh\n");
    CHECK_FAILS(vagus_job_wait(held, 0.05) < 0, ETIMEDOUT, "did not end");
    CHECK(vagus_job_cancel(held) == 0 &&
          vagus_job_wait(held, VAGUS_FOREVER) == VAGUS_JOB_CANCELLED);
    CHECK(vagus_job_wait(vagus_submit(client, "false", NULL, NULL), VAGUS_FOREVER) ==
          VAGUS_JOB_FAILED);
}

static void refusals(struct vagus_client *client)
{
    struct vagus_options *options = vagus_options_create();
    struct vagus_job *wide = submit_with(client, "true", "cpus", "99");
    struct vagus_job *fine = vagus_submit(client, "true", NULL, NULL);

    CHECK_FAILS(vagus_options_add(options, "memory", "1G") < 0, EINVAL, "no option \"memory\"");
    CHECK_FAILS(vagus_options_add(options, "mem", "4000") < 0, EINVAL, "give a unit");
    CHECK_FAILS(vagus_options_add(options, "mem", NULL) < 0, EINVAL, "needs a value");
    CHECK_FAILS(!vagus_submit(client, "", NULL, options), EINVAL, "needs a command");
    CHECK_FAILS(vagus_job_id(wide, VAGUS_FOREVER) < 0, ENODEV, "no node can run");
    CHECK_FAILS(vagus_job_wait(vagus_attach(client, 999999), VAGUS_FOREVER) < 0, ENOENT,
                "no job 999999");
    CHECK(vagus_job_wait(fine, VAGUS_FOREVER) == VAGUS_JOB_DONE);
    CHECK_FAILS(!vagus_query(client, "{\"op\": \"nonsense\"}"), EINVAL, "nonsense");
    vagus_options_destroy(options);
}

/* As an event loop would. */
static const struct vagus_event *await_event(struct vagus_client *client)
{
    const struct vagus_event *event;
    int status;

    while ((status = vagus_next_event(client, 0, &event)) < 0) {
        CHECK(errno == ETIMEDOUT);
        CHECK(poll(&(struct pollfd){vagus_client_descriptor(client), POLLIN, 0}, 1, 60000) == 1);
    }
    return status > 0 ? event : NULL;
}

static void results(struct vagus_client *client)
{
    const char *const arguments[] = {"exit 3", "kill $$", "sleep 60", "echo 'a b'", NULL};
    struct vagus_options *options = vagus_options_create();

    CHECK(vagus_options_add(options, "timeout", "2") == 0);
    CHECK(vagus_job_watch(vagus_submit(client, "eval {}", arguments, options),
                          VAGUS_WATCH_OUTPUT) == 0);
    vagus_options_destroy(options);
    for (const struct vagus_event *event; (event = await_event(client));)
        if (event->type == VAGUS_EVENT_RESULT)
            printf("%d: ending %d, %s\n", (int)event->task, event->ending, event->text);
        else if (event->type == VAGUS_EVENT_OUTPUT)
            printf("%d: printed %.*s", (int)event->task, (int)event->size,
                   (const char *)event->data);
        else if (event->type == VAGUS_EVENT_ENDED)
            printf("ended in %d\n", event->state);
}

struct seen {
    int stored, results, ended;
    size_t bytes;
};

static void note(const struct vagus_event *event)
{
    struct seen *seen = event->job ? vagus_job_context(event->job) : NULL;

    CHECK(event->type != VAGUS_EVENT_ERROR);
    if (!seen)
        return;
    seen->stored += event->type == VAGUS_EVENT_STORED;
    seen->results += event->type == VAGUS_EVENT_RESULT;
    seen->ended += event->type == VAGUS_EVENT_ENDED && event->state == VAGUS_JOB_DONE;
    seen->bytes += event->size;
}

/* The test restarts the dispatcher once it has read the line. */
static void across_a_restart(struct vagus_client *client)
{
    enum { JOBS = 200, BYTES = 50000 };
    static struct seen seen[JOBS];

    for (int i = 0; i < JOBS; i++) {
        if (i == JOBS / 2) {
            while (seen[0].bytes < BYTES)
                note(await_event(client));
            CHECK(puts("half") >= 0 && fflush(stdout) == 0 && getchar() == '\n');
        }

        struct vagus_job *job = vagus_submit(client, "head -c 50000 /dev/zero; " HELD, NULL, NULL);
        vagus_job_set_context(job, &seen[i]);
        CHECK(vagus_job_watch(job, VAGUS_WATCH_OUTPUT) == 0);
    }
    for (const struct vagus_event *event; (event = await_event(client));)
        note(event);
    for (int i = 0; i < JOBS; i++)
        CHECK(seen[i].stored == 1 && seen[i].results == 1 && seen[i].ended == 1 &&
              seen[i].bytes == BYTES);
}

static int count_job(const struct vagus_job_info *job, void *context)
{
    CHECK(job->state == VAGUS_JOB_WAITING && job->tasks == 1 && job->submitted > 0 &&
          job->started == 0);
    ++*(int *)context;
    return 0;
}

static void thousands(struct vagus_client *client)
{
    enum { JOBS = 5000 };
    struct vagus_options *options = vagus_options_create();
    int stored = 0, listed = 0, others = 0;

    CHECK(vagus_options_add(options, "hold", NULL) == 0 &&
          vagus_options_add(options, "name", "many") == 0);
    for (int i = 0; i < JOBS; i++)
        CHECK(vagus_submit(client, "true", NULL, options));
    vagus_options_destroy(options);
    for (const struct vagus_event *event; (event = await_event(client)); stored++) {
        CHECK(event->type == VAGUS_EVENT_STORED && vagus_job_id(event->job, 0) == stored + 1);
        vagus_job_release(event->job);
    }
    CHECK(stored == JOBS && vagus_list_jobs(client, "many", 0, count_job, &listed) == 0 &&
          listed == JOBS);
    CHECK(vagus_list_jobs(client, "other", VAGUS_LIST_ENDED, count_job, &others) == 0 &&
          others == 0);
}

static void files(struct vagus_client *client)
{
    struct vagus_options *options = vagus_options_create();
    struct vagus_job *jobs[2];

    CHECK(vagus_options_add(options, "trc", "{}.out") == 0 &&
          vagus_options_add(options, "stage", "tool") == 0);
    for (int i = 0; i < 2; i++) {
        jobs[i] = vagus_submit(client, "cat tool {} | cksum >{}.out",
                               (const char *[]){i ? "second" : "first", NULL}, options);
        CHECK(vagus_job_watch(jobs[i], 0) == 0);
    }
    vagus_options_destroy(options);
    CHECK(vagus_job_wait(jobs[1], VAGUS_FOREVER) == VAGUS_JOB_DONE &&
          vagus_job_wait(jobs[0], VAGUS_FOREVER) == VAGUS_JOB_DONE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(struct vagus_client *client);
    } scenarios[] = {{"one-by-one", one_by_one},    {"refusals", refusals},   {"results", results},
                     {"restart", across_a_restart}, {"thousands", thousands}, {"files", files}};
    struct vagus_client *client = vagus_connect(NULL);
    bool ran = false;

    CHECK(client && argc == 2);
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run(client);
            ran = true;
        }
    vagus_disconnect(client);
    return !ran;
}
