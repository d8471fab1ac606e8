#include "worker/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "control/job/files.h"
#include "control/job/folder_mark.h"
#include "control/job/wrapping.h"
#include "control/template/template.h"
#include "worker/spawn.h"
#include "worker/staging.h"

static int admit_user(struct job *job, struct call *call, struct error *error)
{
    const struct worker *worker = job->worker;
    bool own = strcmp(job->user, worker->user) == 0;

    if (!own && geteuid() != 0)
        return error_set(error, EPERM, "its worker runs tasks for %s only", worker->user);
    identity_release(&job->identity);
    if (!own && (call_visit(call, "the user database") < 0 ||
                 identity_look_up(job->user, &job->identity, error) < 0))
        return -1;
    if ((own ? geteuid() : job->identity.user) == 0 && !worker->settings->allow_root)
        return error_set(error, EPERM, "its worker runs no tasks as root without --allow-root");
    return 0;
}

/* Returns 1 if the job is to run in a private folder instead. */
static int judge_folder(const Pb__JobSpec *spec, int folder, struct error *error)
{
    bool can_enter = folder >= 0 && faccessat(folder, ".", X_OK, AT_EACCESS) == 0;
    int cause = errno;
    bool is_shared = can_enter && folder_mark_matches(spec, folder);

    if (files_travel(spec))
        return !(files_need_courier(spec) ? is_shared : can_enter) ||
               !staging_is_in_place(spec, folder);
    if (!can_enter)
        return error_set(error, cause,
                         "it cannot enter the folder %s (%s); --workdir names another",
                         spec->folder, strerror(cause));
    if (!is_shared)
        return error_set(error, EXDEV,
                         "its %s is another folder than yours, as if a mount were missing; "
                         "`--workdir .` takes it all the same",
                         spec->folder);
    return 0;
}

/* With the user's rights. Returns as the last does. */
static int inspect(struct job *job, struct call *call, struct error *error)
{
    job->shell = template_shell(job->environment);
    if (call_reach(call, job->shell) < 0)
        return -1;
    if (faccessat(AT_FDCWD, job->shell, X_OK, AT_EACCESS) < 0)
        job->shell = "/bin/sh";
    if (call_reach(call, job->spec->folder) < 0)
        return -1;

    int folder = open(job->spec->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = judge_folder(job->spec, folder, error);
    file_close(folder);
    return result;
}

static int make_private_folder(struct job *job, struct error *error)
{
    char path[PATH_MAX];

    if (file_path(path, error, "%s/job-XXXXXX", job->worker->scratch) < 0)
        return -1;
    if (!mkdtemp(path))
        return error_system(error, "cannot create a folder in %s", job->worker->scratch);
    return file_path(job->private_folder, error, "%s", path);
}

static int write_script(struct job *job, struct error *error)
{
    if (file_path(job->script_path, error, "%s/script", job->private_folder) < 0)
        return -1;

    int file = spawn_keep_from_children(
        open(job->script_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    int result = file < 0 ? -1 : file_write_all(file, job->spec->script, strlen(job->spec->script));
    file_close(file);
    return result < 0 ? error_system(error, "cannot write %s", job->script_path) : 0;
}

/* By that time the wrapper tells staged files from those that tasks have made or changed. */
static int hand_over_entry(const struct job *job, const char *path)
{
    const struct timespec times[] = {{job->staged_at, 0}, {job->staged_at, 0}};

    if (job->copies && utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    return job->identity.foreign ? lchown(path, job->identity.user, job->identity.group) : 0;
}

/* Gives the private folder to the user. Its top goes last, so that they cannot change what is below
 * while root works there. */
static int hand_over(struct job *job, struct error *error)
{
    if (!job->identity.foreign && !job->copies)
        return 0;
    job->staged_at = time(NULL) - 1;

    FTS *walk = fts_open((char *[]){job->private_folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int result = walk ? 0 : -1;
    while (result == 0) {
        const FTSENT *entry = fts_read(walk);

        if (!entry) {
            result = errno == 0 ? 0 : -1; /* the end of the walk clears it */
            break;
        }
        if (entry->fts_info != FTS_D)
            result = hand_over_entry(job, entry->fts_path);
    }
    if (result < 0)
        error_system(error, "cannot give %s to %s", job->private_folder, job->user);
    if (walk)
        fts_close(walk);
    return result;
}

static void end_staging(struct job *job)
{
    staging_destroy(job->staging);
    job->staging = NULL;
}

static int begin_staging(struct job *job, struct error *error)
{
    if (file_path(job->staged_folder, error, "%s/" WRAPPING_STAGED_FOLDER, job->private_folder) <
            0 ||
        folder_create(job->staged_folder, 0700, error) < 0)
        return -1;
    job->staging = staging_create(job->spec, job->staged_folder, error);
    if (!job->staging)
        return -1;
    if (staging_is_complete(job->staging))
        end_staging(job); /* empty files only */
    return 0;
}

/* It is made anew if an earlier staging was broken off. */
static int fill_private_folder(struct job *job, bool must_stage, struct error *error)
{
    if (job->private_folder[0]) {
        end_staging(job);
        folder_remove(job->private_folder, NULL);
        job->restaged = true;
    }
    if (make_private_folder(job, error) < 0 ||
        (job->spec->script[0] && write_script(job, error) < 0) ||
        (must_stage && begin_staging(job, error) < 0))
        return -1;
    return job->staging ? 0 : hand_over(job, error);
}

int workspace_prepare(struct job *job, struct call *call, struct error *error)
{
    if (admit_user(job, call, error) < 0)
        return -1;
    if (identity_borrow(&job->identity) < 0)
        return error_system(error, "cannot become the user %s", job->user);

    int must_stage = inspect(job, call, error);
    identity_give_back(&job->identity);
    if (must_stage < 0)
        return -1;
    job->copies = must_stage;
    job->folder = must_stage ? job->staged_folder : job->spec->folder;
    if (!must_stage && !job->spec->script[0] && !job_spec_tells_places(job->spec) &&
        !job->private_folder[0])
        return 0;
    return call_visit(call, job->worker->scratch) < 0 ? -1
                                                      : fill_private_folder(job, must_stage, error);
}

/* A part of the earlier staging may have come late, and been taken for one of this. */
static int check_restaged(const struct job *job, struct error *error)
{
    int folder = open(job->staged_folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool intact = folder >= 0 && staging_is_in_place(job->spec, folder);

    file_close(folder);
    return intact ? 0 : error_set(error, EIO, "the staged files were damaged on their way");
}

int workspace_add_files(struct job *job, const struct pack *part, struct error *error)
{
    if (part->failed)
        return error_no_memory(error);
    if (staging_write(job->staging, part->data, part->size, error) < 0)
        return -1;
    if (!staging_is_complete(job->staging))
        return 0;
    end_staging(job);
    return job->restaged && check_restaged(job, error) < 0 ? -1 : hand_over(job, error);
}

void workspace_remove(struct job *job, struct call *call)
{
    if (call_visit(call, job->worker->scratch) < 0)
        return;
    end_staging(job);
    identity_remove_folder(job->private_folder);
}
