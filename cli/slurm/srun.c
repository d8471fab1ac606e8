/* srun becomes `vagus do` for a terminal, `vagus mpirun` for an MPI program, and else a gang. In a
 * job of one task it becomes the program itself, whose fate is then the job's. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/text.h"
#include "batch/slurm.h"
#include "control/job/files.h"
#include "gang/gang.h"
#include "gang/mpi.h"
#include "slurm/slurm.h"

extern const struct command command_do, command_launch, command_mpirun;

enum { EXIT_NO_PROGRAM = 2 };

static const char RANK_CODE[] =
    "export SLURM_PROCID=$VAGUS_TASK SLURM_LOCALID=$VAGUS_LOCAL_RANK "
    "SLURM_NODEID=$VAGUS_NODE_INDEX SLURM_NTASKS=$VAGUS_TASKS SLURM_NPROCS=$VAGUS_TASKS "
    "SLURM_STEP_ID=$VAGUS_JOB SLURMD_NODENAME=$VAGUS_NODE SLURM_JOB_ID=${SLURM_JOB_ID-$VAGUS_JOB}; "
    "exec ";

struct srun {
    struct batch batch;
    struct pack options; /* ours, after a command's name */
    char **words;
    int count;
    bool is_in_job, is_in_allocation;
    bool has_one_task;
    const char *streams[2];
};

static bool is_given(const struct srun *srun, enum slurm_option option)
{
    return slurm_given(&srun->batch, option) != NULL;
}

/* With `here` all codes are filled in, and otherwise those that are left are --output's. */
static const char *expand(struct srun *srun, const char *pattern, bool here)
{
    const char *job = srun->is_in_job ? getenv("SLURM_JOB_ID") : "%j";
    const char *array = getenv("SLURM_ARRAY_JOB_ID"), *task = getenv("SLURM_ARRAY_TASK_ID");
    struct percent_codes codes = {.of = {['%'] = here ? NULL : "%%",
                                         ['j'] = job,
                                         ['J'] = job,
                                         ['A'] = array ? array : job,
                                         ['a'] = task ? task : "4294967294",
                                         ['t'] = here ? "0" : "%a",
                                         ['n'] = here ? "0" : "%N",
                                         ['s'] = "0",
                                         ['N'] = here ? getenv("VAGUS_NODE") : NULL,
                                         ['x'] = here ? getenv("SLURM_JOB_NAME") : NULL,
                                         ['u'] = here ? user_own_name() : NULL}};
    struct pack text = {0};

    if (!pattern)
        return NULL;
    files_expand_codes(pattern, &codes, &text);
    srun->options.failed |= text.failed;
    pattern = batch_format(&srun->batch, "%s", text.failed ? "" : (const char *)text.data);
    pack_release(&text);
    return strcmp(pattern, "none") == 0 ? "/dev/null" : pattern;
}

/* ---- In place ---- */

static bool runs_in_place(const struct srun *srun)
{
    static const enum slurm_option needing_a_step[] = {PTY, JOB_ID, TIME, EXPORT, FOLDER, SIGNAL};

    for (size_t i = 0; i < sizeof needing_a_step / sizeof *needing_a_step; i++)
        if (is_given(srun, needing_a_step[i]))
            return false;
    return srun->is_in_job && !srun->is_in_allocation && srun->has_one_task;
}

static int run_in_place(struct srun *srun)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | (srun->batch.appends ? 0 : O_TRUNC);
    struct error error;

    for (int stream = 0; stream < 2; stream++) {
        const char *path = expand(srun, srun->streams[stream], true);

        if (path && folder_create_above(path, 0777, &error) < 0)
            return slurm_fail("%s", error.text);
        if (path && dup2(open(path, flags | O_CLOEXEC, 0666), STDOUT_FILENO + stream) < 0)
            return slurm_fail("cannot write %s", path);
    }
    if (is_given(srun, LABEL) && slurm_label_output() < 0)
        return slurm_fail("cannot label the output: %s", strerror(errno));
    setenv("SLURM_NTASKS", "1", true);
    execvp(srun->words[0], srun->words);
    slurm_fail("cannot run %s: %s", srun->words[0], strerror(errno));
    return EXIT_NO_PROGRAM;
}

