/* The start of what one task has printed, and the end of its errors, which tells why it failed. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/json.h"
#include "control/control.h"
#include "http/parameter.h"
#include "jobs/dispatcher.h"

/* Output comes before error output, so the rest of a long one is read to get there, up to a point.
 */
enum { MOST_KEPT = 64 << 10, KEPT_OF_END = 16 << 10, MOST_READ = 16 << 20 };

enum { PATIENCE_SECONDS = 15 }; /* a large job may have to come from the history first */

struct output {
    struct pack streams[STREAM_ERRORS + 1];
    struct pack errors_end; /* of what did not fit there */
    size_t read;
    bool truncated;
};

static void keep_end(struct pack *end, const uint8_t *bytes, size_t size)
{
    pack_raw(end, bytes, size);
    if (end->size > KEPT_OF_END) {
        memmove(end->data, end->data + end->size - KEPT_OF_END, KEPT_OF_END);
        end->size = KEPT_OF_END;
    }
}

static int take_frame(void *state, const Pb__Frame *frame, UNUSED struct error *error)
{
    struct output *output = state;

    if (frame->kind_case != PB__FRAME__KIND_OUTPUT)
        return frame->kind_case == PB__FRAME__KIND_ENDED;

    const Pb__Output *part = frame->output;
    struct pack *stream = &output->streams[part->stream == STREAM_ERRORS];
    if (part->offset == 0) /* a later attempt begins */
        pack_reset(stream);
    if (part->offset == 0 && part->stream == STREAM_ERRORS)
        pack_reset(&output->errors_end);

    size_t size = part->data.len, room = MOST_KEPT - stream->size;
    pack_raw(stream, part->data.data, size < room ? size : room);
    if (size > room && part->stream == STREAM_ERRORS)
        keep_end(&output->errors_end, part->data.data + room, size - room);
    output->truncated |= size > room;
    output->read += size;
    return output->read > MOST_READ;
}

static int render_output(void *state, struct reply *reply, struct error *error)
{
    const struct output *output = state;
    const struct pack *out = &output->streams[STREAM_OUTPUT],
                      *err = &output->streams[STREAM_ERRORS];
    const struct pack *end = &output->errors_end;

    if (out->failed || err->failed || end->failed)
        return error_no_memory(error);
    json_t *answer = json_pack(
        "{so so sb so*}", "output", json_of_bytes(out->data, out->size), "errors",
        json_of_bytes(err->data, err->size), "truncated", output->truncated, "errors_end",
        end->size > 0 && output->read <= MOST_READ ? json_of_bytes(end->data, end->size) : NULL);
    return reply_take_json(reply, answer, error);
}

static void release_output(void *state)
{
    struct output *output = state;

    pack_release(&output->streams[STREAM_OUTPUT]);
    pack_release(&output->streams[STREAM_ERRORS]);
    pack_release(&output->errors_end);
    free(output);
}

int serve_output(const struct api *api, struct request *request, struct error *error)
{
    static const struct listener listener = {take_frame, {render_output, release_output, false}};
    long long job, task;

    if (!api->show_commands)
        return error_set(
            error, EACCES,
            "the output of tasks is shown only with http_show_commands in gmetad.conf");
    if (parameter_identifier(request, "job", LLONG_MAX, &job, error) < 0 ||
        parameter_identifier(request, "task", CONTROL_NONE - 1, &task, error) < 0)
        return -1;
    struct output *output = calloc(1, sizeof *output);
    if (!output)
        return error_no_memory(error);
    struct link *link =
        dispatcher_call(api->dispatcher, request, &listener, output, PATIENCE_SECONDS, error);
    if (!link)
        return -1;

    message_send(link, &(Pb__Attach){MESSAGE(attach), .job = (uint64_t)job});
    message_send(link, &(Pb__Watch){MESSAGE(watch), .flags = WATCH_SO_FAR, .one_task = true,
                                    .number = (uint32_t)task});
    return 0;
}
