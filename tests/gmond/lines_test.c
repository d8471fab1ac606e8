#include "unit.h"

#include <stdio.h>

#include "plugin/lines.h"

/* The last sample of a text, valid until the next call. */
static const struct sample *last_of(const char *text)
{
    static char copy[1024];
    static struct sample sample;
    struct lines lines = {.rest = copy};
    struct error error;
    int found, count = 0;

    snprintf(copy, sizeof copy, "%s", text);
    while ((found = lines_next(&lines, &sample, &error)) > 0)
        count++;
    if (found < 0 || count == 0)
        fail_msg("%s: %s", text, found < 0 ? error.text : "no sample");
    return &sample;
}

static void expect_fault(const char *text, const char *message)
{
    char copy[1024];
    struct lines lines = {.rest = copy};
    struct sample sample;
    struct error error;

    snprintf(copy, sizeof copy, "%s\ngood 1", text);
    assert_int_equal(lines_next(&lines, &sample, &error), -1);
    assert_contains(error.text, message);
    assert_int_equal(lines_next(&lines, &sample, &error), 1);
    assert_string_equal(sample.name, "good");
}

TEST(a_line_reads_the_same_however_it_is_typed)
{
    static const char *const forms[] = {
        "heat 21.5 C",          "\xef\xbb\xbfheat 21.5 C\r\n", "\n  heat\t+21.5\tC  # note\n\n",
        "heat: 2.15e1 UNITS=C", "\"heat\" 21.5 units=\"C\"",   "heat 21.5 1700000000000 units=C",
    };

    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        const struct sample *sample = last_of(forms[i]);

        assert_string_equal(sample->name, "heat");
        assert_string_equal(sample->description.units, "C");
        assert_true(sample->reading.number == 21.5);
    }
}

TEST(options_describe_the_metric)
{
    const struct metric_description *about =
        &last_of("n 7 type=uint32 slope=positive group=a,b title=\"say \\\"hi\\\"\" desc=d tmax=5 "
                 "dmax=6 spoof=1.2.3.4:h extra:RACK=r")
             ->description;

    assert_int_equal(about->type, METRIC_UINT32);
    assert_int_equal(about->slope, SLOPE_POSITIVE);
    assert_string_equal(about->groups, "a,b");
    assert_string_equal(about->title, "say \"hi\"");
    assert_int_equal(about->tmax * 10 + about->dmax, 56);
    assert_string_equal(about->spoof, "1.2.3.4:h");
    assert_string_equal(about->extras[0].name, "RACK");
    assert_string_equal(last_of("state \"all is well\"")->reading.text, "all is well");
    assert_string_equal(last_of("state fine type=string")->reading.text, "fine");
}

TEST(only_a_format_that_suits_the_type_is_kept)
{
    assert_string_equal(last_of("n 1 format=%08.2f")->description.format, "%08.2f");
    assert_string_equal(last_of("n 1 format=%s%n")->description.format, "%.6f");
    assert_string_equal(last_of("n 1 type=int32 format=%f")->description.format, "%d");
    assert_string_equal(last_of("n \"x\" format=%n")->description.format, "%s");
}

TEST(prometheus_text_is_understood)
{
    const struct sample *sample = last_of(
        "# HELP io_total Reads.\n# TYPE io_total counter\n"
        "io_total{device=\"/dev/sda\", empty=\"\", note = \"a,\\\"b}\",} 12.5 1700000000000\n");

    assert_string_equal(sample->name, "io_total_device__dev_sda_note_a__b_");
    assert_string_equal(sample->description.summary, "Reads.");
    assert_int_equal(sample->description.slope, SLOPE_POSITIVE);
    assert_string_equal(sample->description.format, "%.0f");
    assert_null(sample->description.units);

    assert_int_equal(last_of("# TYPE t histogram\nt_bucket{le=\"+Inf\"} 3")->description.slope,
                     SLOPE_POSITIVE);
    assert_int_equal(last_of("# TYPE t summary\nt{quantile=\"0.5\"} 3")->description.slope,
                     SLOPE_BOTH);
    assert_int_equal(last_of("# TYPE t counter\ntime 3")->description.slope, SLOPE_BOTH);
    assert_int_equal(last_of("job:rate{} NaN")->reading.kind, READING_NONE);
    assert_string_equal(last_of("job:rate{} NaN")->name, "job_rate");
}

static struct metadata metadata_of(const struct sample *sample)
{
    return (struct metadata){.name = sample->name,
                             .extra_count = sample->description.extra_count,
                             .extras = sample->extras};
}

TEST(labels_join_the_name_unless_a_family_is_given)
{
    struct metadata joined = metadata_of(last_of("job:heat{gpu=\"0\",1st.x=\"/a b\"} 1"));

    assert_string_equal(joined.name, "job_heat_gpu_0_1st.x__a_b");
    assert_string_equal(metadata_family(&joined), "job_heat");
    assert_string_equal(metadata_label(&joined, "_1st_x"), "/a b");

    struct metadata named = metadata_of(last_of("left_inlet{side=left} 1 family=heat"));
    assert_string_equal(named.name, "left_inlet");
    assert_string_equal(metadata_family(&named), "heat");
    assert_string_equal(metadata_label(&named, "side"), "left");
    assert_int_equal(last_of("heat{side=\"\"} 1")->description.extra_count, 0);
}

TEST(labels_too_long_for_a_name_still_give_distinct_names)
{
    char line[512], first[MODEL_NAME_SIZE];

    snprintf(line, sizeof line, "info{text=\"%0300d\"} 1", 1);
    snprintf(first, sizeof first, "%s", last_of(line)->name);
    snprintf(line, sizeof line, "info{text=\"%0300d\"} 1", 2);

    struct metadata second = metadata_of(last_of(line));
    assert_string_not_equal(second.name, first);
    assert_int_equal(strlen(first), 209);
    assert_int_equal(strlen(metadata_label(&second, "text")), 300);
}

TEST(a_bad_line_is_named_and_costs_only_itself)
{
    char long_name[400];

    expect_fault("command not found", "\"not\" is no number");
    expect_fault("heat", "line 1: heat has no value");
    expect_fault("heat 21,5", "\"21,5\" is no number");
    expect_fault("heat=21", "write NAME VALUE");
    expect_fault(".. 1", "no name");
    expect_fault("heat 1 colour=red", "colour: there is no such option");
    expect_fault("heat 1 type=real", "type: it must be");
    expect_fault("heat 1 tmax=-1", "tmax: ");
    expect_fault("heat 1 degrees Celsius", "\"Celsius\" is no OPTION=VALUE");
    expect_fault("heat \"warm", "quote");
    expect_fault("heat{a=\"b\" 1", "labels");
    expect_fault("heat 1 spoof=h", "ADDRESS:NAME");
    snprintf(long_name, sizeof long_name, "%0300d 1", 0);
    expect_fault(long_name, "the name is over");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_reads_the_same_however_it_is_typed),
        cmocka_unit_test(options_describe_the_metric),
        cmocka_unit_test(only_a_format_that_suits_the_type_is_kept),
        cmocka_unit_test(prometheus_text_is_understood),
        cmocka_unit_test(labels_join_the_name_unless_a_family_is_given),
        cmocka_unit_test(labels_too_long_for_a_name_still_give_distinct_names),
        cmocka_unit_test(a_bad_line_is_named_and_costs_only_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
