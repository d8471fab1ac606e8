/* vagus retry: a new job, of the tasks of an ended one that did not succeed. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "follow/enqueue.h"
#include "request/options.h"

extern const struct command command_retry;

enum { PATIENCE = 60 };
enum { OPTION_WAIT = 512 };

static const struct option options[] = {
    SCHEDULING_OPTIONS,
    REQUEST_OPTIONS,
    {"wait", no_argument, NULL, OPTION_WAIT},
    {0},
};

static const char letters[] = SCHEDULING_LETTERS REQUEST_LETTERS;

struct retry {
    struct ask ask;
    uint64_t job;
    struct client *earlier; /* whose description the request points into */
    struct job_request request;
    struct pack tasks; /* the number and the arguments of each */
    struct unpack unsent;
    bool waits;
};

static int next_option(int argc, char **argv)
{
    return command_next_option(&command_retry, argc, argv, letters, options);
}

/* An administrator may read any job, but must not run another user's commands by mistake. */
static int check_job(const json_t *listed, uint64_t job, struct error *error)
{
    const char *kind = json_get_text(listed, "kind"), *user = json_get_text(listed, "user");

    if (strcmp(user, user_own_name()) != 0)
        return error_set(error, EACCES, "job %" PRIu64 " belongs to %s", job, user);
    if (strcmp(kind, "run") != 0 && strcmp(kind, "batch") != 0)
        return error_set(
            error, EINVAL,
            "the tasks of job %" PRIu64 " start together, so start it again as a whole", job);
    if (json_is_null(json_object_get(listed, "ended")))
        return error_set(error, EBUSY, "job %" PRIu64 " has not ended; wait for it, or cancel it",
                         job);
    return 0;
}

static int read_tasks(struct retry *retry, struct error *error)
{
    struct client_event event = {0};

    if (!(retry->earlier = client_attach(retry->ask.socket, retry->job, false, error)))
        return -1;
    client_set_patience(retry->earlier, PATIENCE);
    client_watch(retry->earlier, WATCH_UNSUCCESSFUL | WATCH_NO_OUTPUT, CONTROL_NONE);
    while (event.type != CLIENT_ENDED) {
        if (client_await(retry->earlier, &event, error) < 0)
            return -1;
        if (event.type == CLIENT_RESULT) {
            pack_u32(&retry->tasks, event.result->number);
            string_list_pack(&retry->tasks, event.result->arguments);
        }
    }
    retry->unsent = unpack_from(retry->tasks.data, retry->tasks.size);
    return retry->tasks.failed ? error_no_memory(error) : 0;
}

static int feed(void *source, struct client *client, struct error *error)
{
    struct unpack *unsent = source;

    while (unsent->left > 0 && client_wants_tasks(client)) {
        uint32_t number = unpack_u32(unsent);

        if (client_add_task(client, number, string_list_unpack(unsent), error) < 0)
            return -1;
    }
    if (unsent->left == 0)
        client_close_input(client);
    return 0;
}

static int describe(struct retry *retry, int argc, char **argv, struct error *error)
{
    struct job_request *request = &retry->request;
    const Pb__JobSpec *earlier = client_spec(retry->earlier);

    if (request_repeat(request, earlier, error) < 0)
        return -1;
    optind = 0;
    for (int option; (option = next_option(argc, argv)) >= 0;)
        request_clear_list(request, option);
    optind = 0;
    for (int option; (option = next_option(argc, argv)) >= 0;)
        if (request_read_option(request, option, optarg, error) < 0)
            return -1;
    if (request_finish(request, error) < 0)
        return -1;
    request->spec.umask = earlier->umask;
    return 0;
}

static struct follow_ending submit_again(struct retry *retry, int argc, char **argv)
{
    json_t *listed =
        ask_dispatcher(&retry->ask, ask_about("job", (struct target){.job = retry->job}));
    struct error error;

    if (!listed)
        return (struct follow_ending){.status = EXIT_CANNOT_RUN};

    int status = check_job(listed, retry->job, &error);
    json_decref(listed);
    if (status < 0 || read_tasks(retry, &error) < 0 ||
        (retry->tasks.size > 0 && describe(retry, argc, argv, &error) < 0))
        return (struct follow_ending){.status = command_failed(&error)};
    if (retry->tasks.size == 0) {
        log_info("every task of job %" PRIu64 " has succeeded", retry->job);
        return (struct follow_ending){.status = EXIT_DONE};
    }
    if (request_scale_to_cluster(&retry->request, &retry->ask) < 0)
        return (struct follow_ending){.status = EXIT_CANNOT_RUN};

    struct target again = {0};
    struct follow_ending ending =
        enqueue(&retry->ask, &retry->request, feed, &retry->unsent, "", &again.job);
    return retry->waits && ending.status == EXIT_DONE
               ? follow_attach(&retry->ask, again, &FOLLOW_WAITING)
               : ending;
}

static int run(int argc, char **argv)
{
    struct retry retry = {.ask.command = &command_retry};

    for (int option; (option = next_option(argc, argv)) >= 0;) {
        if (option == REQUEST_DIR)
            retry.ask.dir = optarg;
        retry.waits |= option == OPTION_WAIT;
    }
    if (optind + 1 != argc)
        return command_misused(&command_retry, "name one job");
    retry.job = ask_target(&retry.ask, argv[optind], false).job;

    struct follow_ending ending = submit_again(&retry, argc, argv);
    request_release(&retry.request);
    client_destroy(retry.earlier);
    pack_release(&retry.tasks);
    return follow_exit(ending);
}

const struct command command_retry = {
    .name = "retry",
    .topic = TOPIC_JOBS,
    .summary = "run a job's failed tasks again",
    .help = "Usage: vagus retry [OPTION...] JOB\n"
            "Queues the tasks of an ended job that failed or never ran, with their numbers and\n"
            "arguments, and prints the new job's number. That has the same command or script,\n"
            "folder and options, but for those given here, and your present environment.\n"
            "\n"
            "  vagus retry --mem 8G 12\n"
            "\n"
            "  --wait                go on as `vagus wait` does\n"
            "\nScheduling\n" SCHEDULING_HELP "\nTasks\n" REQUEST_HELP,
    .run = run,
};
