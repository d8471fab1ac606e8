/* One of the JSON queries of docs/protocols.md, while it is being answered. */
#pragma once

#include "dispatcher/clients/session.h"
#include "dispatcher/store/archive.h"

struct query {
    struct session *session;
    struct clients *clients;
    struct state *state;
    uint32_t id;
    json_t *request;
    const struct operation *operation;
    struct job *job;    /* the one that it names, or is counting; held */
    struct error error; /* says "out of memory" unless a handler has failed otherwise */

    /* For a handler that waits. */
    json_t *(*then)(struct query *query);
    json_t *answer;
    struct event *timer;
    struct arena arena;
    job_summaries jobs;
    weighted_rows rows;
    struct usage_report usage;
    struct stays stays;
    id_list counted;
    bool has_more;
    uint64_t cursor;
    int64_t count;
};

/* Returns the answer; or NULL with errno; or the result of one of the two calls that follow. */
typedef json_t *query_handler(struct query *query);

/* The handler goes on in `then`: after `reader` has run on a thread, or after others have had a
 * turn. */
json_t *query_read_history(struct query *query, void (*reader)(struct sql *sql, void *query),
                           query_handler *then);
json_t *query_yield(struct query *query, query_handler *then);

/* For other waits: the same, once query_continue is called. */
json_t *query_wait(struct query *query, query_handler *then);
archive_done query_continue;

/* NULL for one that is absent or null. */
const json_t *query_parameter(const struct query *query, const char *name);
double query_number(const struct query *query, const char *name, double otherwise);
uint64_t query_whole(const struct query *query, const char *name, uint64_t otherwise,
                     uint64_t most);
const char *query_text(const struct query *query, const char *name); /* "" for none */
bool query_flag(const struct query *query, const char *name);

/* Sets the index of the `task` of its job, or TASKS_NONE if it is about the whole job. */
int query_find_task(struct query *query, uint32_t *index);

/* listing.c */
query_handler list_nodes, list_users, list_places, explain;

/* jobs.c */
query_handler list_jobs;
json_t *describe_job(struct query *query, const struct job *job, size_t most_command);

/* attempts.c. It gets its curve if any are left, and counts that off. */
json_t *describe_attempt(const struct attempt_row *row, size_t *curves_left);
const char *attempt_state_name(enum attempt_state state);

/* {"arguments", "arguments_cut"} of a task of the query's job. */
json_t *describe_arguments(const struct query *query, uint32_t index, size_t most_bytes);

/* attempt_pages.c */
query_handler list_attempts;

/* stays.c */
query_handler list_stays;

/* shares.c: {"nodes", "passed_over", "farm_shares"}, and how its measures are spread. */
json_t *describe_shares(const struct job *job);
json_t *describe_spreads(const struct job *job);

/* details.c */
query_handler show_job, list_running, list_history;

/* tasks.c */
query_handler list_tasks;

/* request.c: all that was submitted. */
json_t *describe_request(struct query *query, const struct job *job);
json_t *list_texts(const char *const *texts, size_t count);

/* advice.c: {"use", "advice"}. */
json_t *describe_advice(const struct job *job);

/* usage.c */
query_handler report_usage;
json_t *describe_usage(const struct usage *usage);

/* control.c */
query_handler cancel, send_signal, discard_output, drain, resume, revoke_key, set_caps,
    check_staged, publish;

/* membership.c */
query_handler dismiss, add_token, list_pools, add_pool, remove_pool;

/* modify.c */
query_handler hold_job, release_job, modify_job;

/* To three decimals. */
json_t *json_rounded(double number);
