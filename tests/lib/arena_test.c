#include "unit.h"

#include <stdalign.h>

#include "base/arena.h"

TEST(allocations_of_any_size_are_aligned_and_apart)
{
    enum { COUNT = 200 };
    struct arena arena = {0};
    uint8_t *parts[COUNT];
    size_t sizes[COUNT];

    for (size_t i = 0; i < COUNT; i++) {
        sizes[i] = i % 10 == 9 ? 20001 + i : i * i % 3001;
        parts[i] = arena_alloc(&arena, sizes[i]);
        require(parts[i]);
        assert_int_equal((uintptr_t)parts[i] % alignof(max_align_t), 0);
        memset(parts[i], (int)i, sizes[i]);
    }
    for (size_t i = 0; i < COUNT; i++)
        for (size_t j = 0; j < sizes[i]; j++)
            assert_int_equal(parts[i][j], i);
    arena_release(&arena);
}

TEST(a_reset_keeps_the_first_block_for_the_next_use)
{
    struct arena arena = {0};
    void *first = arena_alloc(&arena, 1);

    for (int i = 0; i < 100; i++)
        assert_non_null(arena_alloc(&arena, 1000));
    arena_reset(&arena);
    assert_ptr_equal(arena_alloc(&arena, 1), first);
    arena_release(&arena);
}

TEST(a_reset_keeps_no_large_block)
{
    struct arena arena = {0};

    assert_non_null(arena_alloc(&arena, 1 << 20));
    arena_reset(&arena);
    assert_null(arena.blocks);
}

TEST(a_size_that_would_wrap_around_is_refused)
{
    struct arena arena = {0};

    assert_non_null(arena_alloc(&arena, 100));
    assert_null(arena_alloc(&arena, SIZE_MAX));
    assert_null(arena_alloc(&arena, SIZE_MAX - 20));
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_of_any_size_are_aligned_and_apart),
        cmocka_unit_test(a_reset_keeps_the_first_block_for_the_next_use),
        cmocka_unit_test(a_reset_keeps_no_large_block),
        cmocka_unit_test(a_size_that_would_wrap_around_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
