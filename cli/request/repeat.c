#include "request/options.h"

static void add_all(struct pack *list, const char *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        string_list_add(list, items[i]);
}

static void repeat_io(struct job_request *request, const Pb__TaskIo *earlier)
{
    request->io = (Pb__TaskIo){.output = earlier->output[0] ? earlier->output : NULL,
                               .errors = earlier->errors[0] ? earlier->errors : NULL,
                               .cleanup = earlier->cleanup,
                               .append = earlier->append};
    request->is_one_task = true; /* whether its tasks share a file is settled already */
    add_all(&request->inputs, earlier->inputs, earlier->n_inputs);
    add_all(&request->returns, earlier->returns, earlier->n_returns);
    add_all(&request->task_variables, earlier->variables, earlier->n_variables);
}

int request_repeat(struct job_request *request, const Pb__JobSpec *earlier, struct error *error)
{
    Pb__JobSpec *spec = &request->spec;

    *spec = *earlier;
    spec->token = spec->begin = 0;
    spec->n_staged = 0;
    spec->kind = JOB_BATCH;
    spec->within_job = 0;
    spec->flags = (spec->flags & ~(JOB_HELD | JOB_INTERACTIVE | JOB_OVERLAPS)) | JOB_LIVE;
    if (earlier->io)
        repeat_io(request, earlier->io);
    request->workdir = earlier->folder;
    if (earlier->notify)
        request->notify = *earlier->notify;
    add_all(&request->nodes, earlier->nodes, earlier->n_nodes);
    add_all(&request->excluded, earlier->excluded, earlier->n_excluded);
    add_all(&request->weights, earlier->weights, earlier->n_weights);
    add_all(&request->requirements, earlier->requirements, earlier->n_requirements);
    add_all(&request->resources, earlier->resources, earlier->n_resources);
    if (request->nodes.failed || request->excluded.failed || request->weights.failed ||
        request->resources.failed)
        return error_no_memory(error);
    for (size_t i = 0; i < earlier->n_staged; i++)
        if (stage_add(&request->stage, earlier->staged[i]->path, error) < 0)
            return -1;
    return 0;
}
