#include "unit.h"

#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/link.h"

enum { NUMBER = 1, HANG_UP = 2 };

struct end {
    struct link *link;
    uint32_t sum;
    char why[160];
};

static void on_closed(void *context, const char *why)
{
    struct end *end = context;

    snprintf(end->why, sizeof end->why, "%s", why);
    link_destroy(end->link);
    end->link = NULL;
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct end *end = context;

    if (type == HANG_UP)
        on_closed(end, "asked to");
    else
        end->sum += unpack_u32(body);
}

static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};

/* Runs a link against a peer that writes these bytes and hangs up. */
static struct end receive(const char *bytes, size_t size, bool answer)
{
    struct event_base *base = event_base_new();
    struct end end = {0};
    int pair[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(write(pair[1], bytes, size), size);
    close(pair[1]);
    end.link = link_from_socket(base, pair[0], &handlers, &end);
    if (answer)
        link_send(end.link, NUMBER, "1234", 4);
    event_base_dispatch(base);
    event_base_free(base);
    assert_null(end.link);
    return end;
}

#define RECEIVE(bytes, answer) receive(bytes, sizeof(bytes) - 1, answer)
#define FIVE "\0\0\0\4\0\1\0\0\0\5"

TEST(frames_before_a_hang_up_are_delivered)
{
    assert_int_equal(RECEIVE(FIVE FIVE "\0\0", false).sum, 10);
    assert_int_equal(RECEIVE(FIVE FIVE, true).sum, 10);
}

TEST(a_handler_may_destroy_its_link)
{
    assert_int_equal(RECEIVE(FIVE "\0\0\0\0\0\2" FIVE, false).sum, 5);
}

TEST(bad_frames_close_the_link)
{
    struct end end = RECEIVE("\0\0\0\1\0\1x" FIVE, false);

    assert_contains(end.why, "malformed");
    assert_int_equal(end.sum, 0);
    end = RECEIVE("\x7f\0\0\0\0\1", false);
    assert_contains(end.why, "oversized");
}

TEST(finishing_sends_all_that_is_queued)
{
    enum { FRAMES = 200000 };
    struct event_base *base = event_base_new();
    struct end sender = {0}, receiver = {0};
    int pair[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    sender.link = link_from_socket(base, pair[0], &handlers, &sender);
    receiver.link = link_from_socket(base, pair[1], &handlers, &receiver);
    for (int i = 0; i < FRAMES; i++) {
        pack_u32(link_begin(sender.link, NUMBER), 1);
        link_end(sender.link);
    }
    link_finish(sender.link, "done");
    event_base_dispatch(base);
    event_base_free(base);
    assert_int_equal(receiver.sum, FRAMES);
    assert_string_equal(sender.why, "done");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_before_a_hang_up_are_delivered),
        cmocka_unit_test(a_handler_may_destroy_its_link),
        cmocka_unit_test(bad_frames_close_the_link),
        cmocka_unit_test(finishing_sends_all_that_is_queued),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
