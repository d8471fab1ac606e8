/* Each frame of version 1, field by field, against the message that it stands for. */
#include "unit.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>

#include "base/frame.h"
#include "control/v1/refusal.h"
#include "dispatch/notation.h"
#include "dispatcher/v1/v1.h"

#define DIGEST "0123456789abcdef0123456789abcdef"
#define SPEC_FIELDS(after)                                                                    \
    "[ 8:1 1:2 4:3 s:name s:command s:script s:/folder b:A=a|B=b| 4:18 s:pull b:n=2| b:n|m| " \
    "b:load<1| b:gpu=1| b:" after " 4:4 8:5 4:6 4:-7 4:8 d:9.5 d:10.5 1:1 1:2 4:11 d:12.5 "   \
    "4:1 s:file 4:420 8:13 r:" DIGEST " ]"
#define HELLO_FIELDS                                                                           \
    "4:1 1:1 8:2 4:3 d:3.5 8:4 1:1 s:ann 1:1 s:10.0.0.2 s:10.0.0.0/24 s:boot b:gpu=2|fpga=1| " \
    "d:5.5"
#define HELLO_TEXT                                                                             \
    "version=1 probe=1 info{instance=2 slots=3 cores=3.5 memory=4 memory_enforced=1 user=ann " \
    "runs_root=1 address=10.0.0.2 network=10.0.0.0/24 machine=boot resources=gpu=2 "           \
    "resources=fpga=1 first_release=1} time=5.5"

typedef const Pb__Frame *frame_reader(uint16_t type, struct unpack *body, struct arena *arena);

/* Also that it is refused if cut off anywhere, and that bytes after it do not matter. */
static void assert_reads(frame_reader *read, uint16_t type, const char *fields,
                         const char *expected)
{
    struct pack bytes = {0}, text = {0};
    struct arena arena = {0};

    notation_pack(&bytes, fields);

    size_t whole = bytes.size;
    pack_u8(&bytes, 0xff);
    for (size_t size = 0; size <= bytes.size; size++) {
        struct unpack body = unpack_from(bytes.data, size);
        const Pb__Frame *frame = read(type, &body, &arena);

        assert_int_equal(body.failed, size < whole);
        assert_int_equal(frame == NULL, size < whole);
        if (frame) {
            pack_reset(&text);
            notation_describe(&text, frame);
            assert_string_equal(notation_text(&text), expected);
        }
    }
    pack_release(&bytes);
    pack_release(&text);
    arena_release(&arena);
}

static void ignore_close(void *context UNUSED, const char *why UNUSED)
{
}

static void assert_sends(message_sender *send, const void *message, uint16_t type,
                         const char *fields)
{
    static const struct link_handlers handlers = {.closed = ignore_close};
    struct event_base *base = event_base_new();
    struct bufferevent *stream = bufferevent_socket_new(base, -1, 0);
    struct link *link = link_create(stream, &handlers, NULL);
    struct pack expected = {0};

    if (fields) {
        frame_begin(&expected, type);
        notation_pack(&expected, fields);
        frame_end(&expected, 0);
    }
    send(link, message);
    assert_int_equal(link_backlog(link), expected.size);
    if (fields)
        assert_memory_equal(evbuffer_pullup(bufferevent_get_output(stream), -1), expected.data,
                            expected.size);
    pack_release(&expected);
    link_destroy(link);
    event_base_free(base);
}

#define FROM_CLIENT(...) assert_reads(v1_read_client_frame, __VA_ARGS__)
#define FROM_WORKER(...) assert_reads(v1_read_worker_frame, __VA_ARGS__)
#define TO_CLIENT(type, fields, ...) assert_sends(v1_send_to_client, &__VA_ARGS__, type, fields)
#define TO_WORKER(type, fields, ...) assert_sends(v1_send_to_worker, &__VA_ARGS__, type, fields)
#define BYTES(text) message_bytes(text, sizeof(text) - 1)

TEST(from_a_client)
{
    FROM_CLIENT(1, "4:7 b:{}", "query{id=7 json={}}");
    FROM_CLIENT(2, SPEC_FIELDS("20|x|021|"),
                "submit{spec{token=1 kind=2 flags=3 name=name command=command script=script "
                "folder=/folder environment=A=a|B=b| umask=18 policy=pull weights=n=2 nodes=n "
                "nodes=m requirements=load<1 resources=gpu=1 after=20 after=0 after=21 cpus=4 "
                "memory=5 most_running=6 priority=-7 retries=8 timeout=9.5 cpu_time=10.5 "
                "halt_when=1 halt_on=2 halt_count=11 halt_percent=12.5 "
                "staged{path=file mode=420 size=13 digest=" DIGEST "}} again=1}");
    FROM_CLIENT(2, "b:no_job", "submit{again=1}");
    FROM_CLIENT(3, "b:part", "files{data=part}");
    FROM_CLIENT(4, "4:5 4:2 4:6 b:a|b| 4:7 b:",
                "tasks{first=5 tasks{number=6 arguments=a|b|} tasks{number=7}}");
    FROM_CLIENT(5, "", "close_input{}");
    FROM_CLIENT(6, "8:9", "attach{job=9}");
    FROM_CLIENT(7, "4:3 4:-1 b: 4:-1", "watch{flags=3}");
    FROM_CLIENT(7, "4:0 4:0 b: 4:0", "watch{one_task=1 interrupted=1}");
    FROM_CLIENT(7, "4:1 4:2 b:k 4:3",
                "watch{flags=1 one_task=1 number=2 known=k interrupted=1 index=3}");
    FROM_CLIENT(8, "", "cancel{}");
    FROM_CLIENT(9, "s:a-b", "ticket{ticket=a-b}");
}

