/* #PBS lines, as the qsub of Torque and of OpenPBS read them. */
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "base/text.h"
#include "batch/dialect.h"

enum {
    NAME,
    TORQUE_ARRAY,
    PRO_ARRAY,
    HOLD,
    PRIORITY,
    FOLDER,
    RESOURCES,
    ATTRIBUTES,
    OUTPUT,
    ERRORS,
    JOIN,
    QUEUE,
    ALL_VARIABLES,
    VARIABLES,
    MAIL_USERS,
    MAIL_POINTS,
    BEGIN,
    RERUN,
    OPTION_COUNT
};

static const struct directive_option OPTIONS[OPTION_COUNT] = {
    [NAME] = {NULL, 'N', true, .ours = "--name"},
    [TORQUE_ARRAY] = {NULL, 't', true, .ours = "--array"},
    [PRO_ARRAY] = {NULL, 'J', true, .ours = "--array"},
    [HOLD] = {NULL, 'h', false, .ours = "--hold"},
    [PRIORITY] = {NULL, 'p', true, .ours = "--priority"},
    [FOLDER] = {NULL, 'd', true, .ours = "--workdir"},
    [RESOURCES] = {NULL, 'l', true, .ours = NULL},
    [ATTRIBUTES] = {NULL, 'W', true, .ours = NULL},
    [OUTPUT] = {NULL, 'o', true, .ours = NULL},
    [ERRORS] = {NULL, 'e', true, .ours = NULL},
    [JOIN] = {NULL, 'j', true, .ours = NULL},
    [QUEUE] = {NULL, 'q', true, .ours = NULL},
    [ALL_VARIABLES] = {NULL, 'V', false, .ours = NULL},
    [VARIABLES] = {NULL, 'v', true, .ours = NULL},
    [MAIL_USERS] = {NULL, 'M', true, .ours = NULL},
    [MAIL_POINTS] = {NULL, 'm', true, .ours = NULL},
    [BEGIN] = {NULL, 'a', true, .ours = NULL},
    [RERUN] = {NULL, 'r', true, .ours = NULL},
};

/* ---- Resources ---- */

struct resources {
    struct batch *batch;
    const struct directive *directive;   /* that is being read */
    uint32_t nodes, per_node, processes; /* Torque's */
    uint32_t chunks, cpus, ranks;        /* OpenPBS's */
    uint32_t gpus;                       /* of a node or a chunk */
    uint64_t chunk_memory, job_memory, process_memory;
    bool scatters;
};

static bool is(const char *name, const char *wanted)
{
    return strcasecmp(name, wanted) == 0;
}

/* Bytes, unless it has a unit. */
static int read_size(const struct resources *resources, const char *text, uint64_t *bytes,
                     struct error *error)
{
    return parse_size(text, bytes, NULL) == 0
               ? 0
               : batch_refuse(resources->directive, text, "a size, such as 500mb or 4gb", error);
}

/* [[HH:]MM:]SS */
static int add_time(const struct resources *resources, const char *ours, const char *text,
                    struct error *error)
{
    const char *colon = strchr(text, ':');
    const char *hours = colon && colon == strrchr(text, ':') ? "0:" : "";
    double seconds;

    if (parse_duration(batch_format(resources->batch, "%s%s", hours, text), &seconds, NULL) < 0)
        return batch_refuse(resources->directive, text, "[[HH:]MM:]SS", error);
    pack_format(resources->batch->words, "%s=%.0fs", ours, seconds);
    return 0;
}

static int leave_out(const struct resources *resources, const char *name)
{
    batch_warn(resources->batch, resources->directive->line, "the resource %s is not acted on",
               name);
    return 0;
}

/* One part of nodes= or select=, between colons. */
static int read_part(struct resources *resources, char *value, struct error *error)
{
    const struct directive *directive = resources->directive;
    const char *name = strsep(&value, "=");

    if (!value)
        pack_format(resources->batch->words, "--require=%s", name);
    else if (is(name, "ppn"))
        return batch_read_count(directive, value, &resources->per_node, error);
    else if (is(name, "ncpus"))
        return batch_read_count(directive, value, &resources->cpus, error);
    else if (is(name, "mpiprocs"))
        return batch_read_count(directive, value, &resources->ranks, error);
    else if (is(name, "gpus") || is(name, "ngpus"))
        return is(value, "0") ? 0 : batch_read_count(directive, value, &resources->gpus, error);
    else if (is(name, "mem"))
        return read_size(resources, value, &resources->chunk_memory, error);
    else if (is(name, "host"))
        pack_format(resources->batch->words, "--nodes=%s", value);
    else if (is(name, "ompthreads"))
        resources->batch->threads = value;
    else
        return leave_out(resources, name);
    return 0;
}

