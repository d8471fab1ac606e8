#include <errno.h>

#include "base/clock.h"
#include "slurm/columns.h"
#include "slurm/rows.h"
#include "slurm/slurm.h"

/* Far longer than Slurm's five minutes, so that no tool that polls misses how a job has ended. */
static const double SHOWN_AFTER_END = 3600;

enum { OPTION_ME = 512 };

static const struct field FIELDS[] = {
    {"JOBID", "id", .letter = 'i'},
    {"JOBID", "job", .letter = 'A'},
    {"ARRAY_JOB_ID", "job", .letter = 'F'},
    {"ARRAY_TASK_ID", "task", .letter = 'K'},
    {"NAME", "name", .letter = 'j'},
    {"USER", "user", .letter = 'u'},
    {"PARTITION", "partition", .letter = 'P'},
    {"ST", "state code", .letter = 't'},
    {"STATE", "state", .letter = 'T'},
    {"REASON", "reason", .letter = 'r'},
    {"NODELIST", "nodes", .letter = 'N'},
    {"NODELIST(REASON)", "nodes or reason", .letter = 'R'},
    {"NODES", "node count", .letter = 'D'},
    {"CPUS", "cpus", .letter = 'C'},
    {"MIN_MEMORY", "memory", .letter = 'm'},
    {"TIME", "short elapsed", .letter = 'M', .is_whole = true},
    {"TIME_LIMIT", "short limit", .letter = 'l', .is_whole = true},
    {"TIME_LEFT", "time left", .letter = 'L', .is_whole = true},
    {"SUBMIT_TIME", "submitted", .letter = 'V'},
    {"START_TIME", "start or N/A", .letter = 'S'},
    {"END_TIME", "expected end", .letter = 'e'},
    {"WORK_DIR", "folder", .letter = 'Z'},
    {"COMMENT", "comment or null", .letter = 'k'},
    {"PRIORITY", "priority", .letter = 'Q'},
    {"ACCOUNT", "null", .letter = 'a'},
    {"QOS", "null", .letter = 'q'},
    {0}};

static const struct option OPTIONS[] = {{"all", no_argument, NULL, 'a'},
                                        {"array", no_argument, NULL, 'r'},
                                        {"format", required_argument, NULL, 'o'},
                                        {"jobs", required_argument, NULL, 'j'},
                                        {"long", no_argument, NULL, 'l'},
                                        {"me", no_argument, NULL, OPTION_ME},
                                        {"name", required_argument, NULL, 'n'},
                                        {"noheader", no_argument, NULL, 'h'},
                                        {"partition", required_argument, NULL, 'p'},
                                        {"states", required_argument, NULL, 't'},
                                        {"user", required_argument, NULL, 'u'},
                                        SLURM_COMMON_OPTIONS};

struct squeue {
    struct selection selection;
    struct layout layout;
    bool has_header;
    FILE *waiting, *others; /* as under Slurm, the first come first */
};

static int read_call(struct squeue *squeue, int argc, char **argv, struct error *error)
{
    struct selection *selection = &squeue->selection;
    const char *format = NULL, *usual = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";

    for (int option; (option = slurm_next_option(&slurm_squeue, argc, argv,
                                                 "aro:j:ln:hp:t:u:", OPTIONS)) >= 0;) {
        if ((option == 'j' && selection_add_jobs(selection, optarg, error) < 0) ||
            (option == 't' && selection_add_states(selection, optarg, error) < 0))
            return -1;
        if (option == 'u' || option == OPTION_ME)
            selection_add_users(selection, option == 'u' ? optarg : user_own_name());
        else if (option == 'n' || option == 'p')
            slurm_add_items(option == 'n' ? &selection->names : &selection->partitions, optarg);
        else if (option == 'l')
            usual = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
        else if (option == 'o')
            format = optarg;
        selection->splits_arrays |= option == 'r';
        squeue->has_header &= option != 'h';
    }
    if (optind < argc)
        return error_set(error, EINVAL, "unexpected argument \"%s\"", argv[optind]);
    if (selection->states == 0)
        selection->states = 1U << PENDING | 1U << RUNNING;
    selection->ended_too =
        selection->states >> COMPLETED & ((1U << (SLURM_STATES - COMPLETED)) - 1);
    if (selection->jobs.count + selection->names.size == 0)
        selection->since = clock_wall() - SHOWN_AFTER_END;
    return layout_add_format(&squeue->layout, format ? format : usual, FIELDS, error);
}

static void add_row(const struct slurm_row *row, void *context)
{
    struct squeue *squeue = context;
    json_t *texts = row_texts(row);

    layout_print(&squeue->layout, texts, row->state == PENDING ? squeue->waiting : squeue->others);
    json_decref(texts);
}

static int list(struct squeue *squeue)
{
    char *texts[2] = {NULL, NULL};
    size_t sizes[2];

    squeue->waiting = open_memstream(&texts[0], &sizes[0]);
    squeue->others = open_memstream(&texts[1], &sizes[1]);
    if (!squeue->waiting || !squeue->others)
        exit(slurm_fail("out of memory"));

    int status = rows_visit(&(struct ask){0}, &squeue->selection, add_row, squeue) < 0
                     ? EXIT_FAILURE
                     : EXIT_SUCCESS;
    if ((fclose(squeue->waiting) | fclose(squeue->others)) != 0)
        status = slurm_fail("out of memory");
    if (status == EXIT_SUCCESS && squeue->selection.jobs.count == 1 && squeue->selection.found == 0)
        status = slurm_fail("Invalid job id specified");
    if (status == EXIT_SUCCESS && squeue->has_header)
        layout_print(&squeue->layout, NULL, stdout);
    if (status == EXIT_SUCCESS)
        printf("%s%s", texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
    return status;
}

static int run(int argc, char **argv)
{
    struct squeue squeue = {.has_header = true};
    struct error error;
    int status =
        read_call(&squeue, argc, argv, &error) < 0 ? slurm_fail("%s", error.text) : list(&squeue);

    selection_release(&squeue.selection);
    array_release(&squeue.layout.columns);
    return status;
}

const struct slurm_command slurm_squeue = {
    "squeue",
    "Usage: squeue [-h] [-l] [-r] [-o FORMAT] [-j JOBS] [-u USERS | --me] [-n NAMES] [-t STATES]\n"
    "              [-p PARTITIONS]\n"
    "FORMAT has %i %A %F %K %j %u %P %t %T %r %N %R %D %C %m %M %l %L %V %S %e %Z %k %Q %a %q.\n",
    run};
