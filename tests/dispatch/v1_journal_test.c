/* The records of version 1's journal, against the events that they stand for. */
#include "unit.h"

#include "base/journal/journal.h"
#include "dispatch/notation.h"
#include "dispatcher/v1/v1.h"

static int describe_event(void *text, const Pb__Event *event)
{
    notation_describe(text, event);
    pack_u8(text, '\n');
    return 0;
}

/* Also that it gives no event if cut off anywhere. */
static void assert_record(uint16_t type, const char *fields, const char *expected)
{
    struct pack bytes = {0}, text = {0};
    struct arena arena = {0};

    notation_pack(&bytes, fields);
    for (size_t size = 0; size <= bytes.size; size++) {
        struct unpack body = unpack_from(bytes.data, size);

        pack_reset(&text);
        assert_int_equal(v1_read_event(type, &body, &arena, describe_event, &text), 0);
        assert_string_equal(notation_text(&text), size < bytes.size ? "" : expected);
    }
    pack_release(&bytes);
    pack_release(&text);
    arena_release(&arena);
}

#define HELLO "[ 4:1 1:0 8:2 4:3 d:3 8:0 1:0 s: 1:0 s: s: s: b: d:9 ]"
#define JOINED "node=n node_joined{info{instance=2 slots=3 cores=3 first_release=1}}\n"
#define SPEC(environment)                           \
    "[ 8:1 1:0 4:0 s: s:true s: s:/ b:" environment \
    " 4:0 s: b: b: b: b: b:3| 4:0 8:0 4:0 4:0 4:0 " \
    "d:0 d:0 1:0 1:0 4:0 d:0 4:0 ]"
#define SUBMITTED "time=2.5 job=7 submitted{user=ann spec{token=1 command=true folder=/ after=3} "
#define ATTEMPT "time=4.5 job=7 node=n attempt=8 "
#define STARTED                                                                                \
    ATTEMPT                                                                                    \
    "assigned{index=2 slots=3 variables=V=v| placement{weight=0.5 cause=6 blind=1}}\n" ATTEMPT \
    "started{attempt=8}\n"

TEST(records_without_a_job)
{
    assert_record(1, "8:0 8:2 8:3", "counters{last_job=2 last_attempt=3}\n");
    assert_record(2, "8:0 s:n 1:1 1:1 s:fan 1:0 " HELLO,
                  JOINED "node=n drained{drained=1 why=fan}\nnode=n revoked{}\n");
    assert_record(2, "8:0 s:n 1:0 1:0 s: 1:0 " HELLO,
                  JOINED "node=n node_gone{presence=3}\nnode=n drained{}\nnode=n revoked{}\n");
    assert_record(2, "8:0 s:n 1:0 1:0 s: 1:1 b:",
                  "node=n node_gone{presence=3}\nnode=n drained{}\nnode=n revoked{revoked=1}\n");
    assert_record(3, "8:0 8:7", "job=7 archived{}\n");
}

TEST(records_of_a_job)
{
    assert_record(16, "8:7 s:ann d:2.5 " SPEC("A=a|"),
                  "time=2.5 environment{id=7 variables=A=a|}\n" SUBMITTED
                  "environment=7 by_admin=1}\n");
    assert_record(16, "8:7 s:ann d:2.5 " SPEC(""), SUBMITTED "by_admin=1}\n");
    assert_record(17, "8:7 4:2 4:1 4:3 b:a|",
                  "job=7 tasks{first=2 tasks{number=3 arguments=a|}}\n");
    assert_record(18, "8:7 4:2 1:1", "job=7 input_closed{tasks=2 cut_short=1}\n");
    assert_record(23, "8:7 1:4 1:1 s:why", "job=7 stopped{verdict=4 abort=1 reason=why}\n");
    assert_record(24, "8:7 d:2.5 4:3 4:4", "time=2.5 job=7 job_ended{succeeded=3 failed=4}\n");
}

