#include "unit.h"

#include <errno.h>

#include "base/array.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* Otherwise an allocation that must fail ends the program. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}
#endif

struct point {
    int x, y;
};

static int by_y(const void *a, const void *b)
{
    return ((const struct point *)a)->y - ((const struct point *)b)->y;
}

TEST(items_survive_growth_and_can_be_sorted)
{
    ARRAY(struct point) points = {0};
    int expected = 999;

    for (int i = 0; i < 1000; i++)
        assert_int_equal(array_push(&points, (struct point){i, -i}), 0);
    assert_in_range(points.capacity, 1000, 2000);
    array_sort(&points, by_y);
    ARRAY_EACH (point, &points)
        assert_int_equal(point->x, expected--);
    assert_int_equal(expected, -1);
    array_release(&points);
    assert_true(!points.items && points.count == 0 && points.capacity == 0);
}

TEST(an_empty_array_has_nothing_to_visit_or_sort)
{
    ARRAY(struct point) points = {0};

    array_sort(&points, by_y);
    ARRAY_EACH (point, &points)
        fail();
    array_release(&points);
}

TEST(extending_zeroes_only_what_is_new_and_never_shortens)
{
    ARRAY(int) numbers = {0};

    for (int i = 1; i <= 3; i++)
        assert_int_equal(array_push(&numbers, i), 0);
    numbers.count = 1;
    assert_int_equal(array_extend(&numbers, 5), 0);
    assert_int_equal(array_extend(&numbers, 2), 0);
    assert_int_equal(numbers.count, 5);
    assert_memory_equal(numbers.items, ((int[]){1, 0, 0, 0, 0}), 5 * sizeof(int));
    array_release(&numbers);
}

TEST(a_failure_changes_nothing)
{
    ARRAY(struct point) points = {0};

    require(array_push(&points, (struct point){1, 2}) == 0);
    assert_int_equal(array_extend(&points, SIZE_MAX / 2), -1);
    assert_int_equal(errno, ENOMEM);
    assert_true(points.count == 1 && points.capacity == 1 && points.items[0].y == 2);
    array_release(&points);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_survive_growth_and_can_be_sorted),
        cmocka_unit_test(an_empty_array_has_nothing_to_visit_or_sort),
        cmocka_unit_test(extending_zeroes_only_what_is_new_and_never_shortens),
        cmocka_unit_test(a_failure_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
