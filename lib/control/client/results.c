#include "control/client/results.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* A task of a JOB_LIVE job that has output, and no result yet. */
struct live_task {
    uint32_t index;
    struct pack attempts; /* an array of struct shown */
    UT_hash_handle hh;
};

static struct live_task *find_live(struct results *results, uint32_t index)
{
    struct live_task *task;

    HASH_FIND(hh, results->live, &index, sizeof index, task);
    return task;
}

static struct live_task *add_live(struct results *results, uint32_t index)
{
    struct live_task *task = calloc(1, sizeof *task);

    if (!task)
        return NULL;
    task->index = index;
    HASH_ADD(hh, results->live, index, sizeof index, task);
    if (!HASH_ADD_FAILED(task))
        return task;
    free(task);
    return NULL;
}

static void free_live(struct live_task *task)
{
    pack_release(&task->attempts);
    free(task);
}

static struct shown *shown_live(struct results *results, uint32_t index, uint64_t attempt)
{
    struct live_task *task = find_live(results, index);

    if (!task)
        task = add_live(results, index);
    if (!task)
        return NULL;

    struct shown *all = (struct shown *)task->attempts.data;
    for (size_t i = 0; i < task->attempts.size / sizeof *all; i++)
        if (all[i].attempt == attempt)
            return &all[i];

    struct shown *fresh = (struct shown *)pack_extend(&task->attempts, sizeof *fresh);
    if (fresh)
        *fresh = (struct shown){.attempt = attempt};
    return fresh;
}

void results_release(struct results *results)
{
    struct live_task *task = results->live;

    HASH_CLEAR(hh, results->live);
    while (task) {
        struct live_task *next = task->hh.next;

        free_live(task);
        task = next;
    }
    pack_release(&results->bitmap);
    pack_release(&results->frame);
}

static bool is_done(const struct results *results, uint32_t index)
{
    return index / 8 < results->bitmap.size && results->bitmap.data[index / 8] >> index % 8 & 1;
}

static int mark_done(struct results *results, uint32_t index)
{
    struct live_task *task = find_live(results, index);

    if (task) {
        HASH_DEL(results->live, task);
        free_live(task);
    }
    while (results->bitmap.size <= index / 8 && !results->bitmap.failed)
        pack_u8(&results->bitmap, 0);
    if (results->bitmap.failed)
        return error_no_memory(NULL);
    results->bitmap.data[index / 8] |= 1 << index % 8;
    return 0;
}

void results_resume(struct results *results, struct pack *watch)
{
    if (results->state != RESULT_NONE)
        results->state = results->shown.sizes[0] + results->shown.sizes[1] > 0 ? RESULT_INTERRUPTED
                                                                               : RESULT_NONE;
    pack_bytes(watch, results->bitmap.data, results->bitmap.size);
    pack_u32(watch, results->state == RESULT_NONE ? CONTROL_NONE : results->result.index);
}

static void unpack_result(struct unpack *in, struct client_result *result)
{
    result->index = unpack_u32(in);
    result->number = unpack_u32(in);
    result->arguments = string_list_unpack(in);
    result->node = unpack_string(in);
    result->start = unpack_double(in);
    result->seconds = unpack_double(in);
    result->outcome = unpack_u8(in);
    result->code = unpack_u32(in);
    result->attempts = unpack_u32(in);
    result->sizes[STREAM_OUTPUT] = unpack_u64(in);
    result->sizes[STREAM_ERRORS] = unpack_u64(in);
}

static int malformed(void)
{
    errno = EPROTO;
    return -1;
}

int results_take_result(struct results *results, struct unpack *body)
{
    struct client_result *result = &results->result;
    uint32_t previous = result->index;

    pack_reset(&results->frame);
    pack_raw(&results->frame, body->next, body->left);
    if (results->frame.failed)
        return error_no_memory(NULL);

    struct unpack copy = unpack_from(results->frame.data, results->frame.size);
    unpack_result(&copy, result);
    if (copy.failed || result->index >= JOB_MAX_TASKS || results->state == RESULT_COMING)
        return malformed();
    if (results->state != RESULT_INTERRUPTED || result->index != previous) {
        results->started_over = results->state == RESULT_INTERRUPTED;
        results->shown = (struct shown){0};
    }
    results->to_come = results->without_output ? 0 : result->sizes[0] + result->sizes[1];
    results->state = RESULT_COMING;
    return 0;
}

int results_take_output(struct results *results, struct unpack *body, struct client_event *event)
{
    struct client_output *output = &event->output;

    event->type = CLIENT_OUTPUT;
    output->index = unpack_u32(body);
    output->number = unpack_u32(body);
    output->node = unpack_string(body);
    output->attempt = unpack_u64(body);
    output->stream = unpack_u8(body);

    uint64_t offset = unpack_u64(body);
    output->data = unpack_bytes(body, &output->size);
    output->result = results->state == RESULT_COMING ? &results->result : NULL;
    if (body->failed || output->stream > STREAM_ERRORS ||
        (output->result && output->size > results->to_come))
        return malformed();
    if (output->result)
        results->to_come -= output->size;
    if (is_done(results, output->index))
        return 0;

    struct shown *shown =
        output->result ? &results->shown : shown_live(results, output->index, output->attempt);
    if (!shown)
        return error_no_memory(NULL);
    if (shown->attempt != output->attempt) {
        results->started_over |= shown->sizes[0] + shown->sizes[1] > 0;
        *shown = (struct shown){.attempt = output->attempt};
    }

    uint64_t known = shown->sizes[output->stream];
    uint64_t end = offset + output->size;
    if (end <= known)
        return 0;
    if (offset < known) {
        output->data += known - offset;
        output->size -= known - offset;
    }
    shown->sizes[output->stream] = end;
    return 1;
}

int results_next(struct results *results, struct client_event *event)
{
    if (results->state != RESULT_COMING || results->to_come > 0)
        return 0;
    results->state = RESULT_NONE;
    if (is_done(results, results->result.index))
        return 0;
    *event = (struct client_event){.type = CLIENT_RESULT, .result = &results->result};
    return mark_done(results, results->result.index) < 0 ? -1 : 1;
}
