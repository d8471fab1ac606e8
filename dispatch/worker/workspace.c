#include "worker/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "control/template/template.h"
#include "worker/staging.h"

static int admit_user(struct job *job, struct error *error)
{
    const struct worker *worker = job->worker;
    bool own = strcmp(job->user, worker->user) == 0;

    if (!own && geteuid() != 0)
        return error_set(error, EPERM, "its worker runs tasks for %s only", worker->user);
    if (!own && identity_look_up(job->user, &job->identity, error) < 0)
        return -1;
    if ((own ? geteuid() : job->identity.user) == 0 && !worker->settings->allow_root)
        return error_set(error, EPERM, "its worker runs no tasks as root without --allow-root");
    return 0;
}

/* With the user's rights. Returns 1 if the job has staged files that are not in place here. */
static int inspect(struct job *job, struct error *error)
{
    job->shell = template_shell(job->environment);
    if (faccessat(AT_FDCWD, job->shell, X_OK, AT_EACCESS) < 0)
        job->shell = "/bin/sh";

    int folder = open(job->spec->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int result = 0;
    if (job->spec->n_staged > 0)
        result = folder < 0 || !staging_is_in_place(job->spec, folder);
    else if (folder < 0 || faccessat(folder, ".", X_OK, AT_EACCESS) < 0)
        result =
            error_set(error, errno, "it cannot enter the folder %s (%s); --workdir names another",
                      job->spec->folder, strerror(errno));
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

    int file = open(job->script_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int result = file < 0 ? -1 : file_write_all(file, job->spec->script, strlen(job->spec->script));
    file_close(file);
    return result < 0 ? error_system(error, "cannot write %s", job->script_path) : 0;
}

int workspace_prepare(struct job *job, struct error *error)
{
    if (admit_user(job, error) < 0)
        return -1;
    if (identity_borrow(&job->identity) < 0)
        return error_system(error, "cannot become the user %s", job->user);

    int must_stage = inspect(job, error);
    identity_give_back(&job->identity);
    job->folder = must_stage > 0 ? job->staged_folder : job->spec->folder;
    if (must_stage < 0 || (!must_stage && !job->spec->script[0]))
        return must_stage;

    if (make_private_folder(job, error) < 0 ||
        (job->spec->script[0] && write_script(job, error) < 0))
        return -1;
    if (must_stage) {
        if (file_path(job->staged_folder, error, "%s/files", job->private_folder) < 0)
            return -1;
        job->staging = staging_create(job->spec, job->staged_folder, error);
        if (!job->staging)
            return -1;
        if (!staging_is_complete(job->staging))
            return 0;
        staging_destroy(job->staging); /* empty files only */
        job->staging = NULL;
    }
    return workspace_hand_over(job, error);
}

/* The top folder goes last, so the user cannot change what is below while root works there. */
int workspace_hand_over(struct job *job, struct error *error)
{
    if (!job->identity.foreign)
        return 0;

    FTS *walk = fts_open((char *[]){job->private_folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int result = walk ? 0 : -1;
    for (const FTSENT *entry; result == 0 && (entry = fts_read(walk));)
        if (entry->fts_info != FTS_D)
            result = lchown(entry->fts_path, job->identity.user, job->identity.group);
    if (result < 0)
        error_system(error, "cannot give %s to %s", job->private_folder, job->user);
    if (walk)
        fts_close(walk);
    return result;
}
