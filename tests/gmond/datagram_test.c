#include "unit.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ganglia/datagram/datagram.h"

static const struct extra EXTRAS[] = {{"GROUP", "a"}, {"GROUP", ""}};
static const struct datagram METADATA = {
    DATAGRAM_METADATA, "1.2.3.4:h", "load", true,
    .metadata = {"load", "%", METRIC_INT16, SLOPE_DERIVATIVE, 70, 9, 2, EXTRAS}};

TEST(a_value_has_the_bytes_of_ganglia)
{
    static const char expected[] =
        "\0\0\0\x86\0\0\0\1h\0\0\0\0\0\0\4load\0\0\0\0\0\0\0\4%.2f\x3f\xc0\0";
    struct datagram value = {DATAGRAM_VALUE, "h", "load", .value = {VALUE_FLOAT, "%.2f", 1.5}};
    struct pack out = {0};

    datagram_encode(&value, &out);
    assert_int_equal(out.size, sizeof expected);
    assert_memory_equal(out.data, expected, sizeof expected);
    pack_release(&out);
}

TEST(metadata_comes_back_whole_and_no_part_of_it_passes)
{
    struct datagram_storage storage;
    struct datagram back;
    struct pack out = {0};

    datagram_encode(&METADATA, &out);
    for (size_t size = 0; size < out.size; size++) {
        assert_int_equal(datagram_decode(out.data, size, &back, &storage), -1);
        assert_int_equal(errno, EBADMSG);
    }
    pack_u64(&out, 0);
    assert_int_equal(datagram_decode(out.data, out.size, &back, &storage), 0);
    assert_true(back.spoofed);
    assert_string_equal(back.host, "1.2.3.4:h");
    assert_int_equal(back.metadata.type, METRIC_INT16);
    assert_int_equal(back.metadata.slope, SLOPE_DERIVATIVE);
    assert_int_equal(back.metadata.dmax, 9);
    assert_int_equal(back.metadata.extra_count, 2);
    assert_string_equal(back.metadata.extras[0].value, "a");
    pack_release(&out);
}

static void expect_shown(const char *format, enum value_kind kind, double number, const char *shown)
{
    char text[NUMBER_TEXT_SIZE];

    assert_string_equal(number_render(number, number_format_parse(format, kind), text), shown);
}

TEST(formats_are_followed_where_they_are_safe)
{
    expect_shown("%04d", VALUE_INT32, 7, "0007");
    expect_shown("%hu", VALUE_UINT16, 65535, "65535");
    expect_shown("%.3e", VALUE_DOUBLE, 12345, "1.234e+04");
    expect_shown("%s", VALUE_FLOAT, 1.5, "1.500000");
    expect_shown("%n%n", VALUE_UINT32, 3, "3");
    expect_shown("%*f", VALUE_DOUBLE, 2, "2.000000");
    expect_shown("", VALUE_INT32, 2, "2");
    expect_shown("%.99999999f", VALUE_DOUBLE, 0.5, "0.50000000000000000000");
}

TEST(fast_rendering_agrees_with_printf)
{
    unsigned short seed[3] = {1, 2, 3};
    char expected[NUMBER_TEXT_SIZE], text[NUMBER_TEXT_SIZE];

    for (int i = 0; i < 50000; i++) {
        int precision = i % 7;
        double number = i % 2 ? jrand48(seed) % 100000 / 1000.0
                              : ldexp(erand48(seed) - 0.5, (int)(nrand48(seed) % 80) - 20);

        snprintf(expected, sizeof expected, "%.*f", precision, number);
        assert_string_equal(
            number_render(number, (struct number_format){'f', .precision = precision}, text),
            expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_has_the_bytes_of_ganglia),
        cmocka_unit_test(metadata_comes_back_whole_and_no_part_of_it_passes),
        cmocka_unit_test(formats_are_followed_where_they_are_safe),
        cmocka_unit_test(fast_rendering_agrees_with_printf),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
