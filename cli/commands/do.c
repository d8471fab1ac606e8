/* vagus do: one command on the best node, as if here. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "control/template/template.h"
#include "follow/standin.h"
#include "local/local.h"
#include "request/options.h"

extern const struct command command_do;

enum { OPTION_PTY = 512, OPTION_JOB, OPTION_OVERLAP };
enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

static const struct option options[] = {
    {"pty", no_argument, NULL, OPTION_PTY},
    {"job", required_argument, NULL, OPTION_JOB},
    {"overlap", no_argument, NULL, OPTION_OVERLAP},
    {"cpus", required_argument, NULL, REQUEST_CPUS},
    {"mem", required_argument, NULL, REQUEST_MEM},
    {"use", required_argument, NULL, REQUEST_USE},
    {"require", required_argument, NULL, REQUEST_REQUIRE},
    {"priority", required_argument, NULL, REQUEST_PRIORITY},
    {"exclusive", no_argument, NULL, REQUEST_EXCLUSIVE},
    {"transferfile", required_argument, NULL, REQUEST_TRANSFER_FILE},
    {"return", required_argument, NULL, REQUEST_RETURN},
    REQUEST_OPTIONS,
    {0},
};

struct call {
    struct ask ask;
    struct job_request request;
    bool terminal;
    Pb__WindowSize window;
    char *shell[2];
    char **words;
    int count;
};

static int read_option(struct call *call, int option, struct error *error)
{
    Pb__JobSpec *spec = &call->request.spec;

    if (option == OPTION_JOB) {
        struct target target = ask_target(&call->ask, optarg, true);

        spec->within_job = target.job;
        spec->within_task = target.has_task ? target.task : CONTROL_NONE;
    }
    if (option >= OPTION_PTY)
        spec->flags |= JOB_OVERLAPS;
    call->terminal |= option == OPTION_PTY;
    return request_read_option(&call->request, option, optarg, error);
}

static int read_call(struct call *call, int argc, char **argv, struct error *error)
{
    for (int option; (option = command_next_option(&command_do, argc, argv, "+", options)) >= 0;)
        if (read_option(call, option, error) < 0)
            return -1;
    call->words = argv + optind;
    call->count = argc - optind;
    if (call->count > 0)
        return 0;
    if (!call->terminal)
        return error_set(error, EINVAL, "name a program, or give --pty for a shell");

    char *own = getenv("SHELL");
    call->shell[0] = own && own[0] ? own : (char *)"/bin/sh";
    call->words = call->shell;
    call->count = 1;
    return 0;
}

/* A shell's own `echo` or `test` is not the program of that name. */
static void set_command(struct call *call)
{
    struct job_request *request = &call->request;
    struct pack words = {0};

    request->quote = true;
    request_set_command(request, call->words, call->count);
    if (!template_split(request->spec.command, (struct string_list){0}, &words)) {
        pack_reset(&request->command);
        pack_text(&request->command, "exec ");
        request_set_command(request, call->words, call->count);
    }
    pack_release(&words);
    if (!request->spec.name)
        request->spec.name = basename(call->words[0]);
}

static int run_here(const struct call *call)
{
    if (call->request.workdir && chdir(call->request.workdir) < 0) {
        log_error("cannot enter %s: %s", call->request.workdir, strerror(errno));
        return EXIT_CANNOT_RUN;
    }
    execvp(call->words[0], call->words);
    log_error("cannot run %s: %s", call->words[0], strerror(errno));
    return errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}

static struct follow_ending execute(struct call *call)
{
    struct job_request *request = &call->request;
    struct local_cluster cluster = {0};
    struct follow_ending ending;
    struct client *client = NULL;
    struct error error;
    bool local = false;

    if (local_or_find_cluster(&local, request->dir, call->ask.socket, &error) < 0)
        return (struct follow_ending){.status = command_failed(&error)};
    if (local && !request_has_terms(request))
        return (struct follow_ending){.status = run_here(call)};

    const char *socket = local ? cluster.socket : call->ask.socket;
    set_command(call);
    standin_describe_input(&request->io, &call->window, call->terminal);
    if (request_finish(request, &error) < 0 ||
        (local && local_start(&cluster, request->spec.cpus, &error) < 0) ||
        !(client = request_submit(request, socket, &error)) ||
        client_add_task(client, 1, (struct string_list){0}, &error) < 0) {
        ending = (struct follow_ending){.status = command_failed(&error)};
    } else {
        client_close_input(client);
        ending = standin_run(client, &request->feed);
    }
    client_destroy(client);
    local_stop(&cluster);
    return ending;
}

static int run(int argc, char **argv)
{
    struct call call = {.ask.command = &command_do,
                        .request.spec.flags =
                            JOB_LITERAL | JOB_LIVE | JOB_NO_RERUN | JOB_INTERACTIVE};
    struct follow_ending ending = {0};
    struct error error;

    if (read_call(&call, argc, argv, &error) < 0)
        ending.status = command_misused(&command_do, "%s", error.text);
    else
        ending = execute(&call);
    request_release(&call.request);
    return follow_exit(ending);
}

const struct command command_do = {
    .name = "do",
    .topic = TOPIC_RUNNING,
    .summary = "run one program on the best node, as if here",
    .help =
        "Usage: vagus do [OPTION...] PROGRAM [ARGUMENT...]\n"
        "Runs a program once, with its words unchanged. It gets standard input and signals,\n"
        "and its output comes as it is written.\n"
        "\n"
        "  make -j32 CC='vagus do cc'\n"
        "\n"
        "  --pty                 give it a terminal; with no program, run a shell\n"
        "  --job JOB[.TASK]      run it beside a job of yours that runs, in that job's slots\n"
        "  --overlap             inside `submit -n`, do not wait for a slot of its own\n"
        "  --cpus N              slots for it; sets OMP_NUM_THREADS\n"
        "  --mem SIZE            memory for it, such as 512M\n"
        "  --use NAME=COUNT      a counted resource, such as gpu=1\n" REQUIRE_HELP
        "  --priority N          among your own jobs, higher goes first (default 0)\n"
        "  --exclusive           take a whole node\n"
        "  --transferfile PATH   send it to a node that lacks the folder; may repeat\n"
        "  --return PATTERN      bring those files back from such a node; may repeat\n" TASK_HELP
        "\nExit status: the program's; 124 after --timeout; 1 if it was ended in another way; 2 a\n"
        "wrong call or no way to run.\n",
    .run = run,
};
