/* A job's coordinator, given its ranks' frames and their ends in any order. The high byte of a
 * frame's type is the task, and the low byte counts from RANK_JOIN. */
#include <errno.h>
#include <stdlib.h>

#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

enum { FIRST_TASKS = 3, MOST_TASKS = 8, MOST_FRAMES = 256 };
enum { SESSION_CLOSES = 0xf0, TASK_ENDS, TIME_PASSES };

struct session {
    bool closed;
};

static void send_frame(void *session, uint16_t type, const void *body, size_t size)
{
    if (((struct session *)session)->closed || type < RANK_WELCOME || !body || size == 0)
        abort();
}

static size_t backlog(void *session UNUSED)
{
    return 0;
}

static int start(void *context, const struct rank_order *order, uint32_t *task, struct error *error)
{
    uint32_t *tasks = context;

    if (!order->node || !order->command)
        abort();
    if (*tasks == MOST_TASKS)
        return error_set(error, EAGAIN, "no room");
    *task = (*tasks)++;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct coordinator_host host = {send_frame, backlog, start};
    struct session sessions[UINT8_MAX + 1] = {0};
    uint32_t tasks = FIRST_TASKS;
    struct coordinator *coordinator = coordinator_create(&host, &tasks, tasks, NULL);
    struct unpack input = unpack_from(data, size), body;
    uint16_t tagged;

    for (int i = 1; i <= MOST_FRAMES && next_frame(&input, &tagged, &body); i++) {
        uint8_t task = tagged >> 8, type = tagged & 0xff;

        if (type == SESSION_CLOSES) {
            coordinator_session_closed(coordinator, &sessions[task], task, body.left);
            sessions[task].closed = true;
        } else if (type == TASK_ENDS) {
            coordinator_task_ended(coordinator, task, "it ended");
        } else if (type == TIME_PASSES) {
            coordinator_tick(coordinator, 10.0 * i);
        } else if (!sessions[task].closed) {
            coordinator_frame(coordinator, &sessions[task], task, "node", RANK_JOIN + type, &body);
        }
    }
    coordinator_destroy(coordinator);
    return 0;
}