TEST(from_a_worker)
{
    FROM_WORKER(1, HELLO_FIELDS " 4:0", "hello{" HELLO_TEXT "}");
    FROM_WORKER(1, HELLO_FIELDS " 4:1 8:6 8:7 4:8 4:9 4:10 1:1 b: s: b: 8:7 4:11 d:1.5",
                "hello{" HELLO_TEXT " held{start{token=6 attempt=7 index=8 number=9 cpus=10 "
                "ahead=1} started{attempt=7 pid=11 age=1.5}}}");
    FROM_WORKER(2, "", "goodbye{}");
    FROM_WORKER(3, "8:1 4:2 d:0.5", "started{attempt=1 pid=2 age=0.5}");
    FROM_WORKER(4, "8:1", "returned{attempt=1}");
    FROM_WORKER(5, "8:1 1:2 4:3 d:4.5 d:5.5 8:6 8:7",
                "finished{attempt=1 outcome=2 code=3 seconds=4.5 use{basis=1 cpu_seconds=5.5} "
                "output_size=6 "
                "errors_size=7}");
    FROM_WORKER(6, "8:2 1:1 b:text", "printed{attempt=2 stream=1 data=text}");
    FROM_WORKER(7, "8:1 s:no_folder", "prepared{token=1 why_unfit=no folder}");
    FROM_WORKER(7, "8:1 s:", "prepared{token=1 why_unfit=its worker gives no reason}");
    FROM_WORKER(8, "8:1", "want_files{token=1}");
    FROM_WORKER(9, "b:xdr", "datagram{data=xdr}");
    FROM_WORKER(10, "4:1 s:ann", "tunnel_open{tunnel=1 user=ann}");
    FROM_WORKER(11, "8:1", "prepared{token=1}");
    FROM_WORKER(64, "", "ping{}");
    FROM_WORKER(65, "4:1 b:data", "tunnel_data{tunnel=1 data=data}");
    FROM_WORKER(66, "4:1 4:2", "tunnel_credit{tunnel=1 bytes=2}");
    FROM_WORKER(67, "4:1", "tunnel_close{tunnel=1}");
}

TEST(an_unknown_type_leaves_the_body_for_another_reader)
{
    struct unpack body = unpack_from("rank", 4);
    struct arena arena = {0};

    assert_null(v1_read_client_frame(256, &body, &arena));
    assert_null(v1_read_worker_frame(12, &body, &arena));
    assert_null(message_read_reply(256, &body, &arena));
    assert_true(!body.failed && body.left == 4);
}

TEST(a_count_that_the_frame_cannot_hold_takes_no_memory)
{
    struct unpack body = unpack_from("\0\0\0\0\xff\xff\xff\xff", 8);
    struct arena arena = {0};

    assert_null(v1_read_client_frame(4, &body, &arena));
    assert_true(body.failed && arena.used < 1000);
    arena_release(&arena);
}

TEST(to_a_client)
{
    TO_CLIENT(64, "4:1 4:0 s: b:{}", (Pb__Answer){MESSAGE(answer), .id = 1, .json = BYTES("{}")});
    TO_CLIENT(64,
              "4:1 4:2 s:no b:", (Pb__Answer){MESSAGE(answer), .id = 1, .error = 2, .text = "no"});
    TO_CLIENT(65, "8:2 4:3 1:1 b:",
              (Pb__Accepted){MESSAGE(accepted), .job = 2, .tasks = 3, .input_closed = true});
    TO_CLIENT(66, "4:13 s:no", (Pb__Refused){MESSAGE(refused), .error = 13, .text = "no"});
    TO_CLIENT(67, "4:2 1:1", (Pb__Stored){MESSAGE(stored), .tasks = 2, .input_closed = true});
    TO_CLIENT(68, "4:1 4:2 b:a| s:n d:3.5 d:4.5 1:5 4:6 4:7 8:8 8:9",
              (Pb__Result){MESSAGE(result), .index = 1, .number = 2, .arguments = BYTES("a\0"),
                           .node = "n", .start = 3.5, .seconds = 4.5, .outcome = 5, .code = 6,
                           .attempts = 7, .output_size = 8, .errors_size = 9});
    TO_CLIENT(69, "4:2 4:3 s: 8:4 1:1 8:5 b:text",
              (Pb__Output){MESSAGE(output), .index = 2, .number = 3, .attempt = 4, .stream = 1,
                           .offset = 5, .data = BYTES("text")});
    TO_CLIENT(70, "4:2 4:3 4:4 4:5 1:1 d:6.5",
              (Pb__Progress){MESSAGE(progress), .tasks = 2, .running = 3, .succeeded = 4,
                             .failed = 5, .input_closed = true, .seconds_left = 6.5});
    TO_CLIENT(71, "s:news", (Pb__Notice){MESSAGE(notice), .text = "news"});
    TO_CLIENT(72, "1:1 4:2 4:3 4:4 s:why",
              (Pb__Ended){MESSAGE(ended), .state = 1, .succeeded = 2, .failed = 3, .never_run = 4,
                          .why = "why"});
    TO_CLIENT(0, NULL, (Pb__Ping){MESSAGE(ping)});
}

