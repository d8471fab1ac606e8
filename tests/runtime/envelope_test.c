#include "engine/envelope.h"
#include "unit.h"

/* What a big-endian machine does to each message. scripts/check-big-endian runs such ranks. */
TEST(swapping_reverses_each_item_of_every_type)
{
    static const char *const swapped[] = {
        [VAGUS_BYTE] = "0123456789abcdef",   [VAGUS_INT8] = "0123456789abcdef",
        [VAGUS_UINT8] = "0123456789abcdef",  [VAGUS_INT16] = "1032547698badcfe",
        [VAGUS_UINT16] = "1032547698badcfe", [VAGUS_INT32] = "32107654ba98fedc",
        [VAGUS_UINT32] = "32107654ba98fedc", [VAGUS_FLOAT] = "32107654ba98fedc",
        [VAGUS_INT64] = "76543210fedcba98",  [VAGUS_UINT64] = "76543210fedcba98",
        [VAGUS_DOUBLE] = "76543210fedcba98",
    };

    for (enum vagus_type type = VAGUS_BYTE; type <= VAGUS_DOUBLE; type++) {
        char items[] = "0123456789abcdef";

        type_swap(items, strlen(items), type);
        assert_string_equal(items, swapped[type]);
    }
}

static bool is_sound(enum vagus_type type, size_t size)
{
    uint8_t header[HEADER_SIZE];
    struct envelope read;

    envelope_write(&(struct envelope){.type = type, .size = size}, header);
    return envelope_read(header, &read);
}

TEST(a_header_that_no_rank_would_write_is_refused)
{
    assert_true(is_sound(VAGUS_DOUBLE, MOST_MESSAGE_SIZE & ~7));
    assert_false(is_sound(VAGUS_BYTE, MOST_MESSAGE_SIZE + 1));
    assert_false(is_sound(VAGUS_DOUBLE, 12));
    assert_false(is_sound(VAGUS_DOUBLE + 1, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(swapping_reverses_each_item_of_every_type),
        cmocka_unit_test(a_header_that_no_rank_would_write_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
