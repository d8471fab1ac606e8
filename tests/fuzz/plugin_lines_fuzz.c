/* What a plugin prints. Each metric that is taken from it must make datagrams that decode. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "ganglia/datagram/datagram.h"
#include "plugin/lines.h"
#include "send/message.h"

static void check(int encoded, const struct pack *out)
{
    struct datagram_storage storage;
    struct datagram datagram;

    if (encoded == 0 && datagram_decode(out->data, out->size, &datagram, &storage) < 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct speaker speaker = {.name = "h", .most_bytes = DATAGRAM_USUAL_BYTES};
    char *text = strndup((const char *)data, size);
    struct renaming families[] = {{"h*", "renamed_*"}}, labels[] = {{"a*", "b"}, {"d*", NULL}};
    const struct plugin_rules rules = {.families = {families, 1, 1}, .labels = {labels, 2, 2}};
    struct lines lines = {.rest = text, .verbatim = size % 2, .rules = size % 3 ? &rules : NULL};
    struct sample sample;
    struct pack out = {0};
    struct error error;

    for (int found; (found = lines_next(&lines, &sample, &error));) {
        if (found < 0 || sample.reading.kind == READING_NONE)
            continue;
        check(message_describe(&speaker, &sample.description, &out, NULL), &out);
        check(message_report(&speaker, &sample.description, &sample.reading, &out, NULL), &out);
    }
    pack_release(&out);
    free(text);
    return 0;
}
