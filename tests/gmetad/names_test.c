#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "archive/names.h"

static const char *path_of(const char *cluster, const char *host, const char *metric)
{
    static char path[PATH_MAX];

    assert_int_equal(names_path(&(struct series_name){cluster, host, metric}, false, path), 0);
    return path;
}

TEST(names_that_ganglia_could_store_keep_their_files)
{
    assert_string_equal(path_of("My Cluster", "N1.x", "100% \xe9"),
                        "My Cluster/N1.x/100% \xe9.rrd");
    assert_string_equal(path_of("c", "h", ".."), "c/h/...rrd");
    assert_string_equal(path_of("c", NULL, "m"), "c/__SummaryInfo__/m.rrd");
    assert_string_equal(path_of(NULL, NULL, "m"), "__SummaryInfo__/m.rrd");
}

TEST(other_names_are_escaped)
{
    assert_string_equal(path_of("..", "a/b", "c/%"),
                        "__Escaped__/%2E./__Escaped__/a%2Fb/__Escaped__/c%2F%25.rrd");
    assert_string_equal(path_of(".vagus-journal", "__SummaryInfo__", "m"),
                        "__Escaped__/%2Evagus-journal/__Escaped__/%5F_SummaryInfo__/m.rrd");
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

TEST(no_two_names_share_a_file_or_leave_the_root)
{
    static const char *const parts[] = {"", "/", ".", "%", "%2F", "a", "__Escaped__", "\n"};
    enum { PARTS = sizeof parts / sizeof *parts, NAMES = (PARTS - 1) * PARTS * PARTS };
    char *paths[NAMES];
    size_t count = 0;

    for (size_t i = 0; i < NAMES; i++) {
        size_t second = i / PARTS % PARTS, third = i % PARTS;
        char name[64];

        if (second == 0 && third != 0) /* the same as with those two swapped */
            continue;
        snprintf(name, sizeof name, "%s%s%s", parts[1 + i / PARTS / PARTS], parts[second],
                 parts[third]);
        paths[count] = strdup(path_of("c", name, "m"));
        require(paths[count]);
        assert_null(strstr(paths[count], "/../"));
        assert_null(strstr(paths[count], "/./"));
        assert_null(strstr(paths[count++], "//"));
    }
    qsort(paths, count, sizeof *paths, by_text);
    for (size_t i = 1; i < count; i++)
        assert_string_not_equal(paths[i - 1], paths[i]);
    while (count > 0)
        free(paths[--count]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_ganglia_could_store_keep_their_files),
        cmocka_unit_test(other_names_are_escaped),
        cmocka_unit_test(no_two_names_share_a_file_or_leave_the_root),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
