/* vagus mpirun: an MPI program on the least loaded nodes. dispatch/mpi/seat does the work there. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "control/ranks/seat.h"
#include "follow/report.h"
#include "gang/gang.h"
#include "gang/mpi.h"

extern const struct command command_mpirun;

enum { OPTION_MPI = GANG_OWN_OPTIONS, OPTION_LAUNCHER, OPTION_PASS };

static const struct option options[] = {
    GANG_OPTIONS,
    {"mpi", required_argument, NULL, OPTION_MPI},
    {"launcher", required_argument, NULL, OPTION_LAUNCHER},
    {"pass", required_argument, NULL, OPTION_PASS},
    {"retries", required_argument, NULL, REQUEST_RETRIES},
    {0},
};

struct mpirun {
    struct gang gang;
    struct mpi mpi;
    struct pack passed; /* words, with spaces between */
    uint32_t retries;
};

/* How one job went. */
struct verdict {
    int status;
    bool lost, unreachable;
    json_t *to_blame; /* an object whose keys are nodes */
};

static int read_option(struct mpirun *mpirun, int option, struct error *error)
{
    switch (option) {
    case OPTION_MPI:
        return (mpirun->mpi.name = mpi_parse(optarg, error)) ? 0 : -1;
    case OPTION_LAUNCHER:
        return file_path(mpirun->mpi.launcher, error, "%s", optarg);
    case OPTION_PASS:
        pack_text(&mpirun->passed, optarg);
        pack_u8(&mpirun->passed, ' ');
        return 0;
    default:
        return gang_read_option(&mpirun->gang, option, optarg, error);
    }
}

static int read_call(struct mpirun *mpirun, int argc, char **argv, struct error *error)
{
    for (int option; (option = gang_next_option(&mpirun->gang, argc, argv, options)) >= 0;)
        if (read_option(mpirun, option, error) < 0)
            return -1;
    if (mpirun->gang.request.spec.flags & JOB_DETACHED && mpirun->gang.request.spec.retries > 0)
        return error_set(error, EINVAL, "with --detach nobody is there to start --retries");
    return optind < argc ? 0 : error_set(error, EINVAL, "name a program");
}

static int prepare(struct mpirun *mpirun, int count, char **words, struct error *error)
{
    struct gang *gang = &mpirun->gang;
    const char *folder = gang->request.workdir ? gang->request.workdir : ".";

    if (mpi_complete(&mpirun->mpi, words[0], folder, error) < 0 ||
        gang_find_cluster(gang, error) < 0)
        return -1;
    pack_u8(&mpirun->passed, '\0');
    if (mpirun->passed.failed || setenv(SEAT_MPI_VARIABLE, mpirun->mpi.name, true) < 0 ||
        (mpirun->mpi.launcher[0] &&
         setenv(SEAT_LAUNCHER_VARIABLE, mpirun->mpi.launcher, true) < 0) ||
        setenv(SEAT_MOVES_VARIABLE, gang->request.spec.flags & JOB_DETACHED ? "0" : "1", true) <
            0 ||
        setenv(SEAT_OPTIONS_VARIABLE, (const char *)mpirun->passed.data, true) < 0)
        return error_no_memory(error);
    mpirun->retries = gang->request.spec.retries;
    gang->request.spec.retries = 0;
    gang->request.spec.flags |= JOB_ONE_NETWORK | JOB_MAY_SPAN | JOB_PER_CORE;
    gang->follow.silent = true;
    return gang_prepare(gang, SEAT_COMMAND, words, count, error);
}

static void take_result(struct verdict *verdict, const struct client *client,
                        const struct client_result *result)
{
    uint32_t code = result->outcome == TASK_EXITED ? result->code : 0;
    bool lost = result->outcome == TASK_NODE_LOST || result->outcome == TASK_KILLS_WORKERS;
    char text[REPORT_OUTCOME_SIZE];

    if (result->index == 0 && result->outcome == TASK_EXITED)
        verdict->status = (int)code;
    else if (result->index == 0 && result->outcome == TASK_SIGNALLED)
        verdict->status = 128 + (int)result->code;
    if (lost || result->outcome == TASK_OUT_OF_MEMORY ||
        (result->index == 0 && result->outcome != TASK_EXITED))
        log_error("rank %u on %s: %s", result->index, result->node,
                  report_outcome(client, result, text));

    /* A seat is deserted when a node was cut off, even if that came back in time. */
    verdict->lost |= lost || (result->index > 0 && code == SEAT_DESERTED && verdict->status < 128);
    verdict->unreachable |=
        result->index > 0 && (code == SEAT_CALLED_OFF || code == SEAT_UNREACHABLE);
    if (lost || code == SEAT_UNREACHABLE)
        json_object_set_new(verdict->to_blame, result->node, json_true());
}

