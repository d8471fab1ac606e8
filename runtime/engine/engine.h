/* A rank's state, all of which belongs to the thread that calls the library.
 *
 * Messages are eager: a sender writes at once, and a rank that waits for anything reads all its
 * connections, keeping what no receive has asked for. So two sends cannot block each other.
 *
 * A *line* is the connection to one peer. The *keeper* is the library's own thread, which sets up
 * lines and talks to the *coordinator*, the process that decides who is in the job. */
#pragma once

#include "base/array.h"
#include "control/client/connection.h"
#include "control/ranks/protocol.h"
#include "engine/envelope.h"
#include "keeper/keeper.h"

/* A message that arrived before a receive asked for it. It is in both the engine's inbox and its
 * sender's. */
struct message {
    struct message *prev, *next;
    struct message *peer_prev, *peer_next;
    struct envelope envelope;
    uint8_t data[];
};

/* A send or a receive. The caller fills in the first two fields and zeroes the rest. */
struct transfer {
    struct envelope envelope; /* when a receive ends, this describes what it got */
    uint8_t *data;

    struct transfer *prev, *next;
    enum { TRANSFER_WAITING, TRANSFER_MOVING, TRANSFER_ENDED } stage;
    int failure; /* an errno */
    bool sending;
    struct peer *source; /* of a receive that is moving */
    size_t sent;         /* bytes so far, including the header */
    bool orphan;         /* a copy that no caller waits for; the engine frees it */
    uint8_t *swapped;    /* on a big-endian machine, the items in the wire's order */
};

enum fate {
    FATE_ALIVE,
    FATE_LEFT,
    FATE_LOST,
    FATE_UNREACHABLE, /* no connection, and no coordinator left to arrange one */
};

struct peer {
    uint32_t member;
    char *node;
    enum fate fate;
    char why[96];

    enum { LINE_NONE, LINE_ASKED, LINE_OPEN, LINE_CLOSED } line;
    int socket;
    bool awaits_room; /* the poller reports when the socket is writable */

    /* To a peer on this machine the bytes go through a ring in shared memory. The socket then only
     * wakes whichever end sleeps, and closes when the peer dies. */
    struct ring *ring;
    struct peer *ring_prev, *ring_next;

    struct transfer *outbox;
    struct message *inbox;

    /* The message that is coming in. Its body goes to `receive`, or else to `message`. */
    struct arrival {
        uint8_t header[HEADER_SIZE];
        size_t header_size;
        struct envelope envelope;
        struct transfer *receive;
        struct message *message;
        uint8_t *body;
        size_t received;
    } arrival;
};

struct vagus_group {
    struct vagus_group *prev, *next;
    struct engine *engine;
    uint32_t context;
    enum group_origin origin;
    int rank, size;
    double timeout;
    bool broken;
    enum { HALVING_UNKNOWN, HALVING_ON, HALVING_OFF } halving; /* see calls/allreduce.c */
    int gone;                                                  /* members that are not alive */
    int unreported; /* lost members that no VAGUS_ANY_SOURCE receive has reported yet */
    struct group_member {
        struct peer *peer;
        bool reported;
    } members[];
};

struct engine {
    struct keeper *keeper;
    struct connection to_keeper;
    int poller;
    uint32_t self;
    bool cut_off; /* from the coordinator, for the reason in `trouble` */
    bool leaving;
    struct error trouble;

    ARRAY(struct peer *) peers; /* indexed by member; NULL until that member is first mentioned */
    size_t open_lines, ring_lines;
    struct peer *ring_peers;    /* those whose open line has a ring */
    struct vagus_group *groups; /* that of vagus_init first */
    struct transfer *receives;
    struct message *inbox;

    /* The coordinator's answer to JOIN or FORM: a group, or an errno and `trouble`. */
    struct vagus_group *formed;
    int refusal;

    /* Two logs that farms read: the u32 of each member that is gone, and the answers to RECRUIT. */
    struct pack departures, recruits;

