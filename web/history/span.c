#include "history/span.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/parse.h"
#include "http/parameter.h"

enum { HOUR = 3600, DAY = 24 * HOUR, LONGEST_DAYS = 3660 };

/* The start of the year 10000, from where dates no longer fit their formats. */
static const int64_t latest_time = 253402300800;

const struct span_parameters API_SPAN = {"start", "end", "range"};

/* ganglia-web's month and year are whole weeks. */
static const struct {
    const char *name;
    int seconds;
} units[] = {
    {"sec", 1},     {"second", 1}, {"min", 60},       {"minute", 60},      {"hr", HOUR},
    {"hour", HOUR}, {"day", DAY},  {"week", 7 * DAY}, {"month", 28 * DAY}, {"year", 364 * DAY},
};

/* NaN unless `text` is a unit's name, with or without a count before it and a plural after. */
static double in_words(const char *text)
{
    const char *name = text + strspn(text, "0123456789");
    const double count = name == text ? 1 : strtod(text, NULL);

    name += strspn(name, " ");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);

        if (strncasecmp(name, units[i].name, length) == 0 &&
            (!name[length] || strcasecmp(name + length, "s") == 0))
            return count * units[i].seconds;
    }
    return NAN;
}

int span_parse_length(const char *text, int64_t *seconds, struct error *error)
{
    double length = in_words(text);

    if (isnan(length) && parse_duration(text, &length, NULL) < 0)
        return error_set(error, EINVAL,
                         "\"%.200s\" is no length of time; try 90, 15m, hour, day, week or year",
                         text);
    if (!(length >= 1 && length <= (double)LONGEST_DAYS * DAY))
        return error_set(error, EINVAL, "\"%.200s\" is not between a second and %d days", text,
                         LONGEST_DAYS);
    *seconds = (int64_t)length;
    return 0;
}

static double from_date(const char *text)
{
    static const char *const formats[] = {
        "%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M",      "%Y-%m-%d %H:%M",    "%Y-%m-%d",
        "%m/%d/%Y %H:%M:%S",   "%m/%d/%Y %H:%M",    "%m/%d/%Y",
    };

    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(text, formats[i], &date);
        const long offset = date.tm_gmtoff;

        if (rest && !*rest)
            return (double)(strchr(formats[i], 'z') ? timegm(&date) - offset : mktime(&date));
    }
    return NAN;
}

int span_parse_time(const char *text, int64_t now, int64_t *time, struct error *error)
{
    const char *relative = strncmp(text, "now", 3) == 0 ? text + 3 : text;
    double seconds;
    int64_t ago = 0;

    if (relative != text && !*relative)
        seconds = (double)now;
    else if (*relative == '-' && span_parse_length(relative + 1, &ago, NULL) == 0)
        seconds = (double)(now - ago);
    else if (parse_real(text, &seconds, NULL) < 0)
        seconds = from_date(text);
    if (!(seconds >= 0 && seconds < (double)latest_time))
        return error_set(error, EINVAL,
                         "\"%.200s\" is no time; try seconds since 1970, now, -2h or "
                         "2030-01-31T12:00:00Z",
                         text);
    *time = (int64_t)seconds;
    return 0;
}

int span_read(const struct request *request, const struct span_parameters *names, struct span *span,
              struct error *error)
{
    const char *start = parameter(request, names->start), *end = parameter(request, names->end);
    const char *length = parameter(request, names->length);
    const int64_t now = (int64_t)ceil(clock_wall());
    int64_t seconds = HOUR;

    span->end = now;
    if (end && span_parse_time(end, now, &span->end, error) < 0)
        return error_prefix(error, "%s: ", names->end);
    /* ganglia-web sends r=custom along with a start. */
    if (!start && length && span_parse_length(length, &seconds, error) < 0)
        return error_prefix(error, "%s: ", names->length);
    span->start = span->end > seconds ? span->end - seconds : 0;
    if (start && span_parse_time(start, now, &span->start, error) < 0)
        return error_prefix(error, "%s: ", names->start);

    if (span->start >= span->end)
        return error_set(error, EINVAL, "%s: it must be before %s", names->start, names->end);
    if (span->end - span->start > (int64_t)LONGEST_DAYS * DAY)
        return error_set(error, EINVAL, "%s: a range has at most %d days", names->start,
                         LONGEST_DAYS);
    return 0;
}
