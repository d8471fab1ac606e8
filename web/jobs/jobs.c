/* The dispatcher's queries (docs/protocols.md) that only read, as routes. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/when.h"
#include "control/client/answer.h"
#include "control/client/usage.h"
#include "control/control.h"
#include "history/span.h"
#include "http/parameter.h"
#include "jobs/dispatcher.h"

enum { MOST_JOBS = 1000, USUAL_JOBS = 200, MOST_ATTEMPTS = 20000, USUAL_ATTEMPTS = 2000 };
enum { USAGE_PATIENCE = 15 }; /* seconds, since it may read the whole history */

/* Takes over the answer, and returns another. */
typedef json_t *digest(json_t *answer);

struct query {
    struct pack answer;
    bool show_commands;
    digest *digest;
};

static int take_answer(void *state, const Pb__Frame *frame, struct error *error)
{
    return answer_gather(&((struct query *)state)->answer, frame, error);
}

static void hide_keys(json_t *object)
{
    static const char *const keys[] = {"command", "script", "folder", "staged"};

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (json_object_get(object, keys[i]))
            json_object_set_new(object, keys[i], json_null());
}

/* The dispatcher trusts gmetad's user with commands and paths, but HTTP knows no users. */
static void hide_commands(json_t *answer)
{
    json_t *item;
    size_t i;

    hide_keys(answer);
    /* A page has its array under "jobs". */
    json_array_foreach (json_is_array(answer) ? answer : json_object_get(answer, "jobs"), i, item)
        hide_keys(item);
}

static int render_answer(void *state, struct reply *reply, struct error *error)
{
    struct query *query = state;
    json_t *answer = answer_parse(&query->answer, error);

    if (!answer)
        return -1;
    if (!query->show_commands)
        hide_commands(answer);
    if (query->digest)
        answer = query->digest(answer);
    return reply_take_json(reply, answer, error);
}

static int render_usage_csv(void *state, struct reply *reply, struct error *error)
{
    json_t *answer = answer_parse(&((struct query *)state)->answer, error);

    if (!answer)
        return -1;
    reply->type = TYPE_CSV;
    reply_offer(reply, "usage.csv");
    usage_write_csv(answer, &reply->body);
    json_decref(answer);
    return reply->body.failed ? error_no_memory(error) : 0;
}

static void release_query(void *state)
{
    pack_release(&((struct query *)state)->answer);
    free(state);
}

/* Takes over `question`. */
static int ask_with(const struct api *api, struct request *request, const struct listener *listener,
                    json_t *question, digest *then, struct error *error)
{
    char *text = json_dumps(question, JSON_COMPACT);
    struct query *query = text ? malloc(sizeof *query) : NULL;
    struct link *link = NULL;

    if (!query) {
        error_no_memory(error);
    } else {
        *query = (struct query){.show_commands = api->show_commands, .digest = then};
        link = dispatcher_call(api->dispatcher, request, listener, query, error);
    }
    if (link)
        message_send(
            link, &(Pb__Query){MESSAGE(query), .id = 1, .json = message_bytes(text, strlen(text))});
    free(text);
    json_decref(question);
    return link ? 0 : -1;
}

static int ask(const struct api *api, struct request *request, json_t *question, digest *then,
               struct error *error)
{
    static const struct listener listener = {take_answer, {render_answer, release_query, false}, 0};

    return ask_with(api, request, &listener, question, then, error);
}

