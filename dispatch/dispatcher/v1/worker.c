/* The frames of a worker's link. */
#include <errno.h>

#include "control/job/outcome.h"
#include "dispatcher/v1/spec.h"
#include "dispatcher/v1/v1.h"

enum from_worker {
    HELLO = 1,
    GOODBYE = 2,
    STARTED = 3,
    RETURNED = 4,
    FINISHED = 5,
    OUTPUT = 6,
    UNFIT = 7,
    WANT_STAGE = 8,
    DATAGRAM = 9,
    TUNNEL_OPEN = 10,
    READY = 11,
};

enum to_worker {
    WELCOME = 32,
    REFUSED = 33,
    JOB = 34,
    FORGET = 35,
    STAGE = 36,
    START = 37,
    ABORT = 38,
    SIGNAL = 39,
    RESUME = 40,
    RELEASE = 41,
    FORWARD = 42,
};

enum both_ways { PING = 64, TUNNEL_DATA = 65, TUNNEL_CREDIT = 66, TUNNEL_CLOSE = 67 };

enum { LEAST_HELD_SIZE = 62 };

static Pb__Start *read_start(struct v1_reader *reader)
{
    Pb__Start start = PB__START__INIT;

    start.token = unpack_u64(reader->in);
    start.attempt = unpack_u64(reader->in);
    start.index = unpack_u32(reader->in);
    start.number = unpack_u32(reader->in);
    start.cpus = unpack_u32(reader->in);
    start.ahead = unpack_u8(reader->in) != 0;
    start.arguments = v1_read_list(reader);
    start.command = unpack_string(reader->in);
    start.variables = v1_read_list(reader);
    return v1_keep(reader, &start);
}

static Pb__Started *read_started(struct v1_reader *reader)
{
    Pb__Started started = PB__STARTED__INIT;

    started.attempt = unpack_u64(reader->in);
    started.pid = unpack_u32(reader->in);
    started.age = unpack_double(reader->in);
    return v1_keep(reader, &started);
}

static Pb__Held *read_held(struct v1_reader *reader)
{
    Pb__Held held = PB__HELD__INIT;

    held.start = read_start(reader);
    held.started = read_started(reader);
    return v1_keep(reader, &held);
}

static Pb__Hello *read_hello(struct v1_reader *reader)
{
    Pb__Hello *hello = v1_read_hello(reader);

    if (!hello)
        return NULL;
    hello->held = v1_read_repeated(reader, LEAST_HELD_SIZE, &hello->n_held);
    for (size_t i = 0; i < hello->n_held; i++)
        hello->held[i] = read_held(reader);
    return hello;
}

static Pb__Finished *read_finished(struct v1_reader *reader)
{
    Pb__Finished finished = PB__FINISHED__INIT;
    Pb__Use use = {MESSAGE(use), .basis = USE_CPU_ONLY};

    finished.attempt = unpack_u64(reader->in);
    finished.outcome = unpack_u8(reader->in);
    finished.code = unpack_u32(reader->in);
    finished.seconds = unpack_double(reader->in);
    use.cpu_seconds = unpack_double(reader->in);
    finished.use = v1_keep(reader, &use);
    finished.output_size = unpack_u64(reader->in);
    finished.errors_size = unpack_u64(reader->in);
    return v1_keep(reader, &finished);
}

static Pb__Printed *read_printed(struct v1_reader *reader)
{
    Pb__Printed printed = PB__PRINTED__INIT;

    printed.attempt = unpack_u64(reader->in);
    printed.stream = unpack_u8(reader->in);
    printed.data = v1_read_bytes(reader);
    return v1_keep(reader, &printed);
}

static Pb__Prepared *read_unfit(struct v1_reader *reader)
{
    Pb__Prepared prepared = PB__PREPARED__INIT;

    prepared.token = unpack_u64(reader->in);
    prepared.why_unfit = unpack_string(reader->in);
    if (!prepared.why_unfit[0]) /* which would mean that it is ready */
        prepared.why_unfit = "its worker gives no reason";
    return v1_keep(reader, &prepared);
}

