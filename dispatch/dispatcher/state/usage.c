#include "dispatcher/state/usage.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

static bool is_failure(const struct record *record)
{
    struct shown_end end = record_shown_end(record);

    return !task_succeeded(end.outcome, end.code) && end.outcome != TASK_CANCELLED &&
           end.outcome != TASK_ABORTED && !task_was_requeued(end.outcome);
}

bool usage_of_record(const struct record *record, struct period period, struct usage *usage)
{
    const struct use *use = &record->use;
    double end = record->start + record->seconds;

    if (record->start >= period.until || (end <= period.since && record->start < period.since))
        return false;

    bool is_whole = record->start >= period.since && end <= period.until;
    double part =
        is_whole ? 1
                 : (fmin(end, period.until) - fmax(record->start, period.since)) / record->seconds;
    double slot_seconds = part * record->seconds * record->share;
    bool timed = use->basis != USE_UNKNOWN, rated = timed && record->share > 0;

    *usage = (struct usage){.attempts = 1,
                            .failed = is_failure(record) && end <= period.until,
                            .timed = timed,
                            .measured = use_is_measured(use),
                            .slot_seconds = slot_seconds,
                            .cpu_seconds = part * use->cpu_seconds,
                            .wait_seconds = part * use->wait_seconds,
                            .rated_slot_seconds = rated ? slot_seconds : 0,
                            .rated_cpu_seconds = rated ? part * use->cpu_seconds : 0,
                            .read_bytes = part * (double)use->read_bytes,
                            .written_bytes = part * (double)use->written_bytes,
                            .gpu_held_seconds = part * record->seconds * use->gpus,
                            .gpu_seconds = part * use->gpu_seconds,
                            .peak_memory = (double)use->peak_memory,
                            .peak_gpu_memory = use->peak_gpu_memory};
    return true;
}

void usage_add(struct usage *sum, const struct usage *more)
{
    sum->attempts += more->attempts;
    sum->failed += more->failed;
    sum->timed += more->timed;
    sum->measured += more->measured;
    sum->slot_seconds += more->slot_seconds;
    sum->cpu_seconds += more->cpu_seconds;
    sum->wait_seconds += more->wait_seconds;
    sum->rated_slot_seconds += more->rated_slot_seconds;
    sum->rated_cpu_seconds += more->rated_cpu_seconds;
    sum->read_bytes += more->read_bytes;
    sum->written_bytes += more->written_bytes;
    sum->peak_memory = fmax(sum->peak_memory, more->peak_memory);
    sum->gpu_held_seconds += more->gpu_held_seconds;
    sum->gpu_seconds += more->gpu_seconds;
    sum->peak_gpu_memory = fmax(sum->peak_gpu_memory, more->peak_gpu_memory);
}

void usage_report_clear(struct usage_report *report)
{
    struct usage_row *row = report->rows;

    HASH_CLEAR(hh, report->rows);
    for (struct usage_row *following; row; row = following) {
        following = row->hh.next;
        free(row);
    }
    choices_release(&report->only_nodes);
    array_release(&report->wasteful);
    report->total = (struct usage_sum){0};
    report->present = (struct usage_of_job){0};
}

bool usage_report_wants(const struct usage_report *report, const char *const keys[USAGE_KEYS])
{
    /* A job's name is cut when it is submitted, and whoever asks may give the whole. */
    for (int key = 0; key < USAGE_KEYS; key++)
        if (report->only[key] && keys[key] &&
            (key == USAGE_NAME ? strncmp(report->only[key], keys[key], JOB_NAME_SIZE - 1)
                               : strcmp(report->only[key], keys[key])) != 0)
            return false;
    return !keys[USAGE_NODE] || !choices_are_made(&report->only_nodes) ||
           choices_find(&report->only_nodes, keys[USAGE_NODE]);
}

