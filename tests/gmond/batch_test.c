#include "unit.h"

#include <poll.h>
#include <unistd.h>

#include "send/batch.h"

struct wire {
    int receiver;
    struct route route;
    struct pack queue;
};

static struct wire open_wire(void)
{
    struct wire wire = {socket(AF_INET, SOCK_DGRAM, 0), {socket(AF_INET, SOCK_DGRAM, 0)}};
    struct address *address = &wire.route.destination;
    socklen_t size = sizeof *address;

    assert_int_equal(address_parse("127.0.0.1", 0, address, NULL), 0);
    assert_int_equal(bind(wire.receiver, &address->any, address_size(address)), 0);
    assert_int_equal(getsockname(wire.receiver, &address->any, &size), 0);
    return wire;
}

static void close_wire(struct wire *wire)
{
    assert_int_equal(recv(wire->receiver, &(char){0}, 1, MSG_DONTWAIT), -1);
    close(wire->receiver);
    close(wire->route.socket);
    pack_release(&wire->queue);
}

static void enqueue(struct wire *wire, const char *text, bool is_movable)
{
    batch_enqueue(&wire->queue, &(struct pack){.data = (uint8_t *)text, .size = strlen(text)},
                  is_movable);
}

static unsigned send_one_batch(struct wire *wire)
{
    struct unpack queue = unpack_from(wire->queue.data, wire->queue.size);
    struct batch batch;

    batch_take(&batch, &queue);
    return batch_send(&batch, &wire->route);
}

static void expect(const struct wire *wire, const char *text)
{
    char heard[1024] = "";

    assert_int_equal(poll(&(struct pollfd){wire->receiver, POLLIN}, 1, 30000), 1);
    assert_int_equal(recv(wire->receiver, heard, sizeof heard - 1, 0), strlen(text));
    assert_string_equal(heard, text);
}

static void send_a_mixture(struct wire *wire)
{
    static const char *const given[] = {"long", "a", "bb", "c", "dd", "X", "YY", "e", "ff", "g"};
    static const char *const sent[] = {"long", "bb", "dd", "a", "c", "X", "YY", "ff", "e", "g"};
    enum { COUNT = sizeof given / sizeof *given };

    for (int i = 0; i < COUNT; i++)
        enqueue(wire, given[i], given[i][0] >= 'a');
    assert_int_equal(send_one_batch(wire), COUNT);
    for (int i = 0; i < COUNT; i++)
        expect(wire, sent[i]);
}

TEST(movable_datagrams_are_sorted_by_size_and_pass_no_other)
{
    struct wire wire = open_wire();

    send_a_mixture(&wire);
    assert_false(wire.route.refuses_bundles);
    close_wire(&wire);
}

/* The kernel refuses bundles from a socket without checksums. */
TEST(each_is_sent_once_where_bundles_are_refused)
{
    struct wire wire = open_wire();

    assert_int_equal(setsockopt(wire.route.socket, SOL_SOCKET, SO_NO_CHECK, &(int){1}, sizeof(int)),
                     0);
    send_a_mixture(&wire);
    assert_true(wire.route.refuses_bundles);
    close_wire(&wire);
}

TEST(a_whole_batch_of_metadata_fits_a_receivers_usual_buffer)
{
    struct wire wire = open_wire();
    char text[300] = "";

    memset(text, 'm', sizeof text - 1);
    for (int i = 0; i <= BATCH_MOST_DATAGRAMS; i++)
        enqueue(&wire, text, true);
    assert_int_equal(send_one_batch(&wire), BATCH_MOST_DATAGRAMS);
    assert_false(wire.route.refuses_bundles);
    for (int i = 0; i < BATCH_MOST_DATAGRAMS; i++)
        expect(&wire, text);
    close_wire(&wire);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(movable_datagrams_are_sorted_by_size_and_pass_no_other),
        cmocka_unit_test(each_is_sent_once_where_bundles_are_refused),
        cmocka_unit_test(a_whole_batch_of_metadata_fits_a_receivers_usual_buffer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
