/* Two byte streams, one each way, in memory that two processes share. Each has one writer and one
 * reader, and needs no lock and no system call.
 *
 * Nothing here waits. An end that is about to sleep says that it no longer polls, and the other end
 * must then wake it by some other means. The other end is not trusted: whatever it writes into the
 * memory, this one stays within its bounds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* Two ends must agree on the version, which covers the memory's whole layout. */
enum { RING_VERSION = 1, RING_SIZE = 256 << 10 };

struct ring;

/* Returns a descriptor of new memory. It has no name, and goes with the last process to map it. */
int ring_memory_create(void);

/* One end passes true for `first`, and the other false. The descriptor stays the caller's. */
struct ring *ring_create(int memory, bool first);
void ring_destroy(struct ring *ring);

/* Writes as much as there is room for, and returns the count of bytes. */
size_t ring_write(struct ring *ring, const struct iovec *parts, int count);

/* Points to the next bytes that have come, and returns their count: 0 for none, and -1 if the ring
 * is corrupt. They stay until ring_consume. */
ssize_t ring_peek(struct ring *ring, const uint8_t **bytes);
void ring_consume(struct ring *ring);

/* An end starts as not polling. After turning it off, try to read and write once more before
 * sleeping, since the other end may have acted just before. */
void ring_set_polling(struct ring *ring, bool polling);

/* Whether the other end must be woken, for bytes or room that it has got since the last call. */
bool ring_must_wake(struct ring *ring);
