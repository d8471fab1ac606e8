/* #SBATCH lines, as sbatch(1) reads them. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/host_list.h"
#include "base/parse.h"
#include "batch/slurm.h"
#include "control/job/files.h"

static const char *value_of(const struct batch *batch, int option)
{
    const struct directive *directive = batch_find(batch, option);

    return directive ? directive->value : NULL;
}

/* ---- The room that it takes ---- */

struct shape {
    uint32_t tasks, nodes, tasks_per_node, cpus;
    uint32_t gpus, gpus_per_node, gpus_per_task, tasks_per_gpu;
    uint64_t memory_per_node, memory_per_cpu;
};

static int read_memory(struct batch *batch, int option, uint64_t *bytes, struct error *error)
{
    const struct directive *directive = batch_find(batch, option);

    if (!directive)
        return 0;
    if (parse_size(directive->value, bytes, NULL) < 0)
        return batch_refuse(directive, directive->value, "a size, such as 4000 or 4G", error);
    if (isdigit((unsigned char)directive->value[strlen(directive->value) - 1]))
        *bytes = MIN(*bytes, 1ULL << 40) << 20;
    if (*bytes == 0)
        batch_warn(batch, directive->line,
                   "0 for all of a node's memory is not acted on; --exclusive takes whole nodes");
    return 0;
}

/* [TYPE:]COUNT, or TYPE alone, or nothing. */
static int read_gpus(struct batch *batch, const struct directive *directive, const char *text,
                     uint32_t *count, struct error *error)
{
    if (!directive)
        return 0;
    text = text ? text : directive->value;

    const char *colon = strrchr(text, ':'), *last = colon ? colon + 1 : text;
    bool is_counted = last[0] && !last[strspn(last, "0123456789")];
    if (colon || (text[0] && !is_counted))
        batch_warn(batch, directive->line,
                   "the type %.*s is not acted on; --constraint chooses nodes by their labels",
                   (int)strcspn(text, ":"), text);
    *count = strcmp(last, "0") != 0;
    return is_counted && *count ? batch_read_count(directive, last, count, error) : 0;
}

static int read_gres(struct batch *batch, struct shape *shape, struct error *error)
{
    const struct directive *directive = batch_find(batch, GRES);
    char *rest = directive ? batch_format(batch, "%s", directive->value) : NULL;

    for (char *item; (item = strsep(&rest, ","));) {
        const char *name = strsep(&item, ":");

        if (strcasecmp(name, "gpu") == 0) {
            if (read_gpus(batch, directive, item ? item : "", &shape->gpus_per_node, error) < 0)
                return -1;
        } else if (strcasecmp(name, "none") != 0) {
            batch_warn(batch, directive->line, "the resource %s is not acted on; --use names one",
                       name);
        }
    }
    return 0;
}

/* For MIN-MAX it takes MIN. Nodes that are named must all be used. */
static int read_nodes(struct batch *batch, struct shape *shape, struct error *error)
{
    const struct directive *nodes = batch_find(batch, NODES);
    const char *named = value_of(batch, NODE_LIST);
    struct pack names = {0};

    if (nodes)
        return batch_read_count(
            nodes, batch_format(batch, "%.*s", (int)strcspn(nodes->value, "-"), nodes->value),
            &shape->nodes, error);
    if (named && host_list_expand(named, &names, NULL) == 0)
        shape->nodes = (uint32_t)MIN(string_list_count(string_list_of(&names)), INT16_MAX);
    pack_release(&names);
    return 0;
}

static int read_shape(struct batch *batch, struct shape *shape, struct error *error)
{
    const struct {
        int option;
        uint32_t *count;
    } counts[] = {{TASKS, &shape->tasks},
                  {OLD_TASKS_PER_NODE, &shape->tasks_per_node},
                  {TASKS_PER_NODE, &shape->tasks_per_node},
                  {TASKS_PER_GPU, &shape->tasks_per_gpu},
                  {CPUS_PER_TASK, &shape->cpus}},
      gpus[] = {{GPUS, &shape->gpus},
                {GPUS_PER_NODE, &shape->gpus_per_node},
                {GPUS_PER_TASK, &shape->gpus_per_task}};

    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (batch_read_count(batch_find(batch, counts[i].option), NULL, counts[i].count, error) < 0)
            return -1;
    for (size_t i = 0; i < sizeof gpus / sizeof *gpus; i++)
        if (read_gpus(batch, batch_find(batch, gpus[i].option), NULL, gpus[i].count, error) < 0)
            return -1;
    return read_nodes(batch, shape, error) < 0 || read_gres(batch, shape, error) < 0 ||
                   read_memory(batch, MEMORY, &shape->memory_per_node, error) < 0
               ? -1
               : read_memory(batch, MEMORY_PER_CPU, &shape->memory_per_cpu, error);
}

