#include "workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "control/job/spec.h"
#include "wire/wire.h"

enum { MODULES = 29, TASKS_A_FRAME = 1000, TEXT_SIZE = 128 };

/* The stride is prime to the span, so limits come in no order and do not repeat within it. */
enum { LIMIT_STRIDE = 7919, LIMIT_SPAN = 1000000 };

/* 3 kB, as a login shell has with some software modules loaded. It is equal for one user's jobs. */
static void pack_environment(struct pack *out, uid_t user)
{
    pack_format(out, "HOME=/home/user%u", user);
    pack_format(out, "USER=user%u", user);
    string_list_add(out, "SHELL=/bin/bash");
    string_list_add(out, "LANG=en_US.UTF-8");
    string_list_add(out, "PATH=/opt/site/bin:/usr/local/bin:/usr/bin:/bin");
    for (int module = 0; module < MODULES; module++) {
        pack_format(out, "PACKAGE%02d_ROOT=/opt/site/software/x86_64/package%02d/2.%d.1-gcc-12.2.0",
                    module, module, module);
        pack_format(out, "PACKAGE%02d_VERSION=2.%d.1-gcc-12.2", module, module);
    }
}

static void vary(Pb__JobSpec *spec, uint64_t serial)
{
    static const uint32_t WIDTHS[] = {1, 2, 4, 8, 32};
    uint64_t scattered = serial * LIMIT_STRIDE % LIMIT_SPAN;

    spec->cpus = WIDTHS[lrand48() % (sizeof WIDTHS / sizeof *WIDTHS)];
    spec->memory = (100 << 20) + scattered * 4096;
    spec->timeout = 600 + scattered * 0.1;
}

static void send_tasks(const struct workload *workload, struct link *link, uint32_t first)
{
    Pb__Task tasks[TASKS_A_FRAME], *pointers[TASKS_A_FRAME];
    char lengths[TASKS_A_FRAME][sizeof "-1.234e+308"];
    size_t count = 0;

    for (; count < TASKS_A_FRAME && first + count < (size_t)workload->tasks; count++) {
        int size = snprintf(lengths[count], sizeof *lengths, "%.4g",
                            workload->seconds * (0.5 + drand48()));

        tasks[count] = (Pb__Task){MESSAGE(task), .number = first + count + 1,
                                  .arguments = message_bytes(lengths[count], size + 1)};
        pointers[count] = &tasks[count];
    }
    message_send(link,
                 &(Pb__Tasks){MESSAGE(tasks), .first = first, .n_tasks = count, .tasks = pointers});
}

int workload_send(const struct workload *workload, struct link *link, uint64_t serial, uid_t user,
                  uint64_t after)
{
    char name[TEXT_SIZE], command[TEXT_SIZE], folder[TEXT_SIZE];
    const char *requirement = workload->requirement, *resource = workload->resource;
    struct pack environment = {0};

    snprintf(name, sizeof name, "align-%07" PRIu64, serial);
    snprintf(command, sizeof command,
             "./align --reference data/genome.fa --input samples/%07" PRIu64 ".fastq --seconds {}",
             serial);
    snprintf(folder, sizeof folder, "/home/user%u/projects/survey", user);
    pack_environment(&environment, user);

    Pb__JobSpec spec = {MESSAGE(job_spec),
                        .token = wire_random_id(),
                        .kind = JOB_BATCH,
                        .flags = JOB_LIVE,
                        .name = name,
                        .command = command,
                        .folder = folder,
                        .environment = message_of_strings(string_list_of(&environment)),
                        .umask = 022,
                        .policy = workload->policy,
                        .n_requirements = requirement != NULL,
                        .requirements = &requirement,
                        .n_resources = resource != NULL,
                        .resources = &resource,
                        .n_after = after != 0,
                        .after = &after,
                        .cpus = workload->cpus,
                        .priority = (int32_t)workload->priority,
                        .timeout = workload->timeout};
    if (workload->mixed)
        vary(&spec, serial);
    message_send(link, &(Pb__Submit){MESSAGE(submit), .spec = &spec});
    for (uint32_t first = 0; first < workload->tasks; first += TASKS_A_FRAME)
        send_tasks(workload, link, first);
    message_send(link, &(Pb__CloseInput){MESSAGE(close_input)});

    bool failed = environment.failed;
    pack_release(&environment);
    return failed ? -1 : 0;
}
