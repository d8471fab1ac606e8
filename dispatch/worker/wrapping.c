#include "worker/wrapping.h"

#include <sys/param.h>

#include "control/job/files.h"

bool wrapping_returns_files(const struct job *job)
{
    const Pb__TaskIo *io = job->spec->io;

    return job->copies && io && (io->n_returns > 0 || io->output[0] || io->errors[0]);
}

static int add_files(struct pack *options, const struct job *job, const struct task_facts *task,
                     struct error *error)
{
    struct pack inputs = {0}, returns = {0};
    bool listed = files_list_inputs(job->spec, task, &inputs, error) == 0 &&
                  files_list_returns(job->spec, task, &returns, error) == 0;

    STRING_LIST_EACH (path, string_list_of(&inputs))
        pack_format(options, "--input=%s", path);
    STRING_LIST_EACH (pattern, string_list_of(&returns))
        pack_format(options, "--return=%s", pattern);
    if (job->spec->io->cleanup)
        string_list_add(options, "--cleanup");
    pack_release(&inputs);
    pack_release(&returns);
    return listed ? 0 : -1;
}

static int add_stream(struct pack *options, const char *option, const char *pattern,
                      const struct job *job, const struct task_facts *task, struct error *error)
{
    char path[PATH_MAX];

    if (!pattern[0])
        return 0;
    if (files_stream_path(job->spec, pattern, task, path, error) < 0)
        return -1;
    pack_format(options, "%s=%s", option, path);
    if (job->spec->io->append)
        string_list_add(options, "--append");
    return 0;
}

static int add_io(struct pack *options, const struct job *job, const Pb__Start *start,
                  struct error *error)
{
    const Pb__TaskIo *io = job->spec->io;
    struct task_facts task = {job->id, start->number, job->worker->settings->key.node,
                              message_strings(start->arguments)};

    if (io->reads_input && start->index == 0) {
        string_list_add(options, "--stdin");
        if (job->spec->flags & JOB_INTERACTIVE)
            string_list_add(options, "--hang-up");
        if (io->terminal) {
            pack_format(options, "--rows=%u", io->terminal->rows);
            pack_format(options, "--columns=%u", io->terminal->columns);
        }
    }
    for (size_t i = 0; i < io->n_variables; i++)
        pack_format(options, "--set=%s", io->variables[i]);
    if (job->copies && add_files(options, job, &task, error) < 0)
        return -1;
    return add_stream(options, "--output", io->output, job, &task, error) < 0
               ? -1
               : add_stream(options, "--error", io->errors, job, &task, error);
}

int wrapping_add_words(struct pack *words, const struct job *job, const Pb__Start *start,
                       struct error *error)
{
    const Pb__JobSpec *spec = job->spec;
    struct pack options = {0};
    int status = spec->io ? add_io(&options, job, start, error) : 0;

    if (job->copies)
        pack_format(&options, "--staged-at=%jd", (intmax_t)job->staged_at);
    if (job_spec_tells_places(spec))
        pack_format(&options, "--rank-cpus=%u", MAX(job_spec_step_cpus(spec), 1));
    if (spec->warning_reach == WARN_CHILDREN && spec->warning_signal)
        pack_format(&options, "--ignore=%u", spec->warning_signal);
    if (options.size > 0) {
        pack_format(words, "%s/libexec/vagus/vagus-wrapper", job->worker->prefix);
        pack_format(words, "--private=%s", job->private_folder);
        pack_raw(words, options.data, options.size);
    }
    if (options.failed || words->failed)
        status = error_no_memory(error);
    pack_release(&options);
    return status;
}
