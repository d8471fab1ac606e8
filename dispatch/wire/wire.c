#include "wire/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/parse.h"
#include "control/label.h"

/* Not negative, not NaN, and far from overflowing. */
static bool is_amount(double amount)
{
    return amount >= 0 && amount < 1e12;
}

static bool is_size(uint64_t size)
{
    return size >> 60 == 0;
}

static bool labels_are_sound(const Pb__NodeInfo *info)
{
    for (size_t i = 0; i < info->n_labels; i++)
        if (i == LABELS_MOST || label_check(info->labels[i], NULL) < 0)
            return false;
    return true;
}

bool wire_info_is_sound(const Pb__NodeInfo *info)
{
    return info && info->slots <= WIRE_MAX_SLOTS && is_amount(info->cores) &&
           is_size(info->memory) && is_amount(info->yield_seconds) && is_amount(info->ends) &&
           labels_are_sound(info);
}

bool wire_started_is_sound(const Pb__Started *started)
{
    return started && is_amount(started->age);
}

static bool curve_is_sound(const Pb__Curve *curve)
{
    return !curve || (is_amount(curve->step) && curve->n_cpu == curve->n_memory &&
                      curve->n_cpu <= USE_MOST_POINTS);
}

bool wire_use_is_sound(const Pb__Use *use)
{
    return !use ||
           (use->basis <= UINT8_MAX && is_amount(use->cpu_seconds) &&
            is_amount(use->wait_seconds) && is_amount(use->peak_at) &&
            use->peak_memory >> 50 == 0 && is_size(use->read_bytes) &&
            is_size(use->written_bytes) && use->gpus <= UINT16_MAX && is_amount(use->gpu_seconds) &&
            use->peak_gpu_memory >> 50 == 0 && curve_is_sound(use->curve));
}

bool wire_running_is_sound(const Pb__Running *running)
{
    return running && running->use && is_amount(running->seconds) && is_size(running->memory) &&
           is_amount(running->gpu_use) && is_size(running->gpu_memory) &&
           wire_use_is_sound(running->use);
}

bool wire_finished_is_sound(const Pb__Finished *finished)
{
    return finished && finished->outcome <= UINT8_MAX && is_amount(finished->seconds) &&
           wire_use_is_sound(finished->use) && is_size(finished->output_size) &&
           is_size(finished->errors_size);
}

int wire_parse_resource(const char *entry, char name[WIRE_RESOURCE_NAME_SIZE], unsigned *count,
                        struct error *error)
{
    size_t length =
        strspn(entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    long long number;

    if (length == 0 || length >= WIRE_RESOURCE_NAME_SIZE || entry[length] != '=')
        return error_set(error, EINVAL,
                         "the resource \"%s\" is not a name of up to %d letters, digits and '_', "
                         "then '=' and a count, as in gpu=2",
                         entry, WIRE_RESOURCE_NAME_SIZE - 1);
    snprintf(name, WIRE_RESOURCE_NAME_SIZE, "%.*s", (int)length, entry);
    if (parse_integer(entry + length + 1, 0, WIRE_MAX_RESOURCE_COUNT, &number, error) < 0)
        return error_prefix(error, "the count of %s: ", name);
    *count = (unsigned)number;
    return 0;
}

uint64_t wire_random_id(void)
{
    uint64_t id;

    if (getentropy(&id, sizeof id) < 0)
        abort(); /* every kernel that runs us has it */
    return id | 1;
}