static int judge(const struct gang *gang, struct verdict *verdict, struct error *error)
{
    struct client *client = client_attach(gang->ask.socket, gang->job, false, error);
    struct client_event event = {.type = CLIENT_ACCEPTED};
    int status = client ? 0 : -1;

    *verdict = (struct verdict){.status = EXIT_TASK_FAILED, .to_blame = verdict->to_blame};
    if (client)
        client_watch(client, WATCH_IN_ORDER | WATCH_NO_OUTPUT, CONTROL_NONE);
    while (status == 0 && (status = client_await(client, &event, error)) == 0 &&
           event.type != CLIENT_ENDED)
        if (event.type == CLIENT_RESULT)
            take_result(verdict, client, event.result);
    if (event.type == CLIENT_ENDED && event.end.state == JOB_CANCELLED) {
        log_error("job %ju was %s", (uintmax_t)gang->job, event.end.why);
        verdict->lost = verdict->unreachable = false;
    }
    client_destroy(client);
    return status;
}

/* Returns false if it has been tried that way already. */
static bool settle_for_relay(struct gang *gang)
{
    char *moves =
        (char *)string_list_value(string_list_of(&gang->request.environment), SEAT_MOVES_VARIABLE);

    if (!moves || *moves == '0')
        return false;
    *moves = '0';
    return true;
}

static struct follow_ending run_until_settled(struct mpirun *mpirun, struct verdict *verdict)
{
    struct gang *gang = &mpirun->gang;
    struct error error;

    for (;;) {
        struct follow_ending ending = gang_run(gang);

        if (ending.signal || ending.status != EXIT_TASK_FAILED)
            return ending;
        if (judge(gang, verdict, &error) < 0)
            break;
        if (!verdict->unreachable && (!verdict->lost || verdict->status == 0 || !mpirun->retries))
            return (struct follow_ending){.status = verdict->status};
        if (verdict->unreachable && !gang_fits_without(gang, verdict->to_blame) &&
            settle_for_relay(gang)) {
            json_object_clear(verdict->to_blame);
            continue;
        }
        if (verdict->unreachable)
            log_info("looking for nodes that reach each other");
        else
            log_info("a node was lost; starting again on others (%u more %s)", mpirun->retries - 1,
                     mpirun->retries == 2 ? "try" : "tries");
        mpirun->retries -= !verdict->unreachable;
        if (gang_avoid(gang, verdict->to_blame, &error) < 0)
            break;
    }
    return (struct follow_ending){.status = command_failed(&error)};
}

static int mpirun_command(int argc, char **argv)
{
    struct mpirun mpirun = {.gang.ask.command = &command_mpirun};
    struct verdict verdict = {.to_blame = json_object()};
    struct follow_ending ending = {0};
    struct error error;

    if (read_call(&mpirun, argc, argv, &error) < 0)
        ending.status = command_misused(&command_mpirun, "%s", error.text);
    else if (prepare(&mpirun, argc - optind, argv + optind, &error) < 0)
        ending.status = command_failed(&error);
    else
        ending = run_until_settled(&mpirun, &verdict);
    json_decref(verdict.to_blame);
    pack_release(&mpirun.passed);
    gang_release(&mpirun.gang);
    return follow_exit(ending);
}

const struct command command_mpirun = {
    .name = "mpirun",
    .topic = TOPIC_RUNNING,
    .summary = "run an Open MPI or MPICH program on the least loaded nodes",
    .help =
        "Usage: vagus mpirun [OPTION...] PROGRAM [ARGUMENT...]\n"
        "Reserves a slot for each rank, in one network if any has room, and runs the program\n"
        "there through its MPI's own launcher, without ssh. Ctrl-C ends it.\n"
        "\n" GANG_HELP
        "  --mpi NAME            openmpi or mpich (default: what the program loads)\n"
        "  --launcher PROGRAM    that MPI's mpirun or mpiexec.hydra, if not the usual one\n"
        "  --pass 'WORD...'      further options for the launcher; may repeat\n"
        "  --retries N           when a node is lost, start again on others, up to N times\n"
        "\nExit status: the program's; 1 if a node was lost; 2 a wrong call or no way to run.\n",
    .run = mpirun_command,
};
