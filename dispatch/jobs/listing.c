#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "base/user_name.h"
#include "control/client/pages.h"
#include "control/client/query.h"
#include "jobs/client.h"

static struct vagus_job_info info_of(const json_t *job)
{
    return (struct vagus_job_info){
        .id = (int64_t)json_get_number(job, "id"),
        .name = json_get_text(job, "name"),
        .user = json_get_text(job, "user"),
        .state = (enum vagus_job_state)job_state_named(json_get_text(job, "state")),
        .reason = json_get_text(job, "reason"),
        .submitted = json_number_value(json_object_get(job, "submitted")),
        .started = json_number_value(json_object_get(job, "started")),
        .ended = json_number_value(json_object_get(job, "ended")),
        .tasks = (int64_t)json_get_number(job, "tasks"),
        .waiting = (int64_t)json_get_number(job, "waiting"),
        .running = (int64_t)json_get_number(job, "running"),
        .succeeded = (int64_t)json_get_number(job, "succeeded"),
        .failed = (int64_t)json_get_number(job, "failed")};
}

int vagus_list_jobs(struct vagus_client *client, const char *name, unsigned flags,
                    vagus_job_visitor *visit, void *context)
{
    struct job_cursor cursor = {.user = flags & VAGUS_LIST_EVERYONES ? NULL : user_own_name(),
                                .name = name,
                                .ended_too = flags & VAGUS_LIST_ENDED};
    bool goes_on = true;

    if (flags & ~(unsigned)(VAGUS_LIST_ENDED | VAGUS_LIST_EVERYONES))
        return error_set(last_error(), EINVAL, "vagus_list_jobs does not know the flags %#x",
                         flags);
    while (goes_on && !cursor.at_end) {
        json_t *page = client_next_jobs(hub_socket(client->hub), &cursor, LLONG_MAX, last_error());

        if (!page)
            return -1;
        for (size_t i = 0; goes_on && i < json_array_size(page); i++) {
            struct vagus_job_info info = info_of(json_array_get(page, i));

            goes_on = visit(&info, context) == 0;
        }
        json_decref(page);
    }
    return 0;
}

char *vagus_query(struct vagus_client *client, const char *query)
{
    json_error_t why;
    json_t *parsed = json_loads(query, 0, &why);

    if (!parsed) {
        error_set(last_error(), EINVAL, "the query is not JSON: %s", why.text);
        return NULL;
    }

    json_t *answer = client_query(hub_socket(client->hub), parsed, last_error());
    char *text = json_dumps(answer, JSON_COMPACT | JSON_REAL_PRECISION(15));
    if (answer && !text)
        error_no_memory(last_error());
    json_decref(answer);
    return text;
}