/* Afterwards `tasks_per_node` is 0 only if the tasks may lie anywhere. */
static void fill_in(struct shape *shape)
{
    if (shape->tasks == 0 && shape->tasks_per_gpu > 0)
        shape->tasks =
            shape->tasks_per_gpu *
            MIN(MAX(shape->gpus, shape->gpus_per_node * MAX(shape->nodes, 1)), INT16_MAX);
    if (shape->tasks == 0)
        shape->tasks = MAX(shape->nodes, 1) * MAX(shape->tasks_per_node, 1);
    if (shape->gpus > 0 && shape->gpus % shape->tasks == 0) {
        shape->gpus_per_task = shape->gpus / shape->tasks;
        shape->gpus = 0;
    }
    if (shape->nodes + shape->tasks_per_node == 0 &&
        (shape->tasks == 1 || shape->gpus + shape->gpus_per_node > 0))
        shape->nodes = 1;
    if (shape->nodes > 0)
        shape->tasks_per_node = (uint32_t)divide_up(shape->tasks, shape->nodes);
    shape->tasks_per_node = MIN(shape->tasks_per_node, shape->tasks);
    if (shape->tasks_per_node > 0)
        shape->nodes = (uint32_t)divide_up(shape->tasks, shape->tasks_per_node);
    if (shape->gpus > 0)
        shape->gpus_per_node = (uint32_t)divide_up(shape->gpus, MAX(shape->nodes, 1));
}

static void warn_of_shape(const struct batch *batch, struct shape asked, struct shape shape)
{
    const struct directive *nodes = batch_find(batch, NODES), *memory = batch_find(batch, MEMORY);

    if (nodes && shape.nodes < asked.nodes)
        batch_warn(batch, nodes->line, "%u tasks, at %u a node, take only %u nodes", shape.tasks,
                   shape.tasks_per_node, shape.nodes);
    if (memory && shape.memory_per_node > 0 && shape.tasks_per_node == 0)
        batch_warn(
            batch, memory->line,
            "--mem is split among the %u tasks, which may lie on several nodes; with --nodes "
            "it is for each node",
            shape.tasks);
}

static int add_shape(struct batch *batch, struct error *error)
{
    struct shape asked = {0};

    if (read_shape(batch, &asked, error) < 0)
        return -1;

    struct shape shape = asked;
    fill_in(&shape);
    warn_of_shape(batch, asked, shape);
    batch->counts_tasks = asked.tasks + asked.tasks_per_node > 0;

    uint32_t together = MAX(shape.tasks_per_node ? shape.tasks_per_node : shape.tasks, 1);
    struct chunks chunks = {.count = shape.tasks,
                            .per_node = shape.tasks_per_node,
                            .cpus = shape.cpus,
                            .ranks = 1,
                            .gpus = MAX(shape.gpus_per_task, shape.gpus_per_node / together),
                            .memory = MAX(divide_up(shape.memory_per_node, together),
                                          shape.memory_per_cpu * MAX(shape.cpus, 1))};

    /* Tasks that share GPUs are one chunk. */
    if (shape.gpus_per_node % together != 0)
        chunks = (struct chunks){.count = shape.nodes,
                                 .per_node = 1,
                                 .cpus = together * MAX(shape.cpus, 1),
                                 .ranks = together,
                                 .gpus = shape.gpus_per_node,
                                 .memory = together * chunks.memory};
    batch_add_chunks(batch, chunks);
    return 0;
}

/* ---- The other options ---- */

static int add_time(struct batch *batch, const struct directive *directive, struct error *error)
{
    const char *text = directive->value;

    if (strcasecmp(text, "unlimited") == 0 || strcasecmp(text, "infinite") == 0 ||
        strcmp(text, "-1") == 0)
        return 0;

    double seconds = parse_slurm_time(text);
    if (seconds < 0)
        return batch_refuse(directive, text, "MINUTES, MM:SS, HH:MM:SS or DAYS-HH[:MM[:SS]]",
                            error);
    pack_format(batch->words, "--timeout=%.0fm", ceil(seconds / 60));
    return 0;
}

static int add_dependency(struct batch *batch, const struct directive *directive,
                          struct error *error)
{
    return batch_add_dependencies(batch, directive, directive->value, error);
}

static int add_constraint(struct batch *batch, const struct directive *directive,
                          struct error *error UNUSED)
{
    char *rest = batch_format(batch, "%s", directive->value);

