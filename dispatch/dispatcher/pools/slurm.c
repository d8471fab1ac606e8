#include "dispatcher/pools/slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "control/template/template.h"

/* Slurm's queue is the only record of a pool's allocations: the name marks them, and the comment
 * has each one's place. So none is forgotten in a crash, or by a standby. */
#define JOB_NAME "vagus-%s-%08" PRIx32
#define LOG_NAME "vagus-%s-%u.log"

enum { CALL_SECONDS = 60 };

static struct slurm_call *begin(const struct node_pool *pool, enum slurm_verb verb,
                                const char *program)
{
    struct slurm_call *call = calloc(1, sizeof *call);

    if (!call || !(call->pool = message_clone(pool->spec))) {
        free(call);
        return NULL;
    }
    call->verb = verb;

    /* env looks along the PATH of the pool's own environment. */
    string_list_add_all(&call->words, "/usr/bin/env", program, NULL);
    return call;
}

void slurm_destroy(struct slurm_call *call)
{
    if (!call)
        return;
    message_free(call->pool);
    pack_release(&call->words);
    pack_release(&call->script);
    array_release(&call->unexplained);
    array_release(&call->jobs);
    free(call);
}

static void add_quoted(struct pack *script, const char *word)
{
    pack_text(script, " ");
    template_quote(script, word);
}

static void write_script(struct pack *script, const struct node_pool *pool, unsigned place,
                         const char *heads, const struct key *cluster_key)
{
    char prefix[PATH_MAX] = "", name[NODE_NAME_SIZE], text[KEY_TEXT_SIZE];
    struct key key;

    folder_of_installation(prefix, NULL);
    pack_text(script, "#!/bin/sh\nexec");
    add_quoted(script, prefix);
    pack_text(script, "/libexec/vagus/vagus-slurm-nodes");
    add_quoted(script, pool->spec->head[0] ? pool->spec->head : heads);
    for (size_t i = 0; i < pool->spec->n_join_options; i++)
        add_quoted(script, pool->spec->join_options[i]);
    pack_text(script, " <<END\n");
    for (unsigned index = 0; index < pool->spec->nodes; index++) {
        node_pool_name_node(pool, place, index, name);
        if (key_for_node(cluster_key, name, &key, NULL) == 0)
            pack_text(script, key_text(&key, text));
    }
    string_list_add(script, "END\n");
}

struct slurm_call *slurm_submit(const struct node_pool *pool, unsigned place, const char *heads,
                                const struct key *cluster_key)
{
    const Pb__NodePool *spec = pool->spec;
    struct slurm_call *call = begin(pool, SLURM_SUBMIT, "sbatch");

    if (!call)
        return NULL;
    call->place = place;
    pack_format(&call->words, "--output=" LOG_NAME, spec->name, place);
    for (size_t i = 0; i < spec->n_sbatch_options; i++)
        string_list_add(&call->words, spec->sbatch_options[i]);
    pack_format(&call->words, "--job-name=" JOB_NAME, spec->name, (uint32_t)spec->id);
    pack_format(&call->words, "--comment=%u", place);
    pack_format(&call->words, "--nodes=%u", spec->nodes);
    string_list_add_all(&call->words, "--parsable", "--no-requeue", NULL);
    write_script(&call->script, pool, place, heads, cluster_key);
    return call;
}

struct slurm_call *slurm_list(const struct node_pool *pool)
{
    struct slurm_call *call = begin(pool, SLURM_LIST, "squeue");

    if (!call)
        return NULL;
    pack_format(&call->words, "--name=" JOB_NAME, pool->spec->name, (uint32_t)pool->spec->id);
    pack_format(&call->words, "--user=%u", geteuid());
    string_list_add_all(&call->words, "--noheader", "--all", "--states=all", "--format=%i %k %T %r",
                        NULL);
    return call;
}

struct slurm_call *slurm_cancel(const struct node_pool *pool, uint64_t id)
{
    struct slurm_call *call = begin(pool, SLURM_CANCEL, "scancel");

    if (call)
        pack_format(&call->words, "%" PRIu64, id);
    return call;
}

/* ---- Answers ---- */

static bool is_among(const char *state, const char *states)
{
    const char *found = strstr(states, state);

    return found && found[-1] == ' ' && found[strlen(state)] == ' ';
}

/* The last line of srun's own is seldom the cause, so ours go first. */
static void add_end_of_log(const struct slurm_call *call, struct slurm_job *job)
{
    char path[PATH_MAX], tail[4096];
    int log =
        file_path(path, NULL, "%s/" LOG_NAME, call->pool->folder, call->pool->name, job->place) < 0
            ? -1
            : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    off_t start = MAX(lseek(log, 0, SEEK_END) - (off_t)sizeof tail + 1, 0);
    ssize_t size = pread(log, tail, sizeof tail - 1, start);
    const char *best = NULL;

    file_close(log);
    tail[MAX(size, 0)] = '\0';
    for (char *rest = tail, *line; (line = strsep(&rest, "\n"));)
        if (line[0] && (!best || !starts_with(line, "srun:")))
            best = line;
    if (best)
        snprintf(job->text + strlen(job->text), sizeof job->text - strlen(job->text), "; %s", best);
}

static void read_row(struct slurm_call *call, char *row)
{
    const char *id = strsep(&row, " "), *place = strsep(&row, " "), *state = strsep(&row, " ");
    struct slurm_job job = {.stage = SLURM_ENDED};

    if (!row)
        return;
    job.id = strtoull(id, NULL, 10);
    job.place = (unsigned)strtoul(place, NULL, 10);
    if (is_among(state, " PENDING CONFIGURING REQUEUED REQUEUE_HOLD REQUEUE_FED RESV_DEL_HOLD "))
        job.stage = SLURM_PENDING;
    if (is_among(state, " RUNNING COMPLETING SUSPENDED STOPPED SIGNALING RESIZING STAGE_OUT "))
        job.stage = SLURM_RUNNING;
    snprintf(job.text, sizeof job.text, strcmp(row, "None") == 0 ? "%s" : "%s (%s)", state, row);
    ARRAY_EACH (wanted, &call->unexplained)
        if (*wanted == job.id && job.stage == SLURM_ENDED)
            add_end_of_log(call, &job);
    if (array_push(&call->jobs, job) < 0)
        call->failed = error_no_memory(&call->error) < 0;
}

void slurm_run(struct slurm_call *call)
{
    struct subprocess program = {.words = string_list_of(&call->words),
                                 .environment = message_strings(call->pool->environment),
                                 .folder = call->pool->folder,
                                 .input = (const char *)call->script.data,
                                 .seconds = CALL_SECONDS};

    call->failed = call->words.failed || call->script.failed
                       ? error_no_memory(&call->error) < 0
                       : subprocess_succeed(&program, &call->error) < 0;

    char *printed = (char *)program.output.data;
    if (!call->failed && call->verb == SLURM_SUBMIT &&
        !(printed && (call->id = strtoull(printed, NULL, 10))))
        call->failed = error_set(&call->error, EPROTO, "sbatch printed no job's number") < 0;
    for (char *row; !call->failed && call->verb == SLURM_LIST && (row = strsep(&printed, "\n"));)
        read_row(call, row);
    subprocess_release(&program);
}
