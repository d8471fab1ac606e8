/* The end of a network test that is measured against. */
#pragma once

#include "base/net/address.h"

/* Prints the port that it listens on, then answers probes until it is killed. */
int responder_run(struct address address, const char *secret, struct error *error);
