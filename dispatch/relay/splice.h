/* Passes bytes both ways between two sockets, until both have ended. */
#pragma once

struct event_base;

/* Takes over the sockets. Unless it fails, `ended` is called once, from the loop. */
int splice_start(struct event_base *base, int first, int second, void (*ended)(void *context),
                 void *context);
