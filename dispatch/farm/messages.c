#include "farm/messages.h"

#include <endian.h>
#include <string.h>

_Static_assert(sizeof(struct message_header) == MESSAGE_HEADER_SIZE, "it is copied as it is");
_Static_assert(sizeof(struct entry_header) == ENTRY_HEADER_SIZE, "it is copied as it is");

void message_begin(struct pack *out)
{
    pack_reset(out);
    pack_extend(out, MESSAGE_HEADER_SIZE);
}

void message_end(struct pack *out, struct message_header header)
{
    struct message_header wire = {htole32(header.kind), htole32(header.entries),
                                  htole64(header.nanoseconds), htole64(header.cpu_nanoseconds)};

    if (!out->failed)
        memcpy(out->data, &wire, sizeof wire);
}

size_t message_open_entry(struct pack *out)
{
    size_t start = out->size;

    pack_extend(out, ENTRY_HEADER_SIZE);
    return start;
}

void message_close_entry(struct pack *out, size_t start, int64_t task, int32_t value)
{
    size_t size = out->size - start - ENTRY_HEADER_SIZE;

    if (size % 8 != 0)
        pack_raw(out, &(uint64_t){0}, entry_padded(size) - size);
    if (!out->failed)
        entry_write_header(out->data + start, task, value, size);
}

void message_close_with_parts(struct pack *out, size_t start, struct entry entry)
{
    if (!out->failed)
        entry_write_header(out->data + start, entry.task, entry.value,
                           entry.size + (out->size - start - ENTRY_HEADER_SIZE));
}

size_t message_size_of_parts(const struct iovec *parts, int count)
{
    size_t size = 0;

    for (int i = 0; i < count && size <= FARM_MOST_PAYLOAD; i++)
        size += parts[i].iov_len <= FARM_MOST_PAYLOAD ? parts[i].iov_len : FARM_MOST_PAYLOAD + 1;
    return size;
}

bool message_read(struct unpack *in, struct message_header *header)
{
    const uint8_t *bytes = unpack_raw(in, MESSAGE_HEADER_SIZE);

    if (!bytes)
        return false;
    memcpy(header, bytes, sizeof *header);
    *header =
        (struct message_header){le32toh(header->kind), le32toh(header->entries),
                                le64toh(header->nanoseconds), le64toh(header->cpu_nanoseconds)};

    struct unpack rest = *in;
    for (uint32_t i = 0; i < header->entries && !rest.failed; i++) {
        if (rest.left < ENTRY_HEADER_SIZE)
            return false;
        message_next(&rest);
    }
    return !rest.failed;
}

const char *entry_text(struct entry entry)
{
    return entry.size > 0 && entry.bytes[entry.size - 1] == '\0' ? (const char *)entry.bytes : NULL;
}
