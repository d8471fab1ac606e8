#include "ganglia/sflow/measure.h"

#include <math.h>
#include <string.h>

static const char *const VM_STATES[] = {"Unknown",  "Running", "Blocked", "Paused",
                                        "Shutdown", "Shutoff", "Crashed"};

static bool is_wide(enum sflow_measure measure)
{
    return measure == SFLOW_WIDE_LEVEL || measure == SFLOW_KILOBYTES ||
           measure == SFLOW_GIGABYTES || measure == SFLOW_SHARE_OF_NEXT ||
           measure == SFLOW_WIDE_RATE;
}

static uint64_t all_ones(const struct sflow_field *field)
{
    return is_wide(field->measure) ? UINT64_MAX : UINT32_MAX;
}

void sflow_read_fields(const struct sflow_record *record, struct unpack in,
                       struct sflow_readings *readings)
{
    for (readings->count = 0; readings->count < record->field_count; readings->count++) {
        bool wide = is_wide(record->fields[readings->count].measure);

        readings->fields[readings->count] = wide ? unpack_u64(&in) : unpack_u32(&in);
        if (in.failed)
            return;
    }
}

enum metric_type sflow_type_of(const struct sflow_field *field)
{
    switch (field->measure) {
    case SFLOW_COUNT:
    case SFLOW_START_TIME:
        return METRIC_UINT32;
    case SFLOW_SHORT_COUNT:
        return METRIC_UINT16;
    case SFLOW_LEVEL:
    case SFLOW_WIDE_LEVEL:
    case SFLOW_GIGABYTES:
        return METRIC_DOUBLE;
    case SFLOW_VM_STATE:
        return METRIC_STRING;
    default:
        return METRIC_FLOAT;
    }
}

/* An agent sets all the bits of a field that it does not know. */
static bool is_known(const struct sflow_interval *interval, const struct sflow_readings *readings,
                     size_t index)
{
    return index < readings->count &&
           readings->fields[index] != all_ones(&interval->record->fields[index]);
}

static double level(const struct sflow_interval *interval, size_t index)
{
    return is_known(interval, &interval->now, index) ? (double)interval->now.fields[index] : NAN;
}

/* A counter wraps. What seems to be a rise of over half its range is a step back, and gives -1. */
static double rise(const struct sflow_interval *interval, size_t index)
{
    if (!is_known(interval, &interval->before, index) || !is_known(interval, &interval->now, index))
        return NAN;

    uint64_t mask = all_ones(&interval->record->fields[index]);
    uint64_t amount = (interval->now.fields[index] - interval->before.fields[index]) & mask;
    return amount > mask / 2 ? -1 : (double)amount;
}

/* The kernel's count of time waiting for I/O does step back a little. */
static double cpu_share(const struct sflow_interval *interval, size_t index)
{
    double total = 0, own = rise(interval, index);

    for (size_t i = 0; i < interval->now.count; i++) {
        if (interval->record->fields[i].measure == SFLOW_CPU_SHARE)
            total += fmax(rise(interval, i), 0);
    }
    return 100 * (own < 0 ? 0 : own) / total;
}

static double time_each(const struct sflow_interval *interval, size_t index)
{
    double time = rise(interval, index), count = rise(interval, index - 2);

    return !(time >= 0 && count >= 0) ? NAN : count == 0 ? 0 : time / count;
}

static double real(const struct sflow_interval *interval, size_t index)
{
    uint32_t bits = (uint32_t)interval->now.fields[index];
    float number;

    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Negative or not finite if there is none. */
static double number_of(const struct sflow_interval *interval, size_t index)
{
    switch (interval->record->fields[index].measure) {
    case SFLOW_REAL:
        return real(interval, index);
    case SFLOW_KILOBYTES:
        return floor(level(interval, index) / 0x1p10);
    case SFLOW_GIGABYTES:
        return level(interval, index) / 0x1p30;
    case SFLOW_HUNDREDTHS:
        return level(interval, index) / 100;
    case SFLOW_SHARE_OF_NEXT:
        return 100 * level(interval, index) / level(interval, index + 1);
    case SFLOW_START_TIME:
        return floor(interval->wall) - level(interval, index);
    case SFLOW_RATE:
    case SFLOW_WIDE_RATE:
        return rise(interval, index) / interval->seconds;
    case SFLOW_BUSY:
        return rise(interval, index) / interval->seconds / 10;
    case SFLOW_POWER:
        return rise(interval, index) / interval->seconds / 1000;
    case SFLOW_CPU_SHARE:
    case SFLOW_GUEST_SHARE:
        return cpu_share(interval, index);
    case SFLOW_TIME_EACH:
        return time_each(interval, index);
    default:
        return level(interval, index);
    }
}

bool sflow_measure(const struct sflow_interval *interval, size_t index, struct value *value)
{
    const struct sflow_field *field = &interval->record->fields[index];
    double number = field->name ? number_of(interval, index) : NAN;

    if (!isfinite(number) || number < 0)
        return false;
    *value = (struct value){value_kind_of(sflow_type_of(field)), field->format, .number = number};
    if (field->measure != SFLOW_VM_STATE)
        return true;
    if ((size_t)number >= sizeof VM_STATES / sizeof *VM_STATES)
        return false;
    value->text = VM_STATES[(size_t)number];
    return true;
}
