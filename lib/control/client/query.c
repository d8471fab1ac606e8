#include "control/client/query.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "control/client/answer.h"
#include "control/client/connection.h"
#include "control/state_folder.h"

enum { MOST_UNANSWERED = 256 };

/* A query's id is its index plus one. */
struct exchange {
    struct connection connection;
    const json_t *queries;
    size_t sent, settled;
    struct pack text; /* of the answer that is coming */
    client_answered *answered;
    void *context;
};

int client_find(const char *folder, char socket[PATH_MAX], struct error *error)
{
    return state_find_socket(folder, STATE_CONTROL_SOCKET, socket, error);
}

static int send_queries(struct exchange *exchange, struct error *error)
{
    while (exchange->sent < json_array_size(exchange->queries) &&
           exchange->sent - exchange->settled < MOST_UNANSWERED) {
        char *text = json_dumps(json_array_get(exchange->queries, exchange->sent), JSON_COMPACT);
        if (!text)
            return error_no_memory(error);

        connection_send(&exchange->connection,
                        &(Pb__Query){MESSAGE(query), .id = (uint32_t)++exchange->sent,
                                     .json = message_bytes(text, strlen(text))});
        free(text);
    }
    return 0;
}

static int take_frame(struct exchange *exchange, const Pb__Frame *frame, struct error *error)
{
    if (frame->kind_case != PB__FRAME__KIND_ANSWER)
        return answer_gather(&exchange->text, frame, error);
    if (frame->answer->id == 0 || frame->answer->id > exchange->sent)
        return error_set(error, EPROTO, "the dispatcher answered a query that was not sent");

    struct error failure;
    int status = answer_gather(&exchange->text, frame, &failure);
    if (status == 0)
        return 0;

    json_t *answer = status > 0 ? answer_parse(&exchange->text, &failure) : NULL;
    exchange->answered(exchange->context, frame->answer->id - 1, answer, &failure);
    json_decref(answer);
    pack_reset(&exchange->text);
    exchange->settled++;
    return 0;
}

static int converse(struct exchange *exchange, const char *socket, struct error *error)
{
    struct connection *connection = &exchange->connection;
    double deadline = clock_monotonic() + connection_timeout();

    while (exchange->settled < json_array_size(exchange->queries)) {
        const Pb__Frame *frame = connection_next_message(connection);

        if (frame) {
            if (take_frame(exchange, frame, error) < 0)
                return -1;
            if (frame->kind_case == PB__FRAME__KIND_ANSWER)
                deadline = clock_monotonic() + connection_timeout();
            continue;
        }

        double seconds = deadline - clock_monotonic();
        if (connection->broken || seconds <= 0)
            return connection_unanswered(connection, socket, error);
        if (send_queries(exchange, error) < 0)
            return -1;
        connection_wait(connection, NULL, 0, seconds);
    }
    return 0;
}

int client_query_each(const char *socket, const json_t *queries, client_answered *answered,
                      void *context, struct error *error)
{
    struct exchange exchange = {CONNECTION_CLOSED, queries, .answered = answered,
                                .context = context};

    if (!queries)
        return error_set(error, EINVAL, "cannot write the query; is all its text UTF-8?");

    int status = connection_open(&exchange.connection, socket, error) < 0
                     ? -1
                     : converse(&exchange, socket, error);
    pack_release(&exchange.text);
    connection_close(&exchange.connection);
    return status;
}

struct only_answer {
    json_t *answer;
    struct error *error;
};

static void keep_answer(void *context, size_t index UNUSED, json_t *answer,
                        const struct error *error)
{
    struct only_answer *only = context;

    only->answer = json_incref(answer);
    if (!answer)
        error_set(only->error, errno, "%s", error->text);
}

json_t *client_query(const char *socket, json_t *query, struct error *error)
{
    json_t *queries = json_pack("[o]", query);
    struct only_answer only = {.error = error};

    client_query_each(socket, queries, keep_answer, &only, error);
    json_decref(queries);
    return only.answer;
}
