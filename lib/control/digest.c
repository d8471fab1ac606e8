#include "control/digest.h"

#include <nettle/hmac.h>
#include <nettle/sha2.h>
#include <string.h>
#include <unistd.h>

int64_t digest_file(int file, uint8_t digest[DIGEST_SIZE])
{
    struct sha256_ctx hash;
    uint8_t bytes[64 << 10];
    int64_t total = 0;
    ssize_t size;

    sha256_init(&hash);
    while ((size = read(file, bytes, sizeof bytes)) > 0) {
        sha256_update(&hash, (size_t)size, bytes);
        total += size;
    }
    sha256_digest(&hash, DIGEST_SIZE, digest);
    return size < 0 ? -1 : total;
}

void digest_sign(const uint8_t *key, size_t key_size, const char *text, uint8_t digest[DIGEST_SIZE])
{
    struct hmac_sha256_ctx hash;

    hmac_sha256_set_key(&hash, key_size, key);
    hmac_sha256_update(&hash, strlen(text), (const uint8_t *)text);
    hmac_sha256_digest(&hash, DIGEST_SIZE, digest);
}