/* ---- As a job ---- */

/* Our options, then "--" and the program's words. */
static char **list_words(const struct srun *srun, int *count)
{
    struct string_list options = string_list_of(&srun->options);
    char **list = srun->options.failed ? NULL : string_list_array(options, (size_t)srun->count + 1);

    *count = (int)string_list_count(options);
    if (!list)
        return NULL;
    list[(*count)++] = (char *)"--";
    for (int i = 0; i < srun->count; i++)
        list[(*count)++] = srun->words[i];
    optind = 0;
    return list;
}

static int run_command(const struct srun *srun, const struct command *command)
{
    int count;
    char **list = list_words(srun, &count);
    int status = list ? command->run(count, list) : slurm_fail("out of memory");

    free(list);
    return status;
}

static int describe_gang(struct srun *srun, struct gang *gang, struct error *error)
{
    static const struct option options[] = {GANG_OPTIONS, {0}};
    const char *host = slurm_given(&srun->batch, JOB_ID), *own_task = getenv("VAGUS_TASK");
    Pb__JobSpec *spec = &gang->request.spec;
    int count, status = 0;
    char **list = list_words(srun, &count);

    if (!list)
        return error_no_memory(error);
    for (int option; status == 0 && (option = gang_next_option(gang, count, list, options)) >= 0;)
        status = gang_read_option(gang, option, optarg, error);
    free(list);
    if (host || (srun->is_in_job && !srun->is_in_allocation)) {
        const char *task = host ? strchr(host, '_') : NULL;

        spec->within_job = strtoull(host ? host : getenv("VAGUS_JOB"), NULL, 10);
        spec->within_task = task                ? (uint32_t)strtoul(task + 1, NULL, 10)
                            : host || !own_task ? CONTROL_NONE
                                                : (uint32_t)strtoul(own_task, NULL, 10);
    }
    spec->flags |= is_given(srun, OVERLAP) ? JOB_OVERLAPS : 0;
    gang->request.io.append = srun->batch.appends;
    gang->request.is_one_task = srun->has_one_task;
    gang->follow.tag = is_given(srun, LABEL) ? TAG_RANK : TAG_NONE;
    gang->follow.unbuffered = is_given(srun, UNBUFFERED);
    gang->follow.role = FOLLOW_TIED;
    return status < 0 || gang_find_cluster(gang, error) < 0
               ? -1
               : gang_prepare(gang, RANK_CODE, srun->words, srun->count, error);
}

static int run_gang(struct srun *srun)
{
    struct gang gang = {.ask.command = &command_launch};
    struct follow_ending ending = {0};
    struct error error;

    if (describe_gang(srun, &gang, &error) < 0)
        ending.status = slurm_fail("%s", error.text);
    else if ((ending = gang_run(&gang)).status != EXIT_DONE)
        ending.status = ending.highest_code > 0 ? ending.highest_code : EXIT_FAILURE;
    gang_release(&gang);
    return follow_exit(ending);
}

static int run_as_job(struct srun *srun)
{
    const char *host = slurm_given(&srun->batch, JOB_ID), *mpi = slurm_given(&srun->batch, MPI);
    struct ask ask = {0};
    json_t *nodes = NULL;

    if (ask_find(&ask) < 0 || (srun->batch.partitions && !(nodes = ask_nodes(&ask))))
        return EXIT_FAILURE;

    const char *condition = batch_partition_condition(&srun->batch, nodes);
    json_decref(nodes);
    if (condition)
        pack_format(&srun->options, "--require=%s", condition);
    if (is_given(srun, PTY)) {
        string_list_add(&srun->options, "--pty");
        if (host)
            pack_format(&srun->options, "--job=%.*s%s%s", (int)strcspn(host, "_"), host,
                        strchr(host, '_') ? "." : "",
                        strchr(host, '_') ? strchr(host, '_') + 1 : "");
        return run_command(srun, &command_do);
    }
    for (int stream = 0; stream < 2; stream++)
        if (srun->streams[stream])
            pack_format(&srun->options, "--%s=%s", stream ? "error" : "output",
                        expand(srun, srun->streams[stream], false));
    if (srun->has_one_task)
        string_list_add(&srun->options, "--ranks=1");

    bool wants_mpi = mpi ? strcmp(mpi, "none") != 0
                         : !srun->has_one_task && mpi_is_linked_to(srun->words[0], ".");
    if (wants_mpi && is_given(srun, LABEL))
        string_list_add(&srun->options, "--tag");
    return wants_mpi && !host ? run_command(srun, &command_mpirun) : run_gang(srun);
}

