/* The JSON queries of docs/protocols.md. */
#pragma once

#include "dispatcher/session.h"

/* A CONTROL_QUERY. One that changes something is answered once the change is durable. */
void query_answer(struct session *session, const Pb__Query *message);
