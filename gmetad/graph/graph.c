#include "graph/graph.h"

#include <errno.h>
#include <math.h>
#include <rrd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json/json.h"

/* librrd exports this, and its header leaves it out. A DEF whose file is cb//NAME calls back. */
typedef int fetch_callback(const char *name, int function, time_t *start, time_t *end,
                           unsigned long *step, unsigned long *source_count, char ***sources,
                           rrd_value_t **values);
int rrd_fetch_cb_register(fetch_callback *callback);

/* The callback takes no context. */
static _Thread_local const struct view_graph *being_drawn;

static const char *const style[] = {
    "--imgformat=PNG",      "--border=0",          "--disable-rrdtool-tag",
    "--color=BACK#ffffff",  "--color=FONT#1d2433", "--color=GRID#e4e7ec",
    "--color=MGRID#cbd2dc", "--color=AXIS#667085", "--color=ARROW#667085",
    "--color=FRAME#ffffff", "--grid-dash=1:0",     "--font=DEFAULT:0:sans",
};

/* `name` ends with the place of a curve. librrd frees what this returns. */
static int supply_values(const char *name, UNUSED int function, time_t *start, time_t *end,
                         unsigned long *step, unsigned long *source_count, char ***sources,
                         rrd_value_t **values)
{
    const struct view_graph *graph = being_drawn;
    const struct view_curve *curve = &graph->curves[strtoul(name + strlen("cb//"), NULL, 10)];

    *start = graph->start;
    *end = graph->start + (time_t)graph->count * graph->step;
    *step = (unsigned long)graph->step;
    *source_count = 1;
    *sources = malloc(sizeof **sources);
    /* As with a file, there is one row more than the span has steps. */
    *values = reallocarray(NULL, graph->count + 1, sizeof **values);
    if (!*sources || !*values || !(**sources = strdup("value"))) {
        free(*sources);
        free(*values);
        *sources = NULL;
        *values = NULL;
        rrd_set_error((char *)"out of memory");
        return -1;
    }
    memcpy(*values, curve->values, graph->count * sizeof **values);
    (*values)[graph->count] = NAN;
    return 0;
}

/* Arguments lie one after another, each with its NUL. These leave the last one open. */
PRINTF_LIKE(2) static void add(struct pack *arguments, const char *format, ...)
{
    char text[128];
    va_list values;

    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    if (arguments->size)
        pack_u8(arguments, '\0');
    pack_raw(arguments, text, strlen(text));
}

/* librrd reads backslashes as layout and has no escape for them, so a look-alike stands in. */
static void continue_with_text(struct pack *arguments, const char *text, bool escape_colons)
{
    static const char set_minus[] = "\xe2\x88\x96";
    struct pack repaired = {0};

    pack_as_utf8(&repaired, text, strlen(text));
    arguments->failed |= repaired.failed;
    for (size_t i = 0; i < repaired.size; i++) {
        const uint8_t byte = repaired.data[i];

        if (byte == ':' && escape_colons)
            pack_u8(arguments, '\\');
        if (byte == '\\')
            pack_raw(arguments, set_minus, strlen(set_minus));
        else
            pack_u8(arguments, byte < ' ' ? ' ' : byte);
    }
    pack_release(&repaired);
}

static void add_frame(struct pack *arguments, const struct view_graph *graph)
{
    add(arguments, "graph");
    add(arguments, "-");
    for (size_t i = 0; i < sizeof style / sizeof *style; i++)
        add(arguments, "%s", style[i]);
    add(arguments, "--start=%lld", (long long)graph->start);
    add(arguments, "--end=%lld", (long long)graph->start + (long long)graph->count * graph->step);
    add(arguments, "--width=%u", graph->width);
    add(arguments, "--height=%u", graph->height);
    add(arguments, "--base=%d", graph->binary ? 1024 : 1000);
    add(arguments, "--lower-limit=%.17g", isnan(graph->lowest) ? 0 : graph->lowest);
    if (!isnan(graph->highest))
        add(arguments, "--upper-limit=%.17g", graph->highest);
    if (!isnan(graph->lowest) || !isnan(graph->highest))
        add(arguments, "--rigid");
    add(arguments, "--title= ");
    continue_with_text(arguments, graph->title, false);
    add(arguments, "--vertical-label= ");
    continue_with_text(arguments, graph->units, false);
}

static void add_curves(struct pack *arguments, const struct view_graph *graph, bool stacked)
{
    const char *on_top = "";

    for (size_t i = 0; i < graph->curve_count; i++) {
        const struct view_curve *curve = &graph->curves[i];

        if (curve->stacked != stacked)
            continue;
        add(arguments, "DEF:v%zu=cb//%zu:value:AVERAGE", i, i);
        add(arguments, "%s:v%zu#%06x:legend=", stacked ? "AREA" : "LINE1.5", i, curve->color);
        continue_with_text(arguments, curve->label, true);
        pack_raw(arguments, on_top, strlen(on_top));
        on_top = stacked ? ":STACK" : "";
    }
}

static rrd_info_t *run(struct pack *arguments)
{
    char *text = (char *)arguments->data;
    struct pack words = {0};
    rrd_info_t *info = NULL;

    for (char *word = text; word < text + arguments->size; word += strlen(word) + 1)
        pack_raw(&words, &word, sizeof word);
    if (!words.failed)
        info = rrd_graph_v((int)(words.size / sizeof text), (void *)words.data);
    pack_release(&words);
    return info;
}

static void *copy_image(const rrd_info_t *info, size_t *size)
{
    while (info && strcmp(info->key, "image") != 0)
        info = info->next;
    if (!info)
        return NULL;
    *size = info->value.u_blo.size;

    void *png = malloc(*size);
    return png ? memcpy(png, info->value.u_blo.ptr, *size) : NULL;
}

void *graph_draw(const struct view_graph *graph, size_t *size, struct error *error)
{
    struct pack arguments = {0};

    add_frame(&arguments, graph);
    add_curves(&arguments, graph, true);
    add_curves(&arguments, graph, false);
    pack_u8(&arguments, '\0');

    being_drawn = graph;
    rrd_fetch_cb_register(supply_values);
    rrd_clear_error();
    rrd_info_t *info = arguments.failed ? NULL : run(&arguments);
    being_drawn = NULL;

    void *png = copy_image(info, size);
    if (!png)
        error_set(error, EIO, "cannot draw the graph: %s",
                  rrd_test_error() ? rrd_get_error() : strerror(ENOMEM));
    rrd_info_free(info);
    pack_release(&arguments);
    return png;
}
