/* SHA-256. It comes from Nettle, because loading OpenSSL would take a quarter of the time of a
 * short `vagus run`. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DIGEST_SIZE = 32 };

/* Reads to the end of the file. Returns the count of bytes, or -1. */
int64_t digest_file(int file, uint8_t digest[DIGEST_SIZE]);

/* HMAC. */
void digest_sign(const uint8_t *key, size_t key_size, const char *text,
                 uint8_t digest[DIGEST_SIZE]);
