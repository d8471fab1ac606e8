/* The constants and limits of the link between a worker and the dispatcher. vagus.proto has its
 * messages. */
#pragma once

#include "control/job/outcome.h"
#include "control/job/spec.h"

enum { WIRE_VERSION = 2, WIRE_DEFAULT_PORT = 8655 };

/* Bulk data goes in chunks, and waits while a link has this much unsent. */
enum { WIRE_CHUNK = 64 << 10, WIRE_BACKLOG = 256 << 10 };

enum {
    WIRE_MAX_SLOTS = 4096,
    WIRE_MAX_RESOURCES = 16,
    WIRE_MAX_RESOURCE_COUNT = 1024,
    WIRE_MAX_WATCHED_GPUS = 64, /* the bits of a word */
    WIRE_RESOURCE_NAME_SIZE = 32,
};

/* Whether the message is there, and its numbers are ones that arithmetic can trust. */
bool wire_info_is_sound(const Pb__NodeInfo *info);
bool wire_started_is_sound(const Pb__Started *started);
bool wire_use_is_sound(const Pb__Use *use); /* or absent */
bool wire_running_is_sound(const Pb__Running *running);
bool wire_finished_is_sound(const Pb__Finished *finished);

/* Reads NAME=COUNT. The name has to be fit for an environment variable. */
int wire_parse_resource(const char *entry, char name[WIRE_RESOURCE_NAME_SIZE], unsigned *count,
                        struct error *error);

/* Random, and not 0. */
uint64_t wire_random_id(void);
