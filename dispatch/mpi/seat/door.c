#include "mpi/seat/door.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"

static struct sockaddr_un address_of(const char *doors, int rank)
{
    struct sockaddr_un address = {AF_UNIX, ""};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "vagus-mpi/%.40s/%d", doors, rank);
    return address;
}

int door_open(const char *doors, int rank, struct error *error)
{
    struct sockaddr_un address = address_of(doors, rank);
    int door = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (door >= 0 && bind(door, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(door, SOMAXCONN) == 0)
        return door;
    file_close(door);
    return error_system(error, "cannot listen for MPI's launcher");
}

int door_knock(const char *doors, int rank, struct error *error)
{
    struct sockaddr_un address = address_of(doors, rank);
    int door = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (door < 0 || connect(door, (struct sockaddr *)&address, sizeof address) < 0 ||
        fcntl(door, F_SETFL, O_NONBLOCK) < 0)
        error_system(error, "MPI's launcher put rank %d where its task is not", rank);
    else if (door_check_user(door, error) == 0)
        return door;
    file_close(door);
    return -1;
}

int door_check_user(int socket, struct error *error)
{
    struct ucred peer;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid())
        return error_set(error, EACCES, "another user holds the socket of this job's task");
    return 0;
}
