/* Every series that is being stored has a backlog: the samples that its RRD lacks.
 * Private to the store. */
#pragma once

#include "archive/archive.h"
#include "base/hash.h"

struct backlog {
    struct sample *samples;
    uint32_t count;
    uint32_t capacity;
    uint32_t last_time;
    uint32_t step;
    uint32_t id;         /* its name in the journal */
    uint32_t defined_in; /* the recorder's epoch in which that was last explained */
    uint32_t saved_in;   /* the writer's epoch in which its file's position was last journalled */
    uint32_t holders;
    int32_t file_shift; /* seconds by which its file is to be redated */
    uint8_t kind;
    bool file_is_new;                /* made in this run */
    bool failing;                    /* its last write failed */
    bool is_refused;                 /* the budget had no room for its file */
    bool file_is_ahead;              /* of the clock, as its last write found */
    struct archive_position *rewind; /* from the journal, until the file is taken back there */
    UT_hash_handle hh;               /* hh.next is the order of creation */
    char path[];
};

/* The clock has been `lead` seconds ahead of the trusted time from `since` on. Zero if it is not.
 */
struct doubt {
    uint32_t since;
    uint32_t lead;
};

/* Times later than `after` move by `seconds`. */
struct redating {
    uint32_t after;
    int64_t seconds;
};

struct backlog_table {
    struct backlog *first;
    uint32_t last_id;
    size_t samples;     /* in all backlogs */
    size_t bytes;       /* that those take */
    struct doubt doubt; /* about their times */
};

struct backlog *backlog_find(const struct backlog_table *table, const char *path);
struct backlog *backlog_find_or_add(struct backlog_table *table, const char *path);
void backlog_remove(struct backlog_table *table, struct backlog *backlog);
size_t backlog_count(const struct backlog_table *table);

/* Puts a sample into the backlog before the one at `index`. */
int backlog_insert(struct backlog_table *table, struct backlog *backlog, uint32_t index,
                   const struct sample *sample);

/* Takes the oldest samples out of the backlog. */
void backlog_consume(struct backlog_table *table, struct backlog *backlog, uint32_t count);

uint32_t redating_apply(const struct redating *redating, uint32_t time);

/* Drops any sample that is then no later than the one before it. */
void backlogs_redate(struct backlog_table *table, const struct redating *redating);

void backlog_forget_rewind(struct backlog *backlog);

/* The backlog as it is now. It is valid until the series changes. */
struct samples backlog_samples(const struct backlog *backlog);