    /* See progress.c. */
    double next_inspection; /* of the lines, for peers that have gone silent */
    double next_socket_poll;
    double next_yield;
    unsigned yields_on_trial; /* after a long one: so many more must be short */
    unsigned turns;
    unsigned poll_pause, poll_skips;
    bool in_event_loop; /* the program may sleep on `poller` between any two calls */

    uint8_t staging[64 << 10];
};

/* This thread's message for vagus_last_error. */
struct error *last_error(void);

/* ---- engine.c ---- */

struct engine *engine_create(struct keeper_settings settings, struct error *error);
void engine_destroy(struct engine *engine);

/* Finds the peer, or creates it. Returns NULL for lack of memory. */
struct peer *engine_peer(struct engine *engine, uint32_t member);

/* To send a frame to the keeper or the coordinator, call engine_begin, pack its fields, and call
 * engine_end. engine_tell does all three for a frame of one number. */
struct pack *engine_begin(struct engine *engine, uint16_t type);
void engine_end(struct engine *engine);
void engine_tell(struct engine *engine, uint16_t type, uint32_t number);

/* Waits for the answer to a JOIN or FORM. */
struct vagus_group *engine_await_group(struct engine *engine, struct error *error);

/* ---- membership.c ---- */

void membership_read(struct engine *engine);
void membership_note_gone(struct engine *engine, struct peer *peer, enum fate fate,
                          const char *why);

/* Returns -1 if the member is not in the group. */
int group_rank_of(const struct vagus_group *group, uint32_t member);
void group_discard(struct vagus_group *group);

/* ---- line.c: the connection to one peer ---- */

/* Takes over the socket, and the memory for a ring unless that is -1. */
void line_open(struct engine *engine, struct peer *peer, int socket, int memory);
void line_close(struct engine *engine, struct peer *peer);

/* Closes a connection that has failed, and has the coordinator judge who is lost. */
void line_break(struct engine *engine, struct peer *peer);

/* Whether the peer's machine has stopped acknowledging what is sent. */
bool line_is_silent(const struct peer *peer);

/* Both return whether anything happened. */
bool line_read(struct engine *engine, struct peer *peer);
bool line_write(struct engine *engine, struct peer *peer);

/* Reads and writes after the poller has reported these events of the peer's socket. */
void line_serve(struct engine *engine, struct peer *peer, uint32_t events);

/* Sets whether the poller reports that the socket is writable. Serving the line resets it. */
void line_await_room(struct engine *engine, struct peer *peer, bool awaits_room);

/* ---- transfer.c ---- */

void transfer_send(struct engine *engine, struct transfer *send);
void transfer_receive(struct engine *engine, struct transfer *receive);

/* Sends without waiting. Whatever cannot be written at once is copied, and written later. */
void transfer_post(struct engine *engine, struct envelope envelope, const void *data);

/* Makes the engine let go of an unfinished transfer. False if the message will be sent anyway. */
bool transfer_withdraw(struct engine *engine, struct transfer *transfer);

void transfer_end_send(struct peer *peer, struct transfer *send, int failure);

/* inbox_find returns the oldest message that matches. After inbox_remove the caller frees it. */
struct message *inbox_find(const struct engine *engine, const struct envelope *wanted);
void inbox_remove(struct engine *engine, struct message *message);

/* line.c calls arrival_begin when a header has come, to find a place for the body; it fails for
 * lack of memory. arrival_finish delivers a complete message, and arrival_abandon drops a partial
 * one. */
int arrival_begin(struct engine *engine, struct arrival *arrival, struct peer *source);
void arrival_finish(struct engine *engine, struct arrival *arrival);
void arrival_abandon(struct engine *engine, struct arrival *arrival);

/* ---- progress.c ---- */

/* A negative timeout gives a deadline that never comes. */
double deadline_after(double timeout);

/* Moves messages and takes in news until something has happened or the deadline has come, and
 * returns false if it has come. `likely` is the peer whose message is awaited, or NULL. */
bool engine_progress(struct engine *engine, struct peer *likely, double deadline);

/* Returns the poller, which from now on is readable whenever there is something to do. */
int engine_descriptor(struct engine *engine);
