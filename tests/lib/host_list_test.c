#include "unit.h"

#include <string.h>

#include "base/host_list.h"

TEST(ranges_are_written_out)
{
    static const char *const examples[][2] = {
        {" a, b\nc,", "a b c"},
        {"n[08-10,15]", "n08 n09 n10 n15"},
        {"n[9-11].ib,x", "n9.ib n10.ib n11.ib x"},
        {"r[1-2]n[ 0 - 1 ]", "r1n0 r1n1 r2n0 r2n1"},
        {"g[1,3]*=2", "g1*=2 g3*=2"},
    };

    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        struct pack names = {0};

        assert_int_equal(host_list_expand(examples[i][0], &names, NULL), 0);
        for (size_t at = 0; at + 1 < names.size; at++)
            names.data[at] = names.data[at] ? names.data[at] : ' ';
        assert_string_equal((char *)names.data, examples[i][1]);
        pack_release(&names);
    }
}

TEST(what_is_malformed_or_too_much_is_refused)
{
    char long_name[HOST_LIST_LONGEST_NAME + 6] = "";
    const char *const texts[] = {"",
                                 " ,",
                                 "n[",
                                 "n[1",
                                 "n]",
                                 "n[]",
                                 "n[1-]",
                                 "n[a]",
                                 "n[2-1]",
                                 "n[1,]",
                                 "n[[1]]",
                                 "n[1-2-3]",
                                 "n[-1]",
                                 "n[1 2]",
                                 "n[0-65536]",
                                 "n[1-999999999][1-999999999]",
                                 "n[12345678901]",
                                 long_name};

    memset(long_name, 'n', HOST_LIST_LONGEST_NAME);
    memcpy(long_name + HOST_LIST_LONGEST_NAME, "[10]", sizeof "[10]");
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        struct pack names = {0};

        assert_int_equal(host_list_expand(texts[i], &names, NULL), -1);
        pack_release(&names);
    }
}

TEST(patterns_match_whole_names)
{
    struct string_list names = {"gpu*\0n?\0login", sizeof "gpu*\0n?\0login"};

    assert_true(host_list_has(names, "gpu") && host_list_has(names, "gpu1.ib"));
    assert_true(host_list_has(names, "n1") && host_list_has(names, "login"));
    assert_false(host_list_has(names, "n10") || host_list_has(names, "login2") ||
                 host_list_has(names, "agpu"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_written_out),
        cmocka_unit_test(what_is_malformed_or_too_much_is_refused),
        cmocka_unit_test(patterns_match_whole_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
