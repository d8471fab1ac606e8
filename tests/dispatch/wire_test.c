#include "unit.h"

#include <math.h>

#include "wire/wire.h"

TEST(a_missing_message_is_unsound)
{
    assert_false(wire_info_is_sound(NULL));
    assert_false(wire_started_is_sound(NULL));
    assert_false(wire_finished_is_sound(NULL));
}

TEST(amounts_are_finite_and_not_negative)
{
    const double amounts[] = {0, 1e9, -1, 1e12, INFINITY, NAN};

    for (size_t i = 0; i < sizeof amounts / sizeof *amounts; i++) {
        bool sound = i < 2;

        assert_int_equal(wire_info_is_sound(&(Pb__NodeInfo){.cores = amounts[i]}), sound);
        assert_int_equal(wire_started_is_sound(&(Pb__Started){.age = amounts[i]}), sound);
        assert_int_equal(wire_finished_is_sound(&(Pb__Finished){.seconds = amounts[i]}), sound);
        assert_int_equal(
            wire_finished_is_sound(&(Pb__Finished){.use = &(Pb__Use){.cpu_seconds = amounts[i]}}),
            sound);
    }
}

TEST(counts_and_sizes_are_bounded)
{
    assert_true(wire_info_is_sound(&(Pb__NodeInfo){.slots = WIRE_MAX_SLOTS}));
    assert_false(wire_info_is_sound(&(Pb__NodeInfo){.slots = WIRE_MAX_SLOTS + 1}));
    assert_false(wire_info_is_sound(&(Pb__NodeInfo){.memory = 1ULL << 60}));
    assert_false(wire_finished_is_sound(&(Pb__Finished){.outcome = 256}));
    assert_false(wire_finished_is_sound(&(Pb__Finished){.output_size = 1ULL << 60}));
    assert_false(wire_finished_is_sound(&(Pb__Finished){.errors_size = 1ULL << 60}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_message_is_unsound),
        cmocka_unit_test(amounts_are_finite_and_not_negative),
        cmocka_unit_test(counts_and_sizes_are_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
