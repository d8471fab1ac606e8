#include "control/client/query.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "control/client/connection.h"
#include "control/control.h"
#include "control/state_folder.h"

int client_find(const char *folder, char socket[PATH_MAX], struct error *error)
{
    return state_find_socket(folder, STATE_CONTROL_SOCKET, socket, error);
}

static int send_query(struct connection *connection, const json_t *query, struct error *error)
{
    char *text = json_dumps(query, JSON_COMPACT);
    if (!text)
        return error_set(error, EINVAL, "cannot write the query; is all its text UTF-8?");

    struct pack *body = connection_begin(connection, CONTROL_QUERY);
    pack_u32(body, 1);
    pack_bytes(body, text, strlen(text));
    connection_end(connection);
    free(text);
    return 0;
}

static json_t *read_answer(uint16_t type, struct unpack *body, struct error *error)
{
    if (type == CONTROL_ANSWER)
        unpack_u32(body);

    int code = (int)unpack_u32(body);
    const char *message = unpack_string(body);
    if (code != 0) {
        error_set(error, code, "%s", message);
        return NULL;
    }

    size_t size;
    const uint8_t *text = unpack_bytes(body, &size);
    json_t *answer = json_loadb((const char *)text, size, JSON_ALLOW_NUL, NULL);
    if (!answer)
        error_set(error, EPROTO, "the dispatcher's answer is malformed");
    return answer;
}

static json_t *await_answer(struct connection *connection, const char *socket, struct error *error)
{
    const double deadline = clock_monotonic() + connection_timeout();

    for (;;) {
        uint16_t type;
        struct unpack body;

        while (connection_next(connection, &type, &body))
            if (type == CONTROL_ANSWER || type == CONTROL_REFUSED)
                return read_answer(type, &body, error);

        double seconds = deadline - clock_monotonic();
        if (connection->broken || seconds <= 0) {
            connection_unanswered(connection, socket, error);
            return NULL;
        }
        connection_wait(connection, NULL, 0, seconds);
    }
}

json_t *client_query(const char *socket, json_t *query, struct error *error)
{
    struct connection connection = CONNECTION_CLOSED;
    json_t *answer = NULL;

    if (connection_open(&connection, socket, error) == 0 &&
        send_query(&connection, query, error) == 0)
        answer = await_answer(&connection, socket, error);
    connection_close(&connection);
    json_decref(query);
    return answer;
}
