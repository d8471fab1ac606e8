/* A farm's leader and then one of its workers, each given the same messages. The low byte of a
 * frame's type is the sender, and the high byte the kind of delivery. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "farm/carrier.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

enum { RANKS = 3, TASKS = 8 };

struct script {
    struct carrier carrier;
    struct unpack input;
    bool paused;
};

static int drop(struct carrier *carrier UNUSED, int peer, const void *data UNUSED,
                size_t size UNUSED)
{
    if (peer < 0 || peer >= RANKS)
        abort();
    return 0;
}

/* It pauses after each delivery, so that the leader deals between two. */
static int receive(struct carrier *carrier, double timeout UNUSED, struct delivery *delivery)
{
    struct script *script = (struct script *)carrier;
    struct unpack body;
    uint16_t type;

    script->paused = !script->paused;
    if (script->paused)
        return 0;
    if (!next_frame(&script->input, &type, &body))
        return vagus_private_fail(EIO, "the input has ended");

    uint8_t *copy = malloc(body.left + !body.left);
    if (!copy)
        abort();
    memcpy(copy, body.next, body.left);
    *delivery = (struct delivery){(type & 0xff) % RANKS, (type >> 8) % (DELIVERY_LOST + 1), copy,
                                  body.left, copy};
    return 1;
}

static void destroy(struct carrier *carrier UNUSED)
{
}

static int echo(struct vagus_task *task, const void *input, size_t size, void *context UNUSED)
{
    return vagus_task_is_cancelled(task) + vagus_task_reply(task, input, size);
}

static void lead(struct vagus_farm *farm)
{
    const struct vagus_result *result;
    bool seen[TASKS] = {0};

    for (int task = 0; task < TASKS; task++)
        vagus_farm_submit(farm, "echo", &task, sizeof task);
    while (vagus_farm_next(farm, VAGUS_FOREVER, &result) > 0) {
        if (seen[result->task] || !result->node || *(const int *)result->input != result->task)
            abort();
        seen[result->task] = true;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (int rank = 0; rank < 2; rank++) {
        struct script script = {{rank, RANKS, .send = drop, .receive = receive, .destroy = destroy},
                                .input = unpack_from(data, size)};
        struct vagus_farm *farm = vagus_private_farm_create(&script.carrier);

        if (!farm || vagus_farm_register(farm, "echo", echo, NULL) < 0)
            abort();
        if (vagus_farm_start(farm) == VAGUS_FARM_LEADER)
            lead(farm);
        vagus_farm_destroy(farm);
    }
    return 0;
}
