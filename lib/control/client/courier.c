#include "control/client/courier.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "control/job/files.h"
#include "control/job/folder_mark.h"
#include "control/job/wrapping.h"

#define HIDDEN_PREFIX ".vagus-"

enum { MOST_LISTED_BYTES = 10 << 20 };

struct answer {
    const Pb__JobSpec *spec;
    const Pb__TaskRequest *request;
    struct task_facts task;
    struct pack allowed; /* a string_list */
    ARRAY(Pb__FileInfo *) files;
    size_t listed_bytes;
    struct arena arena;
    Pb__TaskReply reply;
};

bool courier_can_serve(const Pb__JobSpec *spec)
{
    int folder =
        files_need_courier(spec) ? open(spec->folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    bool can = folder >= 0 && folder_mark_matches(spec, folder);

    file_close(folder);
    return can;
}

static int64_t modified_of(const struct stat *status)
{
    return status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec;
}

/* ---- To a task ---- */

static int list_entry(struct answer *answer, const FTSENT *entry, struct error *error)
{
    char path[PATH_MAX];

    if (entry->fts_info == FTS_DP)
        return 0;
    if (!files_tidy_path(entry->fts_path + strlen(answer->spec->folder) + 1, path))
        return error_set(error, ENAMETOOLONG, "cannot copy %.200s...: its path is too long",
                         entry->fts_path);
    if (entry->fts_info != FTS_F && entry->fts_info != FTS_D)
        return error_set(error, EINVAL, "cannot copy %s: %s", path,
                         entry->fts_errno ? strerror(entry->fts_errno) : "it is no regular file");

    answer->listed_bytes += strlen(path);
    if (answer->files.count == FILES_MOST_LISTED || answer->listed_bytes > MOST_LISTED_BYTES)
        return error_set(error, E2BIG, "a task takes at most %d files; send an archive",
                         FILES_MOST_LISTED);

    Pb__FileInfo *file = arena_alloc(&answer->arena, sizeof *file + strlen(path) + 1);
    if (!file || array_push(&answer->files, file) < 0)
        return error_no_memory(error);
    *file = (Pb__FileInfo){MESSAGE(file_info), .path = memcpy(file + 1, path, strlen(path) + 1),
                           .mode = entry->fts_statp->st_mode,
                           .size = entry->fts_info == FTS_F ? entry->fts_statp->st_size : 0,
                           .modified = modified_of(entry->fts_statp)};
    return 0;
}

static bool is_hidden_folder(const char *name)
{
    return starts_with(name, HIDDEN_PREFIX);
}

static int list_input(struct answer *answer, const char *input, struct error *error)
{
    char path[PATH_MAX];

    if (file_path(path, error, "%s/%s", answer->spec->folder, input) < 0)
        return -1;

    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL, NULL);
    int status = walk ? 0 : error_system(error, "cannot copy %s", input);
    for (FTSENT *entry; status == 0 && (entry = fts_read(walk));) {
        if (is_hidden_folder(entry->fts_name))
            fts_set(walk, entry, FTS_SKIP);
        else
            status = list_entry(answer, entry, error);
    }
    if (walk)
        fts_close(walk);
    return status;
}

static int list_inputs(struct answer *answer, struct error *error)
{
    STRING_LIST_EACH (input, string_list_of(&answer->allowed))
        if (list_input(answer, input, error) < 0)
            return -1;
    answer->reply.files = answer->files.items;
    answer->reply.n_files = answer->files.count;
    return 0;
}

static bool is_input(const struct answer *answer, const char *path)
{
    STRING_LIST_EACH (input, string_list_of(&answer->allowed)) {
        size_t length = strlen(input);

        if (strcmp(input, ".") == 0 ||
            (strncmp(path, input, length) == 0 && (!path[length] || path[length] == '/')))
            return true;
    }
    return false;
}

