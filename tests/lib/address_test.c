#include "unit.h"

#include "base/net/address.h"

TEST(endpoints_are_read_in_every_form)
{
    static const struct {
        const char *text, *host;
        uint16_t port;
    } cases[] = {{"head", "head", 7},
                 {"head:80", "head", 80},
                 {"[fd00::1]:80", "fd00::1", 80},
                 {"[fd00::1]", "fd00::1", 7},
                 {"fd00::1", "fd00::1", 7}};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct endpoint endpoint;

        assert_int_equal(endpoint_parse(cases[i].text, 7, &endpoint, NULL), 0);
        assert_string_equal(endpoint.host, cases[i].host);
        assert_int_equal(endpoint.port, cases[i].port);
    }
}

TEST(a_bad_endpoint_is_named)
{
    static const char *const cases[] = {":80", "head:", "head:65536", "[fd00::1", "[::1]x"};

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct endpoint endpoint;
        struct error error;

        assert_int_equal(endpoint_parse(cases[i], 7, &endpoint, &error), -1);
        assert_contains(error.text, cases[i]);
    }
}

TEST(a_mapped_peer_becomes_plain_ipv4)
{
    struct address address;
    char text[ADDRESS_TEXT_SIZE];

    assert_int_equal(address_parse("::ffff:127.0.0.9", 80, &address, NULL), 0);
    assert_string_equal(address_text(&address, text), "[::ffff:127.0.0.9]:80");
    address_unmap(&address);
    assert_string_equal(address_text(&address, text), "127.0.0.9:80");
    assert_true(address_is_loopback(&address));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endpoints_are_read_in_every_form),
        cmocka_unit_test(a_bad_endpoint_is_named),
        cmocka_unit_test(a_mapped_peer_becomes_plain_ipv4),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