    if (strpbrk(rest, "[]*") || (strchr(rest, '|') && strpbrk(rest, "&,") && !strchr(rest, '('))) {
        batch_warn(batch, directive->line, "the constraint %s is not acted on", rest);
        return 0;
    }
    for (char *choice; (choice = strsep(&rest, "&,"));) {
        choice += choice[0] == '(';
        pack_format(batch->words, "--require=%.*s", (int)strcspn(choice, ")"), choice);
    }
    return 0;
}

/* [{R|B}:]SIGNAL[@SECONDS] */
static int add_signal(struct batch *batch, const struct directive *directive,
                      struct error *error UNUSED)
{
    const char *colon = strchr(directive->value, ':');
    const char *signal = colon ? colon + 1 : directive->value;
    bool to_shell = colon && memchr(directive->value, 'B', (size_t)(colon - directive->value));

    batch->warning_reach = to_shell ? WARN_FIRST : WARN_CHILDREN;
    pack_format(batch->words, "--signal=%s%s", signal, strchr(signal, '@') ? "" : "@60");
    return 0;
}

static int add_mail(struct batch *batch, const struct directive *directive,
                    struct error *error UNUSED)
{
    static const char *const known[] = {"begin", "end", "fail", "all"};
    const char *address = value_of(batch, MAIL_USER), *events = "";
    char *rest = batch_format(batch, "%s", directive->value);

    for (const char *type; (type = strsep(&rest, ","));) {
        size_t i = 0;

        while (i < sizeof known / sizeof *known && strcasecmp(type, known[i]) != 0)
            i++;
        if (i < sizeof known / sizeof *known)
            events = batch_format(batch, "%s,%s", events, known[i]);
        else if (strcasecmp(type, "none") != 0)
            batch_warn(batch, directive->line, "mail on %s is not acted on", type);
    }
    if (events[0]) {
        pack_format(batch->words, "--notify=%s", address ? address : user_own_name());
        pack_format(batch->words, "--notify-on=%s", events + 1);
    }
    return 0;
}

static int add_nice(struct batch *batch, const struct directive *directive, struct error *error)
{
    long long nice = 100;

    if (directive->value[0] &&
        parse_integer(directive->value, INT32_MIN, INT32_MAX, &nice, NULL) < 0)
        return batch_refuse(directive, directive->value, "a number", error);
    pack_format(batch->words, "--priority=%lld",
                MAX(MIN(-nice, JOB_MAX_PRIORITY), -JOB_MAX_PRIORITY));
    return 0;
}

static int pass_over(struct batch *batch, const struct directive *directive,
                     struct error *error UNUSED)
{
    batch_warn(batch, directive->line, "--%s is not acted on",
               SLURM_OPTIONS[directive->option].name);
    return 0;
}

static int translate(struct batch *batch, struct error *error)
{
    static int (*const adders[OPTION_COUNT])(struct batch *, const struct directive *,
                                             struct error *) = {[TIME] = add_time,
                                                                [DEPENDENCY] = add_dependency,
                                                                [SIGNAL] = add_signal,
                                                                [MAIL_TYPE] = add_mail,
                                                                [CONSTRAINT] = add_constraint,
                                                                [NICE] = add_nice,
                                                                [ACCOUNT] = pass_over,
                                                                [QOS] = pass_over,
                                                                [RESERVATION] = pass_over,
                                                                [CLUSTERS] = pass_over};
    const char *mode = value_of(batch, OPEN_MODE);

    for (int option = 0; option < OPTION_COUNT; option++) {
        const struct directive *directive = adders[option] ? batch_find(batch, option) : NULL;

        if (directive && adders[option](batch, directive, error) < 0)
            return -1;
    }
    batch->partitions = value_of(batch, PARTITION);
    batch->output = value_of(batch, OUTPUT);
    batch->errors = value_of(batch, ERRORS);
    batch->appends = mode && tolower((unsigned char)mode[0]) == 'a';
    return add_shape(batch, error);
}

/* ---- What its tasks find ---- */

/* Slurm gives each task of an array a job number of its own, which scripts use to keep apart. */
static const char *job_pattern(const struct array *array)
{
    return array ? "%j_%a" : "%j";
}

static const char *stream_pattern(struct batch *batch, const char *pattern,
                                  const struct array *array)
{
    struct percent_codes codes = {.of = {['%'] = "%%",
                                         ['j'] = array ? job_pattern(array) : NULL,
                                         ['J'] = job_pattern(array),
                                         ['n'] = "0",
                                         ['t'] = "0",
                                         ['s'] = "batch"}};
    struct pack ours = {0};

    files_expand_codes(pattern, &codes, &ours);
    batch->words->failed |= ours.failed;
    pattern = batch_format(batch, "%s", ours.failed ? "" : (const char *)ours.data);
    pack_release(&ours);
    return pattern;
}

