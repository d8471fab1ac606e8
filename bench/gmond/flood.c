/* bench_flood describe|values PORT HOSTS RATE COUNT
 *
 * Sends COUNT datagrams to loopback, RATE a second and evenly spaced, going round HOSTS spoofed
 * hosts of 30 metrics each. With `describe`, every other one is the metadata of the value after it.
 * At SIGTERM it stops early. It prints how many it has sent. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/net/address.h"
#include "base/parse.h"
#include "ganglia/datagram/datagram.h"

enum { PORT, HOSTS, RATE, COUNT, NUMBERS };
enum { METRICS = 30 };

/* Faster than this, it sends in bursts of a millisecond, which leaves the receiver more CPU. */
enum { FASTEST_EVEN_RATE = 100000 };

/* A prime. Hosts that spoke in the order of their names would favour a sorted table. */
enum { HOST_STRIDE = 7919 };

static volatile sig_atomic_t stopping;

static void on_stop(int signal UNUSED)
{
    stopping = true;
}

static void make(long long serial, long long hosts, bool metadata, struct pack *out)
{
    long long number = serial / METRICS * HOST_STRIDE % hosts;
    char host[96], name[32];
    struct extra extras[] = {{"TITLE", "A Metric of the Benchmark"},
                             {"DESC", "About as long as Ganglia's own descriptions are"},
                             {"GROUP", "bench"}};
    struct datagram datagram = {.host = host, .name = name, .spoofed = true};

    snprintf(host, sizeof host, "10.%lld.%lld.%lld:node%05lld.cluster.example", number / 62500 + 1,
             number / 250 % 250, number % 250 + 1, number);
    snprintf(name, sizeof name, "bench_metric_%02lld", serial % METRICS);
    datagram.kind = metadata ? DATAGRAM_METADATA : DATAGRAM_VALUE;
    if (metadata)
        datagram.metadata =
            (struct metadata){name, "%", METRIC_FLOAT, SLOPE_BOTH, 90, 0, 3, extras};
    else
        datagram.value = (struct value){VALUE_FLOAT, "%.2f", serial % 9973 / 97.0, NULL};
    pack_reset(out);
    datagram_encode(&datagram, out);
}

int main(int argc, char **argv)
{
    long long numbers[NUMBERS], sent = 0;
    struct address address;
    struct pack datagram = {0};

    for (int i = 0; i < NUMBERS; i++) {
        if (argc != NUMBERS + 2 ||
            parse_integer(argv[i + 2], 1, 1000000000, &numbers[i], NULL) < 0) {
            fputs("Usage: bench_flood describe|values PORT HOSTS RATE COUNT\n", stderr);
            return EXIT_FAILURE;
        }
    }

    bool describing = strcmp(argv[1], "describe") == 0;
    int channel = socket(AF_INET, SOCK_DGRAM, 0);
    signal(SIGTERM, on_stop);
    address_parse("127.0.0.1", numbers[PORT], &address, NULL);
    for (double began = clock_monotonic(); sent < numbers[COUNT] && !stopping; sent++) {
        make(describing ? sent / 2 : sent, numbers[HOSTS], describing && sent % 2 == 0, &datagram);
        while (clock_monotonic() < began + (double)sent / numbers[RATE])
            if (numbers[RATE] > FASTEST_EVEN_RATE)
                poll(NULL, 0, 1);
        if (sendto(channel, datagram.data, datagram.size, 0, &address.any, address_size(&address)) <
            0) {
            perror("cannot send");
            break;
        }
    }
    pack_release(&datagram);
    printf("%lld\n", sent);
    return EXIT_SUCCESS;
}
