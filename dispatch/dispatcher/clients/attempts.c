/* One attempt in JSON. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"
#include "dispatcher/plan/why.h"

static json_t *json_seconds(double seconds)
{
    return json_of_number(round(seconds * 1e6) / 1e6);
}

static json_t *describe_curve(const struct curve *curve)
{
    json_t *cpu = json_array(), *memory = json_array();

    for (uint32_t i = 0; i < curve->count; i++) {
        json_append(&cpu, json_rounded(curve->values[i]));
        json_append(&memory, json_of_number(roundf(curve->values[curve->count + i])));
    }
    return json_pack("{s:o, s:o, s:o}", "step", json_rounded(curve->step), "cpu", cpu, "memory",
                     memory);
}

static json_t *describe_use(const struct attempt_row *row, size_t *curves_left)
{
    const struct record *record = &row->record;
    const struct use *use = &record->use;
    bool measured = use_is_measured(use), with_curve = record->curve && *curves_left > 0;
    const char *method = use->basis == USE_CGROUP ? "cgroup" : measured ? "sampling" : NULL;

    *curves_left -= with_curve;
    /* clang-format off */
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s?, s:b, s:o, s:o, s:o, s:b}",
        "cpu_seconds", json_seconds(use->basis != USE_UNKNOWN ? use->cpu_seconds : NAN),
        "peak_memory", json_of_number(measured ? (double)use->peak_memory : NAN),
        "read_bytes", json_of_number(measured ? (double)use->read_bytes : NAN),
        "written_bytes", json_of_number(measured ? (double)use->written_bytes : NAN),
        "wait_seconds", json_seconds(measured ? use->wait_seconds : NAN),
        "gpu_seconds", json_seconds(use_gpu_seconds(use)),
        "peak_gpu_memory", json_of_number(use_peak_gpu_memory(use)),
        "measured_by", method,
        "cut_short", use->cut_short,
        "slots", json_of_number(record->share),
        "expected_memory", json_of_number(record->placement.memory > 0 ? record->placement.memory
                                                                       : NAN),
        "curve", with_curve ? describe_curve(record->curve) : json_null(),
        "curve_omitted", row->has_curve && !with_curve);
    /* clang-format on */
}

const char *attempt_state_name(enum attempt_state state)
{
    static const char *const names[ATTEMPT_STATES] = {"failed",    "retried", "requeued", "aborted",
                                                      "cancelled", "running", "succeeded"};

    return names[state];
}

json_t *describe_arguments(const struct query *query, uint32_t index, size_t most_bytes)
{
    struct string_list arguments = tasks_arguments(&query->job->tasks, index);

    if (!session_may_read(query->session, query->job->user->name))
        return json_pack("{s:n}", "arguments");

    json_t *list = json_array();
    STRING_LIST_EACH (argument, arguments) {
        size_t offset = (size_t)(argument - arguments.bytes);

        if (offset < most_bytes)
            json_append(&list, json_of_bytes(argument, strnlen(argument, most_bytes - offset)));
    }
    return json_pack("{s:o, s:b}", "arguments", list, "arguments_cut",
                     arguments.size > 0 && arguments.size - 1 > most_bytes);
}

json_t *describe_attempt(const struct attempt_row *row, size_t *curves_left)
{
    const struct record *record = &row->record;
    struct shown_end end = record_shown_end(record);
    char outcome[TASK_OUTCOME_TEXT_SIZE], detail[TASK_OUTCOME_TEXT_SIZE];
    char why[POLICY_REASON_TEXT_SIZE];

    task_outcome_text(end.outcome, end.code, outcome);
    task_memory_text(record->outcome, record->use.peak_memory, row->memory_limit, row->may_rerun,
                     detail);
    /* clang-format off */
    json_t *attempt = json_pack("{s:I, s:I, s:o, s:o, s:s, s:s, s:o, s:o, s:o, s:s?, s:s, s:o*}",
                                "job", (json_int_t)row->job,
                                "task", (json_int_t)row->number,
                                "name", json_of_text(row->name),
                                "user", json_of_text(row->user),
                                "node", row->node,
                                "state", attempt_state_name(row->running ? STATE_RUNNING : end.state),
                                "start", json_of_number(record->start),
                                "seconds", json_seconds(record->seconds),
                                "outcome", json_of_text(row->running ? NULL : outcome),
                                "detail", detail[0] ? detail : why_moved(record->move_cause),
                                "why", why_placed(row, why),
                                "rank", record->rank.known ? json_integer(record->rank.number) : NULL);
    /* clang-format on */
    return json_merge(attempt, describe_use(row, curves_left));
}
