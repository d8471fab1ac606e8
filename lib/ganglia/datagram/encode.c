#include "ganglia/datagram/datagram.h"

#include <math.h>
#include <string.h>

#include "ganglia/datagram/wire.h"

static void write_string(struct pack *out, const char *text)
{
    size_t length = strlen(text);

    pack_u32(out, length);
    char *room = (char *)pack_extend(out, WIRE_PADDED(length));
    if (room)
        strncpy(room, text, WIRE_PADDED(length));
}

static void write_header(struct pack *out, uint32_t message, const struct datagram *datagram)
{
    pack_u32(out, message);
    write_string(out, datagram->host);
    write_string(out, datagram->name);
    pack_u32(out, datagram->spoofed);
}

static void write_metadata(struct pack *out, const struct metadata *metadata)
{
    write_string(out, metric_type_name(metadata->type));
    write_string(out, metadata->name);
    write_string(out, metadata->units);
    pack_u32(out, metadata->slope);
    pack_u32(out, metadata->tmax);
    pack_u32(out, metadata->dmax);
    pack_u32(out, metadata->extra_count);
    for (size_t i = 0; i < metadata->extra_count; i++) {
        write_string(out, metadata->extras[i].name);
        write_string(out, metadata->extras[i].value);
    }
}

static void write_integer(struct pack *out, double number, double lowest, double highest)
{
    pack_u32(out, (uint32_t)(int64_t)fmin(fmax(number, lowest), highest));
}

static void write_float(struct pack *out, float number)
{
    uint32_t bits;

    memcpy(&bits, &number, sizeof bits);
    pack_u32(out, bits);
}

static void write_value(struct pack *out, const struct value *value)
{
    write_string(out, value->format);
    switch (value->kind) {
    case VALUE_UINT16:
        write_integer(out, value->number, 0, UINT16_MAX);
        break;
    case VALUE_INT16:
        write_integer(out, value->number, INT16_MIN, INT16_MAX);
        break;
    case VALUE_INT32:
        write_integer(out, value->number, INT32_MIN, INT32_MAX);
        break;
    case VALUE_UINT32:
        write_integer(out, value->number, 0, UINT32_MAX);
        break;
    case VALUE_STRING:
        write_string(out, value->text);
        break;
    case VALUE_FLOAT:
        write_float(out, (float)value->number);
        break;
    case VALUE_DOUBLE:
        pack_double(out, value->number);
        break;
    }
}

void datagram_encode(const struct datagram *datagram, struct pack *out)
{
    switch (datagram->kind) {
    case DATAGRAM_METADATA:
        write_header(out, WIRE_METADATA, datagram);
        write_metadata(out, &datagram->metadata);
        break;
    case DATAGRAM_VALUE:
        write_header(out, datagram->value.kind, datagram);
        write_value(out, &datagram->value);
        break;
    case DATAGRAM_REQUEST:
        write_header(out, WIRE_REQUEST, datagram);
        break;
    }
}
