#include "mpi/failure.h"

#include <errno.h>
#include <string.h>

#include "farm/carrier.h"

int check_mpi(int code)
{
    char message[sizeof "MPI failed: " + MPI_MAX_ERROR_STRING] = "MPI failed: ";
    int length;

    if (code == MPI_SUCCESS)
        return 0;
    MPI_Error_string(code, message + strlen(message), &length);
    return vagus_private_fail(EIO, message);
}

/* MPI would end the process for each of these. */
static int check_usable(MPI_Comm communicator)
{
    int initialized, finalized, between_groups;

    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized || finalized)
        return vagus_private_fail(EINVAL, "this call comes between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL)
        return vagus_private_fail(EINVAL, "the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(communicator, &between_groups);
    return between_groups ? vagus_private_fail(EINVAL, "an intercommunicator will not do") : 0;
}

int duplicate_communicator(MPI_Comm given, MPI_Comm *own, int *rank, int *size)
{
    if (check_usable(given) < 0 || check_mpi(MPI_Comm_dup(given, own)) < 0)
        return -1;
    MPI_Comm_set_errhandler(*own, MPI_ERRORS_RETURN);
    MPI_Comm_rank(*own, rank);
    MPI_Comm_size(*own, size);
    return 0;
}

int fail_for_memory(void)
{
    return vagus_private_fail(ENOMEM, "out of memory");
}
