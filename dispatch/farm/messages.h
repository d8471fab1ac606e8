/* What a farm's leader and its workers say to each other. A message is a header and then entries,
 * all little-endian. Each entry's bytes follow it, padded to a multiple of 8. */
#pragma once

#include <endian.h>
#include <string.h>
#include <sys/uio.h>

#include "base/pack.h"

enum { FARM_PROTOCOL_VERSION = 1, FARM_MOST_FUNCTIONS = 1024, FARM_MOST_NAME = 255 };
enum { FARM_MOST_PAYLOAD = 1 << 30 };

enum message_kind {
    /* ---- From the leader ---- */
    MESSAGE_FUNCTIONS = 1, /* an entry for each: `value` is its number, the bytes its name */
    MESSAGE_TASKS = 2,     /* `value` is the function's number, the bytes the input */
    MESSAGE_CANCEL = 3,    /* one entry, whose `task` may be VAGUS_ALL_TASKS */
    MESSAGE_STOP = 4,
    MESSAGE_TAKEN_BACK = 5, /* answers HANDED_BACK */

    /* ---- From a worker ---- */
    MESSAGE_READY = 16, /* one entry: `value` is the protocol's version, the bytes its node */

    /* One for each TASKS, in order, with an entry for each of its first tasks; the rest go back to
     * the leader. `task` holds an entry_outcome, `value` the status, the bytes the output. */
    MESSAGE_RESULTS = 17,
    MESSAGE_STOPPED = 18, /* its last */

    /* Around a task with a time limit. The second comes only ahead of long RESULTS, whose time on
     * the way must not count. */
    MESSAGE_BEGUN = 19,
    MESSAGE_RETURNED = 20,

    /* Only in a pool. */
    MESSAGE_PRINTED = 21, /* one entry: `value` is the stream */

    /* The entries so far of a RESULTS whose next task takes long. That one will have a RESULTS to
     * itself, and all other tasks that are sent before TAKEN_BACK go back to the leader. */
    MESSAGE_HANDED_BACK = 22,
};

enum entry_outcome { ENTRY_RAN = 0, ENTRY_UNKNOWN = 1, ENTRY_SKIPPED = 2, ENTRY_TIMED_OUT = 3 };

struct message_header {
    uint32_t kind;
    uint32_t entries;
    uint64_t nanoseconds;     /* that the tasks of a RESULTS took; a TASKS' time limit, or 0 */
    uint64_t cpu_nanoseconds; /* that the process computed during a RESULTS' tasks */
};

struct entry {
    int64_t task;
    int32_t value;
    uint32_t size;
    const uint8_t *bytes;
};

enum { MESSAGE_HEADER_SIZE = 24, ENTRY_HEADER_SIZE = 16 };

/* Empties `out`, and leaves room for the header that message_end fills in. */
void message_begin(struct pack *out);
void message_end(struct pack *out, struct message_header header);

/* For an entry whose bytes are added to `out` bit by bit. The first returns where it starts. */
size_t message_open_entry(struct pack *out);
void message_close_entry(struct pack *out, size_t start, int64_t task, int32_t value);

/* The same for an entry whose bytes go on outside `out`, in parts of this size in all. */
void message_close_with_parts(struct pack *out, size_t start, struct entry entry);
size_t message_size_of_parts(const struct iovec *parts, int count);

/* Leaves `in` at the first entry. False unless the message holds as many whole ones as it says. */
bool message_read(struct unpack *in, struct message_header *header);

/* The entry's bytes as a string, or NULL if they are not one. */
const char *entry_text(struct entry entry);

/* ---- These run for every task. They are inline, since passing a struct entry to or from another
 * function takes longer than what they do. ---- */

struct entry_header {
    uint64_t task;
    uint32_t value;
    uint32_t size;
};

static inline size_t entry_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline void entry_write_header(uint8_t *place, int64_t task, int32_t value, uint32_t size)
{
    struct entry_header header = {htole64(task), htole32(value), htole32(size)};

    memcpy(place, &header, sizeof header);
}

static inline void message_add(struct pack *out, struct entry entry)
{
    uint8_t *place = pack_extend(out, ENTRY_HEADER_SIZE + entry_padded(entry.size));

    if (!place)
        return;
    entry_write_header(place, entry.task, entry.value, entry.size);
    if (entry.size > 0) {
        memset(out->data + out->size - 8, 0, 8);
        memcpy(place + ENTRY_HEADER_SIZE, entry.bytes, entry.size);
    }
}

/* For a message that message_read has accepted. */
static inline struct entry message_next(struct unpack *in)
{
    struct entry_header header;

    memcpy(&header, in->next, sizeof header);

    struct entry entry = {(int64_t)le64toh(header.task), (int32_t)le32toh(header.value),
                          le32toh(header.size), in->next + sizeof header};
    if (entry.size > FARM_MOST_PAYLOAD || entry_padded(entry.size) > in->left - sizeof header) {
        in->failed = true;
        return entry;
    }
    in->next += sizeof header + entry_padded(entry.size);
    in->left -= sizeof header + entry_padded(entry.size);
    return entry;
}
