#include "control/client/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/frame.h"
#include "control/client/named_files.h"

enum { BATCH_SIZE = 64 << 10, STAGE_PART_SIZE = 256 << 10, MOST_KEPT = 4 << 20 };
enum { TASK_OVERHEAD = 8 }; /* about what a task takes in a frame, beside its arguments */

enum { GATHERED_SIZE = 2 << 20 };
static const double LONGEST_GATHERING = 1, GATHERING_LULL = 0.05;

void handover_release(struct handover *handover)
{
    message_free(handover->spec);
    array_release(&handover->batch);
    arena_release(&handover->batch_memory);
    pack_release(&handover->frames);
    array_release(&handover->sealed);
}

int handover_set_spec(struct handover *handover, const Pb__JobSpec *spec, struct error *error)
{
    if (job_spec_check(spec, error) < 0)
        return -1;
    handover->spec = message_clone(spec);
    return handover->spec ? 0 : error_no_memory(error);
}

static void seal_batch(struct handover *handover)
{
    struct pack *frames = &handover->frames;

    if (handover->batch.count == 0)
        return;

    size_t start = frame_begin(frames, FRAME_MESSAGE);
    message_pack_frame(
        frames,
        &(Pb__Tasks){MESSAGE(tasks), .first = handover->tasks - (uint32_t)handover->batch.count,
                     .n_tasks = handover->batch.count, .tasks = handover->batch.items});
    frame_end(frames, start);

    struct sealed_batch sealed = {frames->size - start, handover->tasks};
    if (frames->failed || array_push(&handover->sealed, sealed) < 0)
        handover->failed = true;
    handover->batch.count = handover->batch_size = 0;
    arena_reset(&handover->batch_memory);
}

static bool is_ordered_by_length(const struct handover *handover)
{
    return (handover->spec->flags & JOB_AUTO) && handover->spec->kind != JOB_GANG;
}

/* The first batch of a job that is to be sorted is large, since the dispatcher may start tasks as
 * soon as it has one frame. */
static bool is_first_of_ordered(const struct handover *handover)
{
    return handover->last_added > 0 && handover->batch.count == handover->tasks;
}

static int add_to_batch(struct handover *handover, uint32_t number, struct string_list arguments)
{
    Pb__Task *task = arena_alloc(&handover->batch_memory, sizeof *task + arguments.size);

    if (!task)
        return -1;
    *task = (Pb__Task){MESSAGE(task), .number = number,
                       .arguments = message_bytes(task + 1, arguments.size)};
    if (arguments.size > 0)
        memcpy(task + 1, arguments.bytes, arguments.size);
    if (is_ordered_by_length(handover)) {
        task->size = named_files_size(handover->spec, arguments);
        handover->last_added = clock_monotonic();
        if (handover->tasks == 0)
            handover->first_added = handover->last_added;
    }
    handover->batch_size += TASK_OVERHEAD + arguments.size;
    return array_push(&handover->batch, task);
}

int handover_add_task(struct handover *handover, uint32_t number, struct string_list arguments,
                      struct error *error)
{
    if (handover->tasks == JOB_MAX_TASKS)
        return error_set(error, E2BIG, "a job has at most %d tasks; split the input",
                         JOB_MAX_TASKS);
    if (arguments.size > JOB_MAX_ARGUMENTS_SIZE)
        return error_set(error, E2BIG, "the arguments of task %u are over the limit of %d bytes",
                         number, JOB_MAX_ARGUMENTS_SIZE);
    if (add_to_batch(handover, number, arguments) < 0)
        return error_no_memory(error);
    handover->tasks++;
    if (handover->batch_size >= (is_first_of_ordered(handover) ? GATHERED_SIZE : BATCH_SIZE))
        seal_batch(handover);
    return handover->failed ? error_no_memory(error) : 0;
}

bool handover_has_room(const struct handover *handover)
{
    return !handover->closed && handover->frames.size < MOST_KEPT;
}

void handover_submit(struct handover *handover, struct connection *connection)
{
    connection_send(connection, &(Pb__Submit){MESSAGE(submit), .spec = handover->spec,
                                              .again = handover->submitted});
    handover->submitted = true;
    handover->staged_file = 0;
    handover->staged_offset = 0;
    handover->frames_sent = 0;
    handover->close_sent = false;
}

static int read_part(const char *path, uint64_t offset, uint8_t *part, size_t size,
                     struct error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? -1 : pread(file, part, size, (off_t)offset);

    file_close(file);
    if (got < 0)
        return error_system(error, "cannot stage %s", path);
    if ((size_t)got < size)
        return error_set(error, ESTALE, "cannot stage %s: it changed while it was sent", path);
    return 0;
}

static int queue_part(const char *path, uint64_t offset, size_t size, struct connection *connection,
                      struct error *error)
{
    uint8_t *part = malloc(size);
    int status = part ? read_part(path, offset, part, size, error) : error_no_memory(error);

    if (status == 0)
        connection_send(connection,
                        &(Pb__Files){MESSAGE(files), .data = message_bytes(part, size)});
    free(part);
    return status;
}

int handover_send_files(struct handover *handover, struct connection *connection,
                        struct error *error)
{
    while (handover->staged_file < handover->spec->n_staged) {
        const Pb__StagedFile *file = handover->spec->staged[handover->staged_file];
        uint64_t left = file->size - handover->staged_offset;
        size_t size = left < STAGE_PART_SIZE ? left : STAGE_PART_SIZE;

        if (size == 0) {
            handover->staged_file++;
            handover->staged_offset = 0;
            continue;
        }
        if (!connection_flush(connection))
            return 0;
        if (queue_part(file->path, handover->staged_offset, size, connection, error) < 0)
            return -1;
        handover->staged_offset += size;
    }
    return 1;
}

double handover_gathering(const struct handover *handover)
{
    if (!is_first_of_ordered(handover) || handover->closed)
        return 0;

    double end =
        fmin(handover->first_added + LONGEST_GATHERING, handover->last_added + GATHERING_LULL);
    return fmax(end - clock_monotonic(), 0);
}

void handover_send_tasks(struct handover *handover, struct connection *connection)
{
    struct pack *frames = &handover->frames;

    seal_batch(handover);
    if (handover->failed)
        return;
    if (handover->frames_sent < frames->size) {
        pack_raw(&connection->out, frames->data + handover->frames_sent,
                 frames->size - handover->frames_sent);
        handover->frames_sent = frames->size;
    }
    if (handover->closed && !handover->close_sent) {
        connection_send(connection, &(Pb__CloseInput){MESSAGE(close_input),
                                                      .drop_waiting = handover->drops_waiting});
        handover->close_sent = true;
    }
}

void handover_note_stored(struct handover *handover, uint32_t tasks)
{
    struct pack *frames = &handover->frames;
    struct sealed_batch *sealed = handover->sealed.items;
    size_t count = 0, size = 0;

    while (size < handover->frames_sent && sealed[count].end <= tasks)
        size += sealed[count++].size;
    if (count == 0)
        return;
    frames->size -= size;
    handover->frames_sent -= size;
    memmove(frames->data, frames->data + size, frames->size);
    handover->sealed.count -= count;
    memmove(sealed, sealed + count, handover->sealed.count * sizeof *sealed);
}
