#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "wrapper/wrapper.h"

struct sending {
    struct channel *channel;
    int unanswered;
    uint8_t *part;
};

/* ---- Which files ---- */

/* A link is returned as what it leads to, since the folder that it points into will be gone. */
static int add_tree(const struct wrapper *wrapper, char *top, struct pack *paths,
                    struct error *error)
{
    FTS *walk = fts_open((char *[]){top, NULL}, FTS_LOGICAL, NULL);
    int status = walk ? 0 : error_system(error, "cannot return %s", top);

    for (const FTSENT *entry; status == 0 && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D ||
            (entry->fts_info == FTS_F &&
             !sandbox_was_given(wrapper, entry->fts_path, entry->fts_statp)))
            string_list_add(paths, entry->fts_path);
        else if (entry->fts_errno)
            status = error_set(error, entry->fts_errno, "cannot return %s: %s", entry->fts_path,
                               strerror(entry->fts_errno));
        else if (entry->fts_info != FTS_F && entry->fts_info != FTS_DP)
            log_warning("%s is no regular file, so it is not returned", entry->fts_path);
    }
    if (walk)
        fts_close(walk);
    return status;
}

static int add_matches(const struct wrapper *wrapper, const char *pattern, struct pack *paths,
                       struct error *error)
{
    glob_t found = {0};
    int code = glob(pattern, 0, NULL, &found);
    int status = code == GLOB_NOSPACE ? error_no_memory(error) : 0;

    if (code == GLOB_NOMATCH)
        log_warning("on %s the task made no %s to return", getenv("VAGUS_NODE"), pattern);
    for (size_t i = 0; status == 0 && i < found.gl_pathc; i++)
        status = add_tree(wrapper, found.gl_pathv[i], paths, error);
    globfree(&found);
    return status;
}

static int list_returned(const struct wrapper *wrapper, struct pack *paths, struct error *error)
{
    STRING_LIST_EACH (pattern, string_list_of(&wrapper->returns))
        if (add_matches(wrapper, pattern, paths, error) < 0)
            return -1;
    for (int stream = 0; stream < 2; stream++) {
        const char *path = wrapper->stream_paths[stream];

        if (path && path[0] != '/' && access(path, F_OK) == 0 &&
            !string_list_has(string_list_of(paths), path))
            string_list_add(paths, path);
    }
    return paths->failed ? error_no_memory(error) : 0;
}

/* ---- Sending them ---- */

static int await_until(struct sending *sending, int unanswered, struct error *error)
{
    for (; sending->unanswered > unanswered; sending->unanswered--)
        if (!channel_await(sending->channel, error))
            return -1;
    return 0;
}

static int send_parts(struct sending *sending, int descriptor, Pb__FileInfo *file,
                      struct error *error)
{
    uint64_t offset = 0;

    do {
        size_t size = MIN(file->size - offset, WRAPPING_PART_SIZE);

        errno = ENODATA;
        if (size > 0 && read(descriptor, sending->part, size) != (ssize_t)size)
            return error_system(error, "cannot return %s", file->path);
        connection_send(&sending->channel->connection,
                        &(Pb__TaskRequest){MESSAGE(task_request), .what = REQUEST_WRITE_FILE,
                                           .file = file, .offset = offset,
                                           .data = message_bytes(sending->part, size)});
        sending->unanswered++;
        offset += size;
        if (await_until(sending, CHANNEL_WINDOW - 1, error) < 0)
            return -1;
    } while (offset < file->size);
    return 0;
}

static int send_file(struct sending *sending, const char *path, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC), result;
    struct stat status;

    if (descriptor < 0 || fstat(descriptor, &status) < 0)
        result = error_system(error, "cannot return %s", path);
    else
        result =
            send_parts(sending, descriptor,
                       &(Pb__FileInfo){MESSAGE(file_info), .path = path, .mode = status.st_mode,
                                       .size = S_ISDIR(status.st_mode) ? 0 : status.st_size},
                       error);
    file_close(descriptor);
    return result;
}

static int exchange(struct wrapper *wrapper, struct error *error)
{
    static uint8_t part[WRAPPING_PART_SIZE];
    struct sending sending = {.channel = &wrapper->channel, .part = part};

    STRING_LIST_EACH (path, string_list_of(&wrapper->returned))
        if (send_file(&sending, path, error) < 0)
            return -1;
    return await_until(&sending, 0, error);
}

int returns_send(struct wrapper *wrapper, struct error *error)
{
    if (!wrapper->sandbox[0])
        return 0;
    if (list_returned(wrapper, &wrapper->returned, error) < 0)
        return -1;
    if (wrapper->returned.size == 0)
        return 0;
    if (wrapper->reads_input) /* a request for more of that may be open */
        connection_close(&wrapper->channel.connection);
    return channel_persist(wrapper, exchange, error);
}