static Pb__Prepared *read_ready(struct v1_reader *reader)
{
    Pb__Prepared prepared = PB__PREPARED__INIT;

    prepared.token = unpack_u64(reader->in);
    return v1_keep(reader, &prepared);
}

static Pb__TunnelOpen *read_tunnel_open(struct v1_reader *reader)
{
    Pb__TunnelOpen open = PB__TUNNEL_OPEN__INIT;

    open.tunnel = unpack_u32(reader->in);
    open.user = unpack_string(reader->in);
    return v1_keep(reader, &open);
}

static Pb__TunnelData *read_tunnel_data(struct v1_reader *reader)
{
    Pb__TunnelData data = PB__TUNNEL_DATA__INIT;

    data.tunnel = unpack_u32(reader->in);
    data.data = v1_read_bytes(reader);
    return v1_keep(reader, &data);
}

static Pb__TunnelCredit *read_tunnel_credit(struct v1_reader *reader)
{
    Pb__TunnelCredit credit = PB__TUNNEL_CREDIT__INIT;

    credit.tunnel = unpack_u32(reader->in);
    credit.bytes = unpack_u32(reader->in);
    return v1_keep(reader, &credit);
}

static const void *read_message(struct v1_reader *reader, uint16_t type)
{
    struct unpack *in = reader->in;

    switch (type) {
    case HELLO:
        return read_hello(reader);
    case GOODBYE:
        return v1_keep(reader, &(Pb__Goodbye){MESSAGE(goodbye)});
    case STARTED:
        return read_started(reader);
    case RETURNED:
        return v1_keep(reader, &(Pb__Returned){MESSAGE(returned), .attempt = unpack_u64(in)});
    case FINISHED:
        return read_finished(reader);
    case OUTPUT:
        return read_printed(reader);
    case UNFIT:
        return read_unfit(reader);
    case WANT_STAGE:
        return v1_keep(reader, &(Pb__WantFiles){MESSAGE(want_files), .token = unpack_u64(in)});
    case DATAGRAM:
        return v1_keep(reader, &(Pb__Datagram){MESSAGE(datagram), .data = v1_read_bytes(reader)});
    case TUNNEL_OPEN:
        return read_tunnel_open(reader);
    case READY:
        return read_ready(reader);
    case PING:
        return v1_keep(reader, &(Pb__Ping){MESSAGE(ping)});
    case TUNNEL_DATA:
        return read_tunnel_data(reader);
    case TUNNEL_CREDIT:
        return read_tunnel_credit(reader);
    case TUNNEL_CLOSE:
        return v1_keep(reader, &(Pb__TunnelClose){MESSAGE(tunnel_close), .tunnel = unpack_u32(in)});
    default:
        return NULL;
    }
}

const Pb__Frame *v1_read_worker_frame(uint16_t type, struct unpack *body, struct arena *arena)
{
    struct v1_reader reader = {.in = body, .arena = arena};

    return v1_finish_frame(&reader, read_message(&reader, type));
}

static void send_id(struct link *link, enum to_worker type, uint64_t id)
{
    pack_u64(link_begin(link, type), id);
    link_end(link);
}

static void send_welcome(struct link *link, const Pb__Welcome *welcome)
{
    struct pack *out = link_begin(link, WELCOME);

    pack_string(out, welcome->cluster);
    pack_string(out, welcome->metrics_channel);
    link_end(link);
}

static void send_refused(struct link *link, const Pb__Refused *refused)
{
    struct pack *out = link_begin(link, REFUSED);

    pack_u8(out, refused->error == EBUSY); /* whether to try again */
    pack_string(out, refused->text);
    link_end(link);
}

static void send_brief(struct link *link, const Pb__Brief *brief)
{
    struct pack *out = link_begin(link, JOB);

    pack_u64(out, brief->spec->token);
    pack_u64(out, brief->job);
    pack_string(out, brief->user);
    pack_u64(out, brief->output_quota);
    v1_pack_spec_for_peer(out, brief->spec);
    link_end(link);
}