static int read_part(struct answer *answer, const char *name, struct error *error)
{
    const Pb__TaskRequest *request = answer->request;
    uint8_t *part = arena_alloc(&answer->arena, WRAPPING_PART_SIZE);
    char path[PATH_MAX];
    struct stat status;

    if (!is_input(answer, name))
        return error_set(error, EACCES, "%s is no input of this task", name);
    if (!part || file_path(path, NULL, "%s/%s", answer->spec->folder, name) < 0)
        return error_system(error, "cannot copy %s", name);

    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : pread(file, part, WRAPPING_PART_SIZE, (off_t)request->offset);
    if (size >= 0 && fstat(file, &status) < 0)
        size = -1;
    file_close(file);
    if (size < 0)
        return error_system(error, "cannot copy %s", name);
    if ((uint64_t)status.st_size != request->file->size ||
        modified_of(&status) != request->file->modified)
        return error_set(error, ESTALE, "cannot copy %s: it changed while it was sent", name);
    answer->reply.data = message_bytes(part, (size_t)size);
    return 0;
}

/* ---- From a task ---- */

/* With attempt 0, the folder above those of all attempts. */
static int waiting_place(const Pb__JobSpec *spec, uint64_t attempt, const char *rest,
                         char path[PATH_MAX], struct error *error)
{
    return file_path(path, error, "%s/" HIDDEN_PREFIX "%016" PRIx64 "/%.0" PRIu64 "%s",
                     spec->folder, spec->token, attempt, rest);
}

static bool is_stream(const struct answer *answer, const char *pattern, const char *name)
{
    char path[PATH_MAX];

    return files_stream_path(answer->spec, pattern, &answer->task, path, NULL) == 0 &&
           strcmp(path, name) == 0;
}

static bool is_returned(const struct answer *answer, const char *name)
{
    if (is_hidden_folder(name))
        return false;
    STRING_LIST_EACH (pattern, string_list_of(&answer->allowed))
        if (fnmatch(pattern, name, FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0)
            return true;
    return is_stream(answer, answer->spec->io->output, name) ||
           is_stream(answer, answer->spec->io->errors, name);
}

static int write_unfinished(const Pb__TaskRequest *request, const char *path)
{
    int flags = O_WRONLY | O_CLOEXEC | (request->offset == 0 ? O_CREAT | O_TRUNC : 0);
    int file = open(path, flags, 0600);
    int status =
        file < 0 ? -1 : file_write_at(file, request->data.data, request->data.len, request->offset);

    if (status == 0 && request->offset + request->data.len >= request->file->size)
        status = fchmod(file, request->file->mode & 0777);
    if (file >= 0 && close(file) < 0) /* NFS tells of a full disk only now */
        status = -1;
    return status;
}

/* A file gets its name only when it is whole. */
static int write_part(struct answer *answer, const char *name, struct error *error)
{
    const Pb__TaskRequest *request = answer->request;
    char attempt[PATH_MAX], unfinished[PATH_MAX], whole[PATH_MAX];

    if (!is_returned(answer, name))
        return error_set(error, EACCES, "%s is not among the files that this task returns", name);
    if (waiting_place(answer->spec, request->attempt, "", attempt, error) < 0 ||
        waiting_place(answer->spec, request->attempt, ".part", unfinished, error) < 0 ||
        file_path(whole, error, "%s/%s", attempt, name) < 0)
        return -1;
    if (S_ISDIR(request->file->mode))
        return folder_create(whole, 0700, error);
    if ((request->offset == 0 && folder_create_above(whole, 0700, NULL) < 0) ||
        write_unfinished(request, unfinished) < 0 ||
        (request->offset + request->data.len >= request->file->size &&
         rename(unfinished, whole) < 0))
        return error_system(error, "cannot return %s to %s", name, answer->spec->folder);
    return 0;
}

static int work_out(struct answer *answer, struct error *error)
{
    const Pb__TaskRequest *request = answer->request;
    bool writes = request->what == REQUEST_WRITE_FILE;
    char name[PATH_MAX];

    if (!files_need_courier(answer->spec))
        return error_set(error, EINVAL, "the job has no files to copy");
    if ((writes ? files_list_returns : files_list_inputs)(answer->spec, &answer->task,
                                                          &answer->allowed, error) < 0)
        return -1;
    if (request->what == REQUEST_LIST_FILES)
        return list_inputs(answer, error);
    if (!request->file || !files_tidy_path(request->file->path, name) || !name[0])
        return error_set(error, EINVAL, "the file's name leads outside the job's folder");
    return writes ? write_part(answer, name, error) : read_part(answer, name, error);
}

void courier_answer(const Pb__JobSpec *spec, uint64_t job, const Pb__TaskRequest *request,
                    struct connection *connection)
{
    struct answer answer = {
        .spec = spec,
        .request = request,
        .task = {job, request->number, request->node, message_strings(request->arguments)},
        .reply = {MESSAGE(task_reply), .sender = request->sender}};
    struct error error;

    if (work_out(&answer, &error) < 0)
        answer.reply.failure = error.text;
    connection_send(connection, &answer.reply);
    pack_release(&answer.allowed);
    array_release(&answer.files);
    arena_release(&answer.arena);
}

/* ---- Into place ---- */

/* No link on the way may lead out of `top`. */
static int open_parent_below(int top, const char *name)
{
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_BENEATH};
    const char *slash = strrchr(name, '/');
    char parent[PATH_MAX];

    if (file_path(parent, NULL, "./%.*s", slash ? (int)(slash - name) : 0, name) < 0)
        return -1;

    long folder;
    do
        folder = syscall(SYS_openat2, top, parent, &how, sizeof how);
    while (folder < 0 && errno == EAGAIN); /* a rename elsewhere made the kernel unsure */
    return (int)folder;
}

