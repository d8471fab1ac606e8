/* Message passing between the ranks of a job, whose members may come and go.
 *
 * Start a program with `vagus launch -n N PROGRAM`, or by itself to use this machine's cores.
 *
 * Errors: a call that fails returns -1 or NULL, sets errno, and leaves a message for
 * vagus_last_error. The library never prints or takes a signal, and ends a process only for a
 * farm's time limit, or when a pool's leader has gone.
 *
 * Threads: a job's groups and requests belong to one thread at a time, which need not always be
 * the same. The library runs one thread of its own, with every signal blocked. Messages move only
 * during calls. A child made by fork must not use its parent's job. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct vagus_group;
struct vagus_request;

/* Of the library that the program runs with, such as "0.2.0". */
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

/* The neighbour of a rank at an edge. A send to it, or a receive or probe from it, succeeds at once
 * and moves nothing. The status has this source, VAGUS_ANY_TAG and a count of 0. */
enum { VAGUS_NULL_RANK = -2 };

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

/* vagus_send and then vagus_recv, within one timeout. The two buffers may overlap. If the send
 * fails, the receive is withdrawn: `status` names VAGUS_NULL_RANK unless a message had come. */
int vagus_sendrecv(struct vagus_group *group, const void *out, size_t out_count,
                   enum vagus_type out_type, int destination, int out_tag, void *in,
                   size_t in_count, enum vagus_type in_type, int source, int in_tag, double timeout,
                   struct vagus_status *status);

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

/* Frees each request that succeeds, and sets its entry to NULL. Skips NULL entries. It fails as
 * soon as one request does, with that one's error; those that failed or have not ended stay, for
 * vagus_wait or vagus_cancel. `statuses` is NULL, or is filled in for each one that has ended. */
int vagus_wait_all(struct vagus_request **requests, int count, double timeout,
                   struct vagus_status *statuses);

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

/* A gather to every rank. `part` may lie anywhere in `all`. */
int vagus_allgather(struct vagus_group *group, const void *part, void *all, size_t count,
                    enum vagus_type type);
int vagus_allgatherv(struct vagus_group *group, const void *part, void *all, const size_t *counts,
                     enum vagus_type type);

/* Part j of rank i's `out` becomes part i of rank j's `in`. Each part has `count` items, and they
 * lie end to end. `out` and `in` may be the same. */
int vagus_alltoall(struct vagus_group *group, const void *out, void *in, size_t count,
                   enum vagus_type type);

/* This rank sends out_counts[i] items to rank i, and gets in_counts[i] from it. `out` and `in` may
 * be the same if the counts are. */
int vagus_alltoallv(struct vagus_group *group, const void *out, const size_t *out_counts, void *in,
                    const size_t *in_counts, enum vagus_type type);

/* `input` and `result` may be the same. The order of operations depends only on the group's size
 * and the root, and vagus_allreduce gives every rank the same bits. */
int vagus_reduce(struct vagus_group *group, const void *input, void *result, size_t count,
                 enum vagus_type type, enum vagus_operation operation, int root);
int vagus_allreduce(struct vagus_group *group, const void *input, void *result, size_t count,
                    enum vagus_type type, enum vagus_operation operation);

/* VAGUS_MIN or VAGUS_MAX, with the location that came with each winning item. Among equal items the
 * lowest location wins, and a NaN beats every number. NULL `input_locations` stand for the caller's
 * rank. The inputs and the results may be the same. */
int vagus_reduce_located(struct vagus_group *group, const void *input,
                         const int64_t *input_locations, void *result, int64_t *result_locations,
                         size_t count, enum vagus_type type, enum vagus_operation operation,
                         int root);
int vagus_allreduce_located(struct vagus_group *group, const void *input,
                            const int64_t *input_locations, void *result, int64_t *result_locations,
                            size_t count, enum vagus_type type, enum vagus_operation operation);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
