/* What workers say of their attempts, and the output that they send. */
#pragma once

#include "dispatcher/node.h"

/* The frames WIRE_STARTED, _RETURNED, _FINISHED and _OUTPUT. */
void reports_take_frame(struct node *node, uint16_t type, struct unpack *body);
