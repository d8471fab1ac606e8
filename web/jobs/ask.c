#include "jobs/ask.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "control/client/answer.h"
#include "http/parameter.h"
#include "jobs/dispatcher.h"

struct query {
    struct request *request;
    struct pack text; /* of the dispatcher's answer */
    json_t *answer;   /* or Slurm's */
    bool show_commands;
    struct handling handling;
};

int source_of(const struct api *api, const struct request *request, struct error *error)
{
    if (parameter(request, "source"))
        return parameter_choice(request, "source", "vagus slurm", error);
    return !api->dispatcher && api->view->ask_slurm ? SOURCE_SLURM : SOURCE_VAGUS;
}

static void hide_keys(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_object_get(object, *keys))
            json_object_set_new(object, *keys, json_null());
}

/* The dispatcher trusts gmetad's user with commands and paths, but HTTP knows no users. */
static void hide_commands(json_t *answer)
{
    static const char *const keys[] = {"command",    "script",    "folder",  "staged",
                                       "arguments",  "transfers", "returns", "output_file",
                                       "error_file", NULL};
    json_t *lists[] = {answer, json_object_get(answer, "jobs"),
                       json_object_get(answer, "attempts")};
    json_t *item;
    size_t i;

    hide_keys(answer, keys);
    hide_keys(json_object_get(answer, "notify"), (const char *[]){"mail", "command", NULL});
    for (size_t list = 0; list < sizeof lists / sizeof(json_t *); list++)
        json_array_foreach (lists[list], i, item)
            hide_keys(item, keys);
}

static int render_answer(void *state, struct reply *reply, struct error *error)
{
    struct query *query = state;
    json_t *answer = query->answer ? json_incref(query->answer) : answer_parse(&query->text, error);

    if (!answer)
        return -1;
    if (!query->show_commands)
        hide_commands(answer);
    return query->handling.render ? query->handling.render(answer, reply, error)
                                  : reply_take_json(reply, answer, error);
}

static void release_query(void *state)
{
    struct query *query = state;

    pack_release(&query->text);
    json_decref(query->answer);
    free(query);
}

static int take_frame(void *state, const Pb__Frame *frame, struct error *error)
{
    return answer_gather(&((struct query *)state)->text, frame, error);
}

static const struct listener LISTENER = {take_frame, {render_answer, release_query, false}};

static int ask_dispatcher(const struct api *api, struct query *query, const json_t *question,
                          struct error *error)
{
    char *text = json_dumps(question, JSON_COMPACT);

    if (!text) {
        release_query(query);
        return error_no_memory(error);
    }

    struct link *link = dispatcher_call(api->dispatcher, query->request, &LISTENER, query,
                                        query->handling.patience, error);
    if (link)
        message_send(
            link, &(Pb__Query){MESSAGE(query), .id = 1, .json = message_bytes(text, strlen(text))});
    free(text);
    return link ? 0 : -1;
}

static void on_slurm_answer(void *state, json_t *answer, int code, const char *failure)
{
    struct query *query = state;

    if ((query->answer = answer)) {
        request_render(query->request, &LISTENER.renderer, query);
        return;
    }
    request_fail(query->request, code, failure);
    release_query(query);
}

static int ask_slurm(const struct view *view, struct query *query, json_t *question,
                     struct error *error)
{
    if (view->ask_slurm && view->ask_slurm(view->context, question, on_slurm_answer, query) == 0)
        return 0;
    release_query(query);
    return view->ask_slurm
               ? error_no_memory(error)
               : error_set(error, ENOENT, "source: gmetad.conf does not say slurm_jobs on");
}

int ask(const struct api *api, struct request *request, int source, json_t *question,
        const struct handling *handling, struct error *error)
{
    struct query *query = source >= 0 && question ? malloc(sizeof *query) : NULL;
    int status = -1;

    if (query) {
        *query = (struct query){.request = request,
                                .show_commands = api->show_commands,
                                .handling = handling ? *handling : (struct handling){0}};
        status = source == SOURCE_SLURM ? ask_slurm(api->view, query, question, error)
                                        : ask_dispatcher(api, query, question, error);
    } else if (source >= 0) {
        error_no_memory(error);
    }
    json_decref(question);
    return status;
}
