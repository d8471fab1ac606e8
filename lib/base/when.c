#include "base/when.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/parse.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* The start of the year 10000, from where dates no longer fit their formats. */
static const double latest_time = 253402300800;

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

int when_parse_length(const char *text, int64_t *seconds, struct error *error)
{
    double length = in_words(text);

    if (isnan(length) && parse_duration(text, &length, NULL) < 0)
        return error_set(error, EINVAL,
                         "\"%.200s\" is no length of time; try 90, 15m, hour, day, week or year",
                         text);
    if (!(length >= 1 && length <= (double)WHEN_LONGEST_DAYS * DAY))
        return error_set(error, EINVAL, "\"%.200s\" is not between a second and %d days", text,
                         WHEN_LONGEST_DAYS);
    *seconds = (int64_t)length;
    return 0;
}

static struct tm start_of_day(double now)
{
    struct tm day = {0};

    localtime_r(&(time_t){(time_t)now}, &day);
    return (struct tm){
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = day.tm_mday, .tm_isdst = -1};
}

/* NaN unless it is a day, or a time on one. */
static double from_date(const char *text, double now)
{
    static const char *const formats[] = {
        "%Y-%m-%dT%H:%M:%S%z",
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%d",
        "%Y-%m",
        "%m/%d/%Y %H:%M:%S",
        "%m/%d/%Y %H:%M",
        "%m/%d/%Y",
        "%H:%M:%S",
        "%H:%M",
    };
    struct tm today = start_of_day(now);
    bool is_yesterday = strcasecmp(text, "yesterday") == 0;

    if (is_yesterday || strcasecmp(text, "today") == 0) {
        today.tm_mday -= is_yesterday;
        return (double)mktime(&today);
    }
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        struct tm date =
            strchr(formats[i], 'Y') ? (struct tm){.tm_mday = 1, .tm_isdst = -1} : today;
        const char *rest = strptime(text, formats[i], &date);
        const long offset = date.tm_gmtoff;

        if (rest && !*rest)
            return (double)(strchr(formats[i], 'z') ? timegm(&date) - offset : mktime(&date));
    }
    return NAN;
}

/* NaN unless it is a length of time, which "ago" may follow. */
static double seconds_ago(const char *text)
{
    static const char ago[] = " ago";
    size_t size = strlen(text);
    char length[64];
    int64_t seconds = 0;

    if (size > strlen(ago) && strcasecmp(text + size - strlen(ago), ago) == 0)
        size -= strlen(ago);
    if (size >= sizeof length)
        return NAN;
    snprintf(length, sizeof length, "%.*s", (int)size, text);
    return when_parse_length(length, &seconds, NULL) == 0 ? (double)seconds : NAN;
}

int when_parse(const char *text, double now, double *time, struct error *error)
{
    const char *relative = strncasecmp(text, "now", 3) == 0 ? text + 3 : text;
    double seconds;

    if (relative != text && !*relative)
        seconds = now;
    else if (*relative == '-')
        seconds = now - seconds_ago(relative + 1);
    else if (parse_real(text, &seconds, NULL) < 0 && isnan(seconds = from_date(text, now)))
        seconds = now - seconds_ago(text);
    if (!(seconds >= 0 && seconds < latest_time))
        return error_set(error, EINVAL,
                         "\"%.200s\" is no time; try now, -2h, yesterday, 2030-01-31T12:00:00Z or "
                         "seconds since 1970",
                         text);
    *time = seconds;
    return 0;
}

/* NaN unless it is a time of day. */
static double next_time_of_day(const char *text, double now)
{
    static const char *const formats[] = {"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I %p"};

    text = strcasecmp(text, "noon") == 0       ? "12:00"
           : strcasecmp(text, "midnight") == 0 ? "0:00"
                                               : text;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        struct tm today = start_of_day(now);
        const char *rest = strptime(text, formats[i], &today);
        struct tm tomorrow = today;

        if (!rest || *rest)
            continue;
        tomorrow.tm_mday++;

        double time = (double)mktime(&today);
        return time >= floor(now) ? time : (double)mktime(&tomorrow);
    }
    return NAN;
}

static double coming_moment(const char *text, double now)
{
    const char *relative = strncasecmp(text, "now", 3) == 0 ? text + 3 : text;
    struct tm tomorrow = start_of_day(now);
    int64_t length = 0;
    double time;

    relative += strspn(relative, " ");
    tomorrow.tm_mday++;
    if (strcasecmp(text, "now") == 0)
        return now;
    if (strcasecmp(text, "tomorrow") == 0)
        return (double)mktime(&tomorrow);
    if (!isnan(time = next_time_of_day(text, now)) || !isnan(time = from_date(text, now)))
        return time;
    /* A bare number could be an hour of the day as well as seconds. */
    if (parse_real(text, &time, NULL) == 0 && *text != '+')
        return NAN;
    return when_parse_length(relative + strspn(relative, "+ "), &length, NULL) == 0
               ? now + (double)length
               : NAN;
}

int when_parse_coming(const char *text, double now, double *time, struct error *error)
{
    *time = coming_moment(text, now);
    if (!(*time >= 0 && *time < now + (double)WHEN_LONGEST_DAYS * DAY))
        return error_set(error, EINVAL,
                         "\"%.200s\" is no time within %d days; try +2h, 16:00, tomorrow or "
                         "2030-01-31T12:00",
                         text, WHEN_LONGEST_DAYS);
    return 0;
}

const char *text_duration(double seconds, char text[DURATION_TEXT_SIZE])
{
    long long whole = llround(fmin(fmax(seconds, 0), 1e15));

    if (seconds > 0 && seconds < 9.95)
        snprintf(text, DURATION_TEXT_SIZE, "%.2gs", fmax(seconds, 0.001));
    else if (whole < MINUTE)
        snprintf(text, DURATION_TEXT_SIZE, "%llds", whole);
    else if (whole < HOUR)
        snprintf(text, DURATION_TEXT_SIZE, "%lldm%02llds", whole / MINUTE, whole % MINUTE);
    else if (whole < DAY)
        snprintf(text, DURATION_TEXT_SIZE, "%lldh%02lldm", whole / HOUR, whole % HOUR / MINUTE);
    else
        snprintf(text, DURATION_TEXT_SIZE, "%lldd%02lldh", whole / DAY, whole % DAY / HOUR);
    return text;
}
