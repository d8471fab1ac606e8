/* The frames on the control socket, between a client and the dispatcher. A worker's socket leads
 * to the same place. The socket's peer credentials name the user.
 *
 * Fields are listed in the order in which they are packed. docs/protocols.md has the JSON of the
 * queries. A connection has at most one job, from SUBMIT or ATTACH, and a client need not wait for
 * an answer before it sends on.
 *
 * A task has an *index*, its place in the job from 0, and a *number*, which users see. */
#pragma once

#include <stdint.h>

enum control_frame {
    /* ---- To the dispatcher ---- */

    /* u32 id, bytes JSON {"op": ...}. Answered by ANSWER. */
    CONTROL_QUERY = 1,

    /* bytes packed job_spec. Answered by ACCEPTED, once any staged files have come, or REFUSED. */
    CONTROL_SUBMIT = 2,

    /* bytes: the next part of the staged files, laid end to end. All come before any TASKS. */
    CONTROL_STAGE = 3,

    /* u32 index of the first, u32 count, then for each: u32 number, bytes arguments (a
     * string_list). Tasks that the job has already are skipped, so they may be sent again. */
    CONTROL_TASKS = 4,

    /* No fields: there are no more tasks. If the client leaves without this, and does not come
     * back within a minute, the job runs what it has and then counts as failed. */
    CONTROL_CLOSE_INPUT = 5,

    /* u64 job. Answered by ACCEPTED or REFUSED. */
    CONTROL_ATTACH = 6,

    /* Asks for the job's results and output so far and to come, with PROGRESS and NOTICE, until
     * ENDED. u32 control_watch flags; u32 number of the one task wanted, or CONTROL_NONE. Then,
     * for a client that has reconnected: bytes bitmap of the indices whose results it has (index i
     * is bit i % 8 of byte i / 8); u32 index of the result to send first, whose output it has in
     * part, or CONTROL_NONE. Live output starts over, and its offsets tell what is new. */
    CONTROL_WATCH = 7,

    /* No fields: cancels the job. ENDED follows when its tasks are gone. */
    CONTROL_CANCEL = 8,

    /* string $VAGUS_TICKET. Sent first, on $VAGUS_SOCKET, by a task: the connection then acts for
     * that task and its job. There is no answer but REFUSED. */
    CONTROL_TICKET = 9,

    /* ---- From the dispatcher ---- */

    /* u32 id, u32 errno (0 on success), string message, bytes JSON. */
    CONTROL_ANSWER = 64,

    /* u64 job, u32 tasks that it has, u8 whether its input is closed, bytes packed job_spec (after
     * ATTACH only, without the environment). The job is safe only after STORED. */
    CONTROL_ACCEPTED = 65,

    /* u32 errno, string message. The dispatcher then closes the connection. */
    CONTROL_REFUSED = 66,

    /* u32 tasks, u8 input closed: the job and this much of its input will survive a power loss.
     * Until then a client keeps the input, to SUBMIT and send again after it reconnects. */
    CONTROL_STORED = 67,

    /* A task's one result. u32 index, u32 number, bytes arguments, string node, double start (since
     * the epoch), double seconds, u8 task_outcome, u32 code, u32 attempts, u64 size of its output,
     * u64 size of its error output. OUTPUT frames with exactly those bytes follow at once, output
     * first. In a JOB_LIVE job the sizes are 0, and the output has come before. Tasks that a
     * cancel or a halt kept from starting have no result. */
    CONTROL_RESULT = 68,

    /* u32 index, u32 number, string node, u64 attempt (unique; a task that runs again gets a new
     * one), u8 control_stream, u64 offset in that stream of that attempt, bytes data. */
    CONTROL_OUTPUT = 69,

    /* A few times a second while it changes. u32 tasks, u32 running, u32 succeeded, u32 failed,
     * u8 input closed, double seconds left (NaN if unknown). */
    CONTROL_PROGRESS = 70,

    /* string: a sentence for the user, such as that a node lacks the folder. */
    CONTROL_NOTICE = 71,

    /* u8 job_state, u32 succeeded, u32 failed, u32 never run, string why (may be empty). */
    CONTROL_ENDED = 72,

    /* Types 256 to 511 belong to groups of ranks. */
};

enum control_watch {
    WATCH_IN_ORDER = 1 << 0,   /* results by index, not as they come */
    WATCH_NO_OUTPUT = 1 << 1,  /* results with their sizes, and no OUTPUT */
    WATCH_NO_RESULTS = 1 << 2, /* neither: for one who only waits */
    WATCH_SO_FAR = 1 << 3,     /* ENDED, with the present state, follows what there is now */
};

enum control_stream { STREAM_OUTPUT = 0, STREAM_ERRORS = 1 };

#define CONTROL_NONE UINT32_MAX
