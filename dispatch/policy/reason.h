/* Why a task went where it did, or why it waits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These numbers are stored: add at the end. */
enum policy_cause {
    /* It was placed. */
    POLICY_FIXED_SHARE = 1,
    POLICY_ITS_TURN = 2,
    POLICY_FIRST_FREE = 3,
    POLICY_FASTEST_FREE = 4,
    POLICY_AVOIDED_FAILURE = 5,
    POLICY_SECOND_COPY = 6,

    /* It waits. */
    POLICY_NO_NODE = 7,
    POLICY_NO_ROOM = 8,
    POLICY_QUEUED_ELSEWHERE = 9,
    POLICY_FASTER_SOON = 10,
    POLICY_ONLY_FAILED_NODE = 11,
    POLICY_NO_STRAGGLER = 12,
};

struct policy_reason {
    float weight;  /* of the node that was taken or passed over */
    uint8_t cause; /* enum policy_cause */
    bool blind;    /* the policy wanted metrics, and the node had no fresh ones */
};

enum { POLICY_REASON_TEXT_SIZE = 256 };

/* A clause to follow "ran on NODE: " or "waits: ". Returns `text`. */
const char *policy_reason_text(struct policy_reason reason, char text[POLICY_REASON_TEXT_SIZE]);
