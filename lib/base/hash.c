#include "base/hash.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>

static uint64_t key[3];

__attribute__((constructor)) static void draw_key(void)
{
    /* Only a kernel without an entropy pool yet fails here; addresses are random all the same. */
    if (getrandom(key, sizeof key, GRND_NONBLOCK) != sizeof key)
        key[0] = key[1] = key[2] = getauxval(AT_RANDOM) * 0x9e3779b97f4a7c15;
    key[2] |= 1;
}

/* Both halves of the full product, so that every input bit reaches every output bit. */
static uint64_t fold(uint64_t left, uint64_t right)
{
    __uint128_t product = (__uint128_t)left * right;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t state = key[0] + size;
    uint64_t words[2];

    for (; size > sizeof words; next += sizeof words, size -= sizeof words) {
        memcpy(words, next, sizeof words);
        state = fold(words[0] ^ key[1], words[1] ^ state);
    }
    memset(words, 0, sizeof words);
    if (size > 0)
        memcpy(words, next, size);
    return fold(fold(words[0] ^ key[1], words[1] ^ state), key[2]);
}
