/* The worker: runs the dispatcher's tasks on this node. Each of its parts has a file, and they
 * reach each other through this struct.
 *
 *   head.c         the connection, and the frames that come over it
 *   dialer.c       the way to one of the heads
 *   closing.c      leaving for good, as when an allocation ends
 *   jobs.c         what the tasks of a job share: user, folder, environment, staged files
 *   preparation.c  makes a job ready, and tells the head whether it can run here
 *   attempts.c     the queue for slots, and each attempt until the head releases it
 *   reports.c      tells the head of their starts, output and ends
 *   wrapping.c     puts dispatch/wrapper before a task with files, input or a terminal
 *   process.c      one running task, from its start until its last descendant is gone
 *   ending.c       its limits, warnings, pauses and kills, and its outcome
 *   meter.c        samples what it uses
 *   gpu_watch.c    samples who uses the GPUs
 *   shortage.c     has a task give way when memory runs short
 *   lanes.c        each user's threads, for all that may hang
 *   clients.c      the control sockets, tunnelled to the dispatcher
 *   forwarder.c    gmond's datagrams, for a head that cannot hear them
 *   warden.c       a second process that ends the tasks if this one dies
 */
#pragma once

#include <limits.h>
#include <sys/resource.h>

#include "base/net/address.h"
#include "control/key.h"
#include "wire/users.h"
#include "wire/wire.h"
#include "worker/gpus.h"

struct worker_settings {
    const char *folder;
    struct pack heads; /* a string list of HOST:PORT */
    struct key key;    /* the node's; it holds the node's name */
    const char *enrol; /* with a token for a key: the name to ask for */
    bool any_name;
    bool is_of_head;
    uint8_t head_proof[KEY_SIZE];
    long long slots; /* -1 for the usable cores */
    struct pack resources, labels;
    int nice;
    double yield_seconds;                  /* or 0 */
    uint64_t most_memory, reserved_memory; /* the first may be 0 */
    struct gpus gpus;
    bool shares_gpus; /* with foreign processes */
    bool transient;
    double ends; /* since the epoch; or 0 */
    bool allow_root;
    bool probe;
    int datagram_socket; /* or -1 */
};

struct worker {
    const struct worker_settings *settings;
    uint64_t instance;
    unsigned slots;
    double cores;
    unsigned threads_per_core;
    uint64_t memory;                      /* that tasks may reserve */
    char user[USER_NAME_SIZE];            /* its own */
    char address[ADDRESS_TEXT_SIZE];      /* its own end of the connection */
    char head_address[ADDRESS_TEXT_SIZE]; /* the other end */
    char prefix[PATH_MAX];                /* of this installation */
    char scratch[PATH_MAX];               /* private to this run; every user can pass through it */
    struct rlimit descriptors;            /* as they were before the loop raised them */
    bool stopping;
    int exit_status;

    struct event_base *base;
    struct offload *offload;
    struct link *link;       /* NULL unless the head has admitted us */
    struct tunnels *tunnels; /* likewise */

    struct head *head;
    struct closing *closing;
    struct lanes *lanes;
    struct job *jobs;
    size_t unwritten; /* bytes of staged files that wait for the disk */
    unsigned samples; /* of tasks, that are under way */
    struct attempts *attempts;
    struct reports *reports;
    struct processes *processes;
    struct groups *groups;       /* NULL where cgroups are not delegated */
    struct gpu_watch *gpu_watch; /* NULL without GPUs */
    struct clients *clients;
    struct forwarder *forwarder;
    struct warden *warden;
};
