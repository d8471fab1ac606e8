#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"
#include "base/parse.h"
#include "batch/slurm.h"
#include "control/label.h"

void batch_release(struct batch *batch)
{
    arena_release(&batch->texts);
    array_release(&batch->directives);
    array_release(&batch->overrides);
}

const struct directive *batch_find(const struct batch *batch, int option)
{
    for (size_t i = batch->directives.count; i-- > 0;)
        if (batch->directives.items[i].option == option)
            return &batch->directives.items[i];
    return NULL;
}

char *batch_format(struct batch *batch, const char *format, ...)
{
    static char empty[1];
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);

    char *kept = length < 0 ? NULL : arena_alloc(&batch->texts, (size_t)length + 1);
    if (kept)
        memcpy(kept, text, (size_t)length + 1);
    if (length >= 0)
        free(text);
    batch->words->failed |= !kept;
    return kept ? kept : empty;
}

void batch_warn(const struct batch *batch, unsigned line, const char *format, ...)
{
    struct error why;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why.text, sizeof why.text, format, arguments);
    va_end(arguments);
    if (line > 0)
        log_warning("%s:%u: %s", batch->script_name, line, why.text);
    else
        log_warning("%s", why.text);
}

static int blame(const struct directive *directive, struct error *error)
{
    if (directive->line > 0)
        return error_prefix(error, "line %u: ", directive->line);
    return error_prefix(error, "--%s: ", SLURM_OPTIONS[directive->option].name);
}

int batch_refuse(const struct directive *directive, const char *text, const char *wanted,
                 struct error *error)
{
    error_set(error, EINVAL, "\"%.200s\" is not %s", text, wanted);
    return blame(directive, error);
}

int batch_read_count(const struct directive *directive, const char *text, uint32_t *count,
                     struct error *error)
{
    enum { MOST = 1 << 15 }; /* so that a product of two fits */
    long long number;

    if (!directive)
        return 0;
    if (parse_integer(text ? text : directive->value, 1, MOST, &number, error) < 0)
        return blame(directive, error);
    *count = (uint32_t)number;
    return 0;
}

static const char *find_dependency(const char *kind)
{
    static const char *const kinds[][2] = {{"afterok", "--after"},
                                           {"afterokarray", "--after"},
                                           {"afterany", "--after-any"},
                                           {"afteranyarray", "--after-any"},
                                           {"afternotok", "--after-failure"},
                                           {"afternotokarray", "--after-failure"},
                                           {"aftercorr", "--after-each"}};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcasecmp(kind, kinds[i][0]) == 0)
            return kinds[i][1];
    return NULL;
}

int batch_add_dependencies(struct batch *batch, const struct directive *directive, const char *text,
                           struct error *error)
{
    char *rest = batch_format(batch, "%s", text);

    if (strchr(text, '?') && directive->line == 0)
        return batch_refuse(directive, text, "supported, with its ?", error);
    if (strchr(text, '?')) {
        batch_warn(batch, directive->line, "a choice of dependencies, with ?, is not acted on");
        return 0;
    }
    for (char *jobs; (jobs = strsep(&rest, ","));) {
        const char *kind = isdigit((unsigned char)jobs[0]) ? "afterany" : strsep(&jobs, ":");
        const char *ours = find_dependency(kind);

        if (!ours && directive->line == 0)
            return batch_refuse(directive, kind, "supported", error);
        if (!ours)
            batch_warn(batch, directive->line, "the dependency \"%s\" is not acted on", kind);
        else if (!jobs)
            return batch_refuse(directive, kind, "followed by a job's number", error);
        for (const char *job; ours && (job = strsep(&jobs, ":"));) {
            size_t digits = strspn(job, "0123456789");

            /* PBS adds a server's name, and [] for an array. */
            if (digits == 0 || !strchr(".[", job[digits]))
                return batch_refuse(directive, job, "a job's number", error);
            pack_format(batch->words, "%s=%.*s", ours, (int)digits, job);
        }
    }
    return 0;
}

void batch_add_chunks(struct batch *batch, struct chunks chunks)
{
    if (chunks.count * chunks.ranks > 1)
        pack_format(batch->words, "--ranks=%u", chunks.count);
    if (chunks.count > 1 && chunks.per_node > 0)
        pack_format(batch->words, "--ranks-per-node=%u", chunks.per_node);
    if (chunks.cpus > 0)
        pack_format(batch->words, "--cpus=%u", chunks.cpus);
    if (chunks.memory > 0)
        pack_format(batch->words, "--mem=%" PRIu64 "B", chunks.memory);
    if (chunks.gpus > 0)
        pack_format(batch->words, "--use=gpu=%u", chunks.gpus);
    if (chunks.ranks > 1)
        batch->step_cpus = MAX(chunks.cpus / chunks.ranks, 1);
}

