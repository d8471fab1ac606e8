#include "worker/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/file.h"
#include "worker/spawn.h"

enum { WORTH_WRITING = 64 << 10, MOST_IN_TAIL = 256 << 10, LOAD_SIZE = 256 << 10 };

/* The stream is the file, then `writing`, then the capture's tail. */
struct spill {
    struct capture *capture; /* NULL once that is released, and only the file has to be closed */
    struct worker *worker;
    struct lane *lane;
    int file; /* or -1 */
    uint64_t stored;
    int failure; /* after which no more is written */

    struct call store;
    struct pack writing;
    int store_error;

    struct call load;
    uint64_t load_offset;
    size_t load_size;
    uint8_t *loaded;
    int load_error;
};

/* ---- On a thread ---- */

static int open_nameless(const char *folder)
{
    char path[PATH_MAX];
    int file =
        file_path(path, NULL, "%s/output-XXXXXX", folder) < 0 ? -1 : mkostemp(path, O_CLOEXEC);

    if (file >= 0)
        unlink(path);
    return spawn_keep_from_children(file);
}

/* A stream may not outgrow the room that is left, so that a flood leaves as much for the others. */
static int write_piece(struct spill *spill)
{
    const char *scratch = spill->worker->scratch;
    int64_t room;

    if (disk_room(scratch, &room) < 0)
        return -1;
    if ((int64_t)(spill->stored + spill->writing.size) > room) {
        errno = ENOSPC;
        return -1;
    }
    if (spill->file < 0 && (spill->file = open_nameless(scratch)) < 0)
        return -1;
    return file_write_at(spill->file, spill->writing.data, spill->writing.size, spill->stored);
}

static void run_store(void *context, struct call *call)
{
    struct spill *spill = context;

    if (call_visit(call, spill->worker->scratch) == 0)
        spill->store_error = write_piece(spill) < 0 ? errno : 0;
}

static void run_load(void *context, struct call *call)
{
    struct spill *spill = context;

    if (call_visit(call, spill->worker->scratch) < 0)
        return;
    spill->loaded = malloc(spill->load_size);
    errno = spill->loaded ? EIO : ENOMEM;

    bool whole = spill->loaded && pread(spill->file, spill->loaded, spill->load_size,
                                        (off_t)spill->load_offset) == (ssize_t)spill->load_size;
    spill->load_error = whole ? 0 : errno;
}

/* Freeing a large file's blocks takes time. */
static void run_close(void *context, struct call *call)
{
    struct spill *spill = context;

    if (call_visit(call, spill->worker->scratch) < 0)
        return;
    file_close(spill->file);
    spill->file = -1;
}

/* ---- On the loop ---- */

static void spill_free(void *context, bool ran UNUSED)
{
    struct spill *spill = context;

    file_close(spill->file);
    free(spill);
}

static void close_when_idle(struct spill *spill)
{
    static const struct call_handlers closing = {run_close, spill_free, NULL};

    if (call_is_under_way(&spill->store) || call_is_under_way(&spill->load))
        return;
    pack_release(&spill->writing);
    if (spill->file < 0 || spill->worker->stopping)
        spill_free(spill, false);
    else
        call_submit(&spill->store, spill->lane, &closing, spill);
}

static void on_stored(void *context, bool ran);

static void store_tail(struct capture *capture)
{
    static const struct call_handlers storing = {run_store, on_stored, NULL};
    struct spill *spill = capture->spill;

    if (capture->tail.size <= WORTH_WRITING || spill->writing.size > 0)
        return;
    spill->writing = capture->tail;
    capture->tail = (struct pack){0};
    call_submit(&spill->store, spill->lane, &storing, spill);
}

static void on_stored(void *context, bool ran)
{
    struct spill *spill = context;
    struct capture *capture = spill->capture;

    if (!capture) {
        close_when_idle(spill);
        return;
    }
    if (!ran)
        return;

    bool was_full = capture_is_full(capture);
    spill->failure = spill->store_error;
    if (!spill->failure) {
        spill->stored += spill->writing.size;
        pack_release(&spill->writing);
        store_tail(capture);
    }
    if (was_full)
        capture->handlers->room(capture->context);
}

static void on_loaded(void *context, bool ran)
{
    struct spill *spill = context;
    uint8_t *bytes = spill->loaded;

    spill->loaded = NULL;
    errno = spill->load_error;
    if (!spill->capture)
        close_when_idle(spill);
    else if (ran)
        spill->capture->handlers->loaded(spill->capture->context, spill->load_error ? NULL : bytes,
                                         spill->load_size);
    free(bytes);
}

static int add_spill(struct capture *capture)
{
    capture->spill = malloc(sizeof *capture->spill);
    if (!capture->spill)
        return -1;
    *capture->spill = (struct spill){.capture = capture,
                                     .worker = capture->job->worker,
                                     .lane = capture->job->lanes[LANE_SCRATCH],
                                     .file = -1};
    return 0;
}

int capture_append(struct capture *capture, const void *bytes, size_t size)
{
    if (!capture->spill && capture->size + size > WORTH_WRITING && add_spill(capture) < 0)
        return -1;
    if (capture->spill && capture->spill->failure && capture->tail.size >= MOST_IN_TAIL) {
        errno = capture->spill->failure;
        return -1;
    }
    pack_raw(&capture->tail, bytes, size);
    if (capture->tail.failed)
        return error_no_memory(NULL);
    capture->size += size;
    if (capture->spill)
        store_tail(capture);
    return 0;
}

bool capture_is_full(const struct capture *capture)
{
    return capture->tail.size >= MOST_IN_TAIL && !capture->spill->failure;
}

bool capture_is_hung(const struct capture *capture)
{
    const struct spill *spill = capture->spill;

    return spill && (call_is_hung(&spill->store) || call_is_hung(&spill->load));
}

const uint8_t *capture_peek(const struct capture *capture, uint64_t offset, size_t *size)
{
    uint64_t tail_start = capture->size - capture->tail.size;

    if (offset >= tail_start) {
        *size = (size_t)(capture->size - offset);
        return capture->tail.data + (offset - tail_start);
    }
    if (offset < capture->spill->stored)
        return NULL;
    *size = (size_t)(tail_start - offset);
    return capture->spill->writing.data + (offset - capture->spill->stored);
}

void capture_load(struct capture *capture, uint64_t offset)
{
    static const struct call_handlers loading = {run_load, on_loaded, NULL};
    struct spill *spill = capture->spill;

    spill->load_offset = offset;
    spill->load_size = (size_t)MIN(spill->stored - offset, LOAD_SIZE);
    call_submit(&spill->load, spill->lane, &loading, spill);
}

void capture_release(struct capture *capture)
{
    struct spill *spill = capture->spill;

    pack_release(&capture->tail);
    capture->spill = NULL;
    if (!spill)
        return;
    spill->capture = NULL;
    call_withdraw(&spill->store);
    call_withdraw(&spill->load);
    close_when_idle(spill);
}