TEST(records_of_an_attempt)
{
    assert_record(19, "8:7 8:8 4:2 s:n 4:3 d:4.5 d:0.5 1:6 1:1 1:0 b:V=v|", STARTED);
    assert_record(19, "8:7 8:8 4:2 s:n 4:3 d:4.5 d:0.5 1:6 1:1 1:1 b:V=v|",
                  STARTED ATTEMPT "abort{attempt=8}\n");
    assert_record(20, "8:7 8:8", "job=7 attempt=8 dropped{}\n");
    assert_record(21, "8:7 8:8 1:1 8:2 4:3 8:4",
                  "job=7 attempt=8 spooled{stream=1 offset=2 size=3 place=4}\n");
    assert_record(22, "8:7 8:8 4:9 s:n d:4 d:0.5 1:2 4:15 1:3 d:0.25 1:6 1:1 8:10 8:11 8:12",
                  ATTEMPT "record{index=9 start=4 seconds=0.5 outcome=2 code=15 kind=3 "
                          "placement{weight=0.25 cause=6 blind=1} place=10 output_size=11 "
                          "errors_size=12}\n");
}

TEST(a_record_that_is_unknown_or_malformed_gives_no_event)
{
    assert_record(4, "8:7 8:8", "");
    assert_record(25, "8:7 8:8", "");
    assert_record(16, "8:7 s:ann d:2.5 b:no_job", "");
    assert_record(16, "8:0 s:ann d:2.5 " SPEC(""), "");
    assert_record(17, "8:7 4:0 4:1 4:1 b:unended", "");
}

static int count_and_fail(void *count, const Pb__Event *event UNUSED)
{
    ++*(int *)count;
    return -1;
}

TEST(a_visitor_that_fails_is_not_called_again)
{
    struct pack bytes = {0};
    struct arena arena = {0};
    int count = 0;

    notation_pack(&bytes, "8:0 s:n 1:1 1:0 s: 1:0 " HELLO);

    struct unpack body = unpack_from(bytes.data, bytes.size);
    assert_int_equal(v1_read_event(2, &body, &arena, count_and_fail, &count), -1);
    assert_int_equal(count, 1);
    pack_release(&bytes);
    arena_release(&arena);
}

static int describe_record(void *text, struct journal_record *record, struct error *error UNUSED)
{
    size_t before = ((struct pack *)text)->size;
    struct arena arena = {0};

    assert_int_equal(v1_read_event(record->type, &record->body, &arena, describe_event, text), 0);
    assert_true(((struct pack *)text)->size > before);
    assert_int_equal(record->body.left, 0);
    arena_release(&arena);
    return 0;
}

TEST(the_journal_that_a_release_wrote_is_read_to_the_last_byte)
{
    static const char *const in_order[] = {
        "counters{last_attempt=1099511627776}",
        "node=a node_joined{info{",
        "resources=gpu=2 first_release=1}}",
        "environment{id=1 variables=PATH=/usr/bin:/bin|VAGUS_DIR=/run/s|}",
        "job=1 submitted{user=root",
        "command=echo out {}; exit {} folder=/ umask=18 retries=1} environment=1",
        "job=1 tasks{tasks{number=1 arguments=0|} tasks{number=2 arguments=3|}}",
        "code=3 kind=1",
        "place=6 output_size=6}",
        "job=1 job_ended{succeeded=1 failed=1}",
        "job=2 node=a attempt=1099511627780 assigned{slots=1",
        "job=2 attempt=1099511627780 spooled{size=5}",
        "node=a drained{drained=1}",
        "job=3 stopped{verdict=4 abort=1 reason=cancelled by root}",
        "node=stolen revoked{revoked=1}",
        "staged{path=input mode=420 size=7",
        "job=4 input_closed{tasks=2}",
    };
    struct journal *journal = journal_open("fixtures/state-1/jobs", "dispatcher", 1, NULL);
    struct pack text = {0};
    uint64_t damaged = 0;

    require(journal);
    assert_int_equal(journal_replay(journal, describe_record, &text, &damaged, NULL), 0);
    assert_int_equal(damaged, 0);

    const char *rest = notation_text(&text);
    for (size_t i = 0; i < sizeof in_order / sizeof *in_order; i++) {
        assert_contains(rest, in_order[i]);
        rest = strstr(rest, in_order[i]) + strlen(in_order[i]);
    }
    pack_release(&text);
    journal_close(journal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_without_a_job),
        cmocka_unit_test(records_of_a_job),
        cmocka_unit_test(records_of_an_attempt),
        cmocka_unit_test(a_record_that_is_unknown_or_malformed_gives_no_event),
        cmocka_unit_test(a_visitor_that_fails_is_not_called_again),
        cmocka_unit_test(the_journal_that_a_release_wrote_is_read_to_the_last_byte),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