static void add_renamed(struct batch *batch)
{
    for (size_t i = 0; i < batch->dialect->option_count; i++) {
        const struct directive_option *option = &batch->dialect->options[i];
        const struct directive *directive = option->ours ? batch_find(batch, (int)i) : NULL;

        if (directive && option->has_value)
            pack_format(batch->words, "%s=%s", option->ours, directive->value);
        else if (directive)
            string_list_add(batch->words, option->ours);
    }
}

int batch_read(struct batch *batch, const char *script, const char *name, struct pack *words,
               struct error *error)
{
    batch->script_name = name;
    batch->words = words;
    batch->has_header = batch->dialect != NULL;
    batch->dialect = batch->dialect || lines_have_mark(script, &SLURM_DIALECT) ? &SLURM_DIALECT
                     : lines_have_mark(script, &PBS_DIALECT)                   ? &PBS_DIALECT
                                                                               : NULL;
    if (!batch->dialect)
        return 0;
    if (lines_read(batch, script, error) < 0)
        return -1;

    /* Without a header, the directives appear only further down, as in a script that writes
     * another. */
    if (!batch->has_header) {
        batch->dialect = NULL;
        return 0;
    }
    ARRAY_EACH (directive, &batch->overrides)
        words->failed |= array_push(&batch->directives, *directive) < 0;
    add_renamed(batch);
    if (batch->dialect->translate(batch, error) < 0)
        return -1;
    return words->failed ? error_no_memory(error) : 0;
}

const char *batch_mark(const struct batch *batch)
{
    return batch->dialect ? batch->dialect->mark : "#VAGUS";
}

static bool has_partitions(const json_t *nodes)
{
    const json_t *node, *label;
    size_t i, j;

    json_array_foreach (nodes, i, node)
        json_array_foreach (json_object_get(node, "labels"), j, label)
            if (json_is_string(label) && label_value(json_string_value(label), PARTITION_LABEL))
                return true;
    return false;
}

const char *batch_partition_condition(struct batch *batch, const json_t *nodes)
{
    if (!batch->partitions || strcmp(batch->partitions, SLURM_WHOLE_PARTITION) == 0)
        return NULL;

    char *rest = batch_format(batch, "%s", batch->partitions);
    const char *condition = "";

    if (!has_partitions(nodes)) {
        log_warning("%s: the partition %s is not acted on, since no node has a label such "
                    "as " PARTITION_LABEL "=%.*s",
                    batch->script_name, rest, (int)strcspn(rest, ","), rest);
        return NULL;
    }
    for (const char *name; (name = strsep(&rest, ","));)
        condition = batch_format(batch, "%s%s" PARTITION_LABEL "=%s", condition,
                                 condition[0] ? "|" : "", name);
    return condition;
}

int batch_apply(struct batch *batch, struct job_request *request, const struct input *input,
                const json_t *nodes, struct error *error)
{
    /* Without these, the SLURM_ or PBS_ variables would make an MPI look for a Slurm or PBS that is
     * not there. */
    static const char *const for_mpi[] = {"OMPI_MCA_ras=^slurm,tm", "OMPI_MCA_plm=^slurm,tm",
                                          "HYDRA_RMK=user", "HYDRA_LAUNCHER=rsh"};

    if (!batch->dialect)
        return 0;

    char *folder = get_current_dir_name();
    if (!folder)
        return error_system(error, "cannot tell the current folder");
    batch->submit_folder = batch_format(batch, "%s", folder);
    free(folder);
    gethostname(batch->submit_host, HOST_NAME_MAX);

    const char *condition = batch_partition_condition(batch, nodes);
    if (condition)
        string_list_add(&request->requirements, condition);
    for (size_t i = 0; i < sizeof for_mpi / sizeof *for_mpi; i++)
        string_list_add(&request->added_variables, for_mpi[i]);
    request->spec.step_cpus = MIN(batch->step_cpus, request->spec.cpus);
    request->spec.warning_reach = batch->warning_reach;
    request->io.append = batch->appends;
    batch->dialect->apply(batch, request, input->has_array ? &input->array : NULL);
    return batch->words->failed ? error_no_memory(error) : 0;
}
