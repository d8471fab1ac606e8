#include "control/job/spec.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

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

uint64_t job_spec_staged_size(const struct job_spec *spec)
{
    uint64_t total = 0;

    for (uint32_t i = 0; i < spec->staged_count; i++)
        total += spec->staged[i].size;
    return total;
}

int job_parse_amount(const char *text, char name[JOB_MAX_NAME], double *amount, struct error *error)
{
    size_t length = strcspn(text, "=");

    if (length == 0 || length >= JOB_MAX_NAME || !text[length] ||
        parse_real(text + length + 1, amount, NULL) < 0 || *amount < 0)
        return error_set(error, EINVAL, "\"%s\" is not of the form NAME=NUMBER", text);
    snprintf(name, JOB_MAX_NAME, "%.*s", (int)length, text);
    return 0;
}
