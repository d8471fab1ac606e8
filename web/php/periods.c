/* graph_all_periods.php: a page with one graph over each of ganglia-web's ranges. */
#include <string.h>

#include "http/parameter.h"
#include "php/answer.h"

static void add_as_text(struct pack *out, const char *text)
{
    for (const char *c = text; *c; c++)
        text_format(out, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
}

/* All but those that say when and how large. It ends with a separator. */
static void add_graph_address(struct pack *out, const struct request *request)
{
    static const char left_out[] = "r\0z\0st\0cs\0ce";

    text_add(out, "graph.php?");
    STRING_LIST_EACH_PAIR (name, value, request_parameters(request)) {
        if (string_list_has((struct string_list){left_out, sizeof left_out}, name))
            continue;
        text_add_encoded(out, name);
        text_add(out, "=");
        text_add_encoded(out, value);
        text_add(out, "&amp;");
    }
}

static void add_title(struct pack *out, const struct request *request)
{
    static const char *const names[] = {"c", "h", "hreg[]", "g", "m", "mreg[]", "vn"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (parameter(request, names[i])) {
            add_as_text(out, parameter(request, names[i]));
            text_add(out, " ");
        }
    text_add(out, "over all periods");
}

static void add_period(struct pack *out, const struct request *request, const char *range,
                       const char *words)
{
    static const char *const exports[] = {"csv", "json"};

    text_format(out, "<section class=\"card\"><header><h2>Last %s</h2><div class=\"tools\">",
                words);
    for (size_t i = 0; i < sizeof exports / sizeof *exports; i++) {
        text_add(out, "<a href=\"");
        add_graph_address(out, request);
        text_format(out, "r=%s&amp;%s=1\">%s</a>", range, exports[i], exports[i]);
    }
    text_format(out, "</div></header><img alt=\"The last %s\" src=\"", words);
    add_graph_address(out, request);
    text_format(out, "r=%s&amp;z=%s\"></section>\n", range,
                parameter(request, "mobile") ? "mobile" : "large");
}

int serve_all_periods(UNUSED const struct api *api, struct request *request,
                      UNUSED struct error *error)
{
    static const char *const ranges[][2] = {
        {"hour", "hour"}, {"2hr", "2 hours"}, {"4hr", "4 hours"}, {"day", "day"},
        {"week", "week"}, {"month", "month"}, {"year", "year"}};
    static const char *const sheets[] = {"theme", "frame", "parts"};
    struct pack out = {0};

    text_add(&out, "<!doctype html>\n<html lang=\"en\">\n<link rel=\"icon\" href=\"icon.svg\">\n"
                   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n");
    for (size_t i = 0; i < sizeof sheets / sizeof *sheets; i++)
        text_format(&out, "<link rel=\"stylesheet\" href=\"style/%s.css\">\n", sheets[i]);
    text_add(&out, "<script type=\"module\" src=\"periods.js\"></script>\n<title>");
    add_title(&out, request);
    text_add(&out, "</title>\n<main class=\"page\"><h1 class=\"heading\">");
    add_title(&out, request);
    text_add(&out, "</h1><div class=\"pair\">\n");
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        add_period(&out, request, ranges[i][0], ranges[i][1]);
    text_add(&out, "</div><a href=\".\">To the dashboard</a></main>\n");
    php_send(request, "text/html; charset=utf-8", &out);
    return 0;
}
