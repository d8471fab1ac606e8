/* A stream is a sequence of records, each starting on a cache line. The reader polls the stamp of
 * the next record itself, so a small message moves just one cache line between the two cores.
 *
 * Positions count bytes since the start, and wrap around. Shared numbers are little-endian, since
 * one end may run under an emulator. */
#include "ring/ring.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum {
    CACHE_LINE = 64,
    /* Processors fetch cache lines in pairs, so what different ends write lies this far apart. */
    APART = 2 * CACHE_LINE,
    /* The reader copies one record out while the writer copies the next one in. */
    LONGEST_RECORD = RING_SIZE / 8,
};

struct record {
    _Atomic uint32_t stamp; /* stamp_at its position, once the record is whole */
    _Atomic uint32_t size;
    uint8_t bytes[];
};

/* All that one end writes. */
struct end {
    _Alignas(APART) _Atomic uint32_t polling;
    _Alignas(APART) _Atomic uint32_t released; /* the other end's stream is free up to here */
    _Alignas(APART) uint8_t stream[RING_SIZE];
};

enum { MEMORY_SIZE = 2 * sizeof(struct end) };

struct ring {
    struct end *memory, *own, *other;
    uint32_t written, writable_until;
    uint32_t read, released;
    uint32_t peeked; /* the length of the record at `read` */
    bool has_news;   /* for the other end */
};

int ring_memory_create(void)
{
    int memory = memfd_create("vagus-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (memory >= 0 && ftruncate(memory, MEMORY_SIZE) == 0 &&
        fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return memory;
    file_close(memory);
    return -1;
}

/* Touching a page past the end of the memory would raise SIGBUS. */
static bool keeps_its_size(int memory)
{
    int seals = fcntl(memory, F_GET_SEALS);
    struct stat status;

    return seals >= 0 && seals & F_SEAL_SHRINK && fstat(memory, &status) == 0 &&
           status.st_size == MEMORY_SIZE;
}

struct ring *ring_create(int memory, bool first)
{
    if (!keeps_its_size(memory)) {
        errno = EPROTO;
        return NULL;
    }

    struct end *ends = mmap(NULL, MEMORY_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (ends == MAP_FAILED)
        return NULL;

    struct ring *ring = malloc(sizeof *ring);
    if (ring)
        *ring = (struct ring){.memory = ends, .own = &ends[!first], .other = &ends[first]};
    else
        munmap(ends, MEMORY_SIZE);
    return ring;
}

void ring_destroy(struct ring *ring)
{
    if (ring)
        munmap(ring->memory, MEMORY_SIZE);
    free(ring);
}

static struct record *record_at(struct end *end, uint32_t position)
{
    return (struct record *)(end->stream + position % RING_SIZE);
}

/* Never 0, which is what new memory holds. */
static uint32_t stamp_at(uint32_t position)
{
    return htole32(position | 1);
}

static uint32_t record_length(size_t size)
{
    return (sizeof(struct record) + size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static size_t smaller(size_t one, size_t other)
{
    return one < other ? one : other;
}

/* A record does not wrap around the stream's end. */
static uint32_t longest_record_at(uint32_t position)
{
    return smaller(RING_SIZE - position % RING_SIZE, LONGEST_RECORD);
}

/* The bytes that the next record can hold. The reader's position is fetched only when the room that
 * was known is used up, since that costs a cache miss. */
static size_t next_capacity(struct ring *ring)
{
    if (ring->writable_until == ring->written) {
        uint32_t unread = ring->written - le32toh(atomic_load(&ring->other->released));

        if (unread >= RING_SIZE || unread % CACHE_LINE != 0)
            return 0;
        ring->writable_until = ring->written + (RING_SIZE - unread);
    }
    return smaller(ring->writable_until - ring->written, longest_record_at(ring->written)) -
           sizeof(struct record);
}

static void publish(struct ring *ring, size_t size)
{
    uint32_t position = ring->written, next = position + record_length(size);
    struct record *record = record_at(ring->own, position), *following = record_at(ring->own, next);

    /* The reader will look there next, where the bytes of an old message may resemble a stamp. */
    if (atomic_load_explicit(&following->stamp, memory_order_relaxed) == stamp_at(next))
        atomic_store_explicit(&following->stamp, 0, memory_order_relaxed);
    atomic_store_explicit(&record->size, htole32(size), memory_order_relaxed);
    atomic_store(&record->stamp, stamp_at(position));
    ring->written = next;
    ring->has_news = true;
}

size_t ring_write(struct ring *ring, const struct iovec *parts, int count)
{
    size_t total = 0, offset = 0, capacity;

    while (count > 0 && (capacity = next_capacity(ring)) > 0) {
        struct record *record = record_at(ring->own, ring->written);
        size_t size = 0;

        while (count > 0 && size < capacity) {
            size_t piece = smaller(parts->iov_len - offset, capacity - size);

            if (piece > 0)
                memcpy(record->bytes + size, (const uint8_t *)parts->iov_base + offset, piece);
            size += piece;
            offset += piece;
            if (offset == parts->iov_len) {
                parts++;
                count--;
                offset = 0;
            }
        }
        if (size > 0)
            publish(ring, size);
        total += size;
    }
    return total;
}

ssize_t ring_peek(struct ring *ring, const uint8_t **bytes)
{
    struct record *record = record_at(ring->other, ring->read);

    if (atomic_load(&record->stamp) != stamp_at(ring->read))
        return 0;

    uint32_t size = le32toh(atomic_load_explicit(&record->size, memory_order_relaxed));
    if (size == 0 || size > longest_record_at(ring->read) - sizeof *record)
        return -1;
    ring->peeked = record_length(size);
    *bytes = record->bytes;
    return size;
}

/* Room is given back in large steps. A writer that has none has left far more than a step to read,
 * so it never waits for the rest of one. */
void ring_consume(struct ring *ring)
{
    ring->read += ring->peeked;
    if (ring->read - ring->released < LONGEST_RECORD)
        return;
    ring->released = ring->read;
    atomic_store(&ring->own->released, htole32(ring->released));
    ring->has_news = true;
}

/* The flag, the stamps and `released` are sequentially consistent. So either the end that goes to
 * sleep sees the other's news, or the other sees that it has stopped polling. */
void ring_set_polling(struct ring *ring, bool polling)
{
    atomic_store(&ring->own->polling, polling);
}

bool ring_must_wake(struct ring *ring)
{
    bool must_wake = ring->has_news && !atomic_load(&ring->other->polling);

    ring->has_news = false;
    return must_wake;
}