/* ---- Its options ---- */

static bool has_option(const struct pack *options, const char *start)
{
    STRING_LIST_EACH (option, string_list_of(options))
        if (starts_with(option, start))
            return true;
    return false;
}

/* Ranks are never bound, which is all that these ask for. */
static bool asks_for_no_binding(const char *list)
{
    for (char *rest = strdupa(list), *word; (word = strsep(&rest, ","));)
        if (!comma_list_has("q,quiet,no,none", word))
            return false;
    return true;
}

static int translate(struct srun *srun, struct error *error)
{
    struct batch *batch = &srun->batch;
    const char *mode = getenv("SLURM_OPEN_MODE"), *binding = slurm_given(batch, CPU_BIND);

    if (binding && !asks_for_no_binding(binding))
        return error_set(error, EINVAL, "--cpu-bind=%s is not supported", binding);
    srun->is_in_job = getenv("VAGUS_TICKET") && getenv("VAGUS_JOB") && getenv("SLURM_JOB_ID");
    srun->is_in_allocation = srun->is_in_job && getenv("VAGUS_NODEFILE");

    /* Inside a job, --exclusive only asks for slots that no other step holds, and steps always get
     * those. */
    ARRAY_EACH (directive, &batch->overrides)
        if (directive->option == EXCLUSIVE && srun->is_in_job)
            directive->option = EXACT;
    string_list_add(&srun->options, "srun");
    if (batch_read(batch, "", "srun", &srun->options, error) < 0)
        return -1;
    if (batch->step_cpus > 0)
        return error_set(error, EINVAL,
                         "tasks that share a GPU are not supported; give --gpus-per-task, or none");

    bool is_sized = batch->counts_tasks || is_given(srun, NODES) || is_given(srun, NODE_LIST);
    srun->has_one_task =
        !has_option(&srun->options, "--ranks=") && (is_sized || !srun->is_in_allocation);
    srun->streams[0] = batch->output;
    srun->streams[1] = batch->errors ? batch->errors : batch->output;
    batch->appends |= !is_given(srun, OPEN_MODE) && mode && mode[0] == 'a';
    return 0;
}

static int start(struct srun *srun, int argc, char **argv)
{
    struct error error;
    int first = slurm_read_command_line(&srun->batch, ONLY_SRUN, argc, argv, &error);

    if (first < 0)
        return slurm_fail("%s; see `srun --help`", error.text);
    if (is_given(srun, HELP))
        return slurm_print_help(&slurm_srun);
    if (is_given(srun, VERSION))
        return slurm_print_version();
    if (first == argc)
        return slurm_fail("No command given to execute");
    srun->words = argv + first;
    srun->count = argc - first;
    if (translate(srun, &error) < 0)
        return slurm_fail("%s", error.text);
    return runs_in_place(srun) ? run_in_place(srun) : run_as_job(srun);
}

static int run(int argc, char **argv)
{
    struct srun srun = {0};
    int status = start(&srun, argc, argv);

    batch_release(&srun.batch);
    pack_release(&srun.options);
    return status;
}

const struct slurm_command slurm_srun = {
    "srun",
    "Usage: srun [OPTION...] PROGRAM [ARGUMENT...]\n"
    "  --begin --chdir --constraint --cpus-per-task --dependency --error --exclude --exclusive\n"
    "  --export --gpus --gpus-per-node --gpus-per-task --gres --job-name --jobid --label --mem\n"
    "  --mem-per-cpu --mpi --nice --nodelist --nodes --ntasks --ntasks-per-gpu --ntasks-per-node\n"
    "  --open-mode --output --overlap --partition --pty --signal --time --unbuffered\n"
    "Taken, with no effect: --account --clusters --comment --cpu-bind=quiet --exact --qos --quiet\n"
    "  --reservation --wckey\n",
    run};
