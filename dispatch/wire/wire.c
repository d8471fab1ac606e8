#include "wire/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/link.h"
#include "base/parse.h"

/* A quantity that arithmetic can trust: not negative, not NaN, and far from overflowing. */
static double unpack_amount(struct unpack *in)
{
    double amount = unpack_double(in);

    if (amount >= 0 && amount < 1e12)
        return amount;
    in->failed = true;
    return 0;
}

void wire_pack_hello(struct pack *out, const struct wire_hello *hello)
{
    pack_u32(out, hello->version);
    pack_u8(out, hello->probe);
    pack_u64(out, hello->instance);
    pack_u32(out, hello->slots);
    pack_double(out, hello->cores);
    pack_u64(out, hello->memory);
    pack_u8(out, hello->memory_enforced);
    pack_string(out, hello->user);
    pack_u8(out, hello->runs_root);
    pack_string(out, hello->address);
    pack_string(out, hello->network);
    pack_string(out, hello->machine);
    string_list_pack(out, hello->resources);
    pack_double(out, hello->clock);
}

struct wire_hello wire_unpack_hello(struct unpack *in)
{
    struct wire_hello hello;

    hello.version = unpack_u32(in);
    hello.probe = unpack_u8(in);
    hello.instance = unpack_u64(in);
    hello.slots = unpack_u32(in);
    hello.cores = unpack_amount(in);
    hello.memory = unpack_u64(in);
    hello.memory_enforced = unpack_u8(in);
    hello.user = unpack_string(in);
    hello.runs_root = unpack_u8(in);
    hello.address = unpack_string(in);
    hello.network = unpack_string(in);
    hello.machine = unpack_string(in);
    hello.resources = string_list_unpack(in);
    hello.clock = unpack_amount(in);
    in->failed |= hello.slots > WIRE_MAX_SLOTS || hello.memory >> 60;
    return hello;
}

void wire_pack_start(struct pack *out, const struct wire_start *start)
{
    pack_u64(out, start->attempt);
    pack_u32(out, start->index);
    pack_u32(out, start->number);
    pack_u32(out, start->cpus);
    pack_u8(out, start->ahead);
    string_list_pack(out, start->arguments);
    pack_string(out, start->command);
    string_list_pack(out, start->variables);
}

struct wire_start wire_unpack_start(struct unpack *in)
{
    struct wire_start start;

    start.attempt = unpack_u64(in);
    start.index = unpack_u32(in);
    start.number = unpack_u32(in);
    start.cpus = unpack_u32(in);
    start.ahead = unpack_u8(in);
    start.arguments = string_list_unpack(in);
    start.command = unpack_string(in);
    start.variables = string_list_unpack(in);
    return start;
}

void wire_pack_started(struct pack *out, const struct wire_started *started)
{
    pack_u64(out, started->attempt);
    pack_u32(out, started->pid);
    pack_double(out, started->age);
}

struct wire_started wire_unpack_started(struct unpack *in)
{
    struct wire_started started;

    started.attempt = unpack_u64(in);
    started.pid = unpack_u32(in);
    started.age = unpack_amount(in);
    return started;
}

void wire_pack_finished(struct pack *out, const struct wire_finished *finished)
{
    pack_u64(out, finished->attempt);
    pack_u8(out, finished->outcome);
    pack_u32(out, finished->code);
    pack_double(out, finished->seconds);
    pack_double(out, finished->cpu_seconds);
    pack_u64(out, finished->sizes[0]);
    pack_u64(out, finished->sizes[1]);
}

struct wire_finished wire_unpack_finished(struct unpack *in)
{
    struct wire_finished finished;

    finished.attempt = unpack_u64(in);
    finished.outcome = unpack_u8(in);
    finished.code = unpack_u32(in);
    finished.seconds = unpack_amount(in);
    finished.cpu_seconds = unpack_amount(in);
    finished.sizes[0] = unpack_u64(in);
    finished.sizes[1] = unpack_u64(in);
    in->failed |= (finished.sizes[0] | finished.sizes[1]) >> 60 != 0;
    return finished;
}

int wire_parse_resource(const char *entry, char name[WIRE_RESOURCE_NAME_SIZE], unsigned *count,
                        struct error *error)
{
    size_t length =
        strspn(entry, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    long long number;

    if (length == 0 || length >= WIRE_RESOURCE_NAME_SIZE || entry[length] != '=')
        return error_set(error, EINVAL,
                         "the resource \"%s\" is not a name of up to %d letters, digits and '_', "
                         "then '=' and a count, as in gpu=2",
                         entry, WIRE_RESOURCE_NAME_SIZE - 1);
    snprintf(name, WIRE_RESOURCE_NAME_SIZE, "%.*s", (int)length, entry);
    if (parse_integer(entry + length + 1, 0, WIRE_MAX_RESOURCE_COUNT, &number, error) < 0)
        return error_prefix(error, "the count of %s: ", name);
    *count = (unsigned)number;
    return 0;
}

void wire_send_id(struct link *link, enum wire_frame type, uint64_t id)
{
    pack_u64(link_begin(link, type), id);
    link_end(link);
}

uint64_t wire_random_id(void)
{
    uint64_t id;

    arc4random_buf(&id, sizeof id);
    return id | 1;
}
