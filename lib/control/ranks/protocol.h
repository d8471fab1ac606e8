/* The frames between a rank and its job's coordinator, on a session of the control socket.
 *
 * A *member* is a rank's number in the whole job: the index of its task. A *context* names a
 * group. The *epoch* counts the changes of membership. Fields are listed as they are packed.
 *
 * From version 2 a rank *resumes* on a new session when it has lost one. Its frames from JOIN to
 * EXCUSE are counted, and so are the coordinator's to it but for MEMBER, GONE and HEARD. Each end
 * keeps what it has sent until the other has confirmed it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    RANK_PROTOCOL_VERSION = 1, /* without a cluster, a session is never lost */
    RANK_RESUMING_VERSION = 2,
    RANK_SECRET_SIZE = 32,
    RANKS_MOST_AT_ONCE = 1024,
    RANKS_MOST_EVER = 65536,
};

#define NO_MEMBER UINT32_MAX

enum rank_frame {
    /* ---- To the coordinator ---- */

    /* u32 version, string host and u16 port where it listens, u8 whether it wants encryption.
     * Answered by REFUSED, or by WELCOME, a MEMBER for each, and in time its first GROUP. */
    RANK_JOIN = 256,

    /* No fields. Its peers have all that it sent. Answered by its own GONE. */
    RANK_LEAVE = 257,

    /* u32 parent context, u8 form_kind, u32 colour, u32 key; and for a spawn u32 count, string
     * node, string command (shell code). Answered by GROUP or REFUSED. */
    RANK_FORM = 258,

    /* u32 context: this member has freed the group. */
    RANK_RELEASE = 259,

    /* u32 context: a collective has failed here. Every member gets BROKEN. */
    RANK_BREAK = 260,

    /* u32 member, to which the connection broke. If both stay alive, one is expelled. */
    RANK_SUSPECT = 261,

    /* u32 member, then bytes that it gets as FORWARDED. See runtime/keeper/session.h. */
    RANK_FORWARD = 262,

    /* u32 ticket, u32 context, string node, u8 whether it takes a slot: starts one more copy of the
     * job's command, which sees that group as the sender and itself. Answered by RECRUITED. */
    RANK_RECRUIT = 263,

    /* u32 member, which was lost, and whose work has gone to others. */
    RANK_EXCUSE = 264,

    /* u32 the frames that it had sent before those that it now sends again, u32 those that it has
     * received. It gets every MEMBER and GONE again, and what it has missed. */
    RANK_RESUME = 265,

    /* u32 the frames that it has received. */
    RANK_TAKEN = 266,

    /* These three are for the dispatcher's listings, and need no JOIN. */

    /* string policy, then u64 each: tasks submitted, running, succeeded, failed, run again. Then,
     * to the end, for each node: string its name, u64 tasks that it ran, double their seconds. */
    RANK_FARM_COUNTS = 300,

    /* u32 pid of the process that does this task's work. */
    RANK_SHOW_PROCESS = 301,

    /* u32 each: the MPI rank that this task ran, its enum task_outcome, and the code. */
    RANK_SHOW_ENDING = 302,

    /* ---- From the coordinator ---- */

    /* u32 own member, bytes the job's secret. */
    RANK_WELCOME = 384,

    /* u32 member, string node, string host, u16 port, u8 whether it wants encryption. */
    RANK_MEMBER = 385,

    /* u32 member, u32 epoch, u8 vagus_rank_state, string why. */
    RANK_GONE = 386,

    /* u32 context, u32 epoch, u8 group_origin, u32 size, then a u32 member for each rank. */
    RANK_GROUP = 387,

    /* u32 errno, string message. */
    RANK_REFUSED = 388,

    /* u32 context. */
    RANK_BROKEN = 389,

    /* u32 sender, then its bytes. */
    RANK_FORWARDED = 390,

    /* u32 ticket; u32 member, once it has joined, or NO_MEMBER if it never will. */
    RANK_RECRUITED = 391,

    /* u32 the frames that it has received, and will not forget. */
    RANK_HEARD = 392,
};

static inline bool rank_frame_is_counted(uint16_t type)
{
    return (type >= RANK_JOIN && type <= RANK_EXCUSE) || type == RANK_WELCOME ||
           (type >= RANK_GROUP && type <= RANK_RECRUITED);
}

enum form_kind { FORM_SPLIT = 0, FORM_SHRINK = 1, FORM_SPAWN = 2 };

/* How the receiver came to be in a group. */
enum group_origin { ORIGIN_LAUNCH = 0, ORIGIN_FORM = 1, ORIGIN_SPAWN = 2, ORIGIN_RECRUIT = 3 };

/* Lower contexts belong to no group. */
enum { CONTEXT_FAREWELL = 0, FIRST_GROUP_CONTEXT = 16 };

/* How a process learns that it is a rank. On a cluster the first is set to 1, and the task reaches
 * the coordinator with its ticket. Otherwise the second is DESCRIPTOR:INODE of an open socket. */
#define RANK_LAUNCHED_VARIABLE "VAGUS_LAUNCHED"
#define RANK_SOCKET_VARIABLE "VAGUS_RANK_SOCKET"

/* Set to 1, it stands for the flag of the same name. */
#define RANK_ENCRYPT_VARIABLE "VAGUS_ENCRYPT"
