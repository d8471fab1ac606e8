#include "unit.h"

#include <math.h>

#include "control/message.h"

static const Pb__Frame *unpack_frame(const void *bytes, size_t size, struct arena *arena)
{
    struct unpack body = unpack_from(bytes, size);
    const Pb__Frame *frame = message_unpack_frame(&body, arena);

    assert_int_equal(body.failed, frame == NULL);
    return frame;
}

#define UNPACK_FRAME(text, arena) unpack_frame(text, sizeof(text) - 1, arena)

TEST(a_frame_has_a_fixed_wire_form)
{
    struct pack out = {0};

    message_pack_frame(&out, &(Pb__Attach){MESSAGE(attach), .job = 300});
    assert_int_equal(out.size, 6);
    assert_memory_equal(out.data, "\xe2\x02\x03\x08\xac\x02", 6);
    pack_release(&out);
}

/* message_enclose finds the kind by the type, so no two kinds may share one. */
TEST(every_kind_of_both_envelopes_comes_back_as_itself)
{
    const ProtobufCMessageDescriptor *types[] = {&pb__frame__descriptor, &pb__event__descriptor};
    struct arena arena = {0};
    struct pack out = {0};

    for (size_t i = 0; i < 2; i++) {
        for (size_t j = 0; j < types[i]->n_fields; j++) {
            const ProtobufCFieldDescriptor *field = &types[i]->fields[j];
            uint32_t kind;

            if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
                continue;

            void *envelope = message_unpack(types[i], "", 0, &arena);
            message_enclose(envelope, message_unpack(field->descriptor, "", 0, &arena));
            pack_reset(&out);
            message_pack(&out, envelope);

            const char *copy = message_unpack(types[i], out.data, out.size, &arena);
            require(copy);
            memcpy(&kind, copy + field->quantifier_offset, sizeof kind);
            assert_int_equal(kind, field->id);
        }
    }
    pack_release(&out);
    arena_release(&arena);
}

TEST(a_clone_is_deep_and_has_no_null_string)
{
    char name[] = "\xff is no UTF-8";
    Pb__JobSpec spec = {MESSAGE(job_spec), .name = name, .priority = -3, .timeout = NAN};
    Pb__Brief *clone = message_clone(&(Pb__Brief){MESSAGE(brief), .spec = &spec});

    require(clone);
    name[0] = '?';
    assert_string_equal(clone->spec->name, "\xff is no UTF-8");
    assert_string_equal(clone->user, "");
    assert_int_equal(clone->spec->priority, -3);
    assert_true(isnan(clone->spec->timeout));
    message_free(clone);
    message_free(NULL);
}

TEST(an_unknown_field_or_kind_is_passed_over)
{
    struct arena arena = {0};
    const Pb__Frame *attach = UNPACK_FRAME("\xe2\x02\x05\xa0\x38\x01\x08\x07", &arena);
    const Pb__Frame *unknown = UNPACK_FRAME("\xa2\x38\x02\x08\x07", &arena);

    require(attach && unknown);
    assert_int_equal(attach->attach->job, 7);
    assert_int_equal(unknown->kind_case, PB__FRAME__KIND__NOT_SET);
    arena_release(&arena);
}

TEST(a_malformed_frame_fails_its_body)
{
    struct arena arena = {0};

    assert_null(UNPACK_FRAME("\xe2\x02\x03\x08\xac", &arena)); /* cut off */
    assert_null(UNPACK_FRAME("\xe0\x02\x07", &arena));         /* a number for a message */
    arena_release(&arena);
}

/* Each repeat of `spec` is merged with those before, so that memory grows with the square. */
TEST(a_frame_that_would_take_far_more_memory_than_its_size_is_refused)
{
    static const char spec_with_a_node[] = "\x0a\x03\x62\x01n";
    struct arena arena = {0};
    struct pack submit = {0};

    pack_raw(&submit, "\xca\x02\xd0\x86\x03", 5); /* 50,000 bytes */
    for (int i = 0; i < 10000; i++)
        pack_raw(&submit, spec_with_a_node, 5);
    assert_null(unpack_frame(submit.data, submit.size, &arena));
    assert_non_null(UNPACK_FRAME("\xca\x02\x0a\x0a\x03\x62\x01n\x0a\x03\x62\x01n", &arena));
    pack_release(&submit);
    arena_release(&arena);
}

TEST(lists_of_strings)
{
    struct arena arena = {0};
    struct string_list list = message_strings(message_bytes("a\0\0bc", 6));
    size_t count;
    const char **items = message_split_strings(list, &count, &arena);

    require(items && count == 3);
    assert_string_equal(items[1], "");
    assert_string_equal(items[2], "bc");
    assert_int_equal(message_of_strings(list).len, 6);
    assert_int_equal(message_strings(message_bytes("a\0b", 3)).size, 0);
    assert_non_null(message_split_strings((struct string_list){0}, &count, &arena));
    assert_int_equal(count, 0);
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frame_has_a_fixed_wire_form),
        cmocka_unit_test(every_kind_of_both_envelopes_comes_back_as_itself),
        cmocka_unit_test(a_clone_is_deep_and_has_no_null_string),
        cmocka_unit_test(an_unknown_field_or_kind_is_passed_over),
        cmocka_unit_test(a_malformed_frame_fails_its_body),
        cmocka_unit_test(a_frame_that_would_take_far_more_memory_than_its_size_is_refused),
        cmocka_unit_test(lists_of_strings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
