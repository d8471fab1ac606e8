/* The connection to the dispatcher, made again whenever it is lost. */
#pragma once

#include "worker/worker.h"

/* Starts to dial. If the head refuses the first contact, or a probe ends, this sets the worker's
 * exit status and breaks the loop. */
struct head *head_create(struct worker *worker, struct error *error);

/* Sends what follows up on the Hello, if that has been sent. Accepts a NULL head. */
void head_tell(struct head *head, const void *message);

/* Sends what is left to report and says goodbye, running the loop for a moment. */
void head_take_leave(struct head *head);
void head_destroy(struct head *head);
