/* The dispatcher's queries (docs/protocols.md) that only read, as routes. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/json.h"
#include "control/client/answer.h"
#include "control/control.h"
#include "history/span.h"
#include "http/parameter.h"
#include "jobs/dispatcher.h"

enum { MOST_JOBS = 1000, USUAL_JOBS = 200, MOST_ATTEMPTS = 20000, USUAL_ATTEMPTS = 2000 };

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

/* The dispatcher trusts gmetad's user with them, but HTTP knows no users. */
static void hide_commands(json_t *answer)
{
    json_t *item;
    size_t i;

    if (json_object_get(answer, "command"))
        json_object_set_new(answer, "command", json_null());
    /* A page has its array under "jobs". */
    json_array_foreach (json_is_array(answer) ? answer : json_object_get(answer, "jobs"), i, item)
        if (json_object_get(item, "command"))
            json_object_set_new(item, "command", json_null());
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

static void release_query(void *state)
{
    pack_release(&((struct query *)state)->answer);
    free(state);
}

/* Takes over `question`. */
static int ask(const struct api *api, struct request *request, json_t *question, digest *then,
               struct error *error)
{
    static const struct listener listener = {take_answer, {render_answer, release_query, false}};
    char *text = json_dumps(question, JSON_COMPACT);
    struct query *query = text ? malloc(sizeof *query) : NULL;
    struct link *link = NULL;

    if (!query) {
        error_no_memory(error);
    } else {
        *query = (struct query){.show_commands = api->show_commands, .digest = then};
        link = dispatcher_call(api->dispatcher, request, &listener, query, error);
    }
    if (link)
        message_send(
            link, &(Pb__Query){MESSAGE(query), .id = 1, .json = message_bytes(text, strlen(text))});
    free(text);
    json_decref(question);
    return link ? 0 : -1;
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
    long long job, attempts = USUAL_ATTEMPTS;

    if (parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_integer(request, "attempts", 0, MOST_ATTEMPTS, &attempts, error) < 0)
        return -1;
    return ask(api, request, json_pack("{ss sI sI}", "op", "job", "job", job, "tasks", attempts),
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
