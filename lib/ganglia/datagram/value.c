#include "ganglia/datagram/value.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WIDTH = 32, MOST_PRECISION = 20, PRINTF_PRECISION = 6 };

static const double POWERS_OF_TEN[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

/* Below this a double holds every integer, with digits to spare. */
static const double EXACT_BELOW = 1e15;

enum value_kind value_kind_of(enum metric_type type)
{
    static const enum value_kind kinds[] = {
        [METRIC_STRING] = VALUE_STRING, [METRIC_INT8] = VALUE_INT16,
        [METRIC_UINT8] = VALUE_UINT16,  [METRIC_INT16] = VALUE_INT16,
        [METRIC_UINT16] = VALUE_UINT16, [METRIC_INT32] = VALUE_INT32,
        [METRIC_UINT32] = VALUE_UINT32, [METRIC_FLOAT] = VALUE_FLOAT,
        [METRIC_DOUBLE] = VALUE_DOUBLE, [METRIC_TIMESTAMP] = VALUE_UINT32,
    };

    return kinds[type];
}

static uint8_t read_count(const char **next, unsigned most)
{
    unsigned count = 0;

    for (; **next >= '0' && **next <= '9'; ++*next) {
        count = count * 10 + (**next - '0');
        if (count > most)
            count = most;
    }
    return count;
}

static void read_flags(const char **next, struct number_format *format)
{
    for (;; ++*next) {
        char flag = **next;

        if (flag == '+' || flag == ' ')
            format->sign = format->sign == '+' ? '+' : flag;
        else if (flag == '-' || flag == '0')
            format->padding = format->padding == '-' ? '-' : flag;
        else
            return;
    }
}

struct number_format number_format_parse(const char *format, enum value_kind kind)
{
    bool real = kind == VALUE_FLOAT || kind == VALUE_DOUBLE;
    struct number_format plain = {.conversion = 'f', .precision = real ? PRINTF_PRECISION : 0};
    struct number_format parsed = plain;
    const char *next = strchr(format, '%');

    if (!next)
        return plain;
    next++;
    read_flags(&next, &parsed);
    parsed.width = read_count(&next, MOST_WIDTH);
    if (*next == '.') {
        next++;
        parsed.precision = read_count(&next, MOST_PRECISION);
    }
    while (*next == 'h' || *next == 'l')
        next++;

    if (!*next || !strchr(real ? "feEgG" : "udi", *next))
        return plain;
    if (real)
        parsed.conversion = *next;
    else
        parsed.precision = 0;
    return parsed;
}

/* The number in units of its last decimal, where that is exact. */
static bool scale_to_integer(double number, struct number_format format, double *scaled)
{
    if (format.conversion != 'f' ||
        format.precision >= sizeof POWERS_OF_TEN / sizeof *POWERS_OF_TEN)
        return false;

    double power = POWERS_OF_TEN[format.precision];
    double product = number * power;

    *scaled = rint(product);
    /* A product that was itself rounded to a half does not tell which way the number lies. */
    if (fabs(product - *scaled) == 0.5 && fma(number, power, -product) != 0)
        return false;
    return fabs(product) < EXACT_BELOW;
}

/* A dump renders every value, and printf would take most of its time. */
static void render_scaled(double scaled, unsigned decimals, char *text)
{
    char digits[24];
    size_t count = 0;

    for (uint64_t rest = (uint64_t)fabs(scaled); rest > 0 || count <= decimals; rest /= 10)
        digits[count++] = (char)('0' + rest % 10);
    if (signbit(scaled))
        *text++ = '-';
    while (count > 0) {
        if (count == decimals)
            *text++ = '.';
        *text++ = digits[--count];
    }
    *text = '\0';
}

const char *number_render(double number, struct number_format format, char text[NUMBER_TEXT_SIZE])
{
    double scaled;

    if (!format.sign && !format.width && scale_to_integer(number, format, &scaled)) {
        render_scaled(scaled, format.precision, text);
        return text;
    }

    char safe[sizeof "%+0*.*f"];
    snprintf(safe, sizeof safe, "%%%.1s%.1s*.*%c", &format.sign, &format.padding,
             format.conversion);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    snprintf(text, NUMBER_TEXT_SIZE, safe, format.width, format.precision, number);
#pragma GCC diagnostic pop
    return text;
}

double number_as_shown(double number, struct number_format format)
{
    char text[NUMBER_TEXT_SIZE];
    double scaled;

    if (scale_to_integer(number, format, &scaled))
        return scaled / POWERS_OF_TEN[format.precision];
    return number_from_text(number_render(number, format, text));
}

double number_from_text(const char *text)
{
    char *end;
    double number = strtod(text, &end);

    if (end == text || !isfinite(number))
        return NAN;
    while (isspace((unsigned char)*end))
        end++;
    return *end ? NAN : number;
}

bool value_hides_fraction(const struct value *value, enum metric_slope slope)
{
    return (slope == SLOPE_POSITIVE || slope == SLOPE_DERIVATIVE) && value->kind != VALUE_STRING &&
           isfinite(value->number) && value->number != rint(value->number) &&
           strcmp(value->format, WHOLE_FORMAT) == 0;
}
