#include "unit.h"

#include "base/parse.h"

TEST(durations)
{
    static const struct {
        const char *text;
        double seconds;
    } good[] = {{"90", 90},      {"1.5m", 90},       {"1h30m", 5400},       {"250ms", 0.25},
                {"2 D", 172800}, {"01:30:05", 5405}, {"100:00:00", 360000}, {"2-01:00:00", 176400}};
    static const char *const bad[] = {"",    "m",        "-1",           "5x",      "1 2",
                                      "nan", "1e30",     "1:30",         "1:2:3:4", "1::3",
                                      "1-",  "-1:00:00", "9999999:00:00"};
    double seconds;

    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_int_equal(parse_duration(good[i].text, &seconds, NULL), 0);
        assert_true(seconds == good[i].seconds);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(parse_duration(bad[i], &seconds, NULL), -1);
}

TEST(sizes)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {
        {"7", 7}, {"1k", 1024}, {"1.5G", 3 << 29}, {"128 MB", 128 << 20}, {"2MiB", 2 << 20}};
    static const char *const bad[] = {"", "G", "-1M", "5X", "1iB", "1e30T"};
    uint64_t bytes;

    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_int_equal(parse_size(good[i].text, &bytes, NULL), 0);
        assert_int_equal(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(parse_size(bad[i], &bytes, NULL), -1);
}

TEST(an_integer_out_of_range_is_told_the_range)
{
    struct error error;
    long long value;

    assert_int_equal(parse_integer("11", 1, 10, &value, &error), -1);
    assert_string_equal(error.text, "\"11\" is not a whole number from 1 to 10");
    assert_int_equal(parse_integer("3x", 1, 10, &value, &error), -1);
    assert_int_equal(parse_integer("010", 1, 10, &value, &error), 0);
    assert_int_equal(value, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations),
        cmocka_unit_test(sizes),
        cmocka_unit_test(an_integer_out_of_range_is_told_the_range),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
