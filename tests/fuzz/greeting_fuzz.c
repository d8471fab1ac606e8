/* What a caller says first to the relay. Only what a holder of the job's secret made may pass. */
#include <stdlib.h>
#include <string.h>

#include "control/ranks/greeting.h"
#include "fuzz/fuzz.h"

/* The samples were made under this secret, and have these names. */
static const struct key SECRET = {.secret = "the secret of the samples' job"};

static bool has_a_signed_name(const struct greeting *greeting)
{
    return strncmp(greeting->name, "ranks-0-1", sizeof greeting->name) == 0 ||
           strncmp(greeting->name, "tunnel-65535-65534-4294967295-as-long-as-it",
                   sizeof greeting->name) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct greeting greeting;

    if (size < sizeof greeting)
        return 0;
    memcpy(&greeting, data, sizeof greeting);
    if (greeting_is_sound(&greeting, &SECRET) && !has_a_signed_name(&greeting))
        abort();

    /* The name need not end in a NUL. */
    struct greeting own = greeting_make(greeting_job(&greeting), &SECRET, greeting.name);
    if (!greeting_is_sound(&own, &SECRET) || greeting_is_sound(&own, &(struct key){0}) ||
        memcmp(own.job, greeting.job, sizeof own.job) != 0)
        abort();
    return 0;
}
