#include "policy/reason.h"

#include <stdio.h>

static const struct {
    const char *words;
    bool shows_weight;
} clauses[] = {
    [POLICY_FIXED_SHARE] = {"it was part of that node's fixed share", true},
    [POLICY_ITS_TURN] = {"it was that node's turn in the weighted rotation", true},
    [POLICY_FIRST_FREE] = {"that node had the first free slot", false},
    [POLICY_FASTEST_FREE] = {"that node had the fastest free slot", true},
    [POLICY_AVOIDED_FAILURE] = {"it had failed on another node, and this one was free", true},
    [POLICY_SECOND_COPY] = {"its first copy was slow, and this node could finish sooner", true},
    [POLICY_NO_NODE] = {"no node that is up can take this job", false},
    [POLICY_NO_ROOM] = {"every node that can take it is full", false},
    [POLICY_QUEUED_ELSEWHERE] = {"it belongs to the share of a node that is full", false},
    [POLICY_FASTER_SOON] = {"faster nodes will finish it sooner than the best free one", true},
    [POLICY_ONLY_FAILED_NODE] = {"the only free node is the one on which it failed", false},
    [POLICY_NO_STRAGGLER] = {"a second copy would not finish sooner", false},
};

const char *policy_reason_text(struct policy_reason reason, char text[POLICY_REASON_TEXT_SIZE])
{
    if (reason.cause >= sizeof clauses / sizeof *clauses || !clauses[reason.cause].words)
        snprintf(text, POLICY_REASON_TEXT_SIZE, "no reason was recorded");
    else if (!clauses[reason.cause].shows_weight)
        snprintf(text, POLICY_REASON_TEXT_SIZE, "%s", clauses[reason.cause].words);
    else
        snprintf(text, POLICY_REASON_TEXT_SIZE, "%s (weight %.2f%s)", clauses[reason.cause].words,
                 reason.weight, reason.blind ? ", from its capacity: no fresh metrics" : "");
    return text;
}
