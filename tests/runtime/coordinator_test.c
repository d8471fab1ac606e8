/* The coordinator's limits, which are too far out for real processes to reach, and its snapshots.
 */
#include <errno.h>

#include "base/file.h"
#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"
#include "unit.h"

/* A job that keeps the latest frame that any of its ranks was sent. */
struct job {
    struct coordinator *coordinator;
    uint32_t tasks;
    size_t backlog;
    uint16_t type;
    struct pack heard, said;
};

static void send_frame(void *session, uint16_t type, const void *body, size_t size)
{
    struct job *job = session;

    job->type = type;
    pack_reset(&job->heard);
    pack_raw(&job->heard, body, size);
}

static size_t backlog(void *session)
{
    return ((struct job *)session)->backlog;
}

static int start(void *context, const struct rank_order *order UNUSED, uint32_t *task,
                 struct error *error UNUSED)
{
    *task = ((struct job *)context)->tasks++;
    return 0;
}

static const struct coordinator_host host = {send_frame, backlog, start};

static void say(struct job *job, uint32_t task, uint16_t type)
{
    struct unpack body = unpack_from(job->said.data, job->said.size);

    job->type = 0;
    coordinator_frame(job->coordinator, job, task, "node", type, &body);
    assert_false(body.failed);
    pack_reset(&job->said);
}

static void begin(struct job *job, uint32_t tasks)
{
    *job = (struct job){coordinator_create(&host, job, tasks, NULL), .tasks = tasks};
    for (uint32_t task = 0; task < tasks; task++) {
        pack_u32(&job->said, RANK_PROTOCOL_VERSION);
        pack_string(&job->said, "127.0.0.1");
        pack_u16(&job->said, 1);
        pack_u8(&job->said, false);
        say(job, task, RANK_JOIN);
    }
    assert_int_equal(job->type, RANK_GROUP);
}

static void end(struct job *job)
{
    coordinator_destroy(job->coordinator);
    pack_release(&job->heard);
    pack_release(&job->said);
}

static void form(struct job *job, enum form_kind kind, uint32_t count)
{
    pack_u32(&job->said, FIRST_GROUP_CONTEXT);
    pack_u8(&job->said, kind);
    pack_u64(&job->said, 0);
    pack_u32(&job->said, count);
    pack_string(&job->said, "");
    pack_string(&job->said, "");
    say(job, 0, RANK_FORM);
}

static void recruit(struct job *job)
{
    pack_u64(&job->said, 0);
    pack_string(&job->said, "");
    pack_u8(&job->said, true);
    say(job, 0, RANK_RECRUIT);
}

static void assert_refused(const struct job *job, int code, const char *part)
{
    struct unpack body = unpack_from(job->heard.data, job->heard.size);

    assert_int_equal(job->type, RANK_REFUSED);
    assert_int_equal(unpack_u32(&body), code);

    const char *message = unpack_string(&body);
    assert_contains(message, part);
}

TEST(a_job_has_1024_ranks_at_once)
{
    struct error error;
    struct job job;

    assert_null(coordinator_create(&host, NULL, 1025, &error));
    assert_contains(error.text, "1 to 1024 ranks");
    begin(&job, 1);
    for (int i = 0; i < 2000; i++)
        recruit(&job);
    assert_int_equal(job.tasks, 1024);
    form(&job, FORM_SPAWN, 1);
    assert_refused(&job, EAGAIN, "1024 ranks at once");
    end(&job);
}

TEST(a_job_has_65536_ranks_in_all)
{
    struct job job;

    begin(&job, 1);
    for (int i = 0; i < 70000; i++) {
        recruit(&job);
        coordinator_task_ended(job.coordinator, job.tasks - 1, "it ended");
    }
    assert_int_equal(job.tasks, 65536);
    form(&job, FORM_SPAWN, 1);
    assert_refused(&job, EAGAIN, "65536 in all");
    end(&job);
}

TEST(a_job_has_4096_groups_until_one_is_freed)
{
    struct job job;

    begin(&job, 1);
    for (int groups = 1; groups < 4096; groups++) {
        form(&job, FORM_SPLIT, 0);
        assert_int_equal(job.type, RANK_GROUP);
    }
    form(&job, FORM_SPLIT, 0);
    assert_refused(&job, EMFILE, "4096 groups");
    pack_u32(&job.said, FIRST_GROUP_CONTEXT + 1);
    say(&job, 0, RANK_RELEASE);
    form(&job, FORM_SPLIT, 0);
    assert_int_equal(job.type, RANK_GROUP);
    end(&job);
}

TEST(a_rank_with_256_mebibytes_of_unread_relay_is_lost)
{
    struct job job;

    begin(&job, 2);
    for (int over = 0; over < 2; over++) {
        job.backlog = (256 << 20) + over;
        pack_u32(&job.said, 1);
        say(&job, 0, RANK_FORWARD);
        assert_int_equal(job.type, over ? RANK_GONE : RANK_FORWARDED);
    }
    end(&job);
}

static void resume(struct job *job, uint32_t task)
{
    pack_u32(&job->said, 1); /* its JOIN */
    pack_u32(&job->said, 0);
    say(job, task, RANK_RESUME);
}

/* It has three ranks that have yet to confirm their first group. */
static struct pack read_snapshot(void)
{
    struct pack snapshot = {0};

    assert_int_equal(file_read("fixtures/snapshot-1", 1 << 20, &snapshot, NULL), 0);
    return snapshot;
}

TEST(a_snapshot_of_version_1_opens_and_no_part_of_one_does)
{
    struct pack snapshot = read_snapshot();
    struct job job = {0};

    for (size_t size = 0; size < snapshot.size; size++)
        assert_null(coordinator_load(&host, &job, unpack_from(snapshot.data, size), 30));
    job.coordinator = coordinator_load(&host, &job, unpack_from(snapshot.data, snapshot.size), 30);
    require(job.coordinator);
    resume(&job, 2);
    assert_int_equal(job.type, RANK_GROUP);
    end(&job);
    pack_release(&snapshot);
}

TEST(a_rank_is_not_expelled_for_one_that_has_yet_to_resume)
{
    struct pack snapshot = read_snapshot();
    struct job job = {0};

    job.coordinator = coordinator_load(&host, &job, unpack_from(snapshot.data, snapshot.size), 30);
    resume(&job, 2);
    pack_u32(&job.said, 1);
    say(&job, 2, RANK_SUSPECT);
    for (int now = 1; now < 10; now++)
        coordinator_tick(job.coordinator, now);
    assert_int_not_equal(job.type, RANK_GONE);
    resume(&job, 1);
    coordinator_tick(job.coordinator, 20);
    assert_int_equal(job.type, RANK_GONE);
    end(&job);
    pack_release(&snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_has_1024_ranks_at_once),
        cmocka_unit_test(a_job_has_65536_ranks_in_all),
        cmocka_unit_test(a_job_has_4096_groups_until_one_is_freed),
        cmocka_unit_test(a_rank_with_256_mebibytes_of_unread_relay_is_lost),
        cmocka_unit_test(a_snapshot_of_version_1_opens_and_no_part_of_one_does),
        cmocka_unit_test(a_rank_is_not_expelled_for_one_that_has_yet_to_resume),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