/* `texts` has the keys one after another, each with its NUL. */
static struct usage_row *add_row(struct usage_report *report, const char *texts, size_t size)
{
    bool is_full = HASH_COUNT(report->rows) == USAGE_MOST_ROWS;
    struct usage_row *row = is_full ? NULL : calloc(1, sizeof *row + size);

    if (row) {
        const char *text = memcpy(row->texts, texts, size);

        for (int key = 0; key < USAGE_KEYS; key++, text += strlen(text) + 1)
            row->keys[key] = text;
        HASH_ADD(hh, report->rows, texts, size, row);
    }
    if (row && !HASH_ADD_FAILED(row))
        return row;
    free(row);
    report->failure = is_full ? E2BIG : ENOMEM;
    return NULL;
}

static struct usage_row *find_or_add_row(struct usage_report *report,
                                         const char *const keys[USAGE_KEYS])
{
    enum { LONGEST_KEY = USER_NAME_SIZE + JOB_NAME_SIZE + NODE_NAME_SIZE };
    char texts[USAGE_KEYS * (LONGEST_KEY + 1)], *end = texts;
    struct usage_row *row;

    for (int key = 0; key < USAGE_KEYS; key++) {
        if (report->by[key])
            end = mempcpy(end, keys[key], strnlen(keys[key], LONGEST_KEY));
        *end++ = '\0';
    }
    HASH_FIND(hh, report->rows, texts, (size_t)(end - texts), row);
    return row ? row : add_row(report, texts, (size_t)(end - texts));
}

static void add_to_sum(struct usage_sum *sum, uint64_t job, const struct usage *usage)
{
    sum->jobs += sum->last_job != job;
    sum->last_job = job;
    usage_add(&sum->usage, usage);
}

double usage_idle_seconds(const struct usage *usage)
{
    return usage->rated_slot_seconds - usage->rated_cpu_seconds;
}

void usage_report_close_job(struct usage_report *report)
{
    double idle = usage_idle_seconds(&report->present.sum.usage);
    size_t place = report->wasteful.count;

    while (place > 0 && usage_idle_seconds(&report->wasteful.items[place - 1].sum.usage) < idle)
        place--;
    if (idle > 0 && place < report->most_wasteful) {
        if (array_extend(&report->wasteful,
                         MIN(report->wasteful.count + 1, report->most_wasteful)) < 0) {
            report->failure = ENOMEM;
            return;
        }

        struct usage_of_job *slot = &report->wasteful.items[place];
        memmove(slot + 1, slot, (report->wasteful.count - place - 1) * sizeof *slot);
        *slot = report->present;
    }
    report->present = (struct usage_of_job){0};
}

static void add_to_job(struct usage_report *report, uint64_t job,
                       const char *const keys[USAGE_KEYS], const struct usage *usage)
{
    struct usage_of_job *present = &report->present;

    if (present->sum.last_job != job) {
        usage_report_close_job(report);
        memccpy(present->user, keys[USAGE_USER], '\0', sizeof present->user - 1);
        memccpy(present->name, keys[USAGE_NAME], '\0', sizeof present->name - 1);
    }
    add_to_sum(&present->sum, job, usage);
}

void usage_report_add(struct usage_report *report, uint64_t job, const char *const keys[USAGE_KEYS],
                      const struct usage *usage)
{
    if (report->failure || !usage_report_wants(report, keys))
        return;

    struct usage_row *row = find_or_add_row(report, keys);
    if (row) {
        add_to_sum(&row->sum, job, usage);
        add_to_sum(&report->total, job, usage);
    }
    if (report->most_wasteful > 0)
        add_to_job(report, job, keys, usage);
}

void usage_report_add_record(struct usage_report *report, const struct job *job,
                             const struct record *record)
{
    struct usage usage;

    if (record->node && usage_of_record(record, report->period, &usage))
        usage_report_add(report, job->id,
                         (const char *[]){job->user->name, job->name, record->node->name}, &usage);
}
