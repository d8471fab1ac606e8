#include <errno.h>
#include <signal.h>

#include "base/parse.h"
#include "control/client/query.h"
#include "slurm/rows.h"
#include "slurm/slurm.h"

enum { OPTION_ME = 512 };

static const struct option OPTIONS[] = {{"batch", no_argument, NULL, 'b'},
                                        {"full", no_argument, NULL, 'f'},
                                        {"jobname", required_argument, NULL, 'n'},
                                        {"me", no_argument, NULL, OPTION_ME},
                                        {"name", required_argument, NULL, 'n'},
                                        {"partition", required_argument, NULL, 'p'},
                                        {"quiet", no_argument, NULL, 'Q'},
                                        {"signal", required_argument, NULL, 's'},
                                        {"state", required_argument, NULL, 't'},
                                        {"user", required_argument, NULL, 'u'},
                                        SLURM_COMMON_OPTIONS};

struct scancel {
    struct selection selection;
    int signal;
    ARRAY(struct target) targets;
    int status;
};

static int read_call(struct scancel *scancel, int argc, char **argv, struct error *error)
{
    struct selection *selection = &scancel->selection;

    for (int option;
         (option = slurm_next_option(&slurm_scancel, argc, argv, "bfn:p:Qs:t:u:", OPTIONS)) >= 0;) {
        if (option == 't' && selection_add_states(selection, optarg, error) < 0)
            return -1;
        if (option == 's' && (scancel->signal = parse_signal(optarg)) == 0)
            return error_set(error, EINVAL, "Unknown job signal: %s", optarg);
        if (option == 'u' || option == OPTION_ME)
            selection_add_users(selection, option == 'u' ? optarg : user_own_name());
        else if (option == 'n' || option == 'p')
            slurm_add_items(option == 'n' ? &selection->names : &selection->partitions, optarg);
    }
    for (int i = optind; i < argc; i++)
        if (selection_add_jobs(selection, argv[i], error) < 0)
            return -1;
    if (selection->jobs.count + selection->users.size + selection->names.size +
            selection->partitions.size + selection->states ==
        0)
        return error_set(error, EINVAL, "No job identification provided");

    /* A name or a state must not reach others' jobs just because an administrator gave it. */
    if (selection->jobs.count + selection->users.size == 0)
        selection_add_users(selection, user_own_name());
    selection->splits_arrays = selection->states != 0;
    return 0;
}

static void add_target(const struct slurm_row *row, void *context)
{
    struct scancel *scancel = context;
    const struct target *last =
        scancel->targets.count > 0 ? &scancel->targets.items[scancel->targets.count - 1] : NULL;
    struct target target = {.job = row->id, .has_task = row->is_chosen_alone};

    if (row->state > RUNNING || (!target.has_task && last && last->job == row->id))
        return;
    target.task = target.has_task ? (uint32_t)strtoul(row->tasks, NULL, 10) : 0;
    if (array_push(&scancel->targets, target) < 0)
        scancel->status = slurm_fail("out of memory");
}

static void take_answer(void *context, size_t index UNUSED, json_t *answer,
                        const struct error *error)
{
    struct scancel *scancel = context;

    if (!answer && errno != ENOENT)
        scancel->status = slurm_fail("%s", error->text);
}

/* The newest first, so that no freed slot starts one that is about to be cancelled. */
static void send_orders(struct scancel *scancel, const struct ask *ask)
{
    json_t *queries = json_array();
    struct error error;

    for (size_t i = scancel->targets.count; i-- > 0;) {
        json_t *query =
            ask_about(scancel->signal == SIGKILL ? "cancel" : "kill", scancel->targets.items[i]);

        json_append(&queries, json_merge(query, json_pack("{si}", "signal", scancel->signal)));
    }
    if (client_query_each(ask->socket, queries, take_answer, scancel, &error) < 0)
        scancel->status = slurm_fail("%s", error.text);
    json_decref(queries);
}

static int run(int argc, char **argv)
{
    struct scancel scancel = {.signal = SIGKILL};
    struct ask ask = {0};
    struct error error;

    if (read_call(&scancel, argc, argv, &error) < 0)
        scancel.status = slurm_fail("%s", error.text);
    else if (rows_visit(&ask, &scancel.selection, add_target, &scancel) < 0)
        scancel.status = EXIT_FAILURE;
    else
        send_orders(&scancel, &ask);
    selection_release(&scancel.selection);
    array_release(&scancel.targets);
    return scancel.status;
}

const struct slurm_command slurm_scancel = {
    "scancel",
    "Usage: scancel [-s SIGNAL] [-u USER | --me] [-n NAME] [-t STATE] [-p PARTITION] "
    "[JOB[_TASK]...]\n"
    "A signal goes to the script and its programs, as with -f.\n",
    run};
