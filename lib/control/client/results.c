#include "control/client/results.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* A task of a JOB_LIVE job that has output, and no result yet. */
struct live_task {
    uint32_t index;
    ARRAY(struct shown) attempts;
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
    array_release(&task->attempts);
    free(task);
}

static struct shown *shown_live(struct results *results, uint32_t index, uint64_t attempt)
{
    struct live_task *task = find_live(results, index);

    if (!task)
        task = add_live(results, index);
    if (!task)
        return NULL;
    ARRAY_EACH (shown, &task->attempts)
        if (shown->attempt == attempt)
            return shown;
    if (array_push(&task->attempts, (struct shown){.attempt = attempt}) < 0)
        return NULL;
    return &task->attempts.items[task->attempts.count - 1];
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
    pack_release(&results->texts);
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

void results_resume(struct results *results, Pb__Watch *watch)
{
    if (results->state != RESULT_NONE)
        results->state = results->shown.sizes[0] + results->shown.sizes[1] > 0 ? RESULT_INTERRUPTED
                                                                               : RESULT_NONE;
    watch->known = message_bytes(results->bitmap.data, results->bitmap.size);
    watch->interrupted = results->state == RESULT_INTERRUPTED;
    watch->index = watch->interrupted ? results->result.index : 0;
}

/* The result has to outlast its message, since its output comes in later ones. */
static int keep_result(struct results *results, const Pb__Result *message)
{
    struct string_list arguments = message_strings(message->arguments);
    struct pack *texts = &results->texts;

    pack_reset(texts);
    pack_raw(texts, arguments.bytes, arguments.size);
    string_list_add(texts, message->node);
    string_list_add(texts, message->why_unfit);
    if (texts->failed)
        return error_no_memory(NULL);
    results->result = (struct client_result){
        .index = message->index,
        .number = message->number,
        .arguments = {(const char *)texts->data, arguments.size},
        .node = (const char *)texts->data + arguments.size,
        .why_unfit = (const char *)texts->data + arguments.size + strlen(message->node) + 1,
        .start = message->start,
        .seconds = message->seconds,
        .outcome = message->outcome,
        .code = message->code,
        .attempts = message->attempts,
        .peak_memory = message->peak_memory,
        .peak_gpu_memory = message->peak_gpu_memory,
        .gpu_seconds = message->gpu_seconds,
        .sizes = {message->output_size, message->errors_size},
    };
    return 0;
}

static int malformed(void)
{
    errno = EPROTO;
    return -1;
}

int results_take_result(struct results *results, const Pb__Result *message)
{
    struct client_result *result = &results->result;
    uint32_t previous = result->index;

    if (message->index >= JOB_MAX_TASKS || results->state == RESULT_COMING)
        return malformed();
    if (keep_result(results, message) < 0)
        return -1;
    if (results->state != RESULT_INTERRUPTED || result->index != previous) {
        results->started_over = results->state == RESULT_INTERRUPTED;
        results->shown = (struct shown){0};
    }
    results->to_come = results->without_output ? 0 : result->sizes[0] + result->sizes[1];
    results->state = RESULT_COMING;
    return 0;
}

int results_take_output(struct results *results, const Pb__Output *message,
                        struct client_event *event)
{
    struct client_output *output = &event->output;

    event->type = CLIENT_OUTPUT;
    *output = (struct client_output){
        .index = message->index,
        .number = message->number,
        .node = message->node,
        .attempt = message->attempt,
        .stream = message->stream,
        .data = message->data.data,
        .size = message->data.len,
        .result = results->state == RESULT_COMING ? &results->result : NULL,
    };
    if (message->stream > STREAM_ERRORS || (output->result && output->size > results->to_come))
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
    uint64_t offset = message->offset, end = offset + output->size;
    if (end <= known || output->size == 0)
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
