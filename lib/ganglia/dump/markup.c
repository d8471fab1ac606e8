#include "ganglia/dump/markup.h"

#include <limits.h>

/* Readers choose their parser by this, so it names the Ganglia release whose format we write. */
#define FORMAT_VERSION "3.7.2"

#define REQUIRED(name) " " name " CDATA #REQUIRED"
#define OPTIONAL(name) " " name " CDATA #IMPLIED"
#define ELEMENT(name, content, attributes) \
    "<!ELEMENT " name " " content ">\n<!ATTLIST " name attributes ">\n"
#define TYPE_AND_SLOPE                                                                     \
    " TYPE (string|int8|uint8|int16|uint16|int32|uint32|float|double|timestamp) #REQUIRED" \
    " SLOPE (zero|positive|negative|both|unspecified|derivative) #IMPLIED"

// clang-format off
static const char PROLOG[] =
    "<?xml version=\"1.0\" encoding=\"ISO-8859-1\" standalone=\"yes\"?>\n"
    "<!DOCTYPE GANGLIA_XML [\n"
    ELEMENT("GANGLIA_XML", "(GRID|CLUSTER|HOST)*", REQUIRED("VERSION") REQUIRED("SOURCE"))
    ELEMENT("GRID", "(CLUSTER|GRID|HOSTS|METRICS)*",
            REQUIRED("NAME") REQUIRED("AUTHORITY") OPTIONAL("LOCALTIME"))
    ELEMENT("CLUSTER", "(HOST|HOSTS|METRICS)*",
            REQUIRED("NAME") REQUIRED("LOCALTIME") OPTIONAL("OWNER") OPTIONAL("LATLONG")
            OPTIONAL("URL"))
    ELEMENT("HOST", "(METRIC)*",
            REQUIRED("NAME") REQUIRED("IP") OPTIONAL("TAGS") REQUIRED("REPORTED") OPTIONAL("TN")
            OPTIONAL("TMAX") OPTIONAL("DMAX") OPTIONAL("LOCATION") OPTIONAL("GMOND_STARTED"))
    ELEMENT("METRIC", "(EXTRA_DATA)*",
            REQUIRED("NAME") REQUIRED("VAL") TYPE_AND_SLOPE OPTIONAL("UNITS") OPTIONAL("TN")
            OPTIONAL("TMAX") OPTIONAL("DMAX") OPTIONAL("SOURCE") OPTIONAL("EXACT"))
    "<!ELEMENT EXTRA_DATA (EXTRA_ELEMENT)*>\n"
    ELEMENT("EXTRA_ELEMENT", "EMPTY", REQUIRED("NAME") REQUIRED("VAL"))
    ELEMENT("HOSTS", "EMPTY", REQUIRED("UP") REQUIRED("DOWN") OPTIONAL("SOURCE"))
    ELEMENT("METRICS", "(EXTRA_DATA)*",
            REQUIRED("NAME") REQUIRED("SUM") REQUIRED("NUM") TYPE_AND_SLOPE OPTIONAL("UNITS")
            OPTIONAL("SOURCE"))
    "]>\n";
// clang-format on

static const char *escape_of(char byte)
{
    switch (byte) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\t':
        return "&#9;";
    case '\n':
        return "&#10;";
    case '\r':
        return "&#13;";
    default:
        return "?"; /* XML 1.0 has no way to write the other control bytes */
    }
}

static bool is_plain(unsigned char byte)
{
    static const bool special[UCHAR_MAX + 1] = {
        [0 ... ' ' - 1] = true, ['&'] = true, ['"'] = true, ['<'] = true, ['>'] = true};

    return !special[byte];
}

static void write_text(struct pack *out, const char *text)
{
    for (;;) {
        size_t plain = 0;

        while (is_plain(text[plain]))
            plain++;
        pack_raw(out, text, plain);
        if (!text[plain])
            return;
        markup_raw(out, escape_of(text[plain]));
        text += plain + 1;
    }
}

static void write_integer(struct pack *out, int64_t value)
{
    char text[NUMBER_TEXT_SIZE];

    markup_raw(out, number_render((double)value, (struct number_format){.conversion = 'f'}, text));
}

static void open_attribute(struct pack *out, const char *name)
{
    markup_raw(out, " ");
    markup_raw(out, name);
    markup_raw(out, "=\"");
}

void markup_attribute(struct pack *out, const char *name, const char *value)
{
    open_attribute(out, name);
    write_text(out, value);
    markup_raw(out, "\"");
}

void markup_integer_attribute(struct pack *out, const char *name, int64_t value)
{
    open_attribute(out, name);
    write_integer(out, value);
    markup_raw(out, "\"");
}

static int64_t age(double then, const struct markup_style *style)
{
    return style->now > then ? (int64_t)(style->now - then) : 0;
}

