/* A farm, as every rank has it. farm.c has the calls before the start, worker.c runs tasks, and
 * leader.h describes rank 0. */
#pragma once

#include <jansson.h>

#include "advice/survey.h"
#include "base/array.h"
#include "farm/carrier.h"
#include "farm/messages.h"
#include "policy/policy.h"

/* A worker hands back the rest of a batch that has come to this much time or output. */
#define BATCH_MOST_SECONDS 0.03
enum { BATCH_MOST_BYTES = 1 << 20 };

/* How long a function has to return, once its time limit has passed. */
#define GRACE_SECONDS 1.0

struct function {
    char *name;
    vagus_function *run;
    void *context;
};

struct vagus_farm {
    struct carrier *carrier;
    char node[SURVEY_NAME_SIZE];
    bool started;
    int helper; /* the peer that was recruited to use the leader's core, or 0 */

    ARRAY(struct function) functions;
    enum policy_kind policy;
    json_t *weights;       /* by node */
    double default_weight; /* negative if none was set */
    double time_limit;     /* of the tasks to come, or 0 */

    struct pool *pool;     /* the carrier, at a pool's leader */
    struct leader *leader; /* at rank 0, once started */
};

/* NULL if none has that name. */
const struct function *farm_function(const struct vagus_farm *farm, const char *name);

/* Finishes the message in `out`, and sends it. */
int farm_send(struct vagus_farm *farm, int peer, struct pack *out, struct message_header header);
int farm_send_parts(struct vagus_farm *farm, int peer, struct pack *out,
                    struct message_header header, const struct iovec *parts, int count);

/* A message of one entry, or of none if `entry` is NULL. */
int farm_tell(struct vagus_farm *farm, int peer, enum message_kind kind, const struct entry *entry);

/* Runs tasks until the leader says to stop. */
int worker_serve(struct vagus_farm *farm);

/* For a leader with no workers: runs one task, and adds its entry to the RESULTS in `out`. */
void worker_run_here(const struct function *function, struct entry task, struct pack *out);
