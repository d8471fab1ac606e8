#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/when.h"
#include "slurm/columns.h"
#include "slurm/rows.h"
#include "slurm/slurm.h"

enum { OPTION_NAME = 512, OPTION_DELIMITER };

/* Vagus has no accounts. Tools that find one go on to ask sacctmgr about it. */
static const struct field FIELDS[] = {{"JobID", "id", .width = -12},
                                      {"JobIDRaw", "id", .width = -12},
                                      {"JobName", "name", .width = 10},
                                      {"User", "user", .width = 9},
                                      {"Partition", "partition", .width = 10},
                                      {"Account", "", .width = 10},
                                      {"QOS", "", .width = 10},
                                      {"State", "state", .width = 10},
                                      {"ExitCode", "exit code", .width = 8},
                                      {"Reason", "reason", .width = 22},
                                      {"NodeList", "nodes or none", .width = 15},
                                      {"NNodes", "node count", .width = 8},
                                      {"NCPUS", "cpus", .width = 10},
                                      {"AllocCPUS", "cpus", .width = 10},
                                      {"ReqCPUS", "cpus", .width = 8},
                                      {"ReqMem", "memory", .width = 10},
                                      {"MaxRSS", "peak memory", .width = 10},
                                      {"Submit", "submitted", .width = 19},
                                      {"Start", "start", .width = 19},
                                      {"End", "end", .width = 19},
                                      {"Elapsed", "elapsed", .width = 10},
                                      {"ElapsedRaw", "seconds", .width = 10},
                                      {"Timelimit", "limit", .width = 10},
                                      {"CPUTime", "slot time", .width = 10},
                                      {"TotalCPU", "cpu time", .width = 10},
                                      {"Comment", "comment", .width = 14},
                                      {"WorkDir", "folder", .width = 20},
                                      {0}};

static const struct option OPTIONS[] = {{"allocations", no_argument, NULL, 'X'},
                                        {"allusers", no_argument, NULL, 'a'},
                                        {"brief", no_argument, NULL, 'b'},
                                        {"delimiter", required_argument, NULL, OPTION_DELIMITER},
                                        {"endtime", required_argument, NULL, 'E'},
                                        {"fields", required_argument, NULL, 'o'},
                                        {"format", required_argument, NULL, 'o'},
                                        {"jobs", required_argument, NULL, 'j'},
                                        {"name", required_argument, NULL, OPTION_NAME},
                                        {"noheader", no_argument, NULL, 'n'},
                                        {"parsable", no_argument, NULL, 'p'},
                                        {"parsable2", no_argument, NULL, 'P'},
                                        {"partition", required_argument, NULL, 'r'},
                                        {"starttime", required_argument, NULL, 'S'},
                                        {"state", required_argument, NULL, 's'},
                                        {"user", required_argument, NULL, 'u'},
                                        SLURM_COMMON_OPTIONS};

struct sacct {
    struct selection selection;
    struct layout layout;
    const char *delimiter;
    bool is_parsable, lacks_header, lacks_steps, is_of_all;
};

/* Slurm writes "now-2days" for our "-2days". */
static int read_time(const char *text, double *time, struct error *error)
{
    return when_parse(strncmp(text, "now-", 4) == 0   ? text + 3
                      : strcmp(text, "midnight") == 0 ? "today"
                                                      : text,
                      clock_wall(), time, error);
}

static int read_option(struct sacct *sacct, int option, struct error *error)
{
    struct selection *selection = &sacct->selection;

    sacct->lacks_steps |= option == 'X';
    sacct->lacks_header |= option == 'n';
    sacct->is_of_all |= option == 'a';
    sacct->is_parsable |= option == 'p' || option == 'P';
    sacct->layout.ends_with_delimiter |= option == 'p';
    switch (option) {
    case 'b':
    case 'o':
        return layout_add_names(&sacct->layout, option == 'o' ? optarg : "JobID,State,ExitCode",
                                FIELDS, error);
    case 'S':
    case 'E':
        return read_time(optarg, option == 'S' ? &selection->since : &selection->until, error);
    case 'j':
        return selection_add_jobs(selection, optarg, error);
    case 's':
        return selection_add_states(selection, optarg, error);
    case 'u':
        selection_add_users(selection, optarg);
        return 0;
    case 'r':
    case OPTION_NAME:
        slurm_add_items(option == 'r' ? &selection->partitions : &selection->names, optarg);
        return 0;
    case OPTION_DELIMITER:
        sacct->delimiter = optarg;
        return 0;
    default:
        return 0;
    }
}

