/* The frames on gmetad's local socket, which the dispatcher and `vagus` use.
 * Fields are listed in the order in which they are packed. Unknown types are ignored. */
#pragma once

/* Unless it is told otherwise, gmetad keeps its socket with its journal, below its RRDs' root. */
#define STREAM_DEFAULT_RRD_ROOT "/var/lib/ganglia/rrds"
#define STREAM_JOURNAL_FOLDER ".vagus-journal"

/* A name to follow in place of a metric, to get hosts' heartbeats. The value is the seconds between
 * them. */
#define STREAM_HEARTBEAT "heartbeat"

enum stream_frame {
    /* To gmetad. u32 count, then that many strings: the metrics to follow, in place of any earlier
     * list. One may be a selector with labels or an aggregation, which then gives rates for
     * counters. Optionally string cluster, which may be empty. gmetad answers with their current
     * values on every host that is up, then with each value as it arrives. If `cluster` is there,
     * it also sends NaN for those that a host lacks, at first and whenever the host comes up.
     *
     * Where several clusters have a host of one name, only one host is sent: that of `cluster`;
     * else one that is up, by preference of the first cluster that gmetad listens to. */
    STREAM_FOLLOW = 1,

    /* From gmetad. string host, string metric, double value (NaN if it is no number, is stale or
     * has expired), double age in seconds. */
    STREAM_VALUE = 2,

    /* To gmetad. string sender's address, bytes datagram: to be taken as if it had been heard in
     * the cluster of STREAM_FOLLOW, or if gmetad has no such cluster, on its first channel. */
    STREAM_DATAGRAM = 3,

    /* To gmetad: bring the RRDs up to date. No fields. */
    STREAM_FLUSH = 4,

    /* From gmetad, when a FLUSH, a FORGET or an ASK is done. string error, empty on success; then
     * for an ASK, string answer, in JSON. */
    STREAM_DONE = 5,

    /* To gmetad. string host, string its cluster, or empty for any: drop it with its metrics. */
    STREAM_FORGET = 6,

    /* To gmetad. string request, in JSON: see docs/protocols.md. */
    STREAM_ASK = 7,

    /* To gmetad, at first and at each change. A string list: the name and the reason of each node
     * that is drained. It also asks for STREAM_DRAIN. */
    STREAM_DRAINED = 8,

    /* From gmetad, at first and at each change. u32 and double: how many nodes alerts may hold
     * drained, and what share of all; the larger counts. Then a string list: a host and the name of
     * an alert, for each alert that drains, the oldest first. */
    STREAM_DRAIN = 9,
};
