/* The records of the journal. Each begins with a job's id, which is 0 in the first three. */
#include "base/error.h"
#include "dispatcher/v1/spec.h"
#include "dispatcher/v1/v1.h"

enum record_type {
    COUNTERS = 1,
    NODE = 2,
    FORGOTTEN = 3,
    SUBMITTED = 16,
    TASKS = 17,
    INPUT_CLOSED = 18,
    STARTED = 19,
    DROPPED = 20,
    OUTPUT = 21,
    RECORD = 22,
    STOPPED = 23,
    ENDED = 24,
};

enum { MOST_EVENTS = 4, PRESENCE_LEFT = 3 };

/* The events of one record. None is visited until all of the record has proved well formed. */
struct translation {
    struct v1_reader reader;
    Pb__Event envelope; /* for those that are added next */
    Pb__Event events[MOST_EVENTS];
    size_t count;
};

static void add(struct translation *translation, const void *message)
{
    const void *kept = message ? v1_keep(&translation->reader, message) : NULL;

    if (!kept)
        return;
    translation->events[translation->count] = translation->envelope;
    message_enclose(&translation->events[translation->count++], kept);
}

static void translate_counters(struct translation *translation, struct unpack *in)
{
    Pb__Counters counters = PB__COUNTERS__INIT;

    counters.last_job = unpack_u64(in);
    counters.last_attempt = unpack_u64(in);
    add(translation, &counters);
}

/* NULL if the node has never joined, and was only named by an administrator. */
static Pb__NodeInfo *read_declaration(struct v1_reader *reader)
{
    ProtobufCBinaryData bytes = v1_read_bytes(reader);
    struct unpack fields = unpack_from(bytes.data, bytes.len);
    struct v1_reader inner = {.in = &fields, .arena = reader->arena};
    const Pb__Hello *hello = v1_read_hello(&inner);

    reader->out_of_memory |= inner.out_of_memory;
    return fields.failed ? NULL : hello->info;
}

static void translate_node(struct translation *translation, struct unpack *in)
{
    Pb__NodeJoined joined = PB__NODE_JOINED__INIT;
    Pb__Drained drained = PB__DRAINED__INIT;
    Pb__Revoked revoked = PB__REVOKED__INIT;

    translation->envelope.node = unpack_string(in);

    bool listed = unpack_u8(in);
    drained.drained = unpack_u8(in) != 0;
    drained.why = unpack_string(in);
    revoked.revoked = unpack_u8(in) != 0;
    joined.info = read_declaration(&translation->reader);
    if (joined.info)
        add(translation, &joined);
    if (!listed || !joined.info)
        add(translation, &(Pb__NodeGone){MESSAGE(node_gone), .presence = PRESENCE_LEFT, .why = ""});
    add(translation, &drained);
    add(translation, &revoked);
}

static void translate_forgotten(struct translation *translation, struct unpack *in)
{
    translation->envelope.job = unpack_u64(in);
    add(translation, &(Pb__Archived){MESSAGE(archived)});
}

/* Version 1 restricted nobody's job, so each counts as an administrator's. */
static void translate_submitted(struct translation *translation, struct unpack *in)
{
    Pb__Submitted submitted = {MESSAGE(submitted), .by_admin = true};
    uint64_t job = translation->envelope.job;

    submitted.user = unpack_string(in);
    translation->envelope.time = unpack_double(in);
    submitted.spec = v1_read_spec(&translation->reader);
    in->failed |= job == 0 || !submitted.spec;
    if (in->failed)
        return;
    if (submitted.spec->environment.len > 0) {
        translation->envelope.job = 0;
        add(translation, &(Pb__Environment){MESSAGE(environment), .id = job,
                                            .variables = submitted.spec->environment});
        translation->envelope.job = submitted.environment = job;
    }
    submitted.spec->environment = message_bytes(NULL, 0);
    add(translation, &submitted);
}

static void translate_tasks(struct translation *translation, struct unpack *in UNUSED)
{
    add(translation, v1_read_tasks(&translation->reader));
}

static void translate_input_closed(struct translation *translation, struct unpack *in)
{
    Pb__InputClosed closed = PB__INPUT_CLOSED__INIT;

    closed.tasks = unpack_u32(in);
    closed.cut_short = unpack_u8(in) != 0;
    add(translation, &closed);
}

