/* Weighted counts. Rank 0 asks the cluster, and tells the others its answer or its error. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "farm/carrier.h"
#include "mpi/failure.h"

enum { NAME_SIZE = 128 };

struct counting {
    MPI_Comm communicator;
    int rank, size;
    char (*names)[NAME_SIZE]; /* these three at rank 0 */
    const char **nodes;
    size_t *shares;
};

/* Makes rank 0's failure everyone's. */
static int agree(const struct counting *counting, int status)
{
    int code = status < 0 ? errno : 0;
    struct error error;

    if (check_mpi(MPI_Bcast(&code, 1, MPI_INT, 0, counting->communicator)) < 0)
        return -1;
    if (code == 0)
        return 0;
    snprintf(error.text, sizeof error.text, "%s", vagus_last_error());
    MPI_Bcast(error.text, sizeof error.text, MPI_CHAR, 0, counting->communicator);
    return vagus_private_fail(code, error.text);
}

static int prepare(struct counting *counting, int items)
{
    if (items < 0)
        return vagus_private_fail(EINVAL, "the count of items is negative");
    counting->names = calloc(counting->size, sizeof *counting->names);
    counting->nodes = calloc(counting->size, sizeof *counting->nodes);
    counting->shares = calloc(counting->size, sizeof *counting->shares);
    return counting->names && counting->nodes && counting->shares ? 0 : fail_for_memory();
}

static int gather_names(const struct counting *counting)
{
    const char *node = getenv("VAGUS_NODE");
    char name[NAME_SIZE] = "";

    if (node)
        snprintf(name, sizeof name, "%s", node);
    else
        gethostname(name, sizeof name - 1);
    return check_mpi(MPI_Gather(name, NAME_SIZE, MPI_CHAR, counting->names, NAME_SIZE, MPI_CHAR, 0,
                                counting->communicator));
}

static int split(const struct counting *counting, int items, int *counts)
{
    struct vagus_advice *advice = vagus_advice_create(NULL);

    for (int rank = 0; rank < counting->size; rank++)
        counting->nodes[rank] = counting->names[rank];

    int status = advice ? vagus_advice_split_among(advice, counting->nodes, counting->size, items,
                                                   counting->shares)
                        : -1;
    for (int rank = 0; rank < counting->size; rank++)
        counts[rank] = (int)counting->shares[rank];
    vagus_advice_destroy(advice);
    return status;
}

static int count(struct counting *counting, int items, int *counts)
{
    bool leads = counting->rank == 0;
    int prepared = leads ? prepare(counting, items) : 0;

    if (agree(counting, prepared) < 0 || prepared < 0 || gather_names(counting) < 0 ||
        agree(counting, leads ? split(counting, items, counts) : 0) < 0)
        return -1;
    return check_mpi(MPI_Bcast(counts, counting->size, MPI_INT, 0, counting->communicator));
}

int vagus_mpi_weighted_counts(MPI_Comm communicator, int items, int *counts, int *displacements)
{
    struct counting counting = {0};

    if (duplicate_communicator(communicator, &counting.communicator, &counting.rank,
                               &counting.size) < 0)
        return -1;

    int status = count(&counting, items, counts), saved_errno = errno;
    for (int rank = 0; status == 0 && displacements && rank < counting.size; rank++)
        displacements[rank] = rank > 0 ? displacements[rank - 1] + counts[rank - 1] : 0;
    MPI_Comm_free(&counting.communicator);
    free(counting.names);
    free(counting.nodes);
    free(counting.shares);
    errno = saved_errno;
    return status;
}
