#include "dispatcher/v1/spec.h"

#include <limits.h>
#include <string.h>

#include "base/parse.h"
#include "control/job/spec.h"

enum { LEAST_STAGED_FILE_SIZE = 17 + JOB_DIGEST_SIZE };

/* They were text. One that is no number becomes 0, which names no job. */
static uint64_t *read_job_ids(struct v1_reader *reader, size_t *count)
{
    struct string_list numbers = string_list_unpack(reader->in);
    uint64_t *ids = v1_allocate(reader, string_list_count(numbers) * sizeof *ids);
    long long id;

    *count = 0;
    if (ids)
        STRING_LIST_EACH (number, numbers)
            ids[(*count)++] = parse_integer(number, 1, LLONG_MAX, &id, NULL) < 0 ? 0 : (uint64_t)id;
    return ids;
}

static Pb__StagedFile *read_staged_file(struct v1_reader *reader)
{
    Pb__StagedFile file = PB__STAGED_FILE__INIT;

    file.path = unpack_string(reader->in);
    file.mode = unpack_u32(reader->in);
    file.size = unpack_u64(reader->in);
    file.digest = message_bytes(unpack_raw(reader->in, JOB_DIGEST_SIZE), JOB_DIGEST_SIZE);
    return v1_keep(reader, &file);
}

static Pb__JobSpec *read_fields(struct v1_reader *reader)
{
    struct unpack *in = reader->in;
    Pb__JobSpec spec = PB__JOB_SPEC__INIT;

    spec.token = unpack_u64(in);
    spec.kind = unpack_u8(in);
    spec.flags = unpack_u32(in);
    spec.name = unpack_string(in);
    spec.command = unpack_string(in);
    spec.script = unpack_string(in);
    spec.folder = unpack_string(in);
    spec.environment = v1_read_list(reader);
    spec.umask = unpack_u32(in);
    spec.policy = unpack_string(in);
    spec.weights = v1_read_strings(reader, &spec.n_weights);
    spec.nodes = v1_read_strings(reader, &spec.n_nodes);
    spec.requirements = v1_read_strings(reader, &spec.n_requirements);
    spec.resources = v1_read_strings(reader, &spec.n_resources);
    spec.after = read_job_ids(reader, &spec.n_after);
    spec.cpus = unpack_u32(in);
    spec.memory = unpack_u64(in);
    spec.most_running = unpack_u32(in);
    spec.priority = (int32_t)unpack_u32(in);
    spec.retries = unpack_u32(in);
    spec.timeout = unpack_double(in);
    spec.cpu_time = unpack_double(in);
    spec.halt_when = unpack_u8(in);
    spec.halt_on = unpack_u8(in);
    spec.halt_count = unpack_u32(in);
    spec.halt_percent = unpack_double(in);
    spec.staged = v1_read_repeated(reader, LEAST_STAGED_FILE_SIZE, &spec.n_staged);
    for (size_t i = 0; i < spec.n_staged; i++)
        spec.staged[i] = read_staged_file(reader);
    return v1_keep(reader, &spec);
}

Pb__JobSpec *v1_read_spec(struct v1_reader *reader)
{
    ProtobufCBinaryData bytes = v1_read_bytes(reader);
    struct unpack fields = unpack_from(bytes.data, bytes.len);
    struct v1_reader inner = {.in = &fields, .arena = reader->arena};
    Pb__JobSpec *spec = read_fields(&inner);

    if (inner.out_of_memory)
        reader->out_of_memory = reader->in->failed = true;
    return fields.failed ? NULL : spec;
}

static void pack_strings(struct pack *out, const char *const *items, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += strlen(items[i]) + 1;
    pack_u32(out, (uint32_t)size);
    for (size_t i = 0; i < count; i++)
        string_list_add(out, items[i]);
}

static void pack_fields(struct pack *out, const Pb__JobSpec *spec)
{
    pack_u64(out, spec->token);
    pack_u8(out, (uint8_t)spec->kind);
    pack_u32(out, spec->flags);
    pack_string(out, spec->name);
    pack_string(out, spec->command);
    pack_string(out, spec->script);
    pack_string(out, spec->folder);
    pack_bytes(out, spec->environment.data, spec->environment.len);
    pack_u32(out, spec->umask);
    pack_string(out, spec->policy);
    pack_strings(out, spec->weights, spec->n_weights);
    pack_strings(out, spec->nodes, spec->n_nodes);
    pack_strings(out, spec->requirements, spec->n_requirements);
    pack_strings(out, spec->resources, spec->n_resources);
    pack_strings(out, NULL, 0); /* after */
    pack_u32(out, spec->cpus);
    pack_u64(out, spec->memory);
    pack_u32(out, spec->most_running);
    pack_u32(out, (uint32_t)spec->priority);
    pack_u32(out, spec->retries);
    pack_double(out, spec->timeout);
    pack_double(out, spec->cpu_time);
    pack_u8(out, (uint8_t)spec->halt_when);
    pack_u8(out, (uint8_t)spec->halt_on);
    pack_u32(out, spec->halt_count);
    pack_double(out, spec->halt_percent);
    pack_u32(out, (uint32_t)spec->n_staged);
    for (size_t i = 0; i < spec->n_staged; i++) {
        const Pb__StagedFile *file = spec->staged[i];

        pack_string(out, file->path);
        pack_u32(out, file->mode);
        pack_u64(out, file->size);
        pack_raw(out, file->digest.data, file->digest.len);
    }
}

void v1_pack_spec_for_peer(struct pack *out, const Pb__JobSpec *spec)
{
    struct pack fields = {0};

    if (spec)
        pack_fields(&fields, spec);
    pack_bytes(out, fields.data, fields.size);
    out->failed |= fields.failed;
    pack_release(&fields);
}
