/* A keyed hash, so that names from the network cannot be chosen to collide, and uthash set up to
 * use it. Include this, never <uthash.h>. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The key is drawn when the process starts: never store or send a result. */
uint64_t hash_bytes(const void *bytes, size_t size);

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, result) ((result) = (unsigned)hash_bytes(key, size))
#include <uthash.h>

/* Whether the HASH_ADD of an item with a handle named `hh` ran out of memory. */
#define HASH_ADD_FAILED(item) ((item)->hh.tbl == NULL)
