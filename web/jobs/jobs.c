/* The queries about jobs (docs/protocols.md) that only read, as routes. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/when.h"
#include "control/client/usage.h"
#include "control/control.h"
#include "history/span.h"
#include "http/parameter.h"
#include "jobs/ask.h"

enum { MOST_JOBS = 1000, USUAL_JOBS = 200, MOST_ATTEMPTS = 20000, USUAL_ATTEMPTS = 2000 };
enum { MOST_ON_PAGE = 1000, USUAL_ON_PAGE = 50, MOST_WASTEFUL = 100 };

/* Seconds, for questions that may read the whole history, or a job of millions of tasks. */
enum { LONG_PATIENCE = 15 };
static const struct handling PATIENTLY = {.patience = LONG_PATIENCE};

int serve_nodes(const struct api *api, struct request *request, struct error *error)
{
    return ask(api, request, SOURCE_VAGUS, json_pack("{ss}", "op", "nodes"), NULL, error);
}

static json_t *text_if_given(const struct request *request, const char *name)
{
    const char *text = parameter(request, name);

    return text ? json_of_text(text) : NULL;
}

int serve_jobs(const struct api *api, struct request *request, struct error *error)
{
    enum { ACTIVE, ALL };
    int state = parameter_choice(
        request, "state", "active all waiting running done failed cancelled unrunnable ended",
        error);
    int page = state < 0 ? -1 : parameter_choice(request, "page", "false true", error);
    long long limit = USUAL_JOBS, before = 0;

    if (page < 0 || parameter_integer(request, "limit", 1, MOST_JOBS, &limit, error) < 0 ||
        parameter_integer(request, "before", 1, LLONG_MAX, &before, error) < 0)
        return -1;

    /* clang-format off */
    json_t *question = json_pack("{ss sb sb sI ss* so* so* so* so*}",
                                 "op", "jobs",
                                 "page", page,
                                 "all", state == ALL,
                                 "limit", limit,
                                 "state", state > ALL ? parameter(request, "state") : NULL,
                                 "user", text_if_given(request, "user"),
                                 "name", text_if_given(request, "name"),
                                 "search", text_if_given(request, "q"),
                                 "before", before ? json_integer(before) : NULL);
    /* clang-format on */
    return ask(api, request, source_of(api, request, error), question, NULL, error);
}

int serve_users(const struct api *api, struct request *request, struct error *error)
{
    return ask(api, request, SOURCE_VAGUS, json_pack("{ss}", "op", "users"), NULL, error);
}

int serve_job(const struct api *api, struct request *request, struct error *error)
{
    long long job, task = -1, attempts = USUAL_ATTEMPTS;
    double from = NAN, to = NAN;

    if (parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_integer(request, "task", 0, CONTROL_NONE - 1, &task, error) < 0 ||
        parameter_integer(request, "attempts", 0, MOST_ATTEMPTS, &attempts, error) < 0 ||
        parameter_real(request, "from", &from, error) < 0 ||
        parameter_real(request, "to", &to, error) < 0)
        return -1;

    /* clang-format off */
    json_t *question = json_pack("{ss sI sI so* so so}",
                                 "op", "job",
                                 "job", job,
                                 "tasks", attempts,
                                 "task", task < 0 ? NULL : json_integer(task),
                                 "from", json_of_number(from),
                                 "to", json_of_number(to));
    /* clang-format on */
    return ask(api, request, source_of(api, request, error), question, &PATIENTLY, error);
}

int serve_job_attempts(const struct api *api, struct request *request, struct error *error)
{
    static const char states[] =
        "all running succeeded failed retried requeued cancelled aborted unknown";
    int state = parameter_choice(request, "state", states, error);
    long long job, offset = 0, limit = USUAL_ON_PAGE;

    if (state < 0 ||
        parameter_choice(request, "order", "trouble task seconds cores memory gpu", error) < 0 ||
        parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_integer(request, "offset", 0, UINT32_MAX, &offset, error) < 0 ||
        parameter_integer(request, "limit", 0, MOST_ON_PAGE, &limit, error) < 0)
        return -1;

    const char *order = parameter(request, "order");
    /* clang-format off */
    json_t *question = json_pack("{ss sI ss* so* ss sI sI}",
                                 "op", "attempts",
                                 "job", job,
                                 "state", state > 0 ? parameter(request, "state") : NULL,
                                 "node", text_if_given(request, "node"),
                                 "order", order ? order : "trouble",
                                 "offset", offset,
                                 "limit", limit);
    /* clang-format on */
    return ask(api, request, source_of(api, request, error), question, &PATIENTLY, error);
}

int serve_why(const struct api *api, struct request *request, struct error *error)
{
    long long job, task = -1;

    if (parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_integer(request, "task", 0, CONTROL_NONE - 1, &task, error) < 0)
        return -1;
    return ask(api, request, SOURCE_VAGUS,
               json_pack("{ss sI so*}", "op", "why", "job", job, "task",
                         task < 0 ? NULL : json_integer(task)),
               &PATIENTLY, error);
}