void markup_open_document(struct pack *out, const struct markup_style *style)
{
    markup_raw(out, PROLOG);
    markup_raw(out, "<GANGLIA_XML VERSION=\"" FORMAT_VERSION "\"");
    markup_attribute(out, "SOURCE", style->dialect == MARKUP_GMOND ? "gmond" : "gmetad");
    markup_raw(out, ">\n");
}

void markup_open_cluster(struct pack *out, const struct cluster *cluster, int64_t localtime)
{
    markup_raw(out, "<CLUSTER");
    markup_attribute(out, "NAME", cluster->name);
    markup_integer_attribute(out, "LOCALTIME", localtime);
    markup_attribute(out, "OWNER", cluster->owner);
    markup_attribute(out, "LATLONG", cluster->latlong);
    markup_attribute(out, "URL", cluster->url);
    markup_raw(out, ">\n");
}

void markup_open_host(struct pack *out, const struct host *host, const struct markup_style *style)
{
    const char *tags = style->tags ? style->tags : host->tags;

    markup_raw(out, "<HOST");
    markup_attribute(out, "NAME", host->name);
    markup_attribute(out, "IP", host->address);
    if (style->dialect == MARKUP_GMOND)
        markup_attribute(out, "TAGS", tags);
    markup_integer_attribute(out, "REPORTED", (int64_t)(style->wall - (style->now - host->heard)));
    markup_integer_attribute(out, "TN", age(host->heard, style));
    markup_integer_attribute(out, "TMAX", host->tmax);
    markup_integer_attribute(out, "DMAX", host->dmax);
    markup_attribute(out, "LOCATION", host->location);
    markup_integer_attribute(out, "GMOND_STARTED", host->started);
    if (style->dialect == MARKUP_GMETAD)
        markup_attribute(out, "TAGS", tags);
    markup_raw(out, ">\n");
}

static void write_extra(struct pack *out, const struct extra *extra, const struct host *host)
{
    markup_raw(out, "<EXTRA_ELEMENT NAME=\"");
    write_text(out, extra->name);
    markup_raw(out, "\" VAL=\"");
    write_text(out, extra->value);
    if (!extra->value[0] && host && strcmp(extra->name, "SPOOF_HOST") == 0) {
        write_text(out, host->address);
        markup_raw(out, ":");
        write_text(out, host->name);
    }
    markup_raw(out, "\"/>\n");
}

void markup_extras(struct pack *out, const struct metadata *metadata, const struct host *host,
                   const struct markup_style *style)
{
    if (style->without_extras)
        return;
    markup_raw(out, "<EXTRA_DATA>\n");
    for (size_t i = metadata->extra_count; i-- > 0;)
        write_extra(out, &metadata->extras[i], host);
    markup_raw(out, "</EXTRA_DATA>\n");
}

void markup_series(struct pack *out, const struct series *series, const struct markup_style *style)
{
    const struct metadata *metadata = series->metadata;
    char room[NUMBER_TEXT_SIZE];

    markup_raw(out, "<METRIC NAME=\"");
    write_text(out, metadata->name);
    markup_raw(out, "\" VAL=\"");
    if (series->form == SERIES_HIDDEN_FRACTION) {
        markup_raw(out,
                   number_render(series->number, (struct number_format){.conversion = 'f'}, room));
        markup_raw(out, "\" EXACT=\"");
    }
    write_text(out, series_text(series, room));
    markup_raw(out, "\" TYPE=\"");
    markup_raw(out, metric_type_name(metadata->type));
    markup_raw(out, "\" UNITS=\"");
    write_text(out, metadata->units);
    markup_raw(out, "\" TN=\"");
    write_integer(out, age(series->updated, style));
    markup_raw(out, "\" TMAX=\"");
    write_integer(out, metadata->tmax);
    markup_raw(out, "\" DMAX=\"");
    write_integer(out, metadata->dmax);
    markup_raw(out, "\" SLOPE=\"");
    markup_raw(out, metric_slope_name(metadata->slope));
    markup_raw(out, style->dialect == MARKUP_GMOND ? "\">\n" : "\" SOURCE=\"gmond\">\n");
    markup_extras(out, metadata, series->host, style);
    markup_raw(out, "</METRIC>\n");
}

void markup_host(struct pack *out, const struct host *host, const struct markup_style *style)
{
    const struct series *series;

    markup_open_host(out, host, style);
    for (size_t at = 0; (series = host_next_series(host, &at));)
        markup_series(out, series, style);
    markup_raw(out, "</HOST>\n");
}

bool markup_hosts(struct pack *out, size_t enough, const struct cluster *cluster,
                  struct cursor *cursor, const struct markup_style *style)
{
    while (out->size < enough && !out->failed) {
        const struct host *host = cluster_step_host(cluster, cursor);

        if (!host)
            return true;
        markup_host(out, host, style);
    }
    return false;
}
