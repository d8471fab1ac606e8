#include "control/client/query.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "control/client/answer.h"
#include "control/client/connection.h"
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

    connection_send(connection, &(Pb__Query){MESSAGE(query), .id = 1,
                                             .json = message_bytes(text, strlen(text))});
    free(text);
    return 0;
}

static int await_answer(struct connection *connection, const char *socket, struct pack *text,
                        struct error *error)
{
    double deadline = clock_monotonic() + connection_timeout();

    for (;;) {
        for (const Pb__Frame *frame; (frame = connection_next_message(connection));) {
            int status = answer_gather(text, frame, error);

            if (status != 0)
                return status < 0 ? -1 : 0;
            if (frame->kind_case == PB__FRAME__KIND_ANSWER)
                deadline = clock_monotonic() + connection_timeout();
        }

        double seconds = deadline - clock_monotonic();
        if (connection->broken || seconds <= 0)
            return connection_unanswered(connection, socket, error);
        connection_wait(connection, NULL, 0, seconds);
    }
}

json_t *client_query(const char *socket, json_t *query, struct error *error)
{
    struct connection connection = CONNECTION_CLOSED;
    struct pack text = {0};
    json_t *answer = NULL;

    if (connection_open(&connection, socket, error) == 0 &&
        send_query(&connection, query, error) == 0 &&
        await_answer(&connection, socket, &text, error) == 0)
        answer = answer_parse(&text, error);
    pack_release(&text);
    connection_close(&connection);
    json_decref(query);
    return answer;
}