int serve_nodes(const struct api *api, struct request *request, struct error *error)
{
    return ask(api, request, json_pack("{ss}", "op", "nodes"), NULL, error);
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
        request, "state", "active all waiting running done failed cancelled unrunnable", error);
    int page = state < 0 ? -1 : parameter_choice(request, "page", "false true", error);
    long long limit = USUAL_JOBS, before = 0;

    if (page < 0 || parameter_integer(request, "limit", 1, MOST_JOBS, &limit, error) < 0 ||
        parameter_integer(request, "before", 1, LLONG_MAX, &before, error) < 0)
        return -1;

    /* clang-format off */
    json_t *question = json_pack("{ss sb sb sI ss* so* so* so*}",
                                 "op", "jobs",
                                 "page", page,
                                 "all", state == ALL,
                                 "limit", limit,
                                 "state", state > ALL ? parameter(request, "state") : NULL,
                                 "user", text_if_given(request, "user"),
                                 "name", text_if_given(request, "name"),
                                 "before", before ? json_integer(before) : NULL);
    /* clang-format on */
    return ask(api, request, question, NULL, error);
}

int serve_users(const struct api *api, struct request *request, struct error *error)
{
    return ask(api, request, json_pack("{ss}", "op", "users"), NULL, error);
}

int serve_job(const struct api *api, struct request *request, struct error *error)
{
    long long job, task = -1, attempts = USUAL_ATTEMPTS;

    if (parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_integer(request, "task", 0, CONTROL_NONE - 1, &task, error) < 0 ||
        parameter_integer(request, "attempts", 0, MOST_ATTEMPTS, &attempts, error) < 0)
        return -1;
    return ask(api, request,
               json_pack("{ss sI sI so*}", "op", "job", "job", job, "tasks", attempts, "task",
                         task < 0 ? NULL : json_integer(task)),
               NULL, error);
}

int serve_why(const struct api *api, struct request *request, struct error *error)
{
    long long job, task = -1;

    if (parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_integer(request, "task", 0, CONTROL_NONE - 1, &task, error) < 0)
        return -1;
    return ask(api, request,
               json_pack("{ss sI so*}", "op", "why", "job", job, "task",
                         task < 0 ? NULL : json_integer(task)),
               NULL, error);
}

int serve_attempts(const struct api *api, struct request *request, struct error *error)
{
    const char *node = parameter_required(request, "node", error);
    long long limit = USUAL_ATTEMPTS;
    struct span span;

    if (!node || span_read(request, &API_SPAN, &span, error) < 0 ||
        parameter_integer(request, "limit", 1, MOST_ATTEMPTS, &limit, error) < 0)
        return -1;
    return ask(api, request,
               json_pack("{ss so sI sI sI}", "op", "history", "node", json_of_text(node), "from",
                         (json_int_t)span.start, "to", (json_int_t)span.end, "limit", limit),
               NULL, error);
}

int serve_tasks(const struct api *api, struct request *request, struct error *error)
{
    long long job = -1;

    if (parameter_integer(request, "job", 0, LLONG_MAX, &job, error) < 0)
        return -1;
    return ask(api, request,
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

int serve_usage(const struct api *api, struct request *request, struct error *error)
{
    static const struct listener formats[] = {
        {take_answer, {render_answer, release_query, false}, USAGE_PATIENCE},
        {take_answer, {render_usage_csv, release_query, false}, USAGE_PATIENCE}};
    int format = parameter_choice(request, "format", "json csv", error);
    double since = NAN, until = NAN;

    if (format < 0 || read_time(request, "since", &since, error) < 0 ||
        read_time(request, "until", &until, error) < 0)
        return -1;
    if (since >= until)
        return error_set(error, EINVAL, "since: it must be before until");

    /* clang-format off */
    json_t *question = json_pack("{ss so so so* so* so* so*}",
                                 "op", "usage",
                                 "since", json_of_number(since),
                                 "until", json_of_number(until),
                                 "by", text_if_given(request, "by"),
                                 "user", text_if_given(request, "user"),
                                 "name", text_if_given(request, "name"),
                                 "node", text_if_given(request, "node"));
    /* clang-format on */
    return ask_with(api, request, &formats[format], question, NULL, error);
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

static json_t *count_by_node_and_job(json_t *attempts)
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
    return list;
}

int serve_running(const struct api *api, struct request *request, struct error *error)
{
    return ask(api, request, json_pack("{ss}", "op", "ps"), count_by_node_and_job, error);
}
