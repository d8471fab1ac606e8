#include "submit/submit.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "batch/slurm.h"
#include "control/template/template.h"
#include "follow/enqueue.h"
#include "request/script.h"

enum { OPTION_WAIT = 512 };
enum { MOST_ALLOCATIONS = 10 * 1000 };

static const struct option options[] = {
    INPUT_OPTIONS,
    SCHEDULING_OPTIONS,
    REQUEST_OPTIONS,
    FILE_OPTIONS,
    {"ranks", required_argument, NULL, REQUEST_RANKS},
    {"ranks-per-node", required_argument, NULL, REQUEST_RANKS_PER_NODE},
    {"array", required_argument, NULL, INPUT_ARRAY},
    {"wait", no_argument, NULL, OPTION_WAIT},
    {0},
};

static const char letters[] = "+" INPUT_LETTERS SCHEDULING_LETTERS REQUEST_LETTERS;

struct submission {
    struct job_request request;
    struct input input;
    struct pack directives; /* the options in the script, which the others point into */
    struct batch batch;
    const char *count; /* of -n: the ranks, or beside a list the arguments of a task */
    bool waits;
    const char *announcement;
    ARRAY(uint64_t) jobs;
};

static int read_options(struct submission *submission, int argc, char **argv, struct error *error)
{
    optind = 0;
    for (int option;
         (option = command_next_option(&command_submit, argc, argv, letters, options)) >= 0;) {
        if (option == 'n' || option == REQUEST_RANKS)
            submission->count = option == 'n' ? optarg : NULL;

        int taken =
            option == 'n' ? 0 : input_read_option(&submission->input, option, optarg, error);
        if (taken < 0 || request_read_option(&submission->request, option, optarg, error) < 0)
            return -1;
        if (option == INPUT_ARRAY && submission->input.array.most_running > 0)
            submission->request.spec.most_running = submission->input.array.most_running;
        submission->waits |= option == OPTION_WAIT;
    }
    return 0;
}

static int read_directives(struct submission *submission, const char *name, struct error *error)
{
    struct pack *words = &submission->directives;

    string_list_add(words, command_submit.name);
    if (batch_read(&submission->batch, submission->request.spec.script, name, words, error) < 0 ||
        script_read_directives(submission->request.spec.script, words, error) < 0)
        return -1;

    int count = (int)string_list_count(string_list_of(words));
    char **list = string_list_array(string_list_of(words), 0);
    if (!list)
        return error_no_memory(error);

    int status = read_options(submission, count, list, error);
    if (status == 0 && optind < count)
        status = error_set(error, EINVAL, "\"%s\" is no option", list[optind]);
    free(list);
    return status;
}

/* A repeated option adds to its list, so the script's items must be cleared before the command line
 * overrides them. */
static void clear_overridden_lists(struct job_request *request, int argc, char **argv)
{
    optind = 0;
    for (int option;
         (option = command_next_option(&command_submit, argc, argv, letters, options)) >= 0;)
        request_clear_list(request, option);
}

/* This comes before the command line's options are read, so that they override the script's. */
static int load_any_script(struct submission *submission, int argc, char **argv,
                           struct error *error)
{
    bool has_list = false;

    for (int option;
         (option = command_next_option(&command_submit, argc, argv, letters, options)) >= 0;)
        has_list |= option == 'a';

    const char *path = argv[optind];
    if (path ? !script_is_named(path) : has_list)
        return 0;
    if (!path && isatty(STDIN_FILENO))
        return error_set(error, EINVAL, "name a script or a command");
    if (script_load(&submission->request, path, error) < 0)
        return -1;

    const char *name = path ? path : "the script";
    if (read_directives(submission, name, error) < 0)
        return error_prefix(error, "%s in %s: ", batch_mark(&submission->batch), name);
    clear_overridden_lists(&submission->request, argc, argv);
    return 0;
}

static bool has_many_tasks(const struct input *input)
{
    return input->has_array || input->sources.count > 0;
}

static int take_script_words(struct submission *submission, char *const *words, int count,
                             struct error *error)
{
    struct job_request *request = &submission->request;

    for (int i = 1; i < count && has_many_tasks(&submission->input); i++)
        if (template_has_placeholder(words[i]))
            return error_set(error, EINVAL,
                             "a script takes no placeholders: it finds its arguments in \"$@\" and "
                             "its number in $VAGUS_TASK; or submit the command `sh %s ...`",
                             words[0]);
    request->spec.flags |= JOB_LITERAL;
    request->quote = true;
    request_set_command(request, words, count > 0);
    input_set_fixed(&submission->input, words + 1, count - 1);
    return 0;
}

/* With nothing to put in its place, {} is left to the program, as `find -exec` needs. */
static int take_command(struct submission *submission, char *const *words, int count,
                        struct error *error)
{
    struct job_request *request = &submission->request;

