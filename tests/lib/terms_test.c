/* The files of a lease, which heads of different releases may share. */
#include <fcntl.h>
#include <unistd.h>

#include "base/lease/terms.h"
#include "base/string_list.h"
#include "unit.h"

TEST(version_1_opens_whole)
{
    struct terms terms = {0};
    int folder = open("fixtures/lease-1", O_PATH);

    assert_int_equal(terms_read(folder, &terms), 0);

    const struct term *term = terms_latest(&terms);
    require(term);
    assert_int_equal(term->number, 7);
    assert_int_equal(term->stage, TERM_SOLE);
    assert_true(term->isolated && term->deadline == 81234.5);
    assert_string_equal(term->holder, "4f1c-9a-312");
    assert_string_equal(term->address, "10.77.0.1:8655");
    assert_true(string_list_has(string_list_of(&terms.addresses), "10.77.0.2:8655"));
    assert_int_equal(term_create(folder, 7), -1);
    terms_release(&terms);
    close(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(version_1_opens_whole)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
