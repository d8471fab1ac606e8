#include "dispatcher/state/token_table.h"

#include "dispatcher/state/job.h"

enum { FEWEST_BUCKETS = 16 };

static struct job **bucket_of(const struct token_table *table, uint64_t token)
{
    return &table->buckets.items[hash_bytes(&token, sizeof token) & (table->buckets.count - 1)];
}

static void link_job(struct token_table *table, struct job *job)
{
    struct job **bucket = bucket_of(table, job->token);

    job->next_by_token = *bucket;
    *bucket = job;
    table->count++;
}

static int grow(struct token_table *table)
{
    struct token_table larger = {0};

    if (array_extend(&larger.buckets, table->count > 0 ? 2 * table->count : FEWEST_BUCKETS) < 0)
        return -1;
    ARRAY_EACH (bucket, &table->buckets) {
        for (struct job *job = *bucket, *following; job; job = following) {
            following = job->next_by_token;
            link_job(&larger, job);
        }
    }
    token_table_release(table);
    *table = larger;
    return 0;
}

int token_table_add(struct token_table *table, struct job *job)
{
    if (table->count == table->buckets.count && grow(table) < 0)
        return -1;
    link_job(table, job);
    return 0;
}

void token_table_remove(struct token_table *table, const struct job *job)
{
    struct job **link = bucket_of(table, job->token);

    while (*link != job)
        link = &(*link)->next_by_token;
    *link = job->next_by_token;
    table->count--;
}

struct job *token_table_find(const struct token_table *table, uint64_t token)
{
    struct job *job = table->count > 0 ? *bucket_of(table, token) : NULL;

    while (job && job->token != token)
        job = job->next_by_token;
    return job;
}

void token_table_release(struct token_table *table)
{
    array_release(&table->buckets);
    table->count = 0;
}
