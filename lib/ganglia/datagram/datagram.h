/* Ganglia's datagrams: one XDR message each. */
#pragma once

#include <stdbool.h>

#include "base/pack.h"
#include "ganglia/datagram/metadata.h"
#include "ganglia/datagram/value.h"

enum {
    DATAGRAM_USUAL_BYTES = 1472, /* the most that Ganglia takes unless told otherwise */
    DATAGRAM_MOST_BYTES = 9216,
};

enum datagram_kind {
    DATAGRAM_METADATA,
    DATAGRAM_VALUE,
    DATAGRAM_REQUEST, /* for the metadata of a metric */
};

struct datagram {
    enum datagram_kind kind;
    const char *host; /* "address:name" if spoofed; otherwise receivers go by the source address */
    const char *name;
    bool spoofed;
    union {
        struct metadata metadata;
        struct value value;
    };
};

/* What the pointers of a decoded datagram lead to. */
struct datagram_storage {
    struct extra extras[METADATA_MOST_EXTRAS];
    char strings[DATAGRAM_MOST_BYTES];
};

/* Fails with EBADMSG for one that is cut off or makes no sense, EMSGSIZE for one that is too long,
 * and E2BIG for too many extras. A string ends at its first NUL. Trailing bytes are ignored. */
int datagram_decode(const void *bytes, size_t size, struct datagram *datagram,
                    struct datagram_storage *storage);

/* Appends to `out`. A number beyond the range of its kind becomes the nearest within it. */
void datagram_encode(const struct datagram *datagram, struct pack *out);
