/* Tells the head of each attempt's start, use, output and end, as far as the link has room. */
#pragma once

#include "worker/attempt.h"

struct reports *reports_create(struct worker *worker);
void reports_destroy(struct reports *reports);

/* Sends what is due. Call it when the link has drained. */
void reports_send(struct reports *reports);

/* Call these when the attempt has something new. With `hurry` the head waits for the slot. */
void report_start(struct attempt *attempt);
void report_output(struct attempt *attempt, int stream);
void report_use(struct attempt *attempt);
void report_end(struct attempt *attempt, bool hurry);

/* Makes sure now that the head counts the attempt as started, however full the link is. */
void report_start_now(struct attempt *attempt);

/* Gives up the output that has not been sent. */
void report_cut_output(struct attempt *attempt);

/* The `loaded` handler of its captures, whose context is the attempt. */
void report_take_loaded(void *context, const uint8_t *bytes, size_t size);

/* Nothing is sent between these two. */
void report_suspend(struct attempt *attempt);
void report_resume(struct attempt *attempt, const Pb__Resume *resume);

/* Before the attempt is freed. */
void report_forget(struct attempt *attempt);

/* For a Hello. NULL for lack of memory. */
Pb__Held *report_describe_held(const struct attempt *attempt, struct arena *arena);
