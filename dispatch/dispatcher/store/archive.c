#include <dirent.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/disk.h"
#include "base/file.h"
#include "base/loop.h"
#include "base/offload.h"
#include "dispatcher/state/after.h"
#include "dispatcher/store/archive_internal.h"

enum { JOBS_PER_ROUND = 10000, ROUNDS_TO_LEAVE = 3 };
static const double ROUND_SECONDS = 1, HURRIED_SECONDS = 0.05, NOTE_TIME_SECONDS = 600;

/* Output that its user has had already is kept only as long as it is in nobody's way. */
static const double MOST_COLLECTED = 1 << 30, COLLECTED_PART = 0.25;

/* ---- On the writing thread ---- */

static void write_jobs(struct archive *archive, id_list *spools)
{
    const struct round *round = &archive->round;
    const struct user *trimmed = NULL;

    /* The later time, so that a wrong clock can only make a job last longer. */
    ARRAY_EACH (moving, &round->jobs)
        history_add(&archive->sql, moving->job, moving->collected,
                    fmax(round->trusted_time, round->wall_time));
    ARRAY_EACH (moving, &round->jobs) {
        if (moving->job->user != trimmed)
            history_trim(&archive->sql, moving->job->user->name, moving->most_collected, spools);
        trimmed = moving->job->user;
    }
}

static void change_history(struct archive *archive, id_list *spools)
{
    const struct store_settings *settings = &archive->store->settings;
    struct round *round = &archive->round;
    struct sql *sql = &archive->sql;
    double now = round->trusted_time;

    sql_script(sql, "BEGIN");
    write_jobs(archive, spools);
    for (const struct discard *discard = round->discards; discard; discard = discard->next)
        *discard->bytes = history_discard_output(sql, discard->job, spools);
    round->has_more = history_expire(sql, now - settings->keep_seconds,
                                     now - settings->keep_output_seconds, spools);
    if (round->jobs.count > 0 || fabs(now - archive->noted_time) > NOTE_TIME_SECONDS)
        history_note_time(sql, archive->noted_time = now);
    if (round->jobs.count > 0 || spools->count > 0)
        history_count_output(sql, &round->outputs);
}

static void write_round(void *context)
{
    struct archive *archive = context;
    struct round *round = &archive->round;
    const char *folder = archive->store->settings.folder;
    bool opening = !archive->sql.database && round->jobs.count > 0;
    id_list spools = {0};
    char path[PATH_MAX];

    if (opening)
        history_open(&archive->sql, archive->path);
    if (archive->sql.database)
        change_history(archive, &spools);
    round->failed = sql_finish(&archive->sql, &round->error) < 0;
    if (round->failed && opening)
        sql_close(&archive->sql);

    ARRAY_EACH (job, &spools)
        if (!round->failed && spool_path(folder, *job, path, NULL) == 0)
            unlink(path);
    round->has_removed_output = spools.count > 0;
    array_release(&spools);
    round->knows_room = disk_room(folder, &round->room) == 0;
}

/* ---- On the loop ---- */

void archive_hold(struct job *job)
{
    job->holds++;
}

static void take_outputs(struct state *state, user_outputs *outputs)
{
    ARRAY_EACH (output, outputs) {
        struct user *user = users_find_or_add(state, output->user);
        if (user)
            user->archived_output = output->bytes;
    }
}

static void drop_written(struct archive *archive)
{
    uint64_t oldest_read = archive_oldest_read(archive);
    size_t kept = 0;

    ARRAY_EACH (moving, &archive->written) {
        if (moving->job->holds == 1 && !after_has_followers(moving->job) &&
            moving->first_read <= oldest_read)
            job_emit(moving->job, &(Pb__Archived){MESSAGE(archived)});
        else
            archive->written.items[kept++] = *moving;
    }
    archive->written.count = kept;
}

static void answer_discards(struct discard **list, const struct error *failure)
{
    for (struct discard *discard; (discard = *list); free(discard)) {
        *list = discard->next;
        discard->done(discard->context, failure);
    }
}

static void round_release(struct round *round)
{
    array_release(&round->jobs);
    array_release(&round->outputs);
    *round = (struct round){0};
}

static void on_round_written(void *context, bool ran)
{
    struct archive *archive = context;
    struct round *round = &archive->round;
    struct state *state = archive->store->state;

    if (!ran || archive->stopping)
        return;
    store_advance(state);
    if (round->knows_room)
        archive->store->room = round->room;
    if (round->failed) {
        error_prefix(&round->error, "cannot write %s: ", archive->path);
        log_complain(&archive->complaint, "%s; ended jobs stay in the journal", round->error.text);
    } else if (round->jobs.count > 0) {
        log_recovered(&archive->complaint, "the history is being written again");
        archive->exists = true;
    }

    ARRAY_EACH (moving, &round->jobs) {
        moving->first_read = archive->next_read;
        if (round->failed || array_push(&archive->written, *moving) < 0)
            moving->job->holds--;
    }
    if (!round->failed)
        take_outputs(state, &round->outputs);
    drop_written(archive);
    if (round->has_removed_output)
        archive_drop_lingering(archive); /* it may be that job's */
    answer_discards(&round->discards, round->failed ? &round->error : NULL);

    bool has_more = round->has_more || round->jobs.count == JOBS_PER_ROUND || archive->discards;
    loop_after(archive->timer, has_more && !round->failed ? HURRIED_SECONDS : ROUND_SECONDS);
    round_release(round);
    archive->in_round = false;
}

