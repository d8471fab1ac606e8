#include "control/ranks/greeting.h"

#include <endian.h>
#include <nettle/memops.h>
#include <stdio.h>
#include <string.h>

#include "control/digest.h"

struct greeting greeting_make(uint64_t job, const struct key *secret, const char *name)
{
    struct greeting greeting = {0};
    char message[sizeof GREETING_MAGIC + GREETING_NAME_SIZE];

    job = htobe64(job);
    memcpy(greeting.magic, GREETING_MAGIC, sizeof greeting.magic);
    memcpy(greeting.job, &job, sizeof job);
    snprintf(greeting.name, sizeof greeting.name, "%.*s", GREETING_NAME_SIZE - 1, name);
    snprintf(message, sizeof message, GREETING_MAGIC " %s", greeting.name);
    digest_sign(secret->secret, KEY_SIZE, message, greeting.proof);
    return greeting;
}

uint64_t greeting_job(const struct greeting *greeting)
{
    uint64_t job;

    memcpy(&job, greeting->job, sizeof job);
    return be64toh(job);
}

bool greeting_is_sound(const struct greeting *greeting, const struct key *secret)
{
    struct greeting right = greeting_make(greeting_job(greeting), secret, greeting->name);

    return memeql_sec(&right, greeting, sizeof right);
}