TEST(an_answer_too_large_for_a_frame_becomes_an_error)
{
    void *json = calloc(1, FRAME_MAX_BODY);

    TO_CLIENT(64, "4:1 4:7 s:the_answer_would_be_over_16_MiB;_ask_for_less b:",
              (Pb__Answer){MESSAGE(answer), .id = 1, .json = message_bytes(json, FRAME_MAX_BODY)});
    free(json);
}

TEST(to_a_worker)
{
    TO_WORKER(32, "s:lab s:", (Pb__Welcome){MESSAGE(welcome), .cluster = "lab"});
    TO_WORKER(33, "1:1 s:taken", (Pb__Refused){MESSAGE(refused), .error = EBUSY, .text = "taken"});
    TO_WORKER(33, "1:0 s:revoked",
              (Pb__Refused){MESSAGE(refused), .error = EACCES, .text = "revoked"});
    TO_WORKER(35, "8:1", (Pb__Forget){MESSAGE(forget), .token = 1});
    TO_WORKER(36, "8:1 b:part", (Pb__Files){MESSAGE(files), .token = 1, .data = BYTES("part")});
    TO_WORKER(37, "8:2 8:3 4:4 4:5 4:6 1:1 b:a| s:code b:V=v|",
              (Pb__Start){MESSAGE(start), .token = 2, .attempt = 3, .index = 4, .number = 5,
                          .cpus = 6, .ahead = true, .arguments = BYTES("a\0"), .command = "code",
                          .variables = BYTES("V=v\0")});
    TO_WORKER(38, "8:1", (Pb__Abort){MESSAGE(abort), .attempt = 1});
    TO_WORKER(39, "8:1 4:15", (Pb__Signal){MESSAGE(signal), .attempt = 1, .signal = 15});
    TO_WORKER(
        40, "8:1 8:2 8:3",
        (Pb__Resume){MESSAGE(resume), .attempt = 1, .output_received = 2, .errors_received = 3});
    TO_WORKER(41, "8:1", (Pb__Release){MESSAGE(release), .attempt = 1});
    TO_WORKER(42, "", (Pb__Forward){MESSAGE(forward)});
    TO_WORKER(64, "", (Pb__Ping){MESSAGE(ping)});
    TO_WORKER(65, "4:1 b:data",
              (Pb__TunnelData){MESSAGE(tunnel_data), .tunnel = 1, .data = BYTES("data")});
    TO_WORKER(66, "4:1 4:2", (Pb__TunnelCredit){MESSAGE(tunnel_credit), .tunnel = 1, .bytes = 2});
    TO_WORKER(67, "4:1", (Pb__TunnelClose){MESSAGE(tunnel_close), .tunnel = 1});
    TO_WORKER(0, NULL, (Pb__Notice){MESSAGE(notice)});
}

TEST(a_description_goes_back_as_it_came_less_the_jobs_to_wait_for)
{
    struct pack bytes = {0};
    struct arena arena = {0};

    notation_pack(&bytes, SPEC_FIELDS("20|21|"));

    struct unpack body = unpack_from(bytes.data, bytes.size);
    const Pb__Frame *frame = v1_read_client_frame(2, &body, &arena);
    require(frame);
    TO_WORKER(34, "8:1 8:2 s:ann 8:3 " SPEC_FIELDS(""),
              (Pb__Brief){MESSAGE(brief), .job = 2, .user = "ann", .output_quota = 3,
                          .spec = frame->submit->spec});
    TO_CLIENT(65, "8:2 4:0 1:0 " SPEC_FIELDS(""),
              (Pb__Accepted){MESSAGE(accepted), .job = 2, .spec = frame->submit->spec});
    pack_release(&bytes);
    arena_release(&arena);
}

TEST(a_present_client_reads_the_refusal)
{
    assert_reads(message_read_reply, 66, "4:11 s:full", "refused{error=11 text=full}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(from_a_client),
        cmocka_unit_test(from_a_worker),
        cmocka_unit_test(an_unknown_type_leaves_the_body_for_another_reader),
        cmocka_unit_test(a_count_that_the_frame_cannot_hold_takes_no_memory),
        cmocka_unit_test(to_a_client),
        cmocka_unit_test(an_answer_too_large_for_a_frame_becomes_an_error),
        cmocka_unit_test(to_a_worker),
        cmocka_unit_test(a_description_goes_back_as_it_came_less_the_jobs_to_wait_for),
        cmocka_unit_test(a_present_client_reads_the_refusal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
