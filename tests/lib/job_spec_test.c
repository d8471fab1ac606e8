#include "unit.h"

#include <math.h>

#include "control/job/spec.h"

#define SPEC(...) (&(Pb__JobSpec){MESSAGE(job_spec), .token = 1, .folder = "/", __VA_ARGS__})

static void assert_refused(const Pb__JobSpec *spec, const char *cause)
{
    struct error error;

    assert_int_equal(job_spec_check(spec, &error), -1);
    assert_contains(error.text, cause);
}

TEST(a_description_needs_only_a_token_and_a_folder)
{
    assert_int_equal(job_spec_check(SPEC(), NULL), 0);
    assert_refused(NULL, "malformed");
    assert_refused(&(Pb__JobSpec){MESSAGE(job_spec), .folder = "/"}, "malformed");
    assert_refused(&(Pb__JobSpec){MESSAGE(job_spec), .token = 1, .folder = "a"}, "not absolute");
}

TEST(values_out_of_range_are_refused)
{
    assert_refused(SPEC(.kind = JOB_GANG + 1), "malformed");
    assert_refused(SPEC(.halt_when = HALT_NOW + 1), "malformed");
    assert_refused(SPEC(.halt_on = HALT_ON_END + 1), "malformed");
    assert_refused(SPEC(.halt_percent = INFINITY), "malformed");
    assert_refused(SPEC(.timeout = NAN), "malformed");
    assert_refused(SPEC(.cpu_time = -1), "malformed");
    assert_refused(SPEC(.environment = message_bytes("A=b", 3)), "malformed");
    assert_refused(SPEC(.retries = JOB_MAX_RETRIES + 1), "retries");
}

TEST(staged_files_stay_below_the_folder_and_have_a_whole_digest)
{
    static const char *const outside[] = {"", "/etc/passwd", "..", "a/../../b", "a//b", "a/"};
    const uint8_t digest[JOB_DIGEST_SIZE] = {0};
    Pb__StagedFile file = {MESSAGE(staged_file), .path = "a/..b", .size = 5,
                           .digest = message_bytes(digest, sizeof digest)};
    const Pb__JobSpec *spec = SPEC(.n_staged = 2, .staged = (Pb__StagedFile *[]){&file, &file});

    assert_int_equal(job_spec_check(spec, NULL), 0);
    assert_int_equal(job_spec_staged_size(spec), 10);
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        file.path = outside[i];
        assert_refused(spec, "not below");
    }
    file.path = "a";
    file.digest.len--;
    assert_refused(spec, "malformed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_description_needs_only_a_token_and_a_folder),
        cmocka_unit_test(values_out_of_range_are_refused),
        cmocka_unit_test(staged_files_stay_below_the_folder_and_have_a_whole_digest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
