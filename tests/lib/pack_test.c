#include "unit.h"

#include "base/pack.h"
#include "base/string_list.h"

static const uint8_t wire[] = {1, 0, 2, 0, 0, 0, 3, 0x3f, 0xf8, 0,   0,
                               0, 0, 0, 0, 0, 0, 0, 3,    'h',  'i', 0};

TEST(fields_have_a_fixed_wire_form)
{
    struct pack pack = {0};

    pack_u8(&pack, 1);
    pack_u16(&pack, 2);
    pack_u32(&pack, 3);
    pack_double(&pack, 1.5);
    pack_string(&pack, "hi");
    assert_int_equal(pack.size, sizeof wire);
    assert_memory_equal(pack.data, wire, sizeof wire);
    pack_release(&pack);
}

TEST(every_cut_is_noticed)
{
    for (size_t size = 0; size <= sizeof wire; size++) {
        struct unpack in = unpack_from(wire, size);
        double sum = unpack_u8(&in);

        sum += unpack_u16(&in);
        sum += unpack_u32(&in);
        sum += unpack_double(&in);
        assert_string_equal(unpack_string(&in), size == sizeof wire ? "hi" : "");
        assert_int_equal(in.failed, size < sizeof wire);
        assert_true(in.failed || sum == 7.5);
    }
}

TEST(a_string_must_end_at_its_only_nul)
{
    static const char *const cases[] = {"\0\0\0\3abc", "\0\0\0\3a\0\0", "\0\0\0\0abc"};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct unpack in = unpack_from(cases[i], 7);

        assert_string_equal(unpack_string(&in), "");
        assert_true(in.failed);
    }
}

TEST(formatted_items_of_any_length_follow_each_other)
{
    struct pack pack = {0};

    pack_format(&pack, "%s=%d", "n", 12);
    pack_format(&pack, "%5000s", "end");
    assert_int_equal(pack.size, sizeof "n=12" + 5001);
    assert_string_equal((char *)pack.data, "n=12");
    assert_string_equal((char *)pack.data + pack.size - sizeof "end", "end");
    pack_release(&pack);
}

TEST(a_list_has_only_its_whole_strings)
{
    struct pack pack = {0};

    assert_false(string_list_has(string_list_of(&pack), ""));
    string_list_add(&pack, "n10");
    string_list_add(&pack, "head");
    assert_true(string_list_has(string_list_of(&pack), "head"));
    assert_false(string_list_has(string_list_of(&pack), "n1"));
    pack_release(&pack);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_have_a_fixed_wire_form),
        cmocka_unit_test(every_cut_is_noticed),
        cmocka_unit_test(a_string_must_end_at_its_only_nul),
        cmocka_unit_test(formatted_items_of_any_length_follow_each_other),
        cmocka_unit_test(a_list_has_only_its_whole_strings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
