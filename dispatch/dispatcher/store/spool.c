#include "dispatcher/store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/offload.h"
#include "dispatcher/store/internal.h"

enum { MOST_UNWRITTEN = 3 << 20, WINDOW_SIZE = 256 << 10, USER_SHARES_OF_ROOM = 3 };

int spool_admit(const struct store *store, const struct user *user, uint64_t of_job, uint64_t size)
{
    uint64_t of_user = user_output(user) + size;
    int64_t left = store_room(store) - (int64_t)size;

    if (size == 0)
        return 0;
    if (of_user > user_caps(store->state, user).output)
        errno = EFBIG;
    else if ((int64_t)(of_job + size) > left || (int64_t)(of_user / USER_SHARES_OF_ROOM) > left)
        errno = ENOSPC;
    else
        return 0;
    return -1;
}

void spool_write(struct store *store, uint64_t job, uint64_t place, const void *bytes, size_t size)
{
    struct commit *commit = &store->open.commit;
    struct spool_piece piece = {job, place, size, commit->spool_bytes.size};
    struct spool_piece *last =
        commit->pieces.count > 0 ? &commit->pieces.items[commit->pieces.count - 1] : NULL;

    pack_raw(&commit->spool_bytes, bytes, size);
    if (!state_check(store->state, !commit->spool_bytes.failed))
        return;
    if (last && last->job == job && last->place + last->size == place)
        last->size += size;
    else
        state_check(store->state, array_push(&commit->pieces, piece) == 0);
    store_commit_soon(store);
}

bool spool_is_congested(const struct store *store)
{
    return store->open.commit.spool_bytes.size > MOST_UNWRITTEN;
}

void spool_remove(struct store *store, uint64_t job)
{
    state_check(store->state, array_push(&store->open.commit.removed_spools, job) == 0);
    store_commit_soon(store);
}

static void add_hole(struct store *store, uint64_t job, uint64_t place, uint64_t size)
{
    struct commit *commit = &store->open.commit;
    struct spool_piece hole = {.job = job, .place = place, .size = size};
    struct spool_piece *last =
        commit->holes.count > 0 ? &commit->holes.items[commit->holes.count - 1] : NULL;

    if (last && last->job == job && last->place + last->size == place)
        last->size += size;
    else if (size > 0)
        state_check(store->state, array_push(&commit->holes, hole) == 0);
}

void spool_note_discarded(struct store *store, const struct attempt *attempt)
{
    const struct job *job = attempt->job;

    add_hole(store, job->id, attempt->place, attempt->sizes[0] + attempt->sizes[1]);
    for (size_t i = attempt->first_extent; i < job->tasks.extents.count; i++) {
        const struct extent *extent = &job->tasks.extents.items[i];
        if (extent->attempt == attempt->id)
            add_hole(store, job->id, extent->place, extent->size);
    }
}

/* ---- Reading ---- */

struct spool_reader {
    struct store *store;
    uint64_t job;
    void (*ready)(void *context); /* NULL once it is destroyed, with a read under way */
    void *context;

    /* The thread's while `reading`. */
    bool reading;
    uint64_t place;
    size_t size; /* to read, and then what was read */
    int failure;
    uint8_t *window;
};

struct spool_reader *spool_reader_create(struct store *store, uint64_t job,
                                         void (*ready)(void *context), void *context)
{
    struct spool_reader *reader = malloc(sizeof *reader);

    if (reader)
        *reader =
            (struct spool_reader){.store = store, .job = job, .ready = ready, .context = context};
    return reader;
}

void spool_reader_destroy(struct spool_reader *reader)
{
    if (reader && reader->reading) {
        reader->ready = NULL;
    } else if (reader) {
        free(reader->window);
        free(reader);
    }
}

void spool_reader_forget(struct spool_reader *reader)
{
    if (!reader->reading)
        reader->size = 0;
}

static void read_window(void *context)
{
    struct spool_reader *reader = context;
    char path[PATH_MAX];
    int file = spool_path(reader->store->settings.folder, reader->job, path, NULL) < 0
                   ? -1
                   : open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : pread(file, reader->window, reader->size, (off_t)reader->place);

    reader->failure = size > 0 ? 0 : size == 0 ? ENODATA : errno;
    reader->size = size > 0 ? (size_t)size : 0;
    file_close(file);
}

static void on_read(void *context, bool ran)
{
    struct spool_reader *reader = context;

    reader->reading = false;
    if (!ran)
        reader->failure = ECANCELED;
    if (!reader->ready) {
        spool_reader_destroy(reader);
    } else if (ran) {
        store_advance(reader->store->state);
        reader->ready(reader->context);
    }
}

/* Finds `place` in a batch that is not written yet. If it is not there, lowers `end` to where the
 * first such bytes after it are, since the file lacks those. */
static size_t find_unwritten(const struct commit *commit, uint64_t job, uint64_t place,
                             uint64_t *end, const uint8_t **bytes)
{
    for (size_t i = commit->pieces.count; i-- > 0;) {
        const struct spool_piece *piece = &commit->pieces.items[i];

        if (piece->job != job || piece->place + piece->size <= place)
            continue;
        if (piece->place <= place) {
            *bytes = commit->spool_bytes.data + piece->offset + (place - piece->place);
            return piece->place + piece->size - place;
        }
        if (piece->place < *end)
            *end = piece->place;
    }
    return 0;
}

static int start_reading(struct spool_reader *reader, uint64_t place, uint64_t end)
{
    if (!reader->window && !(reader->window = malloc(WINDOW_SIZE)))
        return -1;
    reader->place = place;
    reader->size = end - place;
    reader->reading =
        offload_submit(reader->store->spool_readers, read_window, on_read, reader) == 0;
    if (!reader->reading)
        reader->size = 0;
    return reader->reading ? 0 : -1;
}

ssize_t spool_read(struct spool_reader *reader, uint64_t place, size_t size, const uint8_t **bytes)
{
    const struct store *store = reader->store;
    uint64_t end = place + WINDOW_SIZE;
    size_t found;

    if (reader->reading)
        return 0;
    if (reader->failure) {
        errno = reader->failure;
        return -1;
    }

    if (place >= reader->place && place < reader->place + reader->size) {
        *bytes = reader->window + (place - reader->place);
        found = reader->place + reader->size - place;
    } else if (!(found = find_unwritten(&store->open.commit, reader->job, place, &end, bytes)) &&
               !(found = find_unwritten(&store->closed.commit, reader->job, place, &end, bytes))) {
        return start_reading(reader, place, end);
    }
    return (ssize_t)(found < size ? found : size);
}
