#include "unit.h"

#include "config/config.h"

static struct config *parsed(const char *text)
{
    struct error error;
    struct config *config = config_parse("f", text, &error);

    if (!config)
        fail_msg("%s", error.text);
    require(config);
    return config;
}

static void expect_refusal(const char *text, const char *message)
{
    struct error error;

    assert_null(config_parse("f", text, &error));
    assert_contains(error.text, message);
}

static void expect_warning(const char *text, const char *message)
{
    struct config *config = parsed(text);

    require(config->warnings.count == 1);
    assert_contains(config->warnings.items[0].text, message);
    config_destroy(config);
}

TEST(a_file_reads_the_same_however_it_is_typed)
{
    static const char *const forms[] = {
        "cluster { name = \"a#b\" } udp_send_channel { host = h port = 9 }",
        "\xef\xbb\xbf"
        "CLUSTER\r\n{\r\n Name='a#b' # one\r\n}\r\nUdp_Send_Channel{HOST=\"h\"\r\nport=\"9\"}\r\n",
        "# one\rcluster { name = 'a#b' } // two\rudp_send_channel {\rhost = h\rport = 9\r}\r",
        "/* {\n */ cluster { // }\n name = /* c */ 'a#b' }\n"
        "udp_send_channel { host = h\tport = 9/* c */}",
        "cluster { name = x }\nudp_send_channel { host = 'h' port = 9 }\ncluster { name = 'a#b' }",
    };

    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        struct config *config = parsed(forms[i]);

        assert_string_equal(config->cluster, "a#b");
        require(config->senders.count == 1);
        assert_string_equal(config->senders.items[0].host, "h");
        assert_int_equal(config->senders.items[0].port, 9);
        config_destroy(config);
    }
}

TEST(repeated_sections_merge)
{
    struct config *config =
        parsed("globals { mute = YES } modules { module { name = a param Key { value = 1 } } }\n"
               "globals { host_dmax = 5 } modules { module { name = b language = python } }");

    assert_true(config->mute);
    assert_int_equal(config->model.host_dmax, 5);
    require(config->modules.count == 2);
    assert_string_equal(config->modules.items[0].parameters.items[0].name, "Key");
    assert_string_equal(config->modules.items[1].language, "python");
    config_destroy(config);
}

TEST(mistakes_are_named_with_their_line)
{
    expect_refusal("/* 1\n2 */ # 2\nglobals {\n colour = red\n}", "f:4: globals: no such option");
    expect_refusal("# 1\r\n# 2\rglobals { colour = red }", "f:3: globals: no such option");
    expect_refusal("\nudp_recv_channel { port = 70000 }", "f:2: udp_recv_channel: port is 70000");
    expect_refusal("\n\ncluster {\n name = a\n", "f:3: this section has no closing }");
    expect_refusal("cluster { name = \"a }", "f:1: this text has no closing quote");
    expect_refusal("udp_send_channel { port = 1 }", "add host or mcast_join");
    expect_refusal("collection_group { metric { title = t } }", "needs a name");
    expect_refusal("udp_recv_channel { acl { access { ip = 1.1.1.1 mask = 33 action = deny } } }",
                   "mask: ");
    expect_refusal("\ninclude ('/nonexistent/file')", "f:2: ");
}

TEST(what_is_not_acted_on_is_named)
{
    expect_warning("udp_send_channel { host = a mcast_join = 239.1.1.1 }", "mcast_join overrules");
    expect_warning("tcp_accept_channel { acl { default = deny } }", "admits everyone");
}

static bool admits(const struct config *config, const char *host)
{
    struct address address;

    assert_int_equal(address_parse(host, 0, &address, NULL), 0);
    return acl_allows(&config->listeners.items[0].acl, &address);
}

TEST(the_first_access_entry_that_matches_decides)
{
    struct config *config = parsed("udp_recv_channel { acl { default = \"DENY\"\n"
                                   "access { ip = 10.1.2.3 mask = 32 action = deny }\n"
                                   "access { ip = 10.1.0.0 mask = 255.255.252.0 action = allow }\n"
                                   "access { ip = ::ffff:7.7.7.0 mask = 120 action = allow }\n"
                                   "access { ip = fd00:: mask = 9 action = allow } } }");

    assert_true(admits(config, "10.1.3.255") && admits(config, "7.7.7.9"));
    assert_true(admits(config, "fd7f::1"));
    assert_false(admits(config, "10.1.2.3") || admits(config, "10.1.4.0"));
    assert_false(admits(config, "fd80::1"));
    config_destroy(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_is_typed),
        cmocka_unit_test(repeated_sections_merge),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(what_is_not_acted_on_is_named),
        cmocka_unit_test(the_first_access_entry_that_matches_decides),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
