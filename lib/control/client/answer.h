/* The answer to a query, which may come in several frames. */
#pragma once

#include <jansson.h>

#include "control/message.h"

/* Adds the frame's part of the answer, if it has one, to `text`. Returns 1 once that is whole, 0 if
 * more is to come, or -1 with the dispatcher's error or refusal. */
int answer_gather(struct pack *text, const Pb__Frame *frame, struct error *error);

json_t *answer_parse(const struct pack *text, struct error *error);