static void start_writing(void *context, uint64_t first UNUSED, uint64_t second UNUSED)
{
    struct archive *archive = context;

    archive->round.wall_time = clock_wall();
    archive->round.trusted_time =
        trusted_clock_read(&archive->clock, archive->round.wall_time, clock_monotonic());
    if (offload_submit(archive->writer, write_round, on_round_written, archive) < 0) {
        write_round(archive);
        on_round_written(archive, true);
    }
}

static void choose_jobs(struct archive *archive)
{
    const struct store *store = archive->store;
    struct round *round = &archive->round;

    ARRAY_EACH (entry, &store->state->jobs.ended.entries) {
        struct job *job = entry->job;
        if (!job || job->holds > 0 || after_has_followers(job))
            continue;

        double bound =
            fmin((double)user_caps(store->state, job->user).output, (double)store_room(store));
        struct moving_job moving = {.job = job,
                                    .collected = job->collected,
                                    .most_collected =
                                        (int64_t)fmin(MOST_COLLECTED, COLLECTED_PART * bound)};
        if (round->jobs.count == JOBS_PER_ROUND || array_push(&round->jobs, moving) < 0)
            return;
        archive_hold(job);
    }
}

static void choose_discards(struct archive *archive)
{
    struct discard *discard, *following, *refused = NULL;
    struct error busy = {
        "a client or another job still uses the job, or the head cannot write its history"};

    LL_FOREACH_SAFE (archive->discards, discard, following) {
        bool has_left = !jobs_find(archive->store->state, discard->job);

        if (!has_left && discard->rounds_left-- > 0)
            continue;
        LL_DELETE(archive->discards, discard);
        struct discard **list = has_left ? &archive->round.discards : &refused;
        LL_PREPEND(*list, discard);
    }
    answer_discards(&refused, &busy);
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct archive *archive = context;
    struct store *store = archive->store;

    store_advance(store->state);
    archive->in_round = true;
    if (clock_monotonic() > archive->lingers_until)
        archive_drop_lingering(archive);
    drop_written(archive);
    choose_discards(archive);

    /* The floor is the journal's. And a job goes only once the journal has its end, or a crash
     * would leave it both running and ended. */
    if (store_room(store) > 0 && !store->failed)
        choose_jobs(archive);
    if (archive->round.jobs.count > 0)
        store_after_commit(store, start_writing, archive, 0, 0);
    else
        start_writing(archive, 0, 0);
}

void archive_discard_output(struct store *store, uint64_t id, int64_t *bytes, archive_done *done,
                            void *context)
{
    struct archive *archive = store->archive;
    struct discard *discard = malloc(sizeof *discard);

    if (!state_check(store->state, discard))
        return;
    *discard = (struct discard){id, bytes, done, context, ROUNDS_TO_LEAVE, archive->discards};
    archive->discards = discard;
    if (!archive->in_round)
        loop_after(archive->timer, 0);
}

/* ---- Starting and stopping ---- */

/* They are of jobs whose staging a crash cut short, or that were being forgotten. */
static void remove_orphan_spools(struct archive *archive)
{
    char path[PATH_MAX];
    bool named = file_path(path, NULL, "%s/" SPOOL_FOLDER, archive->store->settings.folder) == 0;
    DIR *folder = named ? opendir(path) : NULL;

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *end;
        uint64_t job = strtoull(entry->d_name, &end, 10);

        if (*end == '\0' && !jobs_find(archive->store->state, job) &&
            !(archive->exists && history_has_output(&archive->sql, job)) && !archive->sql.failed)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

static int open_history(struct archive *archive, struct error *error)
{
    user_outputs outputs = {0};

    if (file_path(archive->path, error, "%s/" HISTORY_FILE, archive->store->settings.folder) < 0)
        return -1;
    archive->exists = access(archive->path, F_OK) == 0;
    if (archive->exists) {
        history_open(&archive->sql, archive->path);
        sql_script(&archive->sql, "BEGIN");
        archive->noted_time = history_latest_time(&archive->sql);
        history_count_output(&archive->sql, &outputs);
    }
    take_outputs(archive->store->state, &outputs);
    array_release(&outputs);
    remove_orphan_spools(archive);
    trusted_clock_start(&archive->clock, archive->noted_time, clock_wall(), clock_monotonic());
    return sql_finish(&archive->sql, error) < 0
               ? error_prefix(error, "cannot open %s: ", archive->path)
               : 0;
}

struct archive *archive_create(struct store *store, struct event_base *base, struct error *error)
{
    struct archive *archive = calloc(1, sizeof *archive);

    error_no_memory(error);
    if (!archive)
        return NULL;
    archive->store = store;
    pthread_mutex_init(&archive->idle_mutex, NULL);
    archive->writer = offload_create(base, 1);
    archive->readers = offload_create(base, ARCHIVE_READERS);
    archive->timer = evtimer_new(base, on_timer, archive);
    if (archive->writer && archive->readers && archive->timer &&
        open_history(archive, error) == 0) {
        loop_after(archive->timer, ROUND_SECONDS);
        return archive;
    }
    archive_stop(archive);
    archive_destroy(archive);
    return NULL;
}

void archive_stop(struct archive *archive)
{
    struct error stopping = {"the dispatcher is stopping"};

    if (!archive)
        return;
    archive->stopping = true;
    offload_destroy(archive->writer);
    offload_destroy(archive->readers);
    answer_discards(&archive->round.discards, &stopping);
    answer_discards(&archive->discards, &stopping);
}

void archive_destroy(struct archive *archive)
{
    if (!archive)
        return;
    archive_drop_lingering(archive);
    archive_close_readers(archive);
    sql_close(&archive->sql);
    round_release(&archive->round);
    array_release(&archive->written);
    loop_free_event(archive->timer);
    free(archive);
}
