#include "control/client/pages.h"

#include "base/json.h"
#include "control/client/query.h"

enum { PAGE_JOBS = 2000 };

static json_t *query_page(const struct job_cursor *cursor, long long most)
{
    /* clang-format off */
    return json_pack("{s:s, s:b, s:b, s:f, s:I, s:o*, s:s*, s:o*, s:o*}",
                     "op", "jobs",
                     "page", true,
                     "all", cursor->ended_too,
                     "since", cursor->since,
                     "limit", most < PAGE_JOBS ? most : PAGE_JOBS,
                     "user", cursor->user ? json_of_text(cursor->user) : NULL,
                     "state", cursor->state,
                     "name", cursor->name ? json_of_text(cursor->name) : NULL,
                     "before", cursor->before ? json_integer(cursor->before) : NULL);
    /* clang-format on */
}

json_t *client_next_jobs(const char *socket, struct job_cursor *cursor, long long most,
                         struct error *error)
{
    /* A page in which the filters matched nothing need not be the last. */
    while (!cursor->at_end) {
        json_t *page = client_query(socket, query_page(cursor, most), error);
        if (!page)
            return NULL;

        json_t *jobs = json_incref(json_object_get(page, "jobs"));
        cursor->before = json_integer_value(json_object_get(page, "next"));
        cursor->at_end = cursor->before == 0;
        cursor->waiting = json_get_number(page, "waiting");
        cursor->running = json_get_number(page, "running");
        json_decref(page);
        if (json_array_size(jobs) > 0)
            return jobs;
        json_decref(jobs);
    }
    return json_array();
}