static void describe_array(struct job_request *request, struct array array)
{
    uint32_t count = 0, first = 0, second = 0, last = 0;

    for (uint32_t number; array_next(&array, &number); count++, last = number) {
        first = count == 0 ? number : first;
        second = count <= 1 ? number : second;
    }
    pack_format(&request->added_variables, "SLURM_ARRAY_TASK_COUNT=%u", count);
    pack_format(&request->added_variables, "SLURM_ARRAY_TASK_MIN=%u", first);
    pack_format(&request->added_variables, "SLURM_ARRAY_TASK_MAX=%u", last);
    pack_format(&request->added_variables, "SLURM_ARRAY_TASK_STEP=%u", MAX(second - first, 1));
    string_list_add(&request->task_variables, "SLURM_ARRAY_JOB_ID=%j");
    string_list_add(&request->task_variables, "SLURM_ARRAY_TASK_ID=%a");
}

static void describe_size(const struct batch *batch, struct job_request *request)
{
    const Pb__JobSpec *spec = &request->spec;
    struct pack *fixed = &request->added_variables;
    uint32_t cpus = job_spec_step_cpus(spec), ranks = MAX(spec->cpus, 1) / MAX(cpus, 1);
    uint32_t together = spec->ranks_per_node ? spec->ranks_per_node : MAX(request->ranks, 1);

    if (batch->counts_tasks || request->ranks > 1) {
        string_list_add(&request->task_variables, "SLURM_NTASKS=%R");
        string_list_add(&request->task_variables, "SLURM_NPROCS=%R");
    }
    if (batch_find(batch, TASKS_PER_NODE))
        pack_format(fixed, "SLURM_NTASKS_PER_NODE=%u", together * ranks);
    if (cpus > 0)
        pack_format(fixed, "SLURM_CPUS_PER_TASK=%u", cpus);
    if (spec->memory > 0 && batch_find(batch, MEMORY_PER_CPU))
        pack_format(fixed, "SLURM_MEM_PER_CPU=%" PRIu64, spec->memory / MAX(spec->cpus, 1) >> 20);
    else if (spec->memory > 0)
        pack_format(fixed, "SLURM_MEM_PER_NODE=%" PRIu64, spec->memory * together >> 20);
}

static void apply(struct batch *batch, struct job_request *request, const struct array *array)
{
    static const char *const patterns[] = {"SLURM_JOB_NODELIST=%L",
                                           "SLURM_NODELIST=%L",
                                           "SLURM_JOB_NUM_NODES=%D",
                                           "SLURM_NNODES=%D",
                                           "SLURM_TASKS_PER_NODE=%P",
                                           "SLURM_CPUS_ON_NODE=%C",
                                           "SLURM_JOB_CPUS_PER_NODE=%Q",
                                           "SLURMD_NODENAME=%N",
                                           "SLURM_PROCID=0",
                                           "SLURM_LOCALID=0",
                                           "SLURM_NODEID=0"};
    const char *usual = array ? "slurm-%A_%a.out" : "slurm-%j.out";
    struct pack *fixed = &request->added_variables;

    if (!request->io.output)
        request->io.output = batch->output ? stream_pattern(batch, batch->output, array) : usual;
    if (!request->io.errors)
        request->io.errors =
            batch->errors ? stream_pattern(batch, batch->errors, array) : request->io.output;
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        string_list_add(&request->task_variables, patterns[i]);
    pack_format(&request->task_variables, "SLURM_JOB_ID=%s", job_pattern(array));
    pack_format(&request->task_variables, "SLURM_JOBID=%s", job_pattern(array));
    pack_format(fixed, "SLURM_JOB_NAME=%s", request->spec.name);
    pack_format(fixed, "SLURM_JOB_USER=%s", user_own_name());
    pack_format(fixed, "SLURM_SUBMIT_DIR=%s", batch->submit_folder);
    pack_format(fixed, "SLURM_SUBMIT_HOST=%s", batch->submit_host);
    if (batch->partitions)
        pack_format(fixed, "SLURM_JOB_PARTITION=%s", batch->partitions);
    if (batch->appends)
        string_list_add(fixed, "SLURM_OPEN_MODE=a");
    request->spec.partition = batch->partitions;
    request->spec.comment = value_of(batch, COMMENT);
    if (array)
        describe_array(request, *array);
    describe_size(batch, request);
}

const struct dialect SLURM_DIALECT = {"#SBATCH",    "Slurm",   SLURM_OPTIONS,
                                      OPTION_COUNT, translate, apply};
