#include "control/client/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/frame.h"
#include "control/control.h"

enum { BATCH_SIZE = 64 << 10, STAGE_PART_SIZE = 256 << 10, MOST_KEPT = 4 << 20 };

void handover_release(struct handover *handover)
{
    pack_release(&handover->packed_spec);
    pack_release(&handover->batch);
    pack_release(&handover->frames);
}

int handover_set_spec(struct handover *handover, const void *packed, size_t size,
                      struct error *error)
{
    pack_reset(&handover->packed_spec);
    pack_raw(&handover->packed_spec, packed, size);
    if (handover->packed_spec.failed)
        return error_no_memory(error);
    return job_spec_unpack(handover->packed_spec.data, size, &handover->spec, error);
}

static void seal_batch(struct handover *handover)
{
    if (handover->batch_count == 0)
        return;

    size_t start = frame_begin(&handover->frames, CONTROL_TASKS);
    pack_u32(&handover->frames, handover->tasks - handover->batch_count);
    pack_u32(&handover->frames, handover->batch_count);
    pack_raw(&handover->frames, handover->batch.data, handover->batch.size);
    frame_end(&handover->frames, start);
    handover->failed |= handover->batch.failed || handover->frames.failed;
    pack_reset(&handover->batch);
    handover->batch_count = 0;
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
    pack_u32(&handover->batch, number);
    string_list_pack(&handover->batch, arguments);
    handover->batch_count++;
    handover->tasks++;
    if (handover->batch.size >= BATCH_SIZE)
        seal_batch(handover);
    return handover->failed ? error_no_memory(error) : 0;
}

bool handover_has_room(const struct handover *handover)
{
    return !handover->closed && handover->frames.size < MOST_KEPT;
}

void handover_submit(struct handover *handover, struct connection *connection)
{
    pack_bytes(connection_begin(connection, CONTROL_SUBMIT), handover->packed_spec.data,
               handover->packed_spec.size);
    connection_end(connection);
    handover->staged_file = 0;
    handover->staged_offset = 0;
    handover->frames_sent = 0;
    handover->close_sent = false;
}

static int queue_part(const char *path, uint64_t offset, size_t size, struct connection *connection,
                      struct error *error)
{
    struct pack *body = connection_begin(connection, CONTROL_STAGE);

    pack_u32(body, (uint32_t)size);

    uint8_t *room = pack_extend(body, size);
    if (!room)
        return error_no_memory(error);

    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? -1 : pread(file, room, size, (off_t)offset);
    file_close(file);
    if (got < 0)
        return error_system(error, "cannot stage %s", path);
    if ((size_t)got < size)
        return error_set(error, ESTALE, "cannot stage %s: it changed while it was sent", path);
    connection_end(connection);
    return 0;
}

int handover_send_files(struct handover *handover, struct connection *connection,
                        struct error *error)
{
    while (handover->staged_file < handover->spec.staged_count) {
        const struct staged_file *file = &handover->spec.staged[handover->staged_file];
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
        connection_begin(connection, CONTROL_CLOSE_INPUT);
        connection_end(connection);
        handover->close_sent = true;
    }
}

void handover_note_stored(struct handover *handover, uint32_t tasks)
{
    struct pack *frames = &handover->frames;
    size_t dropped = 0;

    while (dropped < handover->frames_sent) {
        struct unpack frame = unpack_from(frames->data + dropped, frames->size - dropped);
        size_t size = unpack_u32(&frame);

        unpack_u16(&frame);

        uint32_t first = unpack_u32(&frame);
        if (first + unpack_u32(&frame) > tasks)
            break;
        dropped += FRAME_HEADER_SIZE + size;
    }
    if (dropped > 0) {
        frames->size -= dropped;
        handover->frames_sent -= dropped;
        memmove(frames->data, frames->data + dropped, frames->size);
    }
}
