#include "unit.h"

#include <stdio.h>

#include "ganglia/xml/reader.h"

#define IN_HOST(content) \
    "<GANGLIA_XML><CLUSTER NAME=\"c\"><HOST NAME=\"h\">" content "</HOST></CLUSTER></GANGLIA_XML>"

static char seen[1024];
static struct error error;

static void note_metric(void *context UNUSED, const struct xml_metric *metric)
{
    size_t length = strlen(seen);

    snprintf(seen + length, sizeof seen - length, "[%s=%s %s %s]", metric->metadata.name,
             metric->value, metric->metadata.units, metadata_extra(&metric->metadata, "GROUP"));
}

/* Returns -1 for a fault, else whether the document is complete. */
static int read_in_pieces(const char *document, size_t piece)
{
    static const struct xml_handlers handlers = {.metric = note_metric};
    struct xml_reader *reader = xml_reader_create(&handlers, NULL);
    size_t size = strlen(document);
    int result = 0;

    *seen = '\0';
    for (size_t at = 0; at < size && result == 0; at += piece)
        result =
            xml_reader_feed(reader, document + at, size - at < piece ? size - at : piece, &error);
    if (result == 0)
        result = xml_reader_is_complete(reader);
    xml_reader_destroy(reader);
    return result;
}

TEST(texts_are_bytes_however_the_document_is_cut)
{
    static const char document[] = IN_HOST(
        "<METRIC NAME=\"caf\xe9\" VAL=\"&lt;&amp;&#65;&quot;\" UNITS=\"R&D <1 \x01\"><EXTRA_DATA>"
        "<EXTRA_ELEMENT NAME=\"GROUP\" VAL=\"\xc3\xa9&e;\"/></EXTRA_DATA></METRIC>\n"
        "<NEW><METRIC NAME=\"hidden\"/></NEW><METRIC VAL='2' NAME='b'/>");

    for (size_t piece = 1; piece < sizeof document; piece++) {
        assert_int_equal(read_in_pieces(document, piece), 1);
        assert_string_equal(seen, "[caf\xe9=<&A\" R&D <1 \x01 \xc3\xa9&e;][b=2  ]");
    }
}

#define GROUP(name) \
    "<EXTRA_DATA>\n<EXTRA_ELEMENT NAME=\"GROUP\" VAL=\"" name "\"/>\n</EXTRA_DATA>\n"
#define METRIC(name, content) "<METRIC NAME=\"" name "\">\n" content "</METRIC>\n"

TEST(extras_that_repeat_go_to_their_own_metrics)
{
    static const char document[] =
        IN_HOST(METRIC("a", GROUP("x")) METRIC("b", "") METRIC("c", GROUP("x")) GROUP("x")
                    METRIC("d", GROUP("y")) METRIC("e", GROUP("x") GROUP(""))
                        METRIC("f", "<NEW>" GROUP("x") "</NEW>") "</WRONG>");

    for (size_t piece = 1; piece < sizeof document; piece++) {
        assert_int_equal(read_in_pieces(document, piece), -1);
        assert_string_equal(seen, "[a=  x][b=  ][c=  x][d=  y][e=  x][f=  ]");
        assert_contains(error.text, "line 34");
    }
}

TEST(what_comes_before_a_fault_is_delivered)
{
    assert_int_equal(
        read_in_pieces(IN_HOST("<METRIC NAME=\"a\"/></WRONG><METRIC NAME=\"b\"/>"), 999), -1);
    assert_string_equal(seen, "[a=  ]");
    assert_int_equal(read_in_pieces("<GANGLIA_XML><CLUSTER>", 999), 0);
}

TEST(limits_are_refused)
{
    static char document[2 * XML_MOST_TAG_BYTES];
    char *end = stpcpy(document, "<GANGLIA_XML>");

    for (int i = 0; i < XML_MOST_DEPTH; i++)
        end = stpcpy(end, "<GRID>");
    assert_int_equal(read_in_pieces(document, 999), -1);
    assert_contains(error.text, "deep");

    end = stpcpy(document, "<GANGLIA_XML A=\"");
    memset(end, 'x', (size_t)(document + sizeof document - 1 - end));
    assert_int_equal(read_in_pieces(document, 9999), -1);
    assert_contains(error.text, "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(texts_are_bytes_however_the_document_is_cut),
        cmocka_unit_test(extras_that_repeat_go_to_their_own_metrics),
        cmocka_unit_test(what_comes_before_a_fault_is_delivered),
        cmocka_unit_test(limits_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
