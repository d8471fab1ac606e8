#include "ganglia/datagram/datagram.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "ganglia/datagram/wire.h"

/* Failure is sticky. A string and its NUL take less room than it did on the wire with its length,
 * so the storage cannot run out. */
struct reader {
    const uint8_t *next;
    size_t left;
    char *strings;
    int failure;
};

static uint32_t read_word(struct reader *reader)
{
    uint32_t word;

    if (reader->left < sizeof word) {
        reader->failure = EBADMSG;
        return 0;
    }
    memcpy(&word, reader->next, sizeof word);
    reader->next += sizeof word;
    reader->left -= sizeof word;
    return be32toh(word);
}

static const char *read_string(struct reader *reader)
{
    uint32_t length = read_word(reader);
    char *string = reader->strings;

    if (reader->failure || length > reader->left || WIRE_PADDED(length) > reader->left) {
        reader->failure = EBADMSG;
        return "";
    }
    memcpy(string, reader->next, length);
    string[length] = '\0';
    reader->strings += length + 1;
    reader->next += WIRE_PADDED(length);
    reader->left -= WIRE_PADDED(length);
    return string;
}

static void read_metadata(struct reader *reader, struct metadata *metadata, struct extra *extras)
{
    const char *type = read_string(reader);

    metadata->name = read_string(reader);
    metadata->units = read_string(reader);
    uint32_t slope = read_word(reader);
    metadata->slope = slope <= SLOPE_DERIVATIVE ? slope : SLOPE_UNSPECIFIED;
    metadata->tmax = read_word(reader);
    metadata->dmax = read_word(reader);
    metadata->extra_count = read_word(reader);
    metadata->extras = extras;

    if (metric_type_parse(type, &metadata->type) < 0)
        reader->failure = EBADMSG;
    if (metadata->extra_count > METADATA_MOST_EXTRAS && !reader->failure)
        reader->failure = E2BIG;
    for (size_t i = 0; i < metadata->extra_count && !reader->failure; i++) {
        extras[i].name = read_string(reader);
        extras[i].value = read_string(reader);
    }
}

static double read_number(struct reader *reader, enum value_kind kind)
{
    uint32_t word = read_word(reader);

    if (kind == VALUE_FLOAT) {
        float number;

        memcpy(&number, &word, sizeof number);
        return number;
    }
    if (kind == VALUE_DOUBLE) {
        uint64_t bits = (uint64_t)word << 32 | read_word(reader);
        double number;

        memcpy(&number, &bits, sizeof number);
        return number;
    }
    /* The 16-bit kinds travel in 32 bits, and some senders use them all. */
    return kind == VALUE_INT16 || kind == VALUE_INT32 ? (double)(int32_t)word : (double)word;
}

static void read_value(struct reader *reader, enum value_kind kind, struct value *value)
{
    *value = (struct value){.kind = kind, .format = read_string(reader)};
    if (kind == VALUE_STRING)
        value->text = read_string(reader);
    else
        value->number = read_number(reader, kind);
}

int datagram_decode(const void *bytes, size_t size, struct datagram *datagram,
                    struct datagram_storage *storage)
{
    struct reader reader = {.next = bytes, .left = size, .strings = storage->strings};

    if (size > DATAGRAM_MOST_BYTES) {
        errno = EMSGSIZE;
        return -1;
    }

    uint32_t message = read_word(&reader);
    datagram->host = read_string(&reader);
    datagram->name = read_string(&reader);
    datagram->spoofed = read_word(&reader) != 0;

    if (message == WIRE_METADATA) {
        datagram->kind = DATAGRAM_METADATA;
        read_metadata(&reader, &datagram->metadata, storage->extras);
    } else if (message >= VALUE_UINT16 && message <= VALUE_DOUBLE) {
        datagram->kind = DATAGRAM_VALUE;
        read_value(&reader, message, &datagram->value);
    } else if (message == WIRE_REQUEST) {
        datagram->kind = DATAGRAM_REQUEST;
    } else {
        reader.failure = EBADMSG;
    }

    if (!reader.failure && datagram->name[0])
        return 0;
    errno = reader.failure ? reader.failure : EBADMSG;
    return -1;
}
