/* A job's description in JSON, in the terms of the options that made it. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"

static json_t *if_set(double number)
{
    return json_of_number(number > 0 ? number : NAN);
}

json_t *list_texts(const char *const *texts, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++)
        json_append(&list, json_of_text(texts[i]));
    return list;
}

static json_t *list_predecessors(const Pb__JobSpec *spec, enum job_after on)
{
    json_t *list = json_array();

    for (size_t i = 0; i < job_spec_count_dependencies(spec); i++)
        if (job_spec_dependency(spec, i).on == on)
            json_append(&list, json_integer((json_int_t)job_spec_dependency(spec, i).job));
    return list;
}

static json_t *list_staged(const Pb__JobSpec *spec)
{
    json_t *list = json_array();

    for (size_t i = 0; i < spec->n_staged; i++)
        json_append(&list, json_of_text(spec->staged[i]->path));
    return list;
}

static json_t *describe_halt(const Pb__JobSpec *spec)
{
    static const char *const causes[] = {
        [HALT_ON_FAILURE] = "fail", [HALT_ON_SUCCESS] = "success", [HALT_ON_END] = "done"};
    bool is_percent = spec->halt_percent > 0;

    if (spec->halt_when == HALT_NEVER || spec->halt_on > HALT_ON_END)
        return json_null();
    return json_sprintf("%s,%s=%.8g%s", spec->halt_when == HALT_NOW ? "now" : "soon",
                        causes[spec->halt_on], is_percent ? spec->halt_percent : spec->halt_count,
                        is_percent ? "%" : "");
}

static json_t *describe_signal(const Pb__JobSpec *spec)
{
    const char *name = sigabbrev_np((int)spec->warning_signal);

    if (spec->warning_signal == 0)
        return json_null();
    return name ? json_sprintf("%s@%.10g", name, spec->warning_seconds)
                : json_sprintf("%u@%.10g", spec->warning_signal, spec->warning_seconds);
}

static json_t *describe_hold(const struct job *job)
{
    if (job->hold == HOLD_NONE || job_has_ended(job))
        return json_null();
    return json_string(job->hold == HOLD_BY_ADMIN ? "administrator" : "owner");
}

static json_t *describe_notify(const Pb__Notify *notify, bool shows_texts)
{
    static const char *const events[] = {"begin", "end", "fail"};

    if (!notify)
        return json_null();

    json_t *on = json_array();
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        if (notify->on >> i & 1)
            json_append(&on, json_string(events[i]));
    return json_pack("{s:o, s:o, s:o}", "on", on, "mail",
                     json_of_text(shows_texts && notify->mail[0] ? notify->mail : NULL), "command",
                     json_of_text(shows_texts && notify->command[0] ? notify->command : NULL));
}

json_t *describe_request(struct query *query, const struct job *job)
{
    const Pb__JobSpec *spec = job_spec(job, &query->arena);
    bool shows_paths = session_may_read(query->session, job->user->name);

    if (!spec)
        return NULL;

    const Pb__TaskIo *io = spec->io ? spec->io : &(Pb__TaskIo)PB__TASK_IO__INIT;
    /* clang-format off */
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:b, s:o, "
        "s:o, s:o, s:o, s:o, s:o, s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o, "
        "s:b, s:b, s:b, s:b, s:o, s:o, s:o, s:o, s:o, s:b}",
        "folder", json_of_text(shows_paths ? spec->folder : NULL),
        "script", json_of_text(shows_paths && spec->script[0] ? spec->script : NULL),
        "staged", shows_paths ? list_staged(spec) : json_null(),
        "after", list_predecessors(spec, AFTER_SUCCESS),
        "after_any", list_predecessors(spec, AFTER_ANY),
        "after_failure", list_predecessors(spec, AFTER_FAILURE),
        "after_each", list_predecessors(spec, AFTER_EACH),
        "begin", if_set(spec->begin),
        "exclusive", (spec->flags & JOB_EXCLUSIVE) != 0,
        "notify", describe_notify(spec->notify, shows_paths),
        "held", describe_hold(job),
        "only_nodes", list_texts(spec->nodes, spec->n_nodes),
        "excluded", list_texts(spec->excluded, spec->n_excluded),
        "weights", list_texts(spec->weights, spec->n_weights),
        "requirements", list_texts(spec->requirements, spec->n_requirements),
        "resources", list_texts(spec->resources, spec->n_resources),
        "retries", spec->retries,
        "most_running", if_set(spec->most_running),
        "timeout", if_set(spec->timeout),
        "cpu_time", if_set(spec->cpu_time),
        "grace", if_set(spec->grace),
        "signal", describe_signal(spec),
        "halt", describe_halt(spec),
        "auto", (spec->flags & JOB_AUTO) != 0,
        "no_rerun", (spec->flags & JOB_NO_RERUN) != 0,
        "speculate", (spec->flags & JOB_SPECULATE) != 0,
        "net", (spec->flags & JOB_NET) != 0,
        "transfers", shows_paths ? list_texts(io->inputs, io->n_inputs) : json_null(),
        "returns", shows_paths ? list_texts(io->returns, io->n_returns) : json_null(),
        "output_file", json_of_text(shows_paths && io->output[0] ? io->output : NULL),
        "error_file", json_of_text(shows_paths && io->errors[0] ? io->errors : NULL),
        "ranks_per_node", if_set(spec->ranks_per_node),
        "step", (spec->flags & JOB_STEP) != 0);
    /* clang-format on */
}
