/* What a rank says first on the head's port, to be joined to another by the relay.
 *
 * Two ranks of a job who give the same name are joined. The relay then sends each the byte
 * GREETING_JOINED, and from there on passes their bytes, which are TLS under the job's secret. */
#pragma once

#include "control/key.h"

/* No TLS record begins with its first byte. */
#define GREETING_MAGIC "VRL1"

enum { GREETING_NAME_SIZE = 44, GREETING_JOINED = 1 };

/* It is all bytes, so unlike machines read it alike. */
struct greeting {
    char magic[4];
    uint8_t job[8]; /* big-endian */
    char name[GREETING_NAME_SIZE];
    uint8_t proof[KEY_SIZE]; /* of the name, under the job's secret */
};

struct greeting greeting_make(uint64_t job, const struct key *secret, const char *name);
uint64_t greeting_job(const struct greeting *greeting);
bool greeting_is_sound(const struct greeting *greeting, const struct key *secret);