static int place_entry(int top, const FTSENT *entry, const char *name, struct error *error)
{
    int parent = open_parent_below(top, name), status = -1;

    if (parent < 0 && errno == EXDEV)
        return error_set(error, EXDEV, "cannot return %s: a link leads out of the job's folder",
                         name);
    if (parent >= 0 && entry->fts_info == FTS_D)
        status = mkdirat(parent, entry->fts_name, 0777) == 0 || errno == EEXIST ? 0 : -1;
    else if (parent >= 0)
        status = renameat(AT_FDCWD, entry->fts_path, parent, entry->fts_name);
    file_close(parent);
    return status < 0 ? error_system(error, "cannot return %s", name) : 0;
}

static int place_all(const Pb__JobSpec *spec, char *waiting, struct error *error)
{
    int top = open(spec->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    FTS *walk =
        top < 0 ? NULL : fts_open((char *[]){waiting, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int status = walk ? 0 : error_system(error, "cannot return files to %s", spec->folder);

    for (const FTSENT *entry; status == 0 && (entry = fts_read(walk));)
        if (entry->fts_level > 0 && entry->fts_info != FTS_DP)
            status = place_entry(top, entry, entry->fts_path + strlen(waiting) + 1, error);

    int cause = errno;
    if (walk)
        fts_close(walk);
    file_close(top);
    errno = cause;
    return status;
}

int courier_deliver(const Pb__JobSpec *spec, const Pb__Deliver *order, struct error *error)
{
    char waiting[PATH_MAX], path[PATH_MAX];
    struct error why;

    if (waiting_place(spec, order->attempt, "", waiting, error) < 0 ||
        waiting_place(spec, order->attempt, ".part", path, error) < 0)
        return -1;
    unlink(path);
    if (!order->counts || place_all(spec, waiting, &why) == 0) {
        folder_remove(waiting, NULL);
        return 0;
    }

    int cause = errno;
    if (file_path(path, NULL, "%s/undelivered-%" PRIu64, spec->folder, order->attempt) < 0 ||
        rename(waiting, path) < 0)
        return error_set(error, cause, "%s", why.text);
    return error_set(error, cause, "%s; the task's files are in %s", why.text, path);
}

void courier_clear(const Pb__JobSpec *spec)
{
    char path[PATH_MAX];

    if (waiting_place(spec, 0, "", path, NULL) == 0)
        folder_remove(path, NULL);
}