/* COUNT or a node's name, and then parts. */
static int read_group(struct resources *resources, char *rest, uint32_t *count, struct error *error)
{
    char *group = strsep(&rest, "+");
    size_t length = strcspn(group, ":");

    if (rest)
        batch_warn(resources->batch, resources->directive->line,
                   "nodes of a second kind, after +, are not acted on");
    *count = 1;
    if (!memchr(group, '=', length)) {
        const char *first = strsep(&group, ":");

        if (first[strspn(first, "0123456789")])
            pack_format(resources->batch->words, "--nodes=%s", first);
        else if (batch_read_count(resources->directive, first, count, error) < 0)
            return -1;
    }
    for (char *part; (part = strsep(&group, ":"));)
        if (read_part(resources, part, error) < 0)
            return -1;
    return 0;
}

static int read_resource(struct resources *resources, char *item, struct error *error)
{
    char *value = strchr(item, '=');

    if (!value)
        return leave_out(resources, item);

    const char *name = batch_format(resources->batch, "%.*s", (int)(value++ - item), item);
    if (is(name, "walltime") || is(name, "cput"))
        return add_time(resources, is(name, "cput") ? "--cpu-time" : "--timeout", value, error);
    if (is(name, "nodes") || is(name, "select"))
        return read_group(resources, value,
                          is(name, "nodes") ? &resources->nodes : &resources->chunks, error);
    if (is(name, "mem") || is(name, "pmem"))
        return read_size(resources, value,
                         is(name, "mem") ? &resources->job_memory : &resources->process_memory,
                         error);
    if (is(name, "procs"))
        return batch_read_count(resources->directive, value, &resources->processes, error);
    if (!is(name, "place"))
        return read_part(resources, item, error);
    resources->scatters = strstr(value, "scatter");
    if (strstr(value, "excl"))
        string_list_add(resources->batch->words, "--exclusive");
    return 0;
}

static struct chunks chunks_of(const struct resources *resources)
{
    struct chunks chunks = {.count = MAX(MAX(resources->chunks, resources->processes), 1),
                            .per_node = resources->scatters,
                            .cpus = MAX(resources->cpus, resources->ranks),
                            .ranks = MAX(resources->ranks, 1),
                            .gpus = resources->gpus};

    if (resources->nodes > 0) {
        chunks.count = resources->nodes;
        chunks.per_node = 1;
        chunks.ranks = MAX(resources->per_node, 1);
        chunks.cpus = chunks.ranks > 1 ? chunks.ranks : chunks.cpus;
    }
    chunks.memory = MAX(MAX(resources->chunk_memory, resources->process_memory * chunks.ranks),
                        divide_up(resources->job_memory, chunks.count));
    return chunks;
}

static int add_resources(struct batch *batch, struct error *error)
{
    struct resources resources = {.batch = batch};

    ARRAY_EACH (directive, &batch->directives) {
        char *rest =
            directive->option == RESOURCES ? batch_format(batch, "%s", directive->value) : NULL;

        resources.directive = directive;
        for (char *item; (item = strsep(&rest, ","));)
            if (item[0] && read_resource(&resources, item, error) < 0)
                return -1;
    }
    batch_add_chunks(batch, chunks_of(&resources));
    return 0;
}

/* ---- The other options ---- */

static int add_attributes(struct batch *batch, struct error *error)
{
    static const char depend[] = "depend=";

    ARRAY_EACH (directive, &batch->directives) {
        const char *value = directive->value;

        if (directive->option != ATTRIBUTES)
            continue;
        if (!starts_with(value, depend))
            batch_warn(batch, directive->line, "-W %.*s is not acted on", (int)strcspn(value, "="),
                       value);
        else if (batch_add_dependencies(batch, directive, value + strlen(depend), error) < 0)
            return -1;
    }
    return 0;
}

/* [CCYYMMDD]hhmm[.SS] */
static void add_begin(struct batch *batch, const struct directive *directive)
{
    const char *time = directive->value;
    size_t digits = strspn(time, "0123456789");

    if (digits == strlen("hhmm"))
        pack_format(batch->words, "--begin=%.2s:%.2s", time, time + 2);
    else if (digits == strlen("CCYYMMDDhhmm"))
        pack_format(batch->words, "--begin=%.4s-%.2s-%.2sT%.2s:%.2s", time, time + 4, time + 6,
                    time + 8, time + 10);
    else
        batch_warn(batch, directive->line, "-a is acted on only as hhmm or CCYYMMDDhhmm");
}

static void add_mail(struct batch *batch)
{
    const struct directive *users = batch_find(batch, MAIL_USERS);
    const struct directive *given = batch_find(batch, MAIL_POINTS);
    const char *points = given ? given->value : users ? "a" : "";
    const char *events =
        batch_format(batch, "%s%s%s", strchr(points, 'b') ? ",begin" : "",
                     strchr(points, 'e') ? ",end" : "", strpbrk(points, "af") ? ",fail" : "");

    if (!events[0])
        return;
    pack_format(batch->words, "--notify=%s", users ? users->value : user_own_name());
    pack_format(batch->words, "--notify-on=%s", events + 1);
}

