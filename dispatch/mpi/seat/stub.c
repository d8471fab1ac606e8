#include "mpi/seat/stub.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/exit.h"
#include "base/log.h"
#include "base/string_list.h"
#include "control/client/connection.h"
#include "mpi/seat/door.h"

enum { EXIT_TROUBLE = 125 };

/* Sends what is packed in `connection`, and closes it. */
static int call(struct connection *connection, int rank)
{
    const char *doors = getenv(DOORS_VARIABLE);
    struct error error = {"vagus-mpi-seat is run by `vagus mpirun`"};
    int status = W_EXITCODE(EXIT_TROUBLE, 0);
    struct unpack body;
    uint16_t type = 0;

    connection_end(connection);
    connection->socket = doors && rank >= 0 ? door_knock(doors, rank, &error) : -1;
    if (connection->socket < 0)
        log_error("%s", error.text);
    while (connection->socket >= 0 && !connection_next(connection, &type, &body) &&
           !connection->broken)
        connection_wait(connection, NULL, 0, INFINITY);
    if (type == DOOR_ENDED)
        status = (int)unpack_u32(&body);
    connection_close(connection);
    return exit_as(status);
}

int stub_start_agent(char **words)
{
    struct connection connection = CONNECTION_CLOSED;
    struct pack *body = connection_begin(&connection, DOOR_AGENT), code = {0};

    while (*words && **words == '-')
        words++;
    pack_string(body, *words);
    while (*words && *++words) {
        pack_text(&code, *words);
        pack_u8(&code, ' ');
    }
    pack_u8(&code, '\0');
    pack_bytes(body, code.data, code.size);
    pack_release(&code);
    return call(&connection, 0);
}

int stub_start_rank(void)
{
    struct connection connection = CONNECTION_CLOSED;
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    struct pack environment = {0};

    for (char **entry = environ; *entry; entry++)
        string_list_add(&environment, *entry);
    pack_bytes(connection_begin(&connection, DOOR_RANK), environment.data, environment.size);
    pack_release(&environment);
    if (!rank)
        rank = getenv("PMI_ID");
    return call(&connection, rank ? (int)strtol(rank, NULL, 10) : -1);
}
