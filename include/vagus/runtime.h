/* Message passing between the ranks of a job, whose members may come and go.
 *
 * Start a program with `vagus launch -n N PROGRAM`, or by itself to use this machine's cores.
 *
 * Errors: a call that fails returns -1 or NULL, sets errno, and leaves a message for
 * vagus_last_error. The library never exits, prints or takes a signal.
 *
 * Threads: a job's groups and requests belong to one thread at a time, which need not always be
 * the same. The library runs one thread of its own, with every signal blocked. Messages move only
 * during calls. A child made by fork must not use its parent's job. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct vagus_group;
struct vagus_request;

/* Of the library that the program runs with, such as "0.1.0". */
const char *vagus_version(void);

/* Why this thread's latest failed call failed. */
const char *vagus_last_error(void);

/* ---- The job ---- */

enum { VAGUS_ENCRYPT = 1 }; /* messages to and from this rank travel in TLS */

/* Joins the job, waits for its other ranks, and returns the group of all. Outside `vagus launch`
 * the caller becomes rank 0 and runs its own command line again for each further core. */
struct vagus_group *vagus_init(unsigned flags);

/* Leaves the job once the other ranks have taken delivery of what this one sent, and frees every
 * group. Takes what vagus_init returned, or NULL. A rank that ends without this counts as lost. */
void vagus_finalize(struct vagus_group *world);

int vagus_rank(const struct vagus_group *group);
int vagus_size(const struct vagus_group *group);

/* The node that a rank runs on. The name lasts until vagus_finalize. */
const char *vagus_node_of(const struct vagus_group *group, int rank);

enum vagus_rank_state {
    VAGUS_RANK_ALIVE = 0,
    VAGUS_RANK_LEFT = 1, /* by vagus_finalize */
    VAGUS_RANK_LOST = 2
};

/* Returns a vagus_rank_state, or -1. */
int vagus_state_of(struct vagus_group *group, int rank);

/* For an event loop: it turns readable when a call with a timeout of 0 has something to do. */
int vagus_descriptor(const struct vagus_group *group);

/* ---- Messages ---- */

/* On the wire numbers are little-endian, two's complement or IEEE 754. */
enum vagus_type {
    VAGUS_BYTE = 0,
    VAGUS_INT8 = 1,
    VAGUS_UINT8 = 2,
    VAGUS_INT16 = 3,
    VAGUS_UINT16 = 4,
    VAGUS_INT32 = 5,
    VAGUS_UINT32 = 6,
    VAGUS_INT64 = 7,
    VAGUS_UINT64 = 8,
    VAGUS_FLOAT = 9,
    VAGUS_DOUBLE = 10
};

enum { VAGUS_ANY_SOURCE = -1, VAGUS_ANY_TAG = -1 };

/* Timeouts are in seconds. 0 looks once, and running out fails with ETIMEDOUT. */
#define VAGUS_FOREVER (-1.0)

struct vagus_status {
    int source;
    int tag;
    enum vagus_type type;
    size_t count; /* items of `type` */
};

/* Returns when `data` may be used again, which needs no matching receive. Tags are not negative.
 * Two messages from one rank that both match a receive arrive in the order of sending. */
int vagus_send(struct vagus_group *group, const void *data, size_t count, enum vagus_type type,
               int destination, int tag);

/* `status` may be NULL. Receiving as VAGUS_BYTE gives any message's wire bytes.
 *
 * A message with more than `count` items (EMSGSIZE) or of another type (EBADMSG) is described in
 * `status` and stays to be received. EHOSTDOWN says that the source is gone. With VAGUS_ANY_SOURCE
 * it comes once for each lost rank, which `status` names, and always when no other is left. */
int vagus_recv(struct vagus_group *group, void *data, size_t count, enum vagus_type type,
               int source, int tag, double timeout, struct vagus_status *status);

/* Waits for a message as vagus_recv does, and leaves it there. */
int vagus_probe(struct vagus_group *group, int source, int tag, double timeout,
                struct vagus_status *status);

