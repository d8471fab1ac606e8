/* A file that starts small must read like its twin of full length, at every age. */
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "archive/archive.h"
#include "base/file.h"
#include "base/folder.h"

enum { BIRTH = 1700000000, STEP = 300, DAY = 86400, A_BATCH = 20 };

static const char *const RRAS[] = {"RRA:AVERAGE:0.5:1:200", "RRA:AVERAGE:0.5:2:20160",
                                   "RRA:AVERAGE:0.5:40:5270"};

struct twin {
    char root[32];
    struct archive_settings settings;
    struct archive *archive;
};

static void open_twin(struct twin *twin, bool start_small)
{
    *twin = (struct twin){"/dev/shm/vagus-young-XXXXXX",
                          .settings = {twin->root, RRAS, 3, true, start_small, .umask = 027}};
    assert_non_null(mkdtemp(twin->root));
    assert_non_null(twin->archive = archive_open(&twin->settings, NULL));
}

static void close_twin(struct twin *twin)
{
    archive_close(twin->archive);
    folder_remove(twin->root, NULL);
}

static struct stat status_of(const struct twin *twin)
{
    char path[PATH_MAX];
    struct stat status;

    assert_int_equal(file_path(path, NULL, "%s/m.rrd", twin->root), 0);
    assert_int_equal(stat(path, &status), 0);
    return status;
}

/* Leaves in `position` where the file stood before. */
static int store(const struct twin *twin, const struct samples *samples,
                 const struct archive_position *rewind, struct pack *position)
{
    int64_t file_time;

    pack_reset(position);
    assert_true(archive_prepare(twin->archive, samples, rewind, position, NULL) >= 0);
    return archive_update(twin->archive, samples, &file_time, NULL);
}

static double value_at(const struct archive_rows *rows, int64_t end)
{
    return end > rows->start ? rows->values[(end - rows->start) / rows->step - 1] : NAN;
}

/* Returns how many values are known. */
static size_t compare(const struct twin *small, const struct twin *full,
                      const struct archive_query *query)
{
    struct archive_rows ours, wanted;
    size_t known = 0;

    assert_int_equal(archive_fetch(small->archive, query, &ours, NULL), 0);
    assert_int_equal(archive_fetch(full->archive, query, &wanted, NULL), 0);
    assert_int_equal(ours.step, wanted.step);
    for (size_t i = 0; i < wanted.count; i++) {
        double value = value_at(&ours, wanted.start + (int64_t)(i + 1) * wanted.step);

        assert_true(value == wanted.values[i] || (isnan(value) && isnan(wanted.values[i])));
        known += !isnan(value);
    }
    archive_rows_release(&ours);
    archive_rows_release(&wanted);
    return known;
}

/* After a crash, each batch is written again from the position before it. With other values, the
 * second writing shows that the position was taken back, also across the growth. */
static void live_three_days(enum series_kind kind, unsigned seed)
{
    struct sample items[A_BATCH];
    const struct samples samples = {"m.rrd", kind, STEP, items, A_BATCH};
    const struct archive_position nowhere = {0};
    struct archive_position before = {0};
    struct pack unused = {0};
    struct twin small, full;
    size_t known = 0;

    open_twin(&small, true);
    open_twin(&full, false);
    for (uint32_t time = BIRTH; time < BIRTH + 3 * DAY;) {
        for (size_t i = 0; i < A_BATCH; i++) {
            time += rand_r(&seed) % 100 ? STEP : 30 * STEP;
            items[i] = (struct sample){time + rand_r(&seed) % STEP, time, 1 + time % 7};
        }
        assert_int_equal(store(&small, &samples, &nowhere, &before.bytes), 0);
        for (size_t i = 0; i < A_BATCH; i++)
            items[i].value++;
        before.through = time;
        assert_int_equal(store(&small, &samples, &before, &unused), 0);
        assert_int_equal(store(&full, &samples, &nowhere, &unused), 0);

        if (time < BIRTH + DAY)
            assert_true(status_of(&small).st_size < status_of(&full).st_size / 30);
        for (int64_t span = 3600; span < 100L * DAY; span *= 5)
            known += compare(&small, &full,
                             &(struct archive_query){"m.rrd", time - span, time, 400, time % 2});
    }
    assert_true(known > 1000);
    assert_int_equal(status_of(&small).st_size, status_of(&full).st_size);
    assert_int_equal(status_of(&small).st_mode & 0777, 0640);
    pack_release(&before.bytes);
    pack_release(&unused);
    close_twin(&small);
    close_twin(&full);
}

TEST(it_reads_like_its_twin)
{
    for (enum series_kind kind = SERIES_GAUGE; kind <= SERIES_SUMMARY; kind++)
        live_three_days(kind, 1 + kind);
}

TEST(it_keeps_its_first_day_while_the_budget_forbids_growth)
{
    struct sample item = {7, BIRTH + 100, 0};
    const struct samples samples = {"m.rrd", SERIES_GAUGE, STEP, &item, 1};
    const struct archive_position nowhere = {0};
    struct pack unused = {0};
    struct twin small;

    open_twin(&small, true);
    archive_set_budget(small.archive, &(struct archive_budget){.bytes = 100000});
    assert_int_equal(store(&small, &samples, &nowhere, &unused), 0);
    item.time += 7 * DAY;
    assert_int_equal(store(&small, &samples, &nowhere, &unused), ARCHIVE_REFUSED);
    assert_true(status_of(&small).st_size < 100000);

    archive_set_budget(small.archive, &(struct archive_budget){.bytes = 1000000});
    assert_int_equal(store(&small, &samples, &nowhere, &unused), 0);
    assert_true(archive_size(small.archive) == (double)status_of(&small).st_size);
    pack_release(&unused);
    close_twin(&small);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reads_like_its_twin),
        cmocka_unit_test(it_keeps_its_first_day_while_the_budget_forbids_growth),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
