#include "dispatcher/held.h"
#include "dispatcher/v1/spec.h"

#include <errno.h>
#include <math.h>
#include <string.h>

void job_spec_pack(struct pack *out, const struct job_spec *spec)
{
    pack_u64(out, spec->token);
    pack_u8(out, spec->kind);
    pack_u32(out, spec->flags);
    pack_string(out, spec->name);
    pack_string(out, spec->command);
    pack_string(out, spec->script);
    pack_string(out, spec->folder);
    string_list_pack(out, spec->environment);
    pack_u32(out, spec->umask);
    pack_string(out, spec->policy);
    string_list_pack(out, spec->weights);
    string_list_pack(out, spec->nodes);
    string_list_pack(out, spec->requirements);
    string_list_pack(out, spec->resources);
    string_list_pack(out, spec->after);
    pack_u32(out, spec->cpus);
    pack_u64(out, spec->memory);
    pack_u32(out, spec->most_running);
    pack_u32(out, (uint32_t)spec->priority);
    pack_u32(out, spec->retries);
    pack_double(out, spec->timeout);
    pack_double(out, spec->cpu_time);
    pack_u8(out, spec->halt.when);
    pack_u8(out, spec->halt.on);
    pack_u32(out, spec->halt.count);
    pack_double(out, spec->halt.percent);
    pack_u32(out, spec->staged_count);
    for (uint32_t i = 0; i < spec->staged_count; i++) {
        pack_string(out, spec->staged[i].path);
        pack_u32(out, spec->staged[i].mode);
        pack_u64(out, spec->staged[i].size);
        pack_raw(out, spec->staged[i].digest, JOB_DIGEST_SIZE);
    }
}

static void unpack_fields(struct unpack *in, struct job_spec *spec)
{
    spec->token = unpack_u64(in);
    spec->kind = unpack_u8(in);
    spec->flags = unpack_u32(in);
    spec->name = unpack_string(in);
    spec->command = unpack_string(in);
    spec->script = unpack_string(in);
    spec->folder = unpack_string(in);
    spec->environment = string_list_unpack(in);
    spec->umask = unpack_u32(in);
    spec->policy = unpack_string(in);
    spec->weights = string_list_unpack(in);
    spec->nodes = string_list_unpack(in);
    spec->requirements = string_list_unpack(in);
    spec->resources = string_list_unpack(in);
    spec->after = string_list_unpack(in);
    spec->cpus = unpack_u32(in);
    spec->memory = unpack_u64(in);
    spec->most_running = unpack_u32(in);
    spec->priority = (int32_t)unpack_u32(in);
    spec->retries = unpack_u32(in);
    spec->timeout = unpack_double(in);
    spec->cpu_time = unpack_double(in);
    spec->halt.when = unpack_u8(in);
    spec->halt.on = unpack_u8(in);
    spec->halt.count = unpack_u32(in);
    spec->halt.percent = unpack_double(in);
    spec->staged_count = unpack_u32(in);
    for (uint32_t i = 0; i < spec->staged_count && i < JOB_MAX_STAGED_FILES; i++) {
        spec->staged[i].path = unpack_string(in);
        spec->staged[i].mode = unpack_u32(in);
        spec->staged[i].size = unpack_u64(in);
        spec->staged[i].digest = unpack_raw(in, JOB_DIGEST_SIZE);
    }
}

static bool stays_below(const char *path)
{
    for (const char *part = path;; part += strcspn(part, "/") + 1) {
        size_t length = strcspn(part, "/");

        if (length == 0 || (length == 2 && strncmp(part, "..", 2) == 0))
            return false;
        if (!part[length])
            return true;
    }
}

static int check_count(size_t count, size_t most, const char *things, struct error *error)
{
    if (count > most)
        return error_set(error, E2BIG, "%zu %s are over the limit of %zu", count, things, most);
    return 0;
}

static bool is_span(double seconds)
{
    return seconds >= 0 && seconds < 1e10;
}

int job_spec_unpack(const void *bytes, size_t size, struct job_spec *spec, struct error *error)
{
    struct unpack in = unpack_from(bytes, size);

    if (check_count(size, JOB_MAX_SPEC_SIZE, "bytes of command and environment", error) < 0)
        return -1;
    unpack_fields(&in, spec);
    if (in.failed || spec->token == 0 || spec->kind > JOB_GANG || spec->halt.when > HALT_NOW ||
        spec->halt.on > HALT_ON_END || !isfinite(spec->halt.percent) || !is_span(spec->timeout) ||
        !is_span(spec->cpu_time))
        return error_set(error, EINVAL, "the job's description is malformed");
    if (spec->folder[0] != '/')
        return error_set(error, EINVAL, "the job's folder \"%s\" is not absolute", spec->folder);
    if (check_count(spec->staged_count, JOB_MAX_STAGED_FILES, "staged files", error) < 0 ||
        check_count(spec->retries, JOB_MAX_RETRIES, "retries", error) < 0 ||
        check_count(string_list_count(spec->requirements), JOB_MAX_REQUIREMENTS, "requirements",
                    error) < 0 ||
        check_count(string_list_count(spec->resources), JOB_MAX_RESOURCES, "resources", error) <
            0 ||
        check_count(string_list_count(spec->after), JOB_MAX_AFTER, "jobs to wait for", error) < 0)
        return -1;
    for (uint32_t i = 0; i < spec->staged_count; i++)
        if (!stays_below(spec->staged[i].path) || spec->staged[i].size >> 48)
            return error_set(error, EINVAL, "cannot stage \"%s\": it is not below the job's folder",
                             spec->staged[i].path);
    return 0;
}

uint64_t held_staged_size(const struct job_spec *spec)
{
    uint64_t total = 0;

    for (uint32_t i = 0; i < spec->staged_count; i++)
        total += spec->staged[i].size;
    return total;
}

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

void held_pack_spec(struct pack *out, const Pb__JobSpec *spec)
{
    struct pack packed = {0}, after = {0};
    struct job_spec held;

    v1_pack_spec_for_peer(&packed, spec);
    for (size_t i = 0; i < spec->n_after; i++)
        pack_format(&after, "%llu", (unsigned long long)spec->after[i]);
    if (!packed.failed && job_spec_unpack(packed.data + 4, packed.size - 4, &held, NULL) == 0) {
        held.after = string_list_of(&after);
        job_spec_pack(out, &held);
    }
    pack_release(&packed);
    pack_release(&after);
}

Pb__JobSpec *held_describe(const void *packed, size_t size, struct arena *arena)
{
    uint8_t *field = arena_alloc(arena, 4 + size);

    if (!field)
        return NULL;
    for (int i = 0; i < 4; i++)
        field[i] = (uint8_t)(size >> (24 - 8 * i));
    memcpy(field + 4, packed, size);

    struct unpack in = unpack_from(field, 4 + size);
    Pb__JobSpec *spec = v1_read_spec(&(struct v1_reader){.in = &in, .arena = arena});
    return in.failed ? NULL : spec;
}

struct wire_hello held_hello(const Pb__Hello *hello, struct pack *resources)
{
    const Pb__NodeInfo *info = hello->info;

    for (size_t i = 0; i < info->n_resources; i++)
        string_list_add(resources, info->resources[i]);
    return (struct wire_hello){hello->version,
                               hello->probe,
                               info->instance,
                               info->slots,
                               info->cores,
                               info->memory,
                               info->memory_enforced,
                               info->user,
                               info->runs_root,
                               info->address,
                               info->network,
                               info->machine,
                               string_list_of(resources),
                               hello->time};
}
