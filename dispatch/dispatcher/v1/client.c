/* The frames of the control socket. Those of the ranks, 256 to 511, are the same in each version.
 */
#include <errno.h>

#include "base/frame.h"
#include "control/control.h"
#include "control/v1/refusal.h"
#include "dispatcher/v1/spec.h"
#include "dispatcher/v1/v1.h"

enum from_client {
    QUERY = 1,
    SUBMIT = 2,
    STAGE = 3,
    TASKS = 4,
    CLOSE_INPUT = 5,
    ATTACH = 6,
    WATCH = 7,
    CANCEL = 8,
    TICKET = 9,
};

/* 66 is the refusal. */
enum to_client {
    ANSWER = 64,
    ACCEPTED = 65,
    STORED = 67,
    RESULT = 68,
    OUTPUT = 69,
    PROGRESS = 70,
    NOTICE = 71,
    ENDED = 72,
};

static const size_t LARGEST_ANSWER = FRAME_MAX_BODY - sizeof(struct error);

static Pb__Query *read_query(struct v1_reader *reader)
{
    Pb__Query query = PB__QUERY__INIT;

    query.id = unpack_u32(reader->in);
    query.json = v1_read_bytes(reader);
    return v1_keep(reader, &query);
}

/* The client does not say whether it has submitted the job before, so it may have. */
static Pb__Submit *read_submit(struct v1_reader *reader)
{
    return v1_keep(reader,
                   &(Pb__Submit){MESSAGE(submit), .spec = v1_read_spec(reader), .again = true});
}

static Pb__Watch *read_watch(struct v1_reader *reader)
{
    Pb__Watch watch = PB__WATCH__INIT;

    watch.flags = unpack_u32(reader->in);

    uint32_t number = unpack_u32(reader->in);
    watch.one_task = number != CONTROL_NONE;
    watch.number = watch.one_task ? number : 0;
    watch.known = v1_read_bytes(reader);

    uint32_t index = unpack_u32(reader->in);
    watch.interrupted = index != CONTROL_NONE;
    watch.index = watch.interrupted ? index : 0;
    return v1_keep(reader, &watch);
}

static const void *read_message(struct v1_reader *reader, uint16_t type)
{
    struct unpack *in = reader->in;

    switch (type) {
    case QUERY:
        return read_query(reader);
    case SUBMIT:
        return read_submit(reader);
    case STAGE:
        return v1_keep(reader, &(Pb__Files){MESSAGE(files), .data = v1_read_bytes(reader)});
    case TASKS:
        return v1_read_tasks(reader);
    case CLOSE_INPUT:
        return v1_keep(reader, &(Pb__CloseInput){MESSAGE(close_input)});
    case ATTACH:
        return v1_keep(reader, &(Pb__Attach){MESSAGE(attach), .job = unpack_u64(in)});
    case WATCH:
        return read_watch(reader);
    case CANCEL:
        return v1_keep(reader, &(Pb__Cancel){MESSAGE(cancel)});
    case TICKET:
        return v1_keep(reader, &(Pb__Ticket){MESSAGE(ticket), .ticket = unpack_string(in)});
    default:
        return NULL;
    }
}

const Pb__Frame *v1_read_client_frame(uint16_t type, struct unpack *body, struct arena *arena)
{
    struct v1_reader reader = {.in = body, .arena = arena};

    return v1_finish_frame(&reader, read_message(&reader, type));
}

static void send_answer(struct link *link, const Pb__Answer *answer)
{
    struct pack *out = link_begin(link, ANSWER);
    bool fits = answer->json.len <= LARGEST_ANSWER;

    pack_u32(out, answer->id);
    pack_u32(out, fits ? (uint32_t)answer->error : E2BIG);
    pack_string(out, fits ? answer->text : "the answer would be over 16 MiB; ask for less");
    pack_bytes(out, answer->json.data, fits ? answer->json.len : 0);
    link_end(link);
}

static void send_accepted(struct link *link, const Pb__Accepted *accepted)
{
    struct pack *out = link_begin(link, ACCEPTED);

    pack_u64(out, accepted->job);
    pack_u32(out, accepted->tasks);
    pack_u8(out, accepted->input_closed != 0);
    v1_pack_spec_for_peer(out, accepted->spec);
    link_end(link);
}

static void send_stored(struct link *link, const Pb__Stored *stored)
{
    struct pack *out = link_begin(link, STORED);

    pack_u32(out, stored->tasks);
    pack_u8(out, stored->input_closed != 0);
    link_end(link);
}

static void send_result(struct link *link, const Pb__Result *result)
{
    struct pack *out = link_begin(link, RESULT);

    pack_u32(out, result->index);
    pack_u32(out, result->number);
    pack_bytes(out, result->arguments.data, result->arguments.len);
    pack_string(out, result->node);
    pack_double(out, result->start);
    pack_double(out, result->seconds);
    pack_u8(out, (uint8_t)result->outcome);
    pack_u32(out, result->code);
    pack_u32(out, result->attempts);
    pack_u64(out, result->output_size);
    pack_u64(out, result->errors_size);
    link_end(link);
}

static void send_output(struct link *link, const Pb__Output *output)
{
    struct pack *out = link_begin(link, OUTPUT);

    pack_u32(out, output->index);
    pack_u32(out, output->number);
    pack_string(out, output->node);
    pack_u64(out, output->attempt);
    pack_u8(out, (uint8_t)output->stream);
    pack_u64(out, output->offset);
    pack_bytes(out, output->data.data, output->data.len);
    link_end(link);
}

static void send_progress(struct link *link, const Pb__Progress *progress)
{
    struct pack *out = link_begin(link, PROGRESS);

    pack_u32(out, progress->tasks);
    pack_u32(out, progress->running);
    pack_u32(out, progress->succeeded);
    pack_u32(out, progress->failed);
    pack_u8(out, progress->input_closed != 0);
    pack_double(out, progress->seconds_left);
    link_end(link);
}

static void send_notice(struct link *link, const Pb__Notice *notice)
{
    pack_string(link_begin(link, NOTICE), notice->text);
    link_end(link);
}

static void send_ended(struct link *link, const Pb__Ended *ended)
{
    struct pack *out = link_begin(link, ENDED);

    pack_u8(out, (uint8_t)ended->state);
    pack_u32(out, ended->succeeded);
    pack_u32(out, ended->failed);
    pack_u32(out, ended->never_run);
    pack_string(out, ended->why);
    link_end(link);
}

void v1_send_to_client(struct link *link, const void *message)
{
    Pb__Frame frame = PB__FRAME__INIT;

    message_enclose(&frame, message);
    switch (frame.kind_case) {
    case PB__FRAME__KIND_ANSWER:
        send_answer(link, frame.answer);
        break;
    case PB__FRAME__KIND_ACCEPTED:
        send_accepted(link, frame.accepted);
        break;
    case PB__FRAME__KIND_REFUSED:
        message_refuse_any_version(link, frame.refused->error, frame.refused->text);
        break;
    case PB__FRAME__KIND_STORED:
        send_stored(link, frame.stored);
        break;
    case PB__FRAME__KIND_RESULT:
        send_result(link, frame.result);
        break;
    case PB__FRAME__KIND_OUTPUT:
        send_output(link, frame.output);
        break;
    case PB__FRAME__KIND_PROGRESS:
        send_progress(link, frame.progress);
        break;
    case PB__FRAME__KIND_NOTICE:
        send_notice(link, frame.notice);
        break;
    case PB__FRAME__KIND_ENDED:
        send_ended(link, frame.ended);
        break;
    default:
        break;
    }
}
