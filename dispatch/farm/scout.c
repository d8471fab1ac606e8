#include "farm/scout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "control/client/answer.h"
#include "control/client/query.h"
#include "control/ranks/protocol.h"

static const double SURVEY_SECONDS = 0.5;
static const double ANSWER_SECONDS = 0.02;
static const double PATIENCE_SECONDS = 2;

/* The list of a large cluster is long, so it is asked for less often. */
static const double NODES_A_SECOND = 500;

void scout_open(struct scout *scout, const char *socket)
{
    *scout = (struct scout){.connection = CONNECTION_CLOSED,
                            .reports = !socket && getenv("VAGUS_TICKET")};
    if ((socket ? file_path(scout->socket, NULL, "%s", socket)
                : client_find(NULL, scout->socket, NULL)) < 0)
        scout->socket[0] = '\0';
    if (!scout->socket[0])
        scout->next_visit = INFINITY;
}

static bool connect_to_dispatcher(struct scout *scout)
{
    return scout->connection.socket >= 0 ||
           connection_open(&scout->connection, scout->socket, NULL) == 0;
}

static void ask(struct scout *scout, const struct farm_counts *counts)
{
    static const char query[] = "{\"op\":\"nodes\"}";
    struct connection *connection = &scout->connection;

    if (scout->reports) {
        struct pack *body = connection_begin(connection, RANK_FARM_COUNTS);

        pack_string(body, counts->policy);
        pack_u64(body, counts->tasks);
        pack_u64(body, counts->running);
        pack_u64(body, counts->succeeded);
        pack_u64(body, counts->failed);
        pack_u64(body, counts->repeated);
        for (const struct farm_share *share = counts->shares; share; share = share->next) {
            pack_string(body, share->node);
            pack_u64(body, share->tasks);
            pack_double(body, share->seconds);
        }
        connection_end(connection);
    }
    connection_send(connection,
                    &(Pb__Query){MESSAGE(query), .json = message_bytes(query, strlen(query))});
    pack_reset(&scout->answer);
    scout->asking = true;
}

static bool take_frame(struct scout *scout, const Pb__Frame *frame)
{
    int status = answer_gather(&scout->answer, frame, NULL);

    if (status != 0)
        scout->asking = false;
    return status > 0 && survey_take(&scout->survey, answer_parse(&scout->answer, NULL), NULL) == 0;
}

static bool hear(struct scout *scout, double seconds)
{
    struct connection *connection = &scout->connection;
    bool renewed = false;

    connection_wait(connection, NULL, 0, seconds);
    for (const Pb__Frame *frame; (frame = connection_next_message(connection));)
        renewed |= take_frame(scout, frame);
    if (connection->broken) {
        connection_close(connection);
        scout->asking = false;
    }
    return renewed;
}

bool scout_visit(struct scout *scout, const struct farm_counts *counts, double now)
{
    if (!scout->asking && connect_to_dispatcher(scout))
        ask(scout, counts);

    bool renewed = scout->asking && hear(scout, 0);
    scout->next_visit =
        now + (scout->asking ? ANSWER_SECONDS
                             : fmax(SURVEY_SECONDS, (double)scout->survey.count / NODES_A_SECOND));
    return renewed;
}

static bool await_answer(struct scout *scout)
{
    double deadline = clock_monotonic() + PATIENCE_SECONDS;
    bool renewed = false;

    while (scout->asking && clock_monotonic() < deadline)
        renewed = hear(scout, deadline - clock_monotonic());
    return renewed;
}

bool scout_await(struct scout *scout, const struct farm_counts *counts)
{
    return scout->socket[0] &&
           (scout_visit(scout, counts, clock_monotonic()) || await_answer(scout));
}

void scout_close(struct scout *scout, const struct farm_counts *counts)
{
    /* The answer shows that the counts have arrived, before the job can end. */
    if (scout->reports)
        await_answer(scout);
    if (scout->connection.socket >= 0 && !scout->asking && scout->reports) {
        ask(scout, counts);
        await_answer(scout);
    }
    connection_close(&scout->connection);
    pack_release(&scout->answer);
    survey_release(&scout->survey);
}
