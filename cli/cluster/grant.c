#include "cluster/grant.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/parse.h"
#include "cluster/node.h"

enum { SQUEUE_SECONDS = 30 };

static bool has_our_imitations(const char *folder)
{
    char path[PATH_MAX], target[PATH_MAX];

    return file_path(path, NULL, "%s/sbatch", folder) == 0 && realpath(path, target) &&
           strcmp(basename(target), "vagus") == 0;
}

void grant_uncover_slurm(void)
{
    const char *path = getenv("PATH");
    char *folders = path ? strdup(path) : NULL, *rest = folders;
    struct pack kept = {0};

    for (const char *folder; (folder = strsep(&rest, ":"));) {
        if (has_our_imitations(folder))
            continue;
        if (kept.size > 0)
            kept.data[kept.size - 1] = ':';
        string_list_add(&kept, folder);
    }
    if (kept.size > 0 && !kept.failed)
        setenv("PATH", (const char *)kept.data, true);
    pack_release(&kept);
    free(folders);
}

/* 0 if it is not set. */
static long long number_in(const char *variable)
{
    const char *text = getenv(variable);
    long long number;

    return text && parse_integer(text, 0, LLONG_MAX >> 20, &number, NULL) == 0 ? number : 0;
}

/* Slurm sets the variable from 23.02 on. Returns 0 for a job without a limit. */
static double find_end(const char *job)
{
    double end = (double)number_in("SLURM_JOB_END_TIME"), asked = clock_wall();
    struct pack words = {0};
    struct error error;

    /* For a job without a limit, Slurm names the time 365 days after its start. */
    if (end > 0)
        return end - (double)number_in("SLURM_JOB_START_TIME") == 365 * 86400 ? 0 : end;
    grant_uncover_slurm();
    string_list_add_all(&words, "squeue", "--noheader", "--format=%L", "--jobs", job, NULL);

    struct subprocess squeue = {.words = string_list_of(&words), .seconds = SQUEUE_SECONDS};
    if (subprocess_succeed(&squeue, &error) < 0) {
        log_warning("cannot tell when Slurm's job %s ends: %s", job, error.text);
    } else {
        char *printed = (char *)squeue.output.data;
        double left = parse_slurm_time(strsep(&printed, "\n"));

        end = left >= 0 ? asked + left : 0;
    }
    subprocess_release(&squeue);
    pack_release(&words);
    return end;
}

void grant_add_flags(struct service *worker)
{
    const char *job = getenv("SLURM_JOB_ID");
    long long cpus = MIN(number_in("SLURM_CPUS_ON_NODE"), NODE_MOST_SLOTS);
    long long megabytes = number_in("SLURM_MEM_PER_NODE");

    /* The shell of salloc has a job too, and runs on the login node. */
    if (!job || !getenv("SLURMD_NODENAME"))
        return;
    service_add(worker, "--transient", NULL);
    if (cpus > 0)
        pack_format(&worker->words, "--slots=%lld", cpus);
    if (megabytes > 0 || (megabytes = cpus * number_in("SLURM_MEM_PER_CPU")) > 0)
        pack_format(&worker->words, "--memory=%lldM", megabytes);

    /* Slurm sets a mask only for a job that has GPUs. */
    if (!getenv("ROCR_VISIBLE_DEVICES") && !getenv("GPU_DEVICE_ORDINAL"))
        setenv("CUDA_VISIBLE_DEVICES", "", false);

    double end = find_end(job);
    if (end > 0)
        pack_format(&worker->words, "--ends=%.3f", end);
}
