/* Unless the job cleans up, an input is kept on the node, and later tasks get a link to it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "control/job/files.h"
#include "wrapper/wrapper.h"

enum { NANOSECONDS = 1000 * 1000 * 1000 };

/* A place in the files that are wanted, which are read part by part. */
struct cursor {
    size_t file;
    uint64_t offset;
};

struct fetch {
    struct wrapper *wrapper;
    ARRAY(Pb__FileInfo *) wanted;
    struct cursor asked, written;
    char unfinished[PATH_MAX];
    int descriptor;
};

static bool is_as_listed(const struct stat *status, const Pb__FileInfo *file)
{
    return S_ISREG(status->st_mode) && (uint64_t)status->st_size == file->size &&
           status->st_mtim.tv_sec * (int64_t)NANOSECONDS + status->st_mtim.tv_nsec ==
               file->modified;
}

static int by_path(const void *left, const void *right)
{
    return strcmp((*(Pb__FileInfo *const *)left)->path, (*(Pb__FileInfo *const *)right)->path);
}

bool fetch_is_unchanged(const struct wrapper *wrapper, const char *path, const struct stat *status)
{
    const Pb__TaskReply *fetched = wrapper->fetched;
    const Pb__FileInfo *key = &(Pb__FileInfo){.path = path};
    Pb__FileInfo **found =
        fetched && fetched->n_files > 0
            ? bsearch(&key, fetched->files, fetched->n_files, sizeof(Pb__FileInfo *), by_path)
            : NULL;

    return found && is_as_listed(status, *found);
}

static int kept_path(const struct wrapper *wrapper, const Pb__FileInfo *file, char path[PATH_MAX])
{
    return file_path(path, NULL, "%s/inputs/%s", wrapper->private_folder, file->path);
}

static bool is_in_place(const Pb__FileInfo *file)
{
    struct stat status;

    return stat(file->path, &status) == 0 && is_as_listed(&status, file);
}

static bool take_kept(const struct wrapper *wrapper, const Pb__FileInfo *file)
{
    char kept[PATH_MAX];

    return kept_path(wrapper, file, kept) == 0 && link(kept, file->path) == 0 && is_in_place(file);
}

/* It only spares a later copy, so a failure does no harm. */
static void keep(const struct wrapper *wrapper, const Pb__FileInfo *file)
{
    char kept[PATH_MAX];

    if (kept_path(wrapper, file, kept) < 0 || folder_create_above(kept, 0700, NULL) < 0)
        return;
    unlink(kept);
    if (link(file->path, kept) < 0)
        log_debug("cannot keep %s", file->path);
}

static int find_wanted(struct fetch *fetch, struct error *error)
{
    const Pb__TaskReply *listing = fetch->wrapper->fetched;
    char tidy[PATH_MAX];
    int64_t bytes = 0, room;

    for (size_t i = 0; i < listing->n_files; i++) {
        Pb__FileInfo *file = listing->files[i];

        if (!files_tidy_path(file->path, tidy))
            return error_set(error, EINVAL, "cannot copy %s: it is not below the job's folder",
                             file->path);
        if (!tidy[0] || (i > 0 && strcmp(file->path, listing->files[i - 1]->path) == 0))
            continue;
        if ((S_ISDIR(file->mode) ? folder_create : folder_create_above)(tidy, 0700, error) < 0)
            return -1;
        if (S_ISDIR(file->mode) || is_in_place(file) || take_kept(fetch->wrapper, file))
            continue;
        if (array_push(&fetch->wanted, file) < 0)
            return error_no_memory(error);
        bytes += (int64_t)file->size;
    }
    if (bytes > 0 && disk_room(".", &room) == 0 && bytes > room)
        return error_set(error, ENOSPC, "it has no room for the task's files in %s",
                         fetch->wrapper->private_folder);
    return 0;
}

static void advance(const struct fetch *fetch, struct cursor *cursor)
{
    cursor->offset += WRAPPING_PART_SIZE;
    if (cursor->offset >= fetch->wanted.items[cursor->file]->size)
        *cursor = (struct cursor){.file = cursor->file + 1};
}

static int finish_file(struct fetch *fetch, const Pb__FileInfo *file)
{
    struct timespec time = {file->modified / NANOSECONDS, file->modified % NANOSECONDS};

    /* A time before 1970 is refused, and the file is then merely not known again. */
    futimens(fetch->descriptor, (struct timespec[]){time, time});
    if (fchmod(fetch->descriptor, file->mode & 0777) < 0 ||
        rename(fetch->unfinished, file->path) < 0)
        return -1;
    if (!fetch->wrapper->cleans_up)
        keep(fetch->wrapper, file);
    return 0;
}

static int write_part(struct fetch *fetch, ProtobufCBinaryData data, struct error *error)
{
    const Pb__FileInfo *file = fetch->wanted.items[fetch->written.file];

    if (fetch->written.offset == 0) {
        file_close(fetch->descriptor);
        fetch->descriptor = open(fetch->unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    }
    advance(fetch, &fetch->written);
    if (fetch->descriptor < 0 || file_write_all(fetch->descriptor, data.data, data.len) < 0 ||
        (fetch->written.offset == 0 && finish_file(fetch, file) < 0))
        return error_system(error, "cannot copy %s to %s", file->path, fetch->wrapper->sandbox);
    return 0;
}

static int read_wanted(struct fetch *fetch, struct error *error)
{
    struct channel *channel = &fetch->wrapper->channel;

    for (int unanswered = 0; fetch->written.file < fetch->wanted.count; unanswered--) {
        for (; unanswered < CHANNEL_WINDOW && fetch->asked.file < fetch->wanted.count;
             unanswered++) {
            connection_send(&channel->connection,
                            &(Pb__TaskRequest){MESSAGE(task_request), .what = REQUEST_READ_FILE,
                                               .file = fetch->wanted.items[fetch->asked.file],
                                               .offset = fetch->asked.offset});
            advance(fetch, &fetch->asked);
        }

        const Pb__TaskReply *reply = channel_await(channel, error);
        if (!reply || write_part(fetch, reply->data, error) < 0)
            return -1;
    }
    return 0;
}

static int list(struct wrapper *wrapper, struct error *error)
{
    connection_send(&wrapper->channel.connection,
                    &(Pb__TaskRequest){MESSAGE(task_request), .what = REQUEST_LIST_FILES});

    const Pb__TaskReply *reply = channel_await(&wrapper->channel, error);
    if (!reply)
        return -1;
    message_free(wrapper->fetched);
    wrapper->fetched = message_clone(reply);
    if (!wrapper->fetched)
        return error_no_memory(error);
    if (reply->n_files > 0)
        qsort(wrapper->fetched->files, reply->n_files, sizeof(Pb__FileInfo *), by_path);
    return 0;
}

static int exchange(struct wrapper *wrapper, struct error *error)
{
    struct fetch fetch = {.wrapper = wrapper, .descriptor = -1};
    bool done = file_path(fetch.unfinished, error, "%s.part", wrapper->sandbox) == 0 &&
                list(wrapper, error) == 0 && find_wanted(&fetch, error) == 0 &&
                read_wanted(&fetch, error) == 0;
    int cause = errno;

    file_close(fetch.descriptor);
    if (!done)
        unlink(fetch.unfinished);
    array_release(&fetch.wanted);
    errno = cause;
    return done ? 0 : -1;
}

int fetch_inputs(struct wrapper *wrapper, struct error *error)
{
    return wrapper->inputs.size > 0 ? channel_persist(wrapper, exchange, error) : 0;
}
