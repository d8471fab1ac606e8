#include "unit.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/journal/journal.h"

static char folder[PATH_MAX];

static int make_folder(void **state UNUSED)
{
    snprintf(folder, sizeof folder, "/tmp/vagus-journal-XXXXXX");
    return mkdtemp(folder) ? 0 : -1;
}

static int remove_folder(void **state UNUSED)
{
    return folder_remove(folder, NULL);
}

/* One record a letter, with the letter as its type. */
static int append(struct journal *journal, const char *letters)
{
    struct pack batch = {0};

    for (; *letters; letters++) {
        size_t offset = journal_begin(&batch, (uint16_t)*letters);

        pack_u64(&batch, (uint64_t)*letters * 3);
        journal_end(&batch, offset);
    }
    int result = journal_append(journal, &batch, NULL);
    pack_release(&batch);
    return result;
}

static int note_letter(void *context, struct journal_record *record, struct error *error UNUSED)
{
    char *letters = context;

    assert_int_equal(unpack_u64(&record->body), record->type * 3);
    letters[strlen(letters)] = (char)record->type;
    return 0;
}

static const char *replayed(uint64_t *damaged)
{
    static char letters[64];
    struct journal *journal = journal_open(folder, "test", 1, NULL);

    memset(letters, 0, sizeof letters);
    assert_int_equal(journal_replay(journal, note_letter, letters, damaged, NULL), 0);
    journal_close(journal);
    return letters;
}

static void write_segment(const char *kind, uint32_t version, const char *letters)
{
    struct journal *journal = journal_open(folder, kind, version, NULL);

    assert_int_equal(append(journal, letters), 0);
    journal_close(journal);
}

static void first_segment(char path[PATH_MAX])
{
    glob_t found;

    file_path(path, NULL, "%s/*.journal", folder);
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    file_path(path, NULL, "%s", found.gl_pathv[0]);
    globfree(&found);
}

static void overwrite(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");

    require(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
}

TEST(records_come_back_in_order_until_dropped)
{
    struct journal *journal = journal_open(folder, "test", 1, NULL);
    char path[PATH_MAX];
    struct stat status;

    append(journal, "ab");
    append(journal, "c");
    uint64_t second = journal_rotate(journal);
    append(journal, "de");
    assert_string_equal(replayed(NULL), "abcde");
    assert_int_equal(journal_drop_before(journal, second, NULL), 0);
    assert_string_equal(replayed(NULL), "de");
    assert_int_equal(journal_drop_before(journal, UINT64_MAX, NULL), 0);
    journal_close(journal);
    write_segment("test", 1, "f");
    assert_string_equal(replayed(NULL), "def");

    first_segment(path);
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
}

TEST(any_damaged_byte_or_cut_costs_only_its_own_record)
{
    enum { HEADER = 36, RECORD = 22 };
    static const char *const after_damage[] = {"bcd", "acd", "abd"};
    static const char *const after_cut[] = {"d", "ad", "abd"};
    struct pack content = {0};
    char path[PATH_MAX];
    uint64_t damaged;

    write_segment("test", 1, "abc");
    write_segment("test", 1, "d");
    first_segment(path);
    assert_int_equal(file_read(path, 1000, &content, NULL), 0);
    assert_int_equal(content.size, HEADER + 3 * RECORD);
    for (size_t at = 0; at < content.size; at++) {
        size_t record = at < HEADER ? 0 : (at - HEADER) / RECORD;

        content.data[at] ^= 0x10;
        overwrite(path, content.data, content.size);
        assert_string_equal(replayed(&damaged), at < HEADER ? "abcd" : after_damage[record]);
        assert_int_equal(damaged, at < HEADER ? HEADER : RECORD);
        content.data[at] ^= 0x10;
        overwrite(path, content.data, at);
        assert_string_equal(replayed(NULL), after_cut[record]);
    }
    pack_release(&content);
}

TEST(a_failed_append_leaves_nothing_and_can_be_retried)
{
    struct journal *journal = journal_open(folder, "test", 1, NULL);
    struct rlimit before;
    uint64_t damaged;

    append(journal, "a");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){journal_segment_size(journal) + 30, before.rlim_max});
    int result = append(journal, "bc");
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(result, -1);
    assert_string_equal(replayed(NULL), "a");
    assert_int_equal(append(journal, "bc"), 0);
    assert_string_equal(replayed(&damaged), "abc");
    assert_int_equal(damaged, 0);
    journal_close(journal);
}

static void assert_refused(const char *kind, uint32_t version, const char *cause)
{
    struct journal *journal = journal_open(folder, kind, version, NULL);
    struct error error;
    char letters[8] = "";

    assert_int_equal(journal_replay(journal, note_letter, letters, NULL, &error), -1);
    assert_int_equal(errno, EPROTO);
    assert_contains(error.text, cause);
    journal_close(journal);
}

TEST(another_kind_or_a_later_version_is_refused)
{
    write_segment("test", 2, "a");
    assert_refused("test", 1, "later release");
    assert_refused("other", 2, "journal of test");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(records_come_back_in_order_until_dropped),
        IN_FOLDER(any_damaged_byte_or_cut_costs_only_its_own_record),
        IN_FOLDER(a_failed_append_leaves_nothing_and_can_be_retried),
        IN_FOLDER(another_kind_or_a_later_version_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