/* These return at once. `data` belongs to the library until the request has ended. */
struct vagus_request *vagus_isend(struct vagus_group *group, const void *data, size_t count,
                                  enum vagus_type type, int destination, int tag);
struct vagus_request *vagus_irecv(struct vagus_group *group, void *data, size_t count,
                                  enum vagus_type type, int source, int tag);

/* Ends and frees the request, except after ETIMEDOUT. */
int vagus_wait(struct vagus_request *request, double timeout, struct vagus_status *status);

/* Returns the index of a request for which vagus_wait would not block. Skips NULL entries. */
int vagus_wait_any(struct vagus_request *const *requests, int count, double timeout);

/* Frees a request. Returns 1 if it was withdrawn, and 0 if it was too late: the message has been
 * received, or will be sent whole. */
int vagus_cancel(struct vagus_request *request);

/* ---- Groups ----
 * Messages in one group never meet those of another. Every living member of `group` must make the
 * same call; all get the same answer. */

struct vagus_group *vagus_group_dup(struct vagus_group *group);

/* One group for each colour, with ranks in the order of `key`, then of `group`. */
struct vagus_group *vagus_group_split(struct vagus_group *group, int colour, int key);

/* The members that are still there, in order. This alone works on a broken group. */
struct vagus_group *vagus_group_shrink(struct vagus_group *group);

/* Starts `count` more ranks and returns a group of the callers followed by those that came up,
 * which get the same group from vagus_init. `argv` ends with NULL; NULL stands for the job's own
 * command. A NULL `node` picks the best. Only rank 0's arguments count. */
struct vagus_group *vagus_spawn(struct vagus_group *group, int count, const char *const *argv,
                                const char *node);

/* Whether vagus_spawn started this rank. */
int vagus_was_spawned(const struct vagus_group *group);

/* Limits each vagus_send and each collective in this group. The default is VAGUS_FOREVER. A message
 * that had begun to leave when time ran out still arrives whole. */
void vagus_group_set_timeout(struct vagus_group *group, double timeout);

/* Accepts NULL. End the group's requests first. */
void vagus_group_free(struct vagus_group *group);

/* ---- Collectives ----
 * Every member makes the same calls in the same order. A lost member, or a collective that fails
 * on any rank, breaks the group: its collectives then fail everywhere with EHOSTDOWN, while
 * messages between living ranks go on. The collective under way may succeed on some ranks. */

enum vagus_operation {
    VAGUS_SUM = 0, /* integers wrap around, as in VAGUS_PRODUCT */
    VAGUS_PRODUCT = 1,
    VAGUS_MIN = 2,
    VAGUS_MAX = 3,
    VAGUS_BIT_AND = 4, /* the last three are for integers */
    VAGUS_BIT_OR = 5,
    VAGUS_BIT_XOR = 6
};

int vagus_barrier(struct vagus_group *group);
int vagus_broadcast(struct vagus_group *group, void *data, size_t count, enum vagus_type type,
                    int root);

/* `all` holds the ranks' parts end to end, and is used at the root only. */
int vagus_scatter(struct vagus_group *group, const void *all, void *part, size_t count,
                  enum vagus_type type, int root);
int vagus_gather(struct vagus_group *group, const void *part, void *all, size_t count,
                 enum vagus_type type, int root);

/* Rank i has counts[i] items. Every rank passes the same counts. */
int vagus_scatterv(struct vagus_group *group, const void *all, void *part, const size_t *counts,
                   enum vagus_type type, int root);
int vagus_gatherv(struct vagus_group *group, const void *part, void *all, const size_t *counts,
                  enum vagus_type type, int root);

/* `input` and `result` may be the same. The order of operations depends only on the group's size
 * and the root, and vagus_allreduce gives every rank the same bits. */
int vagus_reduce(struct vagus_group *group, const void *input, void *result, size_t count,
                 enum vagus_type type, enum vagus_operation operation, int root);
int vagus_allreduce(struct vagus_group *group, const void *input, void *result, size_t count,
                    enum vagus_type type, enum vagus_operation operation);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
