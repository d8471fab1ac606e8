/* How much CPU a task wants, as opposed to how much it got. */
#pragma once

/* Over some stretch of a task's life. The last two are summed over its threads. */
struct cpu_use {
    double seconds;
    double running, waiting; /* on a CPU; runnable without one */
};

/* The cores that it would keep busy if it never had to wait for one. */
double demand_cores(struct cpu_use use);

/* How long that period would have taken without any waiting for a CPU. */
double demand_seconds(struct cpu_use use);

/* The slots for a task that wants `cores`, where a slot stands for `slot_cores`: a part of one for
 * a task that mostly waits, and otherwise a whole number. */
double demand_slots(double cores, double slot_cores);