    /* It may yet be made by an earlier job, or be on the nodes only. */
    if (count > 0 && !request->workdir && script_is_missing(words[0]))
        log_warning(
            "there is no file %s here, so it is queued as a command, not copied as a script",
            words[0]);
    request_set_command(request, words, count);
    submission->input.number_is_argument = template_has_placeholder(request->spec.command);
    if (has_many_tasks(&submission->input))
        return template_check(request->spec.command, error);
    request->spec.flags |= JOB_LITERAL;
    return 0;
}

static int settle_ranks(struct submission *submission, struct error *error)
{
    struct job_request *request = &submission->request;
    struct input *input = &submission->input;
    bool has_list = input->sources.count > 0;

    if (submission->count &&
        (has_list ? input_read_option(input, 'n', submission->count, error)
                  : request_read_option(request, REQUEST_RANKS, submission->count, error)) < 0)
        return -1;
    if (!has_list && input->per_task > 1)
        return error_set(error, EINVAL,
                         "-N counts a task's arguments, and there is no list of those; for several "
                         "nodes give -n RANKS and --ranks-per-node");
    if (has_list && request->ranks > 0)
        return error_set(
            error, EINVAL,
            "ranks and a list of arguments exclude each other; give the list to `vagus "
            "run` inside the script");
    if (request->ranks == 0 && request->spec.ranks_per_node > 0)
        return error_set(error, EINVAL, "--ranks-per-node needs -n RANKS");
    request->is_one_task = !has_many_tasks(input);
    request->spec.flags |= input->has_array ? JOB_ARRAY : 0;
    if (request->ranks > 0) {
        request->spec.kind = JOB_GANG;
        request->spec.flags |= JOB_ALLOCATION | JOB_DETACHED | JOB_ONE_NETWORK;
    }
    return 0;
}

static int read_call(struct submission *submission, int argc, char **argv, struct error *error)
{
    if (load_any_script(submission, argc, argv, error) < 0 ||
        read_options(submission, argc, argv, error) < 0)
        return -1;

    char *const *words = argv + optind;
    int count = input_take_lists(&submission->input, words, argc - optind, error);
    if (count < 0 || settle_ranks(submission, error) < 0)
        return -1;
    return submission->request.spec.script ? take_script_words(submission, words, count, error)
                                           : take_command(submission, words, count, error);
}

static int feed(void *input, struct client *client, struct error *error)
{
    while (client_wants_tasks(client)) {
        struct input_task task;
        enum input_status status = input_next(input, &task, error);

        if (status == INPUT_ENDED)
            client_close_input(client);
        else if (status == INPUT_FAILED ||
                 client_add_task(client, task.number, task.arguments, error) < 0)
            return -1;
    }
    return 0;
}

static struct follow_ending add_job(struct submission *submission, struct ask *ask,
                                    task_feeder *feeder, void *source)
{
    struct error error;

    if (array_push(&submission->jobs, 0) < 0) {
        error_no_memory(&error);
        return (struct follow_ending){.status = command_failed(&error)};
    }
    return enqueue(ask, &submission->request, feeder, source, submission->announcement,
                   &submission->jobs.items[submission->jobs.count - 1]);
}

static int check_allocations(const struct input *input, struct error *error)
{
    struct array rest = input->array;
    uint32_t number;

    for (int count = 0; input->has_array && array_next(&rest, &number); count++)
        if (count == MOST_ALLOCATIONS)
            return error_set(error, E2BIG, "with ranks, an array has at most %d numbers",
                             MOST_ALLOCATIONS);
    return 0;
}

/* With several ranks, each number of an array is a job of its own. To limit how many run at a time,
 * each depends on an earlier one. */
static struct follow_ending add_allocations(struct submission *submission, struct ask *ask)
{
    Pb__JobSpec *spec = &submission->request.spec;
    size_t at_once = spec->most_running, given = spec->n_dependencies;
    Pb__Dependency earlier = {MESSAGE(dependency), .on = AFTER_ANY};
    Pb__Dependency **all = calloc(given + 1, sizeof(Pb__Dependency *));
    struct follow_ending ending = {.status = EXIT_DONE};
    struct ranks_feed ranks;
    struct error error;
    int status = all ? check_allocations(&submission->input, &error) : error_no_memory(&error);

    for (size_t i = 0; all && i <= given; i++)
        all[i] = i < given ? spec->dependencies[i] : &earlier;
    spec->dependencies = all;
    spec->most_running = 0;
    while (status >= 0 && ending.status == EXIT_DONE &&
           (status = input_next(&submission->input, &ranks.first, &error)) == INPUT_READY) {
        bool must_wait = at_once > 0 && submission->jobs.count >= at_once;

        earlier.job = must_wait ? submission->jobs.items[submission->jobs.count - at_once] : 0;
        spec->n_dependencies = given + must_wait;
        ranks.count = submission->request.ranks;
        ranks.first.number = submission->input.has_array ? ranks.first.number : 0;
        ending = add_job(submission, ask, enqueue_feed_ranks, &ranks);
    }
    spec->dependencies = NULL;
    free(all);
    return status < 0 ? (struct follow_ending){.status = command_failed(&error)} : ending;
}

