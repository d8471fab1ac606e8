#include "ganglia/xml/reader.h"

#include <errno.h>
#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "ganglia/xml/elements.h"
#include "ganglia/xml/repeats.h"
#include "ganglia/xml/text.h"

enum { CHUNK_BYTES = 16 * 1024, GZIP_FIRST_BYTE = 0x1f, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

struct xml_reader {
    xmlParserCtxtPtr parser;
    bool started;
    bool compressed;
    z_stream inflater;
    struct disguise disguise;
    uint64_t bytes;
    size_t bytes_since_tag;
    bool failed;
    struct error fault;
    struct repeats repeats;
    int skipped_lines;
    struct elements elements;
};

static void fail(struct xml_reader *reader, const char *cause)
{
    if (!reader->failed)
        error_set(&reader->fault, EBADMSG, "%.*s", (int)strcspn(cause, "\n"), cause);
    reader->failed = true;
}

static void on_element(void *context, const xmlChar *name, const xmlChar *prefix UNUSED,
                       const xmlChar *uri UNUSED, int namespace_count UNUSED,
                       const xmlChar **namespaces UNUSED, int attribute_count,
                       int defaulted_count UNUSED, const xmlChar **attributes)
{
    struct xml_reader *reader = context;

    reader->bytes_since_tag = 0;
    if (!reader->failed && elements_open(&reader->elements, (const char *)name, attribute_count,
                                         attributes, &reader->fault) < 0)
        reader->failed = true;
}

static void on_element_end(void *context, const xmlChar *name UNUSED, const xmlChar *prefix UNUSED,
                           const xmlChar *uri UNUSED)
{
    struct xml_reader *reader = context;

    if (!reader->failed)
        elements_close(&reader->elements);
}

static void on_entity(void *context, const xmlChar *name UNUSED, int type UNUSED,
                      const xmlChar *public_id UNUSED, const xmlChar *system_id UNUSED,
                      xmlChar *content UNUSED)
{
    struct xml_reader *reader = context;

    fail(reader, "it declares an entity");
    xmlStopParser(reader->parser);
}

static void on_error(void *context, xmlErrorPtr error)
{
    struct xml_reader *reader = context;

    if (error->level == XML_ERR_FATAL && !reader->elements.complete)
        fail(reader, error->message ? error->message : "it is ill-formed");
}

struct xml_reader *xml_reader_create(const struct xml_handlers *handlers, void *context)
{
    struct xml_reader *reader = calloc(1, sizeof *reader);
    xmlSAXHandler events = {.initialized = XML_SAX2_MAGIC,
                            .startElementNs = on_element,
                            .endElementNs = on_element_end,
                            .entityDecl = on_entity,
                            .serror = (xmlStructuredErrorFunc)on_error};

    if (!reader || !(reader->parser = xmlCreatePushParserCtxt(&events, reader, NULL, 0, NULL))) {
        free(reader);
        errno = ENOMEM;
        return NULL;
    }
    xmlCtxtUseOptions(reader->parser, XML_PARSE_NONET | XML_PARSE_IGNORE_ENC);
    reader->elements.handlers = handlers;
    reader->elements.context = context;
    return reader;
}

void xml_reader_destroy(struct xml_reader *reader)
{
    if (!reader)
        return;
    if (reader->compressed)
        inflateEnd(&reader->inflater);
    /* libxml2 makes a document of its own accord when it meets an entity. */
    xmlFreeDoc(reader->parser->myDoc);
    xmlFreeParserCtxt(reader->parser);
    repeats_release(&reader->repeats);
    free(reader);
}

static bool wants_more(const struct xml_reader *reader)
{
    return !reader->failed && !reader->elements.complete;
}

static void parse_all(struct xml_reader *reader, const uint8_t *bytes, size_t size)
{
    uint8_t disguised[2 * CHUNK_BYTES];

    xmlParseChunk(reader->parser, (const char *)disguised,
                  (int)text_disguise(&reader->disguise, bytes, size, disguised), 0);
}

static void parse_extras(struct xml_reader *reader, const uint8_t *element, size_t size)
{
    struct metadata *metadata = &reader->elements.metric.metadata;
    bool is_first = elements_is_in_metric(&reader->elements) && metadata->extra_count == 0 &&
                    reader->disguise.last_mark == '>';
    int lines = is_first ? repeats_recall(&reader->repeats, element, size, metadata) : -1;
    uint64_t metric = reader->elements.metric_count;

    if (lines >= 0) {
        reader->skipped_lines += lines;
        return;
    }
    parse_all(reader, element, size);
    if (is_first && elements_is_in_metric(&reader->elements) &&
        reader->elements.metric_count == metric)
        repeats_keep(&reader->repeats, element, size, metadata);
}

static void parse_chunk(struct xml_reader *reader, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = bytes + size, *element;

    for (size_t length;
         wants_more(reader) && (length = repeats_next(bytes, (size_t)(end - bytes), &element));
         bytes = element + length) {
        parse_all(reader, bytes, (size_t)(element - bytes));
        parse_extras(reader, element, length);
    }
    if (wants_more(reader))
        parse_all(reader, bytes, (size_t)(end - bytes));
}

static void parse(struct xml_reader *reader, const uint8_t *bytes, size_t size)
{
    for (size_t part; size > 0 && wants_more(reader); bytes += part, size -= part) {
        part = size < CHUNK_BYTES ? size : CHUNK_BYTES;
        if ((reader->bytes += part) > XML_MOST_BYTES)
            fail(reader, "it is over the limit of 4 GiB");
        else if ((reader->bytes_since_tag += part) > XML_MOST_TAG_BYTES)
            fail(reader, "a tag is over the limit of 256 KiB");
        else
            parse_chunk(reader, bytes, part);
    }
}

static void inflate_and_parse(struct xml_reader *reader, const uint8_t *bytes, size_t size)
{
    z_stream *inflater = &reader->inflater;
    uint8_t plain[CHUNK_BYTES];
    int result;

    inflater->next_in = bytes;
    inflater->avail_in = (uInt)size;
    do {
        inflater->next_out = plain;
        inflater->avail_out = sizeof plain;
        result = inflate(inflater, Z_NO_FLUSH);
        parse(reader, plain, sizeof plain - inflater->avail_out);
    } while (result == Z_OK && wants_more(reader));
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        fail(reader, "its gzip stream is damaged");
}

int xml_reader_feed(struct xml_reader *reader, const void *bytes, size_t size, struct error *error)
{
    if (!reader->started && size > 0 && *(const uint8_t *)bytes == GZIP_FIRST_BYTE) {
        if (inflateInit2(&reader->inflater, GZIP_WINDOW_BITS) != Z_OK)
            return error_no_memory(error);
        reader->compressed = true;
    }
    reader->started |= size > 0;
    if (reader->compressed)
        inflate_and_parse(reader, bytes, size);
    else
        parse(reader, bytes, size);
    if (!reader->failed)
        return 0;
    return error_set(error, EBADMSG, "bad XML near line %d: %s",
                     reader->parser->input->line + reader->skipped_lines, reader->fault.text);
}

bool xml_reader_is_complete(const struct xml_reader *reader)
{
    return reader->elements.complete;
}

bool xml_reader_is_compressed(const struct xml_reader *reader)
{
    return reader->compressed;
}
