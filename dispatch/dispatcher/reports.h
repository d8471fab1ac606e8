/* What workers say of their attempts, and the output that they send. */
#pragma once

#include "dispatcher/node.h"

/* The frames WIRE_STARTED, _RETURNED, _FINISHED and _OUTPUT. */
int reports_take_frame(struct node *node, const Pb__Frame *frame);
