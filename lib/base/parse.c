#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int parse_integer(const char *text, long long lowest, long long highest, long long *value,
                  struct error *error)
{
    char *end;

    errno = 0;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end || errno || number < lowest || number > highest)
        return error_set(error, EINVAL, "\"%s\" is not a whole number from %lld to %lld", text,
                         lowest, highest);
    *value = number;
    return 0;
}

int parse_real(const char *text, double *value, struct error *error)
{
    char *end;
    double number = strtod(text, &end);

    if (end == text || *end || !isfinite(number))
        return error_set(error, EINVAL, "\"%s\" is not a number", text);
    *value = number;
    return 0;
}

/* Moves `text` past a number that is not negative, and past the blanks after it. */
static bool take_amount(const char **text, double *amount)
{
    char *end;

    *amount = strtod(*text, &end);
    if (end == *text || !isfinite(*amount) || *amount < 0)
        return false;
    *text = end + strspn(end, " ");
    return true;
}

/* Returns 0 where no unit follows. */
static double take_time_unit(const char **text)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}};

    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);

        if (strncasecmp(*text, units[i].name, length) == 0) {
            *text += length;
            return units[i].seconds;
        }
    }
    return 0;
}

/* Moves `text` past digits and the `mark` after them. */
static bool take_clock_part(const char **text, char mark, double *part)
{
    size_t digits = strspn(*text, "0123456789");

    if (digits == 0 || (*text)[digits] != mark)
        return false;
    *part = strtod(*text, NULL);
    *text += digits + 1;
    return true;
}

static bool read_clock(const char *text, double *total)
{
    double days = 0, hours, minutes, seconds;

    take_clock_part(&text, '-', &days);
    if (!take_clock_part(&text, ':', &hours) || !take_clock_part(&text, ':', &minutes) ||
        !take_clock_part(&text, '\0', &seconds))
        return false;
    *total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
    return true;
}

int parse_duration(const char *text, double *seconds, struct error *error)
{
    const double longest = 100 * 365 * 86400.0;
    const char *rest = text;
    double total = 0;
    double amount;

    if (read_clock(text, &amount) && amount <= longest) {
        *seconds = amount;
        return 0;
    }
    while (take_amount(&rest, &amount)) {
        double unit = take_time_unit(&rest);

        total += unit > 0 ? amount * unit : amount;
        if (!*rest && total <= longest) {
            *seconds = total;
            return 0;
        }
        if (unit == 0)
            break;
    }
    return error_set(error, EINVAL, "\"%s\" is not a length of time, such as 30s, 1h30m or 1:30:00",
                     text);
}

int parse_duration_with_unit(const char *text, double *seconds, struct error *error)
{
    double bare = 0;

    if (parse_real(text, &bare, NULL) == 0 && bare > 0)
        return error_set(error, EINVAL, "\"%s\" needs a unit, as in %sm or %ss, or give HH:MM:SS",
                         text, text, text);
    return parse_duration(text, seconds, error);
}

int parse_size(const char *text, uint64_t *bytes, struct error *error)
{
    static const char prefixes[] = "KMGT";
    const char *rest = text;
    double amount;

    if (take_amount(&rest, &amount)) {
        const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;

        if (prefix) {
            amount *= (double)(1ULL << 10 * (prefix - prefixes + 1));
            rest++;
        }
        if (amount < 0x1p62 &&
            (!*rest || strcasecmp(rest, "B") == 0 || (prefix && strcasecmp(rest, "iB") == 0))) {
            *bytes = (uint64_t)amount;
            return 0;
        }
    }
    return error_set(error, EINVAL, "\"%s\" is not a size, such as 512M or 2G", text);
}

int parse_signal(const char *text)
{
    long long number = 0;

    if (parse_integer(text, 1, NSIG - 1, &number, NULL) == 0)
        return (int)number;
    if (strncasecmp(text, "SIG", strlen("SIG")) == 0)
        text += strlen("SIG");
    for (int candidate = 1; candidate < NSIG; candidate++)
        if (sigabbrev_np(candidate) && strcasecmp(text, sigabbrev_np(candidate)) == 0)
            return candidate;
    return 0;
}

size_t parse_mark_size(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";

    return starts_with(text, mark) ? strlen(mark) : 0;
}

double parse_slurm_time(const char *text)
{
    double parts[4] = {0};
    int count = 0;
    bool has_days = strchr(text, '-');

    for (char *end = (char *)text; count < 3 + has_days && isdigit((unsigned char)*text);
         text = end + 1) {
        parts[count++] = (double)strtoul(text, &end, 10);
        if (!*end && has_days)
            return ((parts[0] * 24 + parts[1]) * 60 + parts[2]) * 60 + parts[3];
        if (!*end)
            return count == 3 ? (parts[0] * 60 + parts[1]) * 60 + parts[2]
                              : parts[0] * 60 + parts[1];
        if (*end != (has_days && count == 1 ? '-' : ':'))
            break;
    }
    return -1;
}
