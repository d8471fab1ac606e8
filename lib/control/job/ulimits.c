#include "control/job/ulimits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/string_list.h"

/* The names are those of prlimit(1), since the numbers differ between architectures. */
static const struct {
    const char *name;
    int resource;
} TRAVELLING[] = {{"as", RLIMIT_AS},       {"core", RLIMIT_CORE},   {"cpu", RLIMIT_CPU},
                  {"data", RLIMIT_DATA},   {"fsize", RLIMIT_FSIZE}, {"nofile", RLIMIT_NOFILE},
                  {"nproc", RLIMIT_NPROC}, {"rss", RLIMIT_RSS},     {"stack", RLIMIT_STACK}};

enum { TRAVELLING_COUNT = sizeof TRAVELLING / sizeof *TRAVELLING };

void ulimits_describe(struct pack *environment)
{
    pack_format(environment, ULIMITS_VARIABLE "=");
    for (size_t i = 0; i < TRAVELLING_COUNT && !environment->failed; i++) {
        struct rlimit own = {RLIM_INFINITY, RLIM_INFINITY};

        getrlimit(TRAVELLING[i].resource, &own);
        environment->size--;
        pack_format(environment, own.rlim_cur == RLIM_INFINITY ? "%s%s=unlimited" : "%s%s=%ju",
                    i > 0 ? "," : "", TRAVELLING[i].name, (uintmax_t)own.rlim_cur);
    }
}

static rlim_t wanted_in(const char *value, const char *name, rlim_t otherwise)
{
    size_t length = strlen(name);

    for (const char *entry = value; entry; entry = strchr(entry, ',')) {
        entry += *entry == ',';
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry[length + 1] == 'u' ? RLIM_INFINITY
                                            : strtoull(entry + length + 1, NULL, 10);
    }
    return otherwise;
}

static void aim_for(struct ulimits *changes, int resource, struct rlimit own, rlim_t wanted)
{
    wanted = MIN(wanted, own.rlim_max);
    if (wanted != own.rlim_cur)
        changes->items[changes->count++] = (struct ulimit){resource, {wanted, own.rlim_max}};
}

void ulimits_adapt(const char *value, rlim_t descriptors, struct ulimits *changes)
{
    struct rlimit own;

    changes->count = 0;
    for (size_t i = 0; i < TRAVELLING_COUNT; i++) {
        int resource = TRAVELLING[i].resource;

        if (getrlimit(resource, &own) == 0)
            aim_for(changes, resource, own,
                    wanted_in(value, TRAVELLING[i].name,
                              resource == RLIMIT_NOFILE ? descriptors : own.rlim_cur));
    }
    /* A login node's few megabytes of locked memory would break InfiniBand, so this limit is always
     * the highest that the node allows. */
    if (getrlimit(RLIMIT_MEMLOCK, &own) == 0)
        aim_for(changes, RLIMIT_MEMLOCK, own, RLIM_INFINITY);
}
