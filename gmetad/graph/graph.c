#include "graph/graph.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "graph/painter.h"

static const char *const style[] = {
    "--imgformat=PNG",      "--border=0",          "--disable-rrdtool-tag",
    "--color=BACK#ffffff",  "--color=FONT#1d2433", "--color=GRID#e4e7ec",
    "--color=MGRID#cbd2dc", "--color=AXIS#667085", "--color=ARROW#667085",
    "--color=FRAME#ffffff", "--grid-dash=1:0",     "--font=DEFAULT:0:sans",
};

/* Takes away the last argument's NUL, for more to be added to it. */
static void reopen(struct pack *arguments)
{
    if (!arguments->failed)
        arguments->size--;
}

/* librrd reads backslashes and <br> as layout, and has no escape for them. So a backslash is
 * replaced by a look-alike, and <br> is broken up by an invisible space. */
static void continue_with_text(struct pack *arguments, const char *text, bool escape_colons)
{
    static const char set_minus[] = "\xe2\x88\x96", zero_width_space[] = "\xe2\x80\x8b";
    struct pack repaired = {0};

    pack_as_utf8(&repaired, text, strlen(text));
    arguments->failed |= repaired.failed;
    reopen(arguments);
    for (size_t i = 0; i < repaired.size; i++) {
        const uint8_t byte = repaired.data[i];

        if (byte == ':' && escape_colons)
            pack_u8(arguments, '\\');
        if (byte == '\\')
            pack_text(arguments, set_minus);
        else
            pack_u8(arguments, byte < ' ' ? ' ' : byte);
        if (byte == '<')
            pack_text(arguments, zero_width_space);
    }
    pack_u8(arguments, '\0');
    pack_release(&repaired);
}

static void add_frame(struct pack *arguments, const struct view_graph *graph)
{
    pack_format(arguments, "graph");
    pack_format(arguments, "-");
    for (size_t i = 0; i < sizeof style / sizeof *style; i++)
        pack_format(arguments, "%s", style[i]);
    pack_format(arguments, "--start=%lld", (long long)graph->start);
    pack_format(arguments, "--end=%lld",
                (long long)graph->start + (long long)graph->count * graph->step);
    pack_format(arguments, "--width=%u", graph->width);
    pack_format(arguments, "--height=%u", graph->height);
    pack_format(arguments, "--base=%d", graph->binary ? 1024 : 1000);
    pack_format(arguments, "--lower-limit=%.17g", isnan(graph->lowest) ? 0 : graph->lowest);
    if (!isnan(graph->highest))
        pack_format(arguments, "--upper-limit=%.17g", graph->highest);
    if (!isnan(graph->lowest) || !isnan(graph->highest))
        pack_format(arguments, "--rigid");
    if (graph->hides_legend)
        pack_format(arguments, "--no-legend");
    pack_format(arguments, "--title= ");
    continue_with_text(arguments, graph->title, false);
    pack_format(arguments, "--vertical-label= ");
    continue_with_text(arguments, graph->units, false);
}

static void add_curves(struct pack *arguments, const struct view_graph *graph, bool stacked)
{
    const char *on_top = "";

    for (size_t i = 0; i < graph->curve_count; i++) {
        const struct view_curve *curve = &graph->curves[i];

        if (curve->stacked != stacked)
            continue;
        pack_format(arguments, "DEF:v%zu=cb//%zu:value:AVERAGE", i, i);
        pack_format(arguments, "%s:v%zu#%06x:legend=", stacked ? "AREA" : "LINE1.5", i,
                    curve->color);
        continue_with_text(arguments, curve->label, true);
        reopen(arguments);
        pack_format(arguments, "%s", on_top);
        on_top = stacked ? ":STACK" : "";
    }
}

void *graph_draw(const struct view_graph *graph, size_t *size, struct error *error)
{
    struct pack arguments = {0}, order = {0};
    void *png = NULL;

    add_frame(&arguments, graph);
    add_curves(&arguments, graph, true);
    add_curves(&arguments, graph, false);

    pack_u8(&order, PAINTER_VERSION);
    pack_u64(&order, (uint64_t)graph->start);
    pack_u64(&order, (uint64_t)graph->step);
    pack_u64(&order, graph->count);
    pack_bytes(&order, arguments.data, arguments.size);
    for (size_t i = 0; i < graph->curve_count; i++)
        pack_raw(&order, graph->curves[i].values, graph->count * sizeof(double));

    if (arguments.failed || order.failed)
        error_no_memory(error);
    else
        png = painter_run(&order, size, error);
    pack_release(&order);
    pack_release(&arguments);
    return png;
}
