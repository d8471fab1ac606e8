#include "ganglia/sflow/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#include "ganglia/datagram/wire.h"

enum { VERSION = 5, IPV4 = 1, IPV6 = 2, COUNTERS = 2, EXPANDED_COUNTERS = 4, IDENTITY = 2000 };
enum { UUID_BYTES = 16 };

/* By their numbers on the wire, and spelt as in Ganglia. */
static const char *const MACHINE_TYPES[] = {
    "unknown", "other", "x86",  "x86_64", "ia64", "sparc", "alpha",
    "powerpc", "m68k",  "mips", "arm",    "hppa", "s390",
};
static const char *const OS_NAMES[] = {
    "Unknown",      "Other",   "Linux",  "Windows", "Darwin", "HP-UX", "AIX",
    "DragonflyBSD", "FreeBSD", "NetBSD", "OpenBSD", "OSF1",   "SunOS",
};

/* XDR's bytes of any length. */
static struct unpack take_opaque(struct unpack *in)
{
    uint32_t size = unpack_u32(in);
    const uint8_t *bytes = unpack_raw(in, size);

    unpack_raw(in, WIRE_PADDED(size) - size);
    return in->failed ? (struct unpack){.failed = true} : unpack_from(bytes, size);
}

bool sflow_is_meant(const void *bytes, size_t size)
{
    struct unpack in = unpack_from(bytes, size);

    return unpack_u32(&in) == VERSION;
}

bool sflow_next_sample(struct sflow_datagram *datagram, struct sflow_sample *sample)
{
    while (datagram->samples_left > 0 && !datagram->rest.failed) {
        uint32_t tag = unpack_u32(&datagram->rest);
        struct unpack in = take_opaque(&datagram->rest);

        datagram->samples_left--;
        if (tag != COUNTERS && tag != EXPANDED_COUNTERS)
            continue;
        sample->sequence = unpack_u32(&in);

        uint32_t source = unpack_u32(&in);
        sample->source_class = tag == COUNTERS ? source >> 24 : source;
        sample->source_index = tag == COUNTERS ? source & 0xffffff : unpack_u32(&in);
        sample->record_count = unpack_u32(&in);
        sample->records = in;
        return true;
    }
    return false;
}

static bool is_whole(struct sflow_datagram datagram)
{
    for (struct sflow_sample sample; sflow_next_sample(&datagram, &sample);) {
        for (uint32_t i = 0; i < sample.record_count && !sample.records.failed; i++) {
            unpack_u32(&sample.records);
            take_opaque(&sample.records);
        }
        if (sample.records.failed)
            return false;
    }
    return !datagram.rest.failed;
}

int sflow_open(const void *bytes, size_t size, struct sflow_datagram *datagram)
{
    struct unpack in = unpack_from(bytes, size);
    uint32_t version = unpack_u32(&in), family = unpack_u32(&in);
    const uint8_t *address =
        unpack_raw(&in, family == IPV6 ? sizeof(struct in6_addr) : sizeof(struct in_addr));

    datagram->sub_agent = unpack_u32(&in);
    datagram->sequence = unpack_u32(&in);
    datagram->uptime = unpack_u32(&in);
    datagram->samples_left = unpack_u32(&in);
    datagram->rest = in;
    if (version != VERSION || (family != IPV4 && family != IPV6) || !is_whole(*datagram)) {
        errno = EBADMSG;
        return -1;
    }
    inet_ntop(family == IPV6 ? AF_INET6 : AF_INET, address, datagram->agent,
              sizeof datagram->agent);
    return 0;
}

struct unpack sflow_find_record(const struct sflow_sample *sample, uint32_t tag)
{
    struct unpack in = sample->records;

    for (uint32_t i = 0; i < sample->record_count; i++) {
        bool found = unpack_u32(&in) == tag;
        struct unpack record = take_opaque(&in);

        if (found)
            return record;
    }
    return (struct unpack){.failed = true};
}

static void take_text(struct unpack *in, char *text, size_t size)
{
    struct unpack bytes = take_opaque(in);

    snprintf(text, size, "%.*s", (int)bytes.left, bytes.left ? (const char *)bytes.next : "");
}

#define TAKE_NAME(in, names) take_name(in, names, sizeof(names) / sizeof *(names))

static const char *take_name(struct unpack *in, const char *const *names, size_t count)
{
    uint32_t number = unpack_u32(in);

    return number < count ? names[number] : "";
}

bool sflow_read_identity(const struct sflow_sample *sample, struct sflow_identity *identity)
{
    struct unpack in = sflow_find_record(sample, IDENTITY);
    char *digits = identity->uuid;

    take_text(&in, identity->name, sizeof identity->name);
    for (int i = 0; i < UUID_BYTES; i++)
        digits += sprintf(digits, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
                          unpack_u8(&in));
    identity->machine_type = TAKE_NAME(&in, MACHINE_TYPES);
    identity->os_name = TAKE_NAME(&in, OS_NAMES);
    take_text(&in, identity->release, sizeof identity->release);
    return !in.failed;
}
