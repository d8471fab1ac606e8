/* vagus run: a command for each argument, on the cluster or else on this machine. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "control/ranks/local.h"
#include "control/template/template.h"
#include "follow/follow.h"
#include "listing/ask.h"
#include "local/local.h"
#include "request/options.h"

extern const struct command command_run;

enum {
    OPTION_DRY_RUN = 512,
    OPTION_LOCAL,
    OPTION_RESUME,
    OPTION_RESUME_FAILED,
    OPTION_LINE_BUFFER,
    OPTION_HABIT, /* what scripts pass to GNU parallel, and needs no doing here */
};

static const struct option options[] = {
    INPUT_OPTIONS,
    FOLLOW_OPTIONS,
    SCHEDULING_OPTIONS,
    REQUEST_OPTIONS,
    FILE_OPTIONS,
    {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
    {"dryrun", no_argument, NULL, OPTION_DRY_RUN},
    {"local", no_argument, NULL, OPTION_LOCAL},
    {"resume", no_argument, NULL, OPTION_RESUME},
    {"resume-failed", no_argument, NULL, OPTION_RESUME_FAILED},
    {"line-buffer", no_argument, NULL, OPTION_LINE_BUFFER},
    {"lb", no_argument, NULL, OPTION_LINE_BUFFER},
    {"linebuffer", no_argument, NULL, OPTION_LINE_BUFFER},
    {"ungroup", no_argument, NULL, 'u'},
    {"will-cite", no_argument, NULL, OPTION_HABIT},
    {"no-notice", no_argument, NULL, OPTION_HABIT},
    {"gnu", no_argument, NULL, OPTION_HABIT},
    {0},
};

static const char letters[] = "+u" INPUT_LETTERS FOLLOW_LETTERS SCHEDULING_LETTERS REQUEST_LETTERS;

struct run {
    struct job_request request;
    struct input input;
    struct follow_options follow;
    enum joblog_resume resume;
    bool dry, local;
    bool expects_lines; /* on standard input, and has not been told that there may be none */
    struct joblog *joblog;
    struct local_cluster cluster;
};

static int read_option(struct run *run, int option, struct error *error)
{
    int taken;

    switch (option) {
    case OPTION_DRY_RUN:
        run->dry = true;
        return 0;
    case OPTION_LOCAL:
        run->local = true;
        return 0;
    case OPTION_RESUME:
    case OPTION_RESUME_FAILED:
        if (run->resume != RESUME_FAILED)
            run->resume = option == OPTION_RESUME ? RESUME_UNLOGGED : RESUME_FAILED;
        return 0;
    case OPTION_HABIT:
        return 0;
    case 'u':
    case OPTION_LINE_BUFFER:
        run->request.spec.flags |= JOB_LIVE;
        run->follow.unbuffered = option == 'u';
        return 0;
    default:
        if (follow_read_option(&run->follow, option, optarg))
            return 0;
        taken = input_read_option(&run->input, option, optarg, error);
        return taken != 0 ? taken : request_read_option(&run->request, option, optarg, error);
    }
}

static int read_call(struct run *run, int argc, char **argv, struct error *error)
{
    run->expects_lines = true;
    for (int option;
         (option = command_next_option(&command_run, argc, argv, letters, options)) >= 0;) {
        run->expects_lines &= option != 'r';
        if (read_option(run, option, error) < 0)
            return -1;
    }
    if (run->resume != RESUME_NOTHING && !run->follow.joblog_path)
        return error_set(error, EINVAL, "resuming needs the --joblog FILE of the earlier run");
    if (run->follow.watch_flags & WATCH_IN_ORDER) /* order wins over promptness */
        run->request.spec.flags &= ~(uint32_t)JOB_LIVE;

    int words = input_take_lists(&run->input, argv + optind, argc - optind, error);
    if (words < 0)
        return -1;
    request_set_command(&run->request, argv + optind, words);
    if (template_check(run->request.spec.command, error) < 0)
        return -1;
    run->expects_lines &= words > 0 && run->input.sources.count == 0;
    if (run->input.sources.count > 0)
        return 0;
    if (words == 0 && isatty(STDIN_FILENO))
        return error_set(error, EINVAL, "name a command");
    if (isatty(STDIN_FILENO))
        log_info("type one argument a line, and end with Ctrl-D");
    return sources_add_file(&run->input.sources, "-", error);
}

static void print_tag(struct string_list arguments)
{
    STRING_LIST_EACH (argument, arguments)
        printf("%s%s", argument == arguments.bytes ? "" : " ", argument);
    putchar('\t');
}

static int print_commands(struct run *run, struct error *error)
{
    struct pack code = {0};
    struct input_task task;
    enum input_status status;

    while ((status = input_next(&run->input, &task, error)) > INPUT_ENDED && !ferror(stdout)) {
        if (status == INPUT_WAITING) {
            fflush(stdout);
            poll(&(struct pollfd){input_pipe(&run->input), POLLIN, 0}, 1, -1);
        } else if (!joblog_has(run->joblog, task.number)) {
            if (template_expand(&run->request.spec, task.arguments, task.number, &code, error) <
                0) {
                status = error_prefix(error, "task %u: ", task.number);
                break;
            }
            if (run->follow.tag != TAG_NONE)
                print_tag(task.arguments);
            puts((const char *)code.data);
        }
    }
    pack_release(&code);
    return status == INPUT_FAILED ? -1 : 0;
}

/* Locally, -j may exceed the number of cores, which suits tasks that mostly wait. */
static int start_local(struct run *run, struct error *error)
{
    const Pb__JobSpec *spec = &run->request.spec;

    request_scale(&run->request, local_job_usual_size());
    run->follow.role = FOLLOW_TIED;

    uint64_t slots = (uint64_t)spec->most_running * (spec->cpus > 0 ? spec->cpus : 1);
    return local_start(&run->cluster, slots < UINT32_MAX ? (uint32_t)slots : UINT32_MAX, error);
}

static struct follow_ending execute(struct run *run)
{
    struct ask ask = {.command = &command_run};
    struct follow_ending ending = {.status = EXIT_CANNOT_RUN};
    struct client *client = NULL;
    struct error error;

    if (local_or_find_cluster(&run->local, run->request.dir, ask.socket, &error) < 0 ||
        (run->local && request_check_local(&run->request, &error) < 0))
        return (struct follow_ending){.status = command_failed(&error)};
    if (!run->local && request_scale_to_cluster(&run->request, &ask) < 0)
        return ending;
    if (!run->local || start_local(run, &error) == 0)
        client =
            request_submit(&run->request, run->local ? run->cluster.socket : ask.socket, &error);
    if (client && run->local)
        client_set_patience(client, LOCAL_PATIENCE);
    if (client)
        ending = follow_job(client, &run->input, run->joblog, &run->follow);
    else
        command_failed(&error);
    client_destroy(client);
    local_stop(&run->cluster);
    return ending;
}

static int prepare(struct run *run, struct error *error)
{
    if (run->follow.joblog_path &&
        !(run->joblog = joblog_create(run->follow.joblog_path, run->resume, error)))
        return -1;
    if (input_open(&run->input, &run->request.spec.command, error) < 0)
        return -1;
    run->request.columns = string_list_of(&run->input.names);
    return request_finish(&run->request, error);
}

static int run_command(int argc, char **argv)
{
    struct run run = {.input = INPUT_DEFAULTS};
    struct follow_ending ending = {.status = EXIT_DONE};
    struct error error;

    if (read_call(&run, argc, argv, &error) < 0)
        ending.status = command_misused(&command_run, "%s", error.text);
    else if (prepare(&run, &error) < 0 || (run.dry && print_commands(&run, &error) < 0))
        ending.status = command_failed(&error);
    else if (!run.dry)
        ending = execute(&run);
    if (run.expects_lines && run.input.number == 0 && ending.status == EXIT_DONE && !ending.signal)
        log_info("standard input had no arguments, so nothing ran; `vagus do` runs a command once");
    joblog_destroy(run.joblog);
    input_release(&run.input);
    request_release(&run.request);
    return follow_exit(ending);
}

const struct command command_run = {
    .name = "run",
    .topic = TOPIC_RUNNING,
    .summary = "run a command for each argument, wherever there is room",
    .help =
        "Usage: vagus run [OPTION...] COMMAND... [::: ARGUMENT...]\n"
        "Runs COMMAND, which is shell code, once for each argument or line of standard input.\n"
        "{} is the argument, {.} that without its extension, {/} without its folder, {//} the\n"
        "folder, {/.} the bare name, {#} the task's number, and {2} the second list's argument.\n"
        "Without any of them the argument is appended. Ctrl-C cancels the job; after a hang-up\n"
        "it goes on, and `vagus attach` picks it up.\n"
        "\n"
        "  vagus run 'gzip < {} > {.}.gz' ::: *.txt\n"
        "\nArguments\n" INPUT_HELP "\nOutput\n" FOLLOW_HELP
        "  --line-buffer         print lines as tasks write them; -u does not wait for lines\n"
        "  --dry-run             print the commands, and run nothing\n"
        "  --resume              skip the tasks that the job log has\n"
        "  --resume-failed       skip only those that succeeded\n"
        "\nScheduling\n" SCHEDULING_HELP
        "  --local               use this machine's cores, and no cluster\n"
        "\nTasks\n" REQUEST_HELP "\nFiles\n" FILE_HELP
        "\nExit status: 0 all done, 1 some task failed, 2 a wrong call or no way to run.\n",
    .run = run_command,
};
