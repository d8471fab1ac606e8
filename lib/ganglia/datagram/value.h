/* A metric's value, and the printf format that its sender wants it shown in. The format is
 * untrusted: it is taken apart into flags, width and precision, and never reaches printf itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ganglia/datagram/metadata.h"

/* Numbered as on the wire. */
enum value_kind {
    VALUE_UINT16 = 129,
    VALUE_INT16,
    VALUE_INT32,
    VALUE_UINT32,
    VALUE_STRING,
    VALUE_FLOAT,
    VALUE_DOUBLE,
};

struct value {
    enum value_kind kind;
    const char *format;
    double number;    /* unless it is a VALUE_STRING */
    const char *text; /* only of a VALUE_STRING, which may well spell a number */
};

#define WHOLE_FORMAT "%.0f"

struct number_format {
    char conversion; /* f, e, E, g or G */
    char sign;       /* '+', ' ' or none */
    char padding;    /* '0', '-' for spaces after the number, or none for spaces before it */
    uint8_t width;
    uint8_t precision;
};

/* Room for any double in any number_format. */
enum { NUMBER_TEXT_SIZE = 384 };

enum value_kind value_kind_of(enum metric_type type);

/* A format that does not suit `kind` is replaced by one that does. */
struct number_format number_format_parse(const char *format, enum value_kind kind);

/* Returns `text`. */
const char *number_render(double number, struct number_format format, char text[NUMBER_TEXT_SIZE]);

/* The number that a reader of number_render's text would get. NaN for one that is not finite. */
double number_as_shown(double number, struct number_format format);

/* The finite number that `text` spells, spaces around it aside, or NaN. */
double number_from_text(const char *text);

/* Whether it is a total with a fraction that its format leaves out. Senders do that for Ganglia's
 * gmetad, which stores whole totals only. */
bool value_hides_fraction(const struct value *value, enum metric_slope slope);
