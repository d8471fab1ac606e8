/* The whole web module on loopback, asked for one address. Further lines are headers. Whatever they
 * hold, an answer must come, and it must not be an internal error. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/loop.h"
#include "fuzz/fuzz.h"
#include "ganglia/model/model.h"
#include "graph/graph.h"
#include "http/reply.h"
#include "web.h"

enum { PORT = 8650, ROWS = 16 };

static const char *const names[] = {"n1", "load_one", "a:b\\ %s\"<\xff"};

static struct model *populate(void)
{
    struct model *model = model_create(&MODEL_DEFAULTS);
    struct cluster *cluster = model_add_cluster(model, "c");
    const size_t count = sizeof names / sizeof *names;
    const double now = clock_monotonic();

    for (size_t i = 0; i < count; i++) {
        struct host *host = cluster_add_host(cluster, names[i], "10.0.0.1", now);

        for (size_t j = 0; j < count; j++) {
            struct metadata metadata = {
                .name = names[j], .units = i ? names[i] : "KB", .type = METRIC_DOUBLE, .slope = j};

            series_set_text(host_describe_series(host, &metadata, now), "1.5", now);
        }
    }
    return model;
}

static void each_member(void *context UNUSED, view_member_visitor *visit, void *visitor)
{
    visit(visitor, &(struct view_member){.name = "c", .url = "", .hosts_up = 3});
}

static void each_sum(void *context UNUSED, const char *member UNUSED, view_sum_visitor *visit,
                     void *visitor)
{
    static const struct metadata load = {.name = "load_one", .units = "", .type = METRIC_DOUBLE};

    visit(visitor, &(struct view_sum){&load, 4.5, 3, 1.5});
}

static double rate(const struct series *series)
{
    return series->number;
}

static void each_alert(void *context UNUSED, view_alert_visitor *visit, void *visitor)
{
    visit(visitor, &(struct view_alert){"high", "load_one > 1", "c", "n1", "load_one", .value = 1.5,
                                        .since = 1});
}

static void each_rule(void *context UNUSED, view_rule_visitor *visit, void *visitor)
{
    visit(visitor, &(struct view_rule){"high", "load_one > 1", .firing = 1});
}

static json_t *list_annotations(void *context UNUSED, const struct annotation_query *query UNUSED)
{
    return json_pack("{s[] si sn}", "annotations", "total", 0, "dropped_before");
}

static void each_figure(void *context UNUSED, view_figure_visitor *visit, void *visitor)
{
    visit(visitor, &(struct view_figure){"samples_total", "Samples", 1});
}

static void each_problem(void *context UNUSED, view_problem_visitor *visit, void *visitor)
{
    visit(visitor, names[2]);
}

static int fetch(void *context UNUSED, const struct view_query *query, view_fetched *done,
                 void *done_context)
{
    static const double values[ROWS] = {1, NAN, -3, 0, 1e12, 2, 2};
    const int64_t step = (query->end - query->start) / ROWS + 1;

    done(done_context, &(struct view_history){query->start, step, ROWS, values, values}, NULL);
    return 0;
}

static void write_request(struct pack *out, const uint8_t *data, size_t size)
{
    bool in_address = true;

    text_add(out, "GET /");
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n') {
            text_add(out, in_address ? " HTTP/1.0\r\n" : "\r\n");
            in_address = false;
        } else if (data[i] < ' ' || (in_address && data[i] == ' ')) {
            text_format(out, "%%%02X", data[i]);
        } else {
            pack_u8(out, data[i]);
        }
    }
    text_add(out, in_address ? " HTTP/1.0\r\n\r\n" : "\r\n\r\n");
}

static void check_status(evutil_socket_t client, short events UNUSED, void *base)
{
    char line[sizeof "HTTP/1.1 500"] = "";

    if (read(client, line, sizeof line - 1) < 0 || !*line || strstr(line, " 500"))
        abort();
    event_base_loopbreak(base);
}

static void ask(struct event_base *base, const struct address *address, const struct pack *request)
{
    /* A reset leaves no port waiting. */
    const struct linger at_once = {.l_onoff = 1};
    int client = socket(AF_INET, SOCK_STREAM, 0);

    if (connect(client, &address->any, address_size(address)) < 0 ||
        setsockopt(client, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once) < 0 ||
        write(client, request->data, request->size) < 0 ||
        event_base_once(base, client, EV_READ, check_status, base, NULL) < 0)
        abort();
    event_base_dispatch(base);
    close(client);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct web_settings settings = {.dispatcher_socket = "/dev/null/none", .show_commands = true};
    struct model *model = populate();
    const struct view view = {.grid_name = "grid",
                              .model = model,
                              .rate = rate,
                              .each_member = each_member,
                              .each_sum = each_sum,
                              .each_alert = each_alert,
                              .each_rule = each_rule,
                              .list_annotations = list_annotations,
                              .each_figure = each_figure,
                              .each_problem = each_problem,
                              .fetch = fetch,
                              .draw = graph_draw};
    struct event_base *base = loop_create(NULL);
    struct pack request = {0};

    address_parse("127.0.0.1", PORT, &settings.address, NULL);
    struct web *web = web_create(base, &settings, &view, NULL);
    if (!web)
        abort();
    write_request(&request, data, size);
    ask(base, &settings.address, &request);

    pack_release(&request);
    web_destroy(web);
    event_base_free(base);
    model_destroy(model);
    return 0;
}