static int describe(struct submission *submission, const json_t *nodes, struct error *error)
{
    struct job_request *request = &submission->request;

    if (input_open(&submission->input, &request->spec.command, error) < 0 ||
        batch_apply(&submission->batch, request, &submission->input, nodes, error) < 0)
        return -1;
    request->columns = string_list_of(&submission->input.names);
    return request_finish(request, error);
}

static struct follow_ending submit(struct submission *submission)
{
    struct job_request *request = &submission->request;
    struct ask ask = {.command = &command_submit, .dir = request->dir};
    json_t *nodes = NULL;
    struct error error;

    if (ask_find(&ask) < 0 || request_scale_to_cluster(request, &ask) < 0 ||
        (submission->batch.partitions && !(nodes = ask_nodes(&ask))))
        return (struct follow_ending){.status = EXIT_CANNOT_RUN};

    int status = describe(submission, nodes, &error);
    json_decref(nodes);
    if (status < 0)
        return (struct follow_ending){.status = command_failed(&error)};

    struct follow_ending ending = request->ranks > 0
                                      ? add_allocations(submission, &ask)
                                      : add_job(submission, &ask, feed, &submission->input);
    if (!submission->waits || ending.status != EXIT_DONE)
        return ending;
    return follow_each(&ask, submission->jobs.items, submission->jobs.count, FOLLOW_WAITING);
}

static struct submission begin(void)
{
    struct submission submission = {.input = INPUT_DEFAULTS, .announcement = ""};

    submission.request.spec.kind = JOB_BATCH;
    submission.request.spec.flags = JOB_LIVE;
    submission.input.reading.hold_pipes = true;
    return submission;
}

static void release(struct submission *submission)
{
    input_release(&submission->input);
    request_release(&submission->request);
    pack_release(&submission->directives);
    batch_release(&submission->batch);
    array_release(&submission->jobs);
}

int submit_run(int argc, char **argv)
{
    struct submission submission = begin();
    struct follow_ending ending = {0};
    struct error error;

    if (read_call(&submission, argc, argv, &error) < 0)
        ending.status = command_misused(&command_submit, "%s", error.text);
    else
        ending = submit(&submission);
    release(&submission);
    return follow_exit(ending);
}

/* ---- For sbatch ---- */

static int load_as_sbatch(struct submission *submission, char *const *words, int count,
                          struct error *error)
{
    struct job_request *request = &submission->request;
    const char *wrapped = slurm_given(&submission->batch, WRAP);

    if (wrapped && count > 0)
        return error_set(error, EINVAL, "--wrap takes the place of a script and its arguments");
    request->spec.name = wrapped ? "wrap" : count == 0 ? "sbatch" : NULL;
    if (!wrapped)
        return script_load(request, count > 0 ? words[0] : NULL, error);

    /* The line with a colon ends the header, so that no line of the code is read as options. */
    pack_format(&request->script, "#!/bin/sh\n:\n%s\n", wrapped);
    request->spec.script = (const char *)request->script.data;
    return request->script.failed ? error_no_memory(error) : 0;
}

static int read_as_sbatch(struct submission *submission, char *const *words, int count,
                          struct error *error)
{
    const struct batch *batch = &submission->batch;
    struct job_request *request = &submission->request;

    if (load_as_sbatch(submission, words, count, error) < 0 ||
        read_directives(submission, count > 0 ? words[0] : "the script", error) < 0 ||
        settle_ranks(submission, error) < 0)
        return -1;
    if (request->ranks > 0 && submission->input.has_array)
        return error_set(error, EINVAL,
                         "--array with several tasks or nodes is not supported; `vagus submit` "
                         "makes a job of each number");
    submission->announcement = batch_find(batch, PARSABLE) ? ""
                               : batch_find(batch, QUIET)  ? NULL
                                                           : "Submitted batch job ";
    return take_script_words(submission, words, count, error);
}

struct follow_ending submit_as_sbatch(struct batch batch, char *const *words, int count,
                                      uint64_t *awaited)
{
    struct submission submission = begin();
    struct follow_ending ending = {0};
    struct error error;

    submission.batch = batch;
    if (read_as_sbatch(&submission, words, count, &error) < 0)
        ending.status = command_failed(&error);
    else
        ending = submit(&submission);
    *awaited = submission.waits && submission.jobs.count > 0 ? submission.jobs.items[0] : 0;
    release(&submission);
    return ending;
}
