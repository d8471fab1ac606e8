#include "control/job/stays.h"

#include <math.h>
#include <string.h>

#include "base/json.h"

/* No chart is wider than this many pixels, and no job then has more spans. */
enum { PARTS_OF_PERIOD = 1000 };

struct stays stays_of_period(double from, double to)
{
    return (struct stays){.gap = (to - from) / PARTS_OF_PERIOD, .most = STAYS_MOST_JOBS};
}

static struct stay *find(const struct stays *stays, uint64_t job)
{
    struct stay *stay;

    HASH_FIND(hh, stays->by_job, &job, sizeof job, stay);
    return stay;
}

static void stay_destroy(struct stay *stay)
{
    array_release(&stay->spans);
    free(stay->name);
    free(stay->user);
    free(stay);
}

void stays_remove(struct stays *stays, uint64_t job)
{
    struct stay *stay = find(stays, job);

    if (!stay)
        return;
    HASH_DEL(stays->by_job, stay);
    stay_destroy(stay);
}

void stays_release(struct stays *stays)
{
    struct stay *stay = stays->by_job;

    HASH_CLEAR(hh, stays->by_job);
    for (struct stay *following; stay; stay = following) {
        following = stay->hh.next;
        stay_destroy(stay);
    }
}

static struct stay *add_job(struct stays *stays, uint64_t job)
{
    struct stay *stay = calloc(1, sizeof *stay);

    if (stay) {
        stay->job = job;
        HASH_ADD(hh, stays->by_job, job, sizeof job, stay);
    }
    if (stay && !HASH_ADD_FAILED(stay))
        return stay;
    free(stay);
    stays->failed = true;
    return NULL;
}

struct stay *stays_add(struct stays *stays, uint64_t job, double start, double end)
{
    struct stay *stay = find(stays, job);

    if (!stay && HASH_COUNT(stays->by_job) < stays->most)
        stay = add_job(stays, job);
    if (!stay) {
        stays->omitted++;
        return NULL;
    }

    struct stay_span *last = stay->spans.count ? &stay->spans.items[stay->spans.count - 1] : NULL;
    if (last && end + stays->gap >= last->start)
        *last = (struct stay_span){fmin(last->start, start), fmax(last->end, end)};
    else
        stays->failed |= array_push(&stay->spans, (struct stay_span){start, end}) < 0;
    return ++stay->attempts == 1 ? stay : NULL;
}

void stays_name(struct stays *stays, struct stay *stay, const char *name, const char *user)
{
    if (stay)
        stays->failed |= !(stay->name = strdup(name)) || !(stay->user = strdup(user));
}

static json_t *describe_stay(const struct stay *stay)
{
    json_t *spans = json_array();

    for (size_t i = stay->spans.count; i-- > 0;)
        json_append(&spans, json_pack("[oo]", json_of_number(stay->spans.items[i].start),
                                      json_of_number(stay->spans.items[i].end)));
    return json_pack("{sI so so sI so}", "job", (json_int_t)stay->job, "name",
                     json_of_text(stay->name), "user", json_of_text(stay->user), "attempts",
                     stay->attempts, "spans", spans);
}

json_t *stays_describe(const struct stays *stays)
{
    json_t *list = stays->failed ? NULL : json_array();

    for (const struct stay *stay = stays->by_job; stay; stay = stay->hh.next)
        json_append(&list, describe_stay(stay));
    return json_pack("{so sI}", "stays", list, "omitted", stays->omitted);
}
