/* The frames between a worker and the dispatcher, inside TLS. Fields are listed in the order in
 * which they are packed, and unknown types are ignored.
 *
 * An *attempt* is one run of a task, with an id that is never used again. The worker keeps it,
 * with its output, from START until RELEASE, across connections. A job is known by its token. */
#pragma once

#include "control/job/outcome.h"
#include "control/job/spec.h"

enum { WIRE_VERSION = 1, WIRE_DEFAULT_PORT = 8655 };

/* Each end pings once a second. Bulk data waits while a link has this much unsent. */
enum { WIRE_CHUNK = 64 << 10, WIRE_BACKLOG = 256 << 10 };

enum wire_frame {
    /* ---- From the worker ---- */

    /* wire_hello, then u32 count, then for each attempt that it holds: u64 job token, wire_start,
     * wire_started. Answered by WELCOME or REFUSED, then RESUME or RELEASE for each attempt. */
    WIRE_HELLO = 1,
    WIRE_GOODBYE = 2,    /* it is stopping; its attempts will not finish */
    WIRE_STARTED = 3,    /* wire_started */
    WIRE_RETURNED = 4,   /* u64 attempt: waited too long for a slot, and is dropped unstarted */
    WIRE_FINISHED = 5,   /* wire_finished; the output follows, or came before in a live job */
    WIRE_OUTPUT = 6,     /* u64 attempt, u8 stream, bytes: the next part */
    WIRE_UNFIT = 7,      /* u64 token, string why: the job's attempts are dropped unstarted */
    WIRE_WANT_STAGE = 8, /* u64 token */
    WIRE_DATAGRAM = 9,   /* bytes: from the node's gmond */
    WIRE_OPEN = 10,      /* u32 tunnel, string user: a client of the worker's control socket */
    WIRE_READY = 11,     /* u64 token: it can run that job */

    /* ---- From the dispatcher ---- */

    WIRE_WELCOME = 32, /* string cluster, string metrics channel */
    WIRE_REFUSED = 33, /* u8 whether to try again, string why */
    WIRE_JOB = 34,     /* u64 token, u64 id, string user, u64 output quota, bytes job_spec */
    WIRE_FORGET = 35,  /* u64 token: no more STARTs for this job */
    WIRE_STAGE = 36,   /* u64 token, bytes: the next part of the staged files */
    WIRE_START = 37,   /* u64 token, wire_start. It waits, in order, until its slots are free */
    WIRE_ABORT = 38,   /* u64 attempt: end it and report that */
    WIRE_SIGNAL = 39,  /* u64 attempt, u32 signal */
    WIRE_RESUME = 40,  /* u64 attempt, u64 and u64 bytes of its two streams that need not be sent */
    WIRE_RELEASE = 41, /* u64 attempt: its result is safe, or unwanted. End it and forget it */
    WIRE_FORWARD = 42, /* send DATAGRAMs from now on, since the head hears none */

    /* ---- Both ways ---- */

    WIRE_PING = 64,
    WIRE_TUNNEL_DATA = 65,   /* u32 tunnel, bytes */
    WIRE_TUNNEL_CREDIT = 66, /* u32 tunnel, u32 bytes that have been passed on */
    WIRE_TUNNEL_CLOSE = 67,  /* u32 tunnel */
};

enum {
    WIRE_MAX_SLOTS = 4096,
    WIRE_MAX_RESOURCES = 16,
    WIRE_MAX_RESOURCE_COUNT = 1024,
    WIRE_RESOURCE_NAME_SIZE = 32,
};

/* After unpacking, strings point into the frame. */
struct wire_hello {
    uint32_t version;
    bool probe;        /* it wants only the WELCOME */
    uint64_t instance; /* random: another one means that the worker was restarted */
    uint32_t slots;
    double cores;
    uint64_t memory;
    bool memory_enforced;
    const char *user; /* whose tasks it runs; "" for anyone's */
    bool runs_root;
    const char *address;
    const char *network;
    const char *machine;
    struct string_list resources; /* NAME=COUNT */
    double clock;
};

struct wire_start {
    uint64_t attempt;
    uint32_t index;
    uint32_t number;
    uint32_t cpus; /* may be 0 */
    bool ahead;    /* sent before a slot is free, so it may be RETURNED */
    struct string_list arguments;
    const char *command;          /* shell code in place of the job's, unless "" */
    struct string_list variables; /* NAME=VALUE, over the job's */
};

struct wire_started {
    uint64_t attempt;
    uint32_t pid;
    double age; /* seconds since it started, so that the node's clock does not matter */
};

struct wire_finished {
    uint64_t attempt;
    enum task_outcome outcome;
    uint32_t code;
    double seconds;
    double cpu_seconds;
    uint64_t sizes[2]; /* by control_stream */
};

void wire_pack_hello(struct pack *out, const struct wire_hello *hello);
void wire_pack_start(struct pack *out, const struct wire_start *start);
void wire_pack_started(struct pack *out, const struct wire_started *started);
void wire_pack_finished(struct pack *out, const struct wire_finished *finished);

/* Values that are out of range fail `in`. */
struct wire_hello wire_unpack_hello(struct unpack *in);
struct wire_start wire_unpack_start(struct unpack *in);
struct wire_started wire_unpack_started(struct unpack *in);
struct wire_finished wire_unpack_finished(struct unpack *in);

/* Reads NAME=COUNT. The name has to be fit for an environment variable. */
int wire_parse_resource(const char *entry, char name[WIRE_RESOURCE_NAME_SIZE], unsigned *count,
                        struct error *error);

/* Sends a frame whose one field is an attempt or a token. */
struct link;
void wire_send_id(struct link *link, enum wire_frame type, uint64_t id);

/* Random, and not 0. */
uint64_t wire_random_id(void);
