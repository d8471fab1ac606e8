#include "base/journal/segment.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

#define MAGIC "VAGUSJNL"

enum { LAYOUT_VERSION = 1, MAGIC_SIZE = sizeof MAGIC - 1, HEADER_SIZE = 36 };
enum { CHECKSUM_AT = 4, SIZE_AT = 8, TYPE_AT = 12, BODY_AT = 14 };

static void put_u32(uint8_t *place, uint32_t value)
{
    value = htobe32(value);
    memcpy(place, &value, sizeof value);
}

static uint32_t get_u32(const uint8_t *place)
{
    uint32_t value;

    memcpy(&value, place, sizeof value);
    return be32toh(value);
}

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

size_t journal_begin(struct pack *batch, uint16_t type)
{
    size_t offset = batch->size;

    pack_extend(batch, TYPE_AT);
    pack_u16(batch, type);
    return offset;
}

void journal_end(struct pack *batch, size_t offset)
{
    if (!batch->failed && batch->size - offset > UINT32_MAX)
        batch->failed = true;
    if (!batch->failed)
        put_u32(batch->data + offset + SIZE_AT, (uint32_t)(batch->size - offset - BODY_AT));
}

void segment_pack_header(struct pack *out, const struct segment_format *format)
{
    pack_raw(out, MAGIC, MAGIC_SIZE);
    pack_u32(out, LAYOUT_VERSION);
    pack_raw(out, format->kind, JOURNAL_KIND_SIZE);
    pack_u32(out, format->version);
    if (!out->failed)
        pack_u32(out, checksum(out->data, out->size));
}

void segment_seal(struct pack *batch, uint32_t mark)
{
    for (size_t offset = 0; offset < batch->size;) {
        uint8_t *record = batch->data + offset;
        size_t size = BODY_AT + (size_t)get_u32(record + SIZE_AT);

        put_u32(record, mark);
        put_u32(record + CHECKSUM_AT, checksum(record + SIZE_AT, size - SIZE_AT));
        offset += size;
    }
}

/* Returns the header's size, or 0 for a damaged one, which leaves `version` as it is. */
static int read_header(const struct pack *content, const struct segment_format *format,
                       uint32_t *version, struct error *error)
{
    if (content->size < HEADER_SIZE || memcmp(content->data, MAGIC, MAGIC_SIZE) != 0 ||
        get_u32(content->data + HEADER_SIZE - 4) != checksum(content->data, HEADER_SIZE - 4))
        return 0;

    struct unpack header = unpack_from(content->data + MAGIC_SIZE, HEADER_SIZE - MAGIC_SIZE);
    uint32_t layout = unpack_u32(&header);
    const char *kind = (const char *)unpack_raw(&header, JOURNAL_KIND_SIZE);

    *version = unpack_u32(&header);
    if (memcmp(kind, format->kind, JOURNAL_KIND_SIZE) != 0)
        return error_set(error, EPROTO,
                         "belongs to a journal of %.*s, not of %s; give each a folder of its own",
                         JOURNAL_KIND_SIZE, kind, format->kind);
    if (layout > LAYOUT_VERSION || *version > format->version)
        return error_set(error, EPROTO, "was written by a later release of Vagus; run that one");
    return HEADER_SIZE;
}

/* The size of the intact record at `record`, or 0. */
static size_t intact_size(const uint8_t *record, size_t left, uint32_t mark)
{
    if (left < BODY_AT || get_u32(record) != mark)
        return 0;

    size_t size = BODY_AT + (size_t)get_u32(record + SIZE_AT);
    if (size > left || get_u32(record + CHECKSUM_AT) != checksum(record + SIZE_AT, size - SIZE_AT))
        return 0;
    return size;
}

int segment_replay(const struct segment *segment, const struct segment_format *format,
                   const struct pack *content, journal_visitor *visit, void *context,
                   uint64_t *damaged, struct error *error)
{
    struct journal_record record = {.segment = segment->number, .version = format->version};
    int header_size = read_header(content, format, &record.version, error);

    if (header_size < 0)
        return -1;
    for (size_t offset = (size_t)header_size; offset < content->size;) {
        size_t size = intact_size(content->data + offset, content->size - offset, segment->mark);

        if (size == 0) {
            ++*damaged;
            offset++;
            continue;
        }
        record.body = unpack_from(content->data + offset + TYPE_AT, size - TYPE_AT);
        record.type = unpack_u16(&record.body);
        if (visit(context, &record, error) < 0)
            return -1;
        offset += size;
    }
    return 0;
}
