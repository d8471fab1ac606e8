#include "unit.h"

#include <stdlib.h>
#include <time.h>

#include "history/span.h"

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
        assert_int_equal(span_parse_length(good[i].text, &seconds, NULL), 0);
        assert_int_equal(seconds, good[i].seconds);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(span_parse_length(bad[i], &seconds, NULL), -1);
}

TEST(times_are_in_the_servers_zone_unless_they_have_one)
{
    static const struct example good[] = {
        {"now", 1000000},
        {"-2 hours", 992800},
        {"now-1h", 996400},
        {"86400", 86400},
        {"1970-01-02T00:00:00Z", 86400},
        {"1970-01-02T00:00:00+01:00", 82800},
        {"1970-01-02", 79200},
        {"01/02/1970 00:30", 81000},
    };
    static const char *const bad[] = {"",      "soon", "nowhere",   "-1year",
                                      "1e300", "nan",  "1970-13-01"};
    int64_t time;

    setenv("TZ", "EET-2", 1);
    tzset();
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        assert_int_equal(span_parse_time(good[i].text, 1000000, &time, NULL), 0);
        assert_int_equal(time, good[i].seconds);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(span_parse_time(bad[i], 1000000, &time, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lengths),
        cmocka_unit_test(times_are_in_the_servers_zone_unless_they_have_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
