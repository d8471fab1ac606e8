/* A farm's carrier over MPI. */
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

#include "base/clock.h"
#include "farm/carrier.h"
#include "farm/messages.h"
#include "mpi/failure.h"

/* MPI waits by polling, which would take the core from a worker beside the leader. So a wait naps
 * for a tenth of its length so far. */
static const double POLL_SECONDS = 200e-6, NAP_PART = 0.1, LONGEST_NAP = 0.002;

/* How long MPI_Finalize listens for ranks that hung, and the job's status if one still does, which
 * is that of timeout(1). */
static const double LAST_WAIT = 1;
enum { HUNG_STATUS = 124 };

struct outgoing {
    struct outgoing *prev, *next;
    MPI_Request request;
    uint8_t data[];
};

struct over_mpi {
    struct carrier carrier;
    MPI_Comm communicator;
    struct outgoing *outgoing;
};

static int send_message(struct carrier *carrier, int peer, const void *data, size_t size)
{
    struct over_mpi *mpi = (struct over_mpi *)carrier;

    if (carrier->rank > 0)
        return check_mpi(MPI_Send(data, (int)size, MPI_BYTE, peer, 0, mpi->communicator));

    struct outgoing *outgoing = malloc(sizeof *outgoing + size);
    if (!outgoing)
        return fail_for_memory();
    memcpy(outgoing->data, data, size);
    outgoing->request = MPI_REQUEST_NULL;
    DL_APPEND(mpi->outgoing, outgoing);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): free_sent completes it
    return check_mpi(MPI_Isend(outgoing->data, (int)size, MPI_BYTE, peer, 0, mpi->communicator,
                               &outgoing->request));
}

static int free_sent(struct over_mpi *mpi)
{
    struct outgoing *outgoing, *following;

    DL_FOREACH_SAFE (mpi->outgoing, outgoing, following) {
        int sent;

        if (check_mpi(MPI_Test(&outgoing->request, &sent, MPI_STATUS_IGNORE)) < 0)
            return -1;
        if (sent) {
            DL_DELETE(mpi->outgoing, outgoing);
            free(outgoing);
        }
    }
    return 0;
}

static int take_message(struct over_mpi *mpi, struct delivery *delivery)
{
    MPI_Status status;
    int found, size;

    if (check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, 0, mpi->communicator, &found, &status)) < 0)
        return -1;
    if (!found)
        return 0;
    MPI_Get_count(&status, MPI_BYTE, &size);

    uint8_t *data = malloc(size);
    if (!data)
        return fail_for_memory();
    if (check_mpi(MPI_Recv(data, size, MPI_BYTE, status.MPI_SOURCE, 0, mpi->communicator,
                           MPI_STATUS_IGNORE)) < 0) {
        free(data);
        return -1;
    }
    *delivery = (struct delivery){status.MPI_SOURCE, DELIVERY_MESSAGE, data, size, data};
    return 1;
}

static int receive(struct carrier *carrier, double timeout, struct delivery *delivery)
{
    struct over_mpi *mpi = (struct over_mpi *)carrier;
    double start = clock_monotonic();

    for (;;) {
        int status = free_sent(mpi) < 0 ? -1 : take_message(mpi, delivery);
        double waited = clock_monotonic() - start;

        if (status != 0 || waited >= timeout)
            return status;
        if (waited > POLL_SECONDS) {
            double nap = waited * NAP_PART < LONGEST_NAP ? waited * NAP_PART : LONGEST_NAP;

            nanosleep(&(struct timespec){.tv_nsec = (long)(nap * 1e9)}, NULL);
        }
    }
}

/* Every message is received before a farm ends, so those that are left are small, or on their way.
 */
static void release(struct over_mpi *mpi)
{
    while (mpi->outgoing && free_sent(mpi) == 0)
        ;
    MPI_Comm_free(&mpi->communicator);
    free(mpi);
}

static bool says_stopped(const struct delivery *delivery)
{
    const struct message_header *header = delivery->memory;

    return delivery->size >= sizeof *header && le32toh(header->kind) == MESSAGE_STOPPED;
}

/* MPI_Finalize would wait for ever for a rank that hangs, and MPI can only end all ranks at once.
 */
static int on_finalize(MPI_Comm self, int key, void *carrier, void *unused)
{
    struct over_mpi *mpi = carrier;
    struct delivery delivery = {0};

    (void)self, (void)key, (void)unused;
    while (mpi->carrier.abandoned > 0 && receive(carrier, LAST_WAIT, &delivery) > 0) {
        mpi->carrier.abandoned -= says_stopped(&delivery);
        free(delivery.memory);
        delivery = (struct delivery){0};
    }
    if (mpi->carrier.abandoned > 0) {
        fflush(NULL); /* as the program's exit would have */
        return MPI_Abort(MPI_COMM_WORLD, HUNG_STATUS);
    }
    release(mpi);
    return MPI_SUCCESS;
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, while all of MPI still works. */
static void destroy(struct carrier *carrier)
{
    int key;

    if (carrier->abandoned == 0) {
        release((struct over_mpi *)carrier);
        return;
    }
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, carrier);
    MPI_Comm_free_keyval(&key);
}

struct vagus_farm *vagus_mpi_farm_over(MPI_Comm communicator)
{
    struct over_mpi *mpi = malloc(sizeof *mpi);

    if (!mpi) {
        fail_for_memory();
        return NULL;
    }
    *mpi = (struct over_mpi){
        .carrier = {.send = send_message, .receive = receive, .destroy = destroy}};
    if (duplicate_communicator(communicator, &mpi->communicator, &mpi->carrier.rank,
                               &mpi->carrier.size) == 0)
        return vagus_private_farm_create(&mpi->carrier);
    free(mpi);
    return NULL;
}