static int read_call(struct sacct *sacct, int argc, char **argv, struct error *error)
{
    struct selection *selection = &sacct->selection;

    for (int option; (option = slurm_next_option(&slurm_sacct, argc, argv,
                                                 "XabE:o:j:npPr:S:s:u:", OPTIONS)) >= 0;)
        if (read_option(sacct, option, error) < 0)
            return -1;
    if (optind < argc)
        return error_set(error, EINVAL, "unexpected argument \"%s\"", argv[optind]);
    sacct->layout.delimiter = sacct->is_parsable ? sacct->delimiter : NULL;
    if (selection->jobs.count + selection->users.size == 0 && !sacct->is_of_all)
        selection_add_users(selection, user_own_name());
    if (selection->jobs.count == 0 && selection->since == 0 &&
        read_time("today", &selection->since, error) < 0)
        return -1;
    return sacct->layout.columns.count > 0
               ? 0
               : layout_add_names(&sacct->layout,
                                  "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode",
                                  FIELDS, error);
}

/* Slurm shows what a job has used in a separate row for its script, and what it asked for in the
 * job's own row. */
static void print_row(const struct slurm_row *row, void *context)
{
    static const char *const of_job_alone[] = {"user",   "partition", "limit", "memory",
                                               "reason", "comment",   "folder"};
    const struct sacct *sacct = context;
    json_t *texts = row_texts(row), *script = json_copy(texts);

    json_object_del(texts, "peak memory");
    layout_print(&sacct->layout, texts, stdout);
    if (!sacct->lacks_steps && row->start > 0) {
        for (size_t i = 0; i < sizeof of_job_alone / sizeof *of_job_alone; i++)
            json_object_del(script, of_job_alone[i]);
        json_object_set_new(script, "id", json_sprintf("%s.batch", json_get_text(texts, "id")));
        json_object_set_new(script, "name", json_string("batch"));
        layout_print(&sacct->layout, script, stdout);
    }
    json_decref(texts);
    json_decref(script);
}

static int list(struct sacct *sacct)
{
    if (!sacct->lacks_header)
        layout_print(&sacct->layout, NULL, stdout);
    if (!sacct->lacks_header && !sacct->is_parsable)
        layout_print_rule(&sacct->layout, stdout);
    return rows_visit(&(struct ask){0}, &sacct->selection, print_row, sacct) < 0 ? EXIT_FAILURE
                                                                                 : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    struct sacct sacct = {.selection.ended_too = true, .layout.marks_cuts = true, .delimiter = "|"};
    struct error error;
    int status =
        read_call(&sacct, argc, argv, &error) < 0 ? slurm_fail("%s", error.text) : list(&sacct);

    selection_release(&sacct.selection);
    array_release(&sacct.layout.columns);
    return status;
}

const struct slurm_command slurm_sacct = {
    "sacct",
    "Usage: sacct [-X] [-n] [-p | -P] [--delimiter TEXT] [-b | -o FIELD[%WIDTH],...] [-j JOBS]\n"
    "             [-a | -u USERS] [--name NAMES] [-s STATES] [-r PARTITIONS] [-S TIME] [-E TIME]\n"
    "Fields: JobID JobIDRaw JobName User Partition Account QOS State ExitCode Reason NodeList "
    "NNodes\n"
    "NCPUS AllocCPUS ReqCPUS ReqMem MaxRSS Submit Start End Elapsed ElapsedRaw Timelimit CPUTime\n"
    "TotalCPU Comment WorkDir.\n",
    run};
