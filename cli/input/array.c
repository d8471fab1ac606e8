#include "input/array.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "control/job/spec.h"

/* Reads a number if `sign` and a digit come next, and else leaves `number` as it is. */
static bool take_number(const char **text, char sign, uint64_t *number)
{
    const char *digits = *text + (sign != '\0');
    char *end;

    if ((sign && **text != sign) || !isdigit((unsigned char)*digits))
        return false;

    unsigned long long value = strtoull(digits, &end, 10);
    if (value > INT32_MAX)
        return false;
    *number = value;
    *text = end;
    return true;
}

static bool take_range(struct array *array, char sign)
{
    if (!take_number(&array->rest, sign, &array->next))
        return false;
    array->last = array->next;
    array->step = 1;
    if (take_number(&array->rest, '-', &array->last))
        take_number(&array->rest, ':', &array->step);
    return true;
}

int array_parse(const char *text, struct array *array, struct error *error)
{
    *array = (struct array){.rest = text};

    bool valid = take_range(array, '\0');
    struct array walk = *array;
    uint64_t count = 0, lowest = 0, most_running = 0;
    for (bool more = valid; more; more = take_range(&walk, ',')) {
        valid = walk.step > 0 && walk.next >= lowest && walk.last >= walk.next;
        if (!valid)
            break;
        count += (walk.last - walk.next) / walk.step + 1;
        lowest = walk.last + 1;
    }
    take_number(&walk.rest, '%', &most_running);
    array->most_running = (uint32_t)most_running;
    if (!valid || *walk.rest)
        return error_set(
            error, EINVAL,
            "\"%s\" is not a rising list of numbers up to %d, such as 1-100, 0-90:10 or 1,4,7-9",
            text, INT32_MAX);
    if (count > JOB_MAX_TASKS)
        return error_set(error, E2BIG, "%ju tasks are over the limit of %d", (uintmax_t)count,
                         JOB_MAX_TASKS);
    return 0;
}

bool array_next(struct array *array, uint32_t *number)
{
    if (array->next > array->last && !take_range(array, ','))
        return false;
    *number = (uint32_t)array->next;
    array->next += array->step;
    return true;
}