static void add_exports(struct batch *batch)
{
    const char *list = batch_find(batch, ALL_VARIABLES) ? "ALL" : "NONE";

    ARRAY_EACH (directive, &batch->directives)
        if (directive->option == VARIABLES)
            list = batch_format(batch, "%s,%s", list, directive->value);
    pack_format(batch->words, "--export=%s", list);
}

static int translate(struct batch *batch, struct error *error)
{
    const struct directive *queue = batch_find(batch, QUEUE), *begin = batch_find(batch, BEGIN);
    const struct directive *rerun = batch_find(batch, RERUN);

    if (queue && queue->value[0] != '@')
        batch->partitions =
            batch_format(batch, "%.*s", (int)strcspn(queue->value, "@"), queue->value);
    if (begin)
        add_begin(batch, begin);
    if (rerun && rerun->value[0] == 'n')
        string_list_add(batch->words, "--no-rerun");
    add_mail(batch);
    add_exports(batch);
    return add_attributes(batch, error) < 0 ? -1 : add_resources(batch, error);
}

/* ---- What its tasks find ---- */

static const char *escape_codes(struct batch *batch, const char *text)
{
    char *escaped = batch_format(batch, "%s%s", text, text), *end = escaped;

    for (; *text && !batch->words->failed; text++)
        end = mempcpy(end, *text == '%' ? "%%" : text, 1 + (*text == '%'));
    *end = '\0';
    return escaped;
}

/* [HOST:]PATH, from the folder of submission. A folder gets a file of the usual name. */
static const char *stream_pattern(struct batch *batch, int option, const struct array *array)
{
    static const char *const marks[] = {"^array_index^", "${PBS_ARRAYID}", "$PBS_ARRAYID",
                                        "${PBS_JOBID}", "$PBS_JOBID"};
    const struct directive *directive = batch_find(batch, option);
    const char *path = directive ? directive->value : "";
    size_t host = strcspn(path, ":/");
    struct stat status;

    path += path[host] == ':' ? host + 1 : 0;
    if (path[0] != '/')
        path = batch_format(batch, "%s/%s", batch->submit_folder, path);

    bool is_folder =
        path[strlen(path) - 1] == '/' || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
    path = escape_codes(batch, path);
    if (is_folder)
        path = batch_format(batch, "%s/%%x.%c%%j", path, OPTIONS[option].letter);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        for (const char *mark; (mark = strstr(path, marks[i]));)
            path = batch_format(batch, "%.*s%%%c%s", (int)(mark - path), path,
                                strstr(marks[i], "JOBID") ? 'j' : 'a', mark + strlen(marks[i]));
    if (!array || strstr(path, "%a") || strcmp(path, "/dev/null") == 0)
        return path;
    return batch_format(batch, "%s%c%%a", path, batch_find(batch, PRO_ARRAY) ? '.' : '-');
}

static void set_streams(struct batch *batch, Pb__TaskIo *io, const struct array *array)
{
    const struct directive *join = batch_find(batch, JOIN);
    const char *how = join ? join->value : "n";

    if (!io->output)
        io->output = stream_pattern(batch, strcmp(how, "eo") == 0 ? ERRORS : OUTPUT, array);
    if (!io->errors)
        io->errors = how[0] == 'n' ? stream_pattern(batch, ERRORS, array) : io->output;
}

static void apply(struct batch *batch, struct job_request *request, const struct array *array)
{
    static const char *const patterns[] = {"PBS_NODEFILE=%F", "PBS_NUM_NODES=%D", "PBS_NP=%R",
                                           "PBS_NUM_PPN=%C", "NCPUS=%C"};
    static const char *const inherited[] = {"HOME", "PATH", "SHELL", "LOGNAME"};
    struct pack *fixed = &request->added_variables;

    if (!request->workdir)
        request->workdir = getenv("HOME");
    set_streams(batch, &request->io, array);
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        string_list_add(&request->task_variables, patterns[i]);
    string_list_add(&request->task_variables, array ? "PBS_JOBID=%j[%a]" : "PBS_JOBID=%j");
    if (array) {
        string_list_add(&request->task_variables, "PBS_ARRAYID=%a");
        string_list_add(&request->task_variables, "PBS_ARRAY_INDEX=%a");
    }
    for (size_t i = 0; i < sizeof inherited / sizeof *inherited; i++)
        if (getenv(inherited[i]))
            pack_format(fixed, "PBS_O_%s=%s", inherited[i], getenv(inherited[i]));
    pack_format(fixed, "PBS_O_WORKDIR=%s", batch->submit_folder);
    pack_format(fixed, "PBS_O_HOST=%s", batch->submit_host);
    pack_format(fixed, "PBS_JOBNAME=%s", request->spec.name);
    pack_format(fixed, "PBS_ENVIRONMENT=PBS_BATCH");
    if (batch->partitions)
        pack_format(fixed, "PBS_QUEUE=%s", batch->partitions);
    if (batch->threads)
        pack_format(fixed, "OMP_NUM_THREADS=%s", batch->threads);
}

const struct dialect PBS_DIALECT = {"#PBS", "PBS", OPTIONS, OPTION_COUNT, translate, apply};