static void send_files(struct link *link, const Pb__Files *files)
{
    struct pack *out = link_begin(link, STAGE);

    pack_u64(out, files->token);
    pack_bytes(out, files->data.data, files->data.len);
    link_end(link);
}

static void send_start(struct link *link, const Pb__Start *start)
{
    struct pack *out = link_begin(link, START);

    pack_u64(out, start->token);
    pack_u64(out, start->attempt);
    pack_u32(out, start->index);
    pack_u32(out, start->number);
    pack_u32(out, start->at_once ? 0 : start->cpus);
    pack_u8(out, start->ahead != 0);
    pack_bytes(out, start->arguments.data, start->arguments.len);
    pack_string(out, start->command);
    pack_bytes(out, start->variables.data, start->variables.len);
    link_end(link);
}

static void send_signal(struct link *link, const Pb__Signal *signal)
{
    struct pack *out = link_begin(link, SIGNAL);

    pack_u64(out, signal->attempt);
    pack_u32(out, signal->signal);
    link_end(link);
}

static void send_resume(struct link *link, const Pb__Resume *resume)
{
    struct pack *out = link_begin(link, RESUME);

    pack_u64(out, resume->attempt);
    pack_u64(out, resume->output_received);
    pack_u64(out, resume->errors_received);
    link_end(link);
}

static void send_tunnel_data(struct link *link, const Pb__TunnelData *data)
{
    struct pack *out = link_begin(link, TUNNEL_DATA);

    pack_u32(out, data->tunnel);
    pack_bytes(out, data->data.data, data->data.len);
    link_end(link);
}

static void send_tunnel_credit(struct link *link, const Pb__TunnelCredit *credit)
{
    struct pack *out = link_begin(link, TUNNEL_CREDIT);

    pack_u32(out, credit->tunnel);
    pack_u32(out, credit->bytes);
    link_end(link);
}

static void send_tunnel_close(struct link *link, const Pb__TunnelClose *close)
{
    pack_u32(link_begin(link, TUNNEL_CLOSE), close->tunnel);
    link_end(link);
}

void v1_send_to_worker(struct link *link, const void *message)
{
    Pb__Frame frame = PB__FRAME__INIT;

    message_enclose(&frame, message);
    switch (frame.kind_case) {
    case PB__FRAME__KIND_WELCOME:
        send_welcome(link, frame.welcome);
        break;
    case PB__FRAME__KIND_REFUSED:
        send_refused(link, frame.refused);
        break;
    case PB__FRAME__KIND_BRIEF:
        send_brief(link, frame.brief);
        break;
    case PB__FRAME__KIND_FORGET:
        send_id(link, FORGET, frame.forget->token);
        break;
    case PB__FRAME__KIND_FILES:
        send_files(link, frame.files);
        break;
    case PB__FRAME__KIND_START:
        send_start(link, frame.start);
        break;
    case PB__FRAME__KIND_ABORT:
        send_id(link, ABORT, frame.abort->attempt);
        break;
    case PB__FRAME__KIND_SIGNAL:
        send_signal(link, frame.signal);
        break;
    case PB__FRAME__KIND_RESUME:
        send_resume(link, frame.resume);
        break;
    case PB__FRAME__KIND_RELEASE:
        send_id(link, RELEASE, frame.release->attempt);
        break;
    case PB__FRAME__KIND_FORWARD:
        link_send(link, FORWARD, NULL, 0);
        break;
    case PB__FRAME__KIND_PING:
        link_send(link, PING, NULL, 0);
        break;
    case PB__FRAME__KIND_TUNNEL_DATA:
        send_tunnel_data(link, frame.tunnel_data);
        break;
    case PB__FRAME__KIND_TUNNEL_CREDIT:
        send_tunnel_credit(link, frame.tunnel_credit);
        break;
    case PB__FRAME__KIND_TUNNEL_CLOSE:
        send_tunnel_close(link, frame.tunnel_close);
        break;
    default:
        break;
    }
}
