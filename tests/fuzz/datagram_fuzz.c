/* Datagrams, each after a 16-bit length. Whatever they hold, the XML made of them must parse. */
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "ganglia/dump/markup.h"
#include "ganglia/model/apply.h"
#include "ganglia/xml/reader.h"

static void check_xml(const struct cluster *cluster)
{
    static const struct xml_handlers handlers = {0};
    struct markup_style style = {.dialect = MARKUP_GMOND, .now = 1, .wall = 1e9};
    struct xml_reader *reader = xml_reader_create(&handlers, NULL);
    struct pack out = {0};

    markup_open_document(&out, &style);
    markup_open_cluster(&out, cluster, 0);
    markup_hosts(&out, SIZE_MAX, cluster, &(struct cursor){{0}}, &style);
    markup_raw(&out, "</CLUSTER>\n</GANGLIA_XML>\n");
    if (xml_reader_feed(reader, out.data, out.size, NULL) < 0 || !xml_reader_is_complete(reader))
        abort();
    xml_reader_destroy(reader);
    pack_release(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct model *model = model_create(&MODEL_DEFAULTS);
    struct cluster *cluster = model_add_cluster(model, "c");
    struct datagram_storage storage;
    struct datagram datagram;

    for (struct unpack input = unpack_from(data, size); input.left > 2;) {
        size_t length = unpack_u16(&input);

        length = length < input.left ? length : input.left;
        if (datagram_decode(unpack_raw(&input, length), length, &datagram, &storage) == 0 &&
            datagram.kind != DATAGRAM_REQUEST)
            cluster_apply(cluster, &datagram, "sender", "10.0.0.1", 0);
    }
    check_xml(cluster);
    model_expire(model, 100);
    model_destroy(model);
    return 0;
}