int serve_attempts(const struct api *api, struct request *request, struct error *error)
{
    const char *node = parameter_required(request, "node", error);
    long long limit = USUAL_ATTEMPTS;
    struct span span;

    if (!node || span_read(request, &API_SPAN, &span, error) < 0 ||
        parameter_integer(request, "limit", 1, MOST_ATTEMPTS, &limit, error) < 0)
        return -1;
    return ask(api, request, SOURCE_VAGUS,
               json_pack("{ss so sI sI sI}", "op", "history", "node", json_of_text(node), "from",
                         (json_int_t)span.start, "to", (json_int_t)span.end, "limit", limit),
               NULL, error);
}

int serve_stays(const struct api *api, struct request *request, struct error *error)
{
    const char *node = parameter_required(request, "node", error);
    struct span span;

    if (!node || span_read(request, &API_SPAN, &span, error) < 0)
        return -1;
    return ask(api, request, source_of(api, request, error),
               json_pack("{ss so sI sI}", "op", "stays", "node", json_of_text(node), "from",
                         (json_int_t)span.start, "to", (json_int_t)span.end),
               NULL, error);
}

int serve_tasks(const struct api *api, struct request *request, struct error *error)
{
    long long job = -1;

    if (parameter_integer(request, "job", 0, LLONG_MAX, &job, error) < 0)
        return -1;
    return ask(api, request, SOURCE_VAGUS,
               json_pack("{ss so*}", "op", "ps", "job", job < 0 ? NULL : json_integer(job)), NULL,
               error);
}

/* It leaves `time` as it is when the parameter is absent. */
static int read_time(const struct request *request, const char *name, double *time,
                     struct error *error)
{
    const char *text = parameter(request, name);

    return text && when_parse(text, clock_wall(), time, error) < 0
               ? error_prefix(error, "%s: ", name)
               : 0;
}

static int render_usage_csv(json_t *answer, struct reply *reply, struct error *error)
{
    reply->type = TYPE_CSV;
    reply_offer(reply, "usage.csv");
    usage_write_csv(answer, &reply->body);
    json_decref(answer);
    return reply->body.failed ? error_no_memory(error) : 0;
}

int serve_usage(const struct api *api, struct request *request, struct error *error)
{
    static const struct handling formats[] = {{NULL, LONG_PATIENCE},
                                              {render_usage_csv, LONG_PATIENCE}};
    long long wasteful = 0;
    int format = parameter_choice(request, "format", "json csv", error);
    double since = NAN, until = NAN;

    if (format < 0 || read_time(request, "since", &since, error) < 0 ||
        read_time(request, "until", &until, error) < 0 ||
        parameter_integer(request, "wasteful", 0, MOST_WASTEFUL, &wasteful, error) < 0)
        return -1;
    if (since >= until)
        return error_set(error, EINVAL, "since: it must be before until");

    /* clang-format off */
    json_t *question = json_pack("{ss so so sI so* so* so* so*}",
                                 "op", "usage",
                                 "since", json_of_number(since),
                                 "until", json_of_number(until),
                                 "wasteful", wasteful,
                                 "by", text_if_given(request, "by"),
                                 "user", text_if_given(request, "user"),
                                 "name", text_if_given(request, "name"),
                                 "node", text_if_given(request, "node"));
    /* clang-format on */
    return ask(api, request, source_of(api, request, error), question, &formats[format], error);
}

/* `groups` finds the entries of `list` again. */
static int count_attempt(json_t *list, json_t *groups, const json_t *attempt)
{
    json_t *node = json_object_get(attempt, "node"), *job = json_object_get(attempt, "job");
    char key[sizeof(struct error)];

    snprintf(key, sizeof key, "%lld %s", json_integer_value(job),
             json_is_string(node) ? json_string_value(node) : "");
    json_t *group = json_object_get(groups, key);
    if (!group) {
        group = json_pack("{sO? sO? sO? sO? si}", "node", node, "job", job, "name",
                          json_object_get(attempt, "name"), "user",
                          json_object_get(attempt, "user"), "tasks", 0);
        if (json_array_append_new(list, group) < 0 ||
            json_object_set_nocheck(groups, key, group) < 0)
            return -1;
    }
    json_t *tasks = json_object_get(group, "tasks");
    return json_integer_set(tasks, json_integer_value(tasks) + 1);
}

static int render_by_node_and_job(json_t *attempts, struct reply *reply, struct error *error)
{
    json_t *list = json_array(), *groups = json_object();

    for (size_t i = 0; list && i < json_array_size(attempts); i++) {
        if (count_attempt(list, groups, json_array_get(attempts, i)) < 0) {
            json_decref(list);
            list = NULL;
        }
    }
    json_decref(groups);
    json_decref(attempts);
    return reply_take_json(reply, list, error);
}

int serve_running(const struct api *api, struct request *request, struct error *error)
{
    static const struct handling counting = {.render = render_by_node_and_job};
    int source = source_of(api, request, error);

    return source == SOURCE_SLURM
               ? ask(api, request, source, json_pack("{ss}", "op", "running"), NULL, error)
               : ask(api, request, source, json_pack("{ss}", "op", "ps"), &counting, error);
}
