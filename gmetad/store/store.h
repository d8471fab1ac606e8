/* Stores samples: in the journal within a second, and in their RRDs, in batches, within
 * max_write_delay. Only creating and destroying it block the loop. */
#pragma once

#include "archive/archive.h"
#include "archive/names.h"
#include "problems/problems.h"

struct event_base;
struct backlog;
struct store;

struct store_settings {
    struct archive_settings archive;
    const char *journal_folder;
    bool lower_case_hosts;
    double max_write_delay; /* 0 to choose one */
    uint64_t max_backlog;   /* bytes of samples that wait for their RRDs */
};

/* Locks both folders and recovers the journal. `settings` must outlive the store. */
struct store *store_create(struct event_base *base, const struct store_settings *settings,
                           struct problems *problems, struct error *error);

void store_set_budget(struct store *store, const struct archive_budget *budget);

/* What is not in the RRDs stays in the journal. */
void store_destroy(struct store *store);

/* Makes `handle`, which starts as NULL, lead to the series of that name, kind and step. It stays
 * valid until it is released. `step` is that of a new file. */
int store_hold(struct store *store, struct backlog **handle, const struct series_name *name,
               enum series_kind kind, uint32_t step);
void store_release(struct backlog *backlog);

/* The time of day by which to date samples: see store/dating.h. `store` may be NULL. */
double store_now(struct store *store);

/* A sample that is not later than the one before it is left out. */
void store_add(struct store *store, struct backlog *backlog, const struct sample *sample);

/* `failure` is NULL when every sample from before the request is durable in its RRD. */
typedef void store_flushed(void *context, const char *failure);

/* On success `done` is called exactly once, later. */
int store_flush(struct store *store, store_flushed *done, void *context);

/* Either `rows` or `failure` is NULL. */
typedef void store_fetched(void *context, const struct archive_rows *rows, const char *failure);

/* Reads an RRD as it will be once its backlog is written. The query's path is not used.
 * On success `done` is called exactly once, later. */
int store_fetch(struct store *store, const struct series_name *name,
                const struct archive_query *query, store_fetched *done, void *context);

struct store_health {
    size_t series;
    size_t backlog; /* samples */
    double lag;     /* the age of the oldest of them, nearly */
    uint64_t written;
    uint64_t dropped;
    double free_space; /* bytes; NaN if unknown */
    double rrd_bytes;  /* likewise */
};

struct store_health store_health(const struct store *store);
