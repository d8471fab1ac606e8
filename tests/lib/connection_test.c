#include "unit.h"

#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "control/client/connection.h"

/* Far more than the wait needs. It only keeps a wait that hangs from hanging the test. */
enum { ALARM_SECONDS = 30 };

static void fill(struct connection *connection)
{
    static const char body[1024];

    do {
        pack_raw(connection_begin(connection, FRAME_MESSAGE), body, sizeof body);
        connection_end(connection);
    } while (connection_flush(connection));
}

static void drain(int socket)
{
    char bytes[1 << 16];

    while (read(socket, bytes, sizeof bytes) > 0)
        continue;
}

/* Returns whether the wait lasted until the alarm. */
static bool waits_for(struct connection *connection, struct timespec time)
{
    struct pollfd alarm = {timerfd_create(CLOCK_MONOTONIC, 0), POLLIN, 0};

    assert_int_equal(timerfd_settime(alarm.fd, 0, &(struct itimerspec){.it_value = time}, NULL), 0);
    connection_wait(connection, &alarm, 1, 2 * ALARM_SECONDS);
    close(alarm.fd);
    return alarm.revents != 0;
}

TEST(room_that_came_between_a_flush_and_the_wait_ends_that_wait)
{
    const struct timespec moment = {.tv_nsec = 20L * 1000 * 1000};
    struct connection connection = CONNECTION_CLOSED;
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    connection.socket = ends[0];
    fill(&connection);
    assert_true(waits_for(&connection, moment));

    assert_false(connection_flush(&connection));
    drain(ends[1]);
    assert_false(waits_for(&connection, (struct timespec){.tv_sec = ALARM_SECONDS}));
    assert_int_equal(connection.out.size, 0);

    assert_true(waits_for(&connection, moment));
    connection_close(&connection);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(room_that_came_between_a_flush_and_the_wait_ends_that_wait),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