static Pb__Placement *read_placement(struct v1_reader *reader)
{
    Pb__Placement placement = PB__PLACEMENT__INIT;

    placement.weight = (float)unpack_double(reader->in);
    placement.cause = unpack_u8(reader->in);
    placement.blind = unpack_u8(reader->in) != 0;
    return v1_keep(reader, &placement);
}

static void translate_started(struct translation *translation, struct unpack *in)
{
    Pb__Assigned assigned = PB__ASSIGNED__INIT;
    uint64_t attempt = unpack_u64(in);

    translation->envelope.attempt = attempt;
    assigned.index = unpack_u32(in);
    translation->envelope.node = unpack_string(in);
    assigned.slots = unpack_u32(in);
    translation->envelope.time = unpack_double(in);
    assigned.placement = read_placement(&translation->reader);

    bool aborted = unpack_u8(in);
    assigned.variables = v1_read_list(&translation->reader);
    add(translation, &assigned);
    add(translation, &(Pb__Started){MESSAGE(started), .attempt = attempt});
    if (aborted)
        add(translation, &(Pb__Abort){MESSAGE(abort), .attempt = attempt});
}

static void translate_dropped(struct translation *translation, struct unpack *in)
{
    translation->envelope.attempt = unpack_u64(in);
    add(translation, &(Pb__Dropped){MESSAGE(dropped)});
}

static void translate_output(struct translation *translation, struct unpack *in)
{
    Pb__Spooled spooled = PB__SPOOLED__INIT;

    translation->envelope.attempt = unpack_u64(in);
    spooled.stream = unpack_u8(in);
    spooled.offset = unpack_u64(in);
    spooled.size = unpack_u32(in);
    spooled.place = unpack_u64(in);
    add(translation, &spooled);
}

static void translate_record(struct translation *translation, struct unpack *in)
{
    Pb__Record record = PB__RECORD__INIT;

    translation->envelope.attempt = unpack_u64(in);
    record.index = unpack_u32(in);
    translation->envelope.node = unpack_string(in);
    record.start = unpack_double(in);
    record.seconds = unpack_double(in);
    record.outcome = unpack_u8(in);
    record.code = unpack_u32(in);
    record.kind = unpack_u8(in);
    record.placement = read_placement(&translation->reader);
    record.place = unpack_u64(in);
    record.output_size = unpack_u64(in);
    record.errors_size = unpack_u64(in);
    translation->envelope.time = record.start + record.seconds;
    add(translation, &record);
}

static void translate_stopped(struct translation *translation, struct unpack *in)
{
    Pb__Stopped stopped = PB__STOPPED__INIT;

    stopped.verdict = unpack_u8(in);
    stopped.abort = unpack_u8(in) != 0;
    stopped.reason = unpack_string(in);
    add(translation, &stopped);
}

static void translate_ended(struct translation *translation, struct unpack *in)
{
    Pb__JobEnded ended = PB__JOB_ENDED__INIT;

    translation->envelope.time = unpack_double(in);
    ended.succeeded = unpack_u32(in);
    ended.failed = unpack_u32(in);
    add(translation, &ended);
}

static void (*const TRANSLATORS[])(struct translation *, struct unpack *) = {
    [COUNTERS] = translate_counters,   [NODE] = translate_node,
    [FORGOTTEN] = translate_forgotten, [SUBMITTED] = translate_submitted,
    [TASKS] = translate_tasks,         [INPUT_CLOSED] = translate_input_closed,
    [STARTED] = translate_started,     [DROPPED] = translate_dropped,
    [OUTPUT] = translate_output,       [RECORD] = translate_record,
    [STOPPED] = translate_stopped,     [ENDED] = translate_ended,
};

int v1_read_event(uint16_t type, struct unpack *body, struct arena *arena, v1_event_visitor *visit,
                  void *context)
{
    struct translation translation = {.reader = {body, arena, false}, .envelope = PB__EVENT__INIT};

    if (type >= sizeof TRANSLATORS / sizeof *TRANSLATORS || !TRANSLATORS[type])
        return 0;
    translation.envelope.job = unpack_u64(body);
    TRANSLATORS[type](&translation, body);
    if (translation.reader.out_of_memory)
        return error_no_memory(NULL);
    for (size_t i = 0; i < translation.count && !body->failed; i++)
        if (visit(context, &translation.events[i]) < 0)
            return -1;
    return 0;
}
