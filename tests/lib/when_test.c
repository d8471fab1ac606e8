#include "unit.h"

#include <stdlib.h>
#include <time.h>

#include "base/when.h"

struct example {
    const char *text;
    int64_t seconds;
};

TEST(lengths)
{
    static const struct example good[] = {{"hour", 3600},     {"2hr", 7200},      {"4hr", 14400},
                                          {"month", 2419200}, {"year", 31449600}, {"90", 90},
                                          {"15m", 900},       {"2 Days", 172800}};
    static const char *const bad[] = {"", "0", "-5", "fortnight", "11years", "1e99", "0hours"};
    int64_t seconds;

    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_int_equal(when_parse_length(good[i].text, &seconds, NULL), 0);
        assert_int_equal(seconds, good[i].seconds);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(when_parse_length(bad[i], &seconds, NULL), -1);
}

TEST(times_are_in_the_local_zone_unless_they_have_one)
{
    static const struct example good[] = {
        {"now", 1000000},
        {"-2 hours", 992800},
        {"now-1h", 996400},
        {"2h", 992800},
        {"2 hours ago", 992800},
        {"today", 943200},
        {"Yesterday", 856800},
        {"01:30", 948600},
        {"1970-02", 2671200},
        {"86400", 86400},
        {"1970-01-02T00:00:00Z", 86400},
        {"1970-01-02T00:00:00+01:00", 82800},
        {"1970-01-02", 79200},
        {"01/02/1970 00:30", 81000},
    };
    static const char *const bad[] = {"",    "soon", "nowhere",    "-1year", "1e300",
                                      "nan", "ago",  "2h ago now", "25:00",  "1970-13-01"};
    double time;

    setenv("TZ", "EET-2", 1);
    tzset();
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_int_equal(when_parse(good[i].text, 1000000, &time, NULL), 0);
        assert_int_equal((int64_t)time, good[i].seconds);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(when_parse(bad[i], 1000000, &time, NULL), -1);
}

TEST(a_year_of_ten_thousand_slots_is_written_in_full)
{
    char text[DURATION_TEXT_SIZE];

    assert_string_equal(text_duration(10000 * 365 * 86400.0, text), "3650000d00h");
}

TEST(a_coming_time_of_day_is_the_next_one)
{
    /* It is 15:46:40 there. */
    static const struct example good[] = {
        {"now", 1000000},      {"+90", 1000090},      {"now + 2 hours", 1007200},
        {"now+60", 1000060},   {"2h", 1007200},       {"16:00", 1000800},
        {"4PM", 1000800},      {"15:00", 1083600},    {"noon", 1072800},
        {"midnight", 1029600}, {"Tomorrow", 1029600}, {"1970-02-01T00:00", 2671200},
    };
    static const char *const bad[] = {"",      "16",          "-2h",       "now-1h",
                                      "25:00", "2 hours ago", "1999-01-01"};
    double time;

    setenv("TZ", "EET-2", 1);
    tzset();
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_int_equal(when_parse_coming(good[i].text, 1000000, &time, NULL), 0);
        assert_int_equal((int64_t)time, good[i].seconds);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(when_parse_coming(bad[i], 1000000, &time, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lengths),
        cmocka_unit_test(a_year_of_ten_thousand_slots_is_written_in_full),
        cmocka_unit_test(times_are_in_the_local_zone_unless_they_have_one),
        cmocka_unit_test(a_coming_time_of_day_is_the_next_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
