#include "ports/reply.h"

#include <math.h>

#include "base/clock.h"
#include "ganglia/dump/markup.h"
#include "ganglia/model/roster.h"

/* What a request selects among the names of one level. */
enum selection { SELECT_ONE, SELECT_NONE, SELECT_EACH, SELECT_WHOLE };

/* Over HTTP, an unknown name selects nothing and '*' selects each name. In Ganglia's plain
 * protocol, both select the whole of the level above, and the rest of the path is ignored. */
static enum selection select_at(const struct request *request, enum request_level level,
                                bool exists)
{
    const char *name = request->names[level];

    if (exists)
        return SELECT_ONE;
    if (!name || !request->is_http)
        return SELECT_WHOLE;
    return strcmp(name, "*") == 0 ? SELECT_EACH : SELECT_NONE;
}

static void write_tally(struct pack *out, const struct tally *tally,
                        const struct markup_style *style)
{
    double sum = tally->published.sum;
    char text[NUMBER_TEXT_SIZE];

    /* Fifteen digits leave out the noise of adding decimal fractions. */
    snprintf(text, sizeof text, sum == floor(sum) ? "%.0f" : "%.15g", sum);
    markup_raw(out, "<METRICS");
    markup_attribute(out, "NAME", tally->metadata->name);
    markup_attribute(out, "SUM", text);
    markup_integer_attribute(out, "NUM", tally->published.hosts);
    markup_attribute(out, "TYPE", "double");
    markup_attribute(out, "UNITS", tally->metadata->units);
    markup_attribute(out, "SLOPE", metric_slope_name(tally->metadata->slope));
    markup_raw(out, " SOURCE=\"gmond\">\n");
    markup_extras(out, tally->metadata, NULL, style);
    markup_raw(out, "</METRICS>\n");
}

static void write_summary(struct pack *out, const struct summary *summary,
                          const struct markup_style *style)
{
    const struct tally *tally;

    markup_raw(out, "<HOSTS");
    markup_integer_attribute(out, "UP", summary->hosts_up);
    markup_integer_attribute(out, "DOWN", summary->hosts_down);
    markup_raw(out, " SOURCE=\"gmetad\"/>\n");
    for (size_t at = 0; (tally = summary_next(summary, &at));)
        write_tally(out, tally, style);
}

static void open_grid(struct pack *out, const char *name, const char *authority, int64_t localtime)
{
    markup_raw(out, "<GRID");
    markup_attribute(out, "NAME", name);
    markup_attribute(out, "AUTHORITY", authority ? authority : "");
    markup_integer_attribute(out, "LOCALTIME", localtime);
    markup_raw(out, ">\n");
}

static void write_host(const struct request *request, struct pack *out, const struct host *host,
                       const struct markup_style *style)
{
    const char *name = request->names[LEVEL_METRIC];
    const struct series *series = name ? host_find_series(host, name) : NULL;
    enum selection selection = select_at(request, LEVEL_METRIC, series);

    if (selection == SELECT_EACH || selection == SELECT_WHOLE) {
        markup_host(out, host, style);
        return;
    }
    markup_open_host(out, host, style);
    if (series)
        markup_series(out, series, style);
    markup_raw(out, "</HOST>\n");
}

/* Returns true once the cluster's content is whole. */
static bool continue_cluster(struct reply *reply, struct pack *out, size_t enough,
                             const struct member *member, const struct markup_style *style)
{
    const struct request *request = reply->request;
    const char *name = reply->is_whole ? NULL : request->names[LEVEL_HOST];
    const struct host *host = name ? cluster_find_host(member->cluster, name) : NULL;
    enum selection selection = name ? select_at(request, LEVEL_HOST, host) : SELECT_WHOLE;

    if (*reply->host.name && selection == SELECT_ONE) /* it has joined since the last slice */
        selection = request->is_http ? SELECT_EACH : SELECT_WHOLE;
    if (selection == SELECT_ONE)
        write_host(request, out, host, style);
    if (selection == SELECT_ONE || selection == SELECT_NONE)
        return true;
    if (selection == SELECT_WHOLE && !request->wants_summary)
        return markup_hosts(out, enough, member->cluster, &reply->host, style);
    if (selection == SELECT_WHOLE) {
        write_summary(out, &member->summary, style);
        return true;
    }
    while (out->size < enough && !out->failed) {
        if (!(host = cluster_step_host(member->cluster, &reply->host)))
            return true;
        write_host(request, out, host, style);
    }
    return false;
}

static void begin_member(struct reply *reply, struct pack *out, const struct member *member,
                         const struct markup_style *style)
{
    if (member->cluster) {
        markup_open_cluster(out, member->cluster,
                            member->is_heard ? (int64_t)style->wall : member->localtime);
        reply->is_in_cluster = true;
        *reply->host.name = '\0';
        return;
    }
    open_grid(out, member->name, member->authority, member->localtime);
    write_summary(out, &member->summary, style);
    markup_raw(out, "</GRID>\n");
}

static void begin(struct reply *reply, struct pack *out, const struct markup_style *style)
{
    const struct request *request = reply->request;
    const struct config *config = reply->grid->config;
    const char *name = request->names[LEVEL_MEMBER];
    const struct member *member = name ? grid_find_member(reply->grid, name) : NULL;
    enum selection selection = select_at(request, LEVEL_MEMBER, member);

    markup_open_document(out, style);
    open_grid(out, config->grid_name, config->authority, (int64_t)style->wall);
    reply->has_begun = true;
    reply->is_whole = selection == SELECT_WHOLE;
    reply->members_are_done = selection == SELECT_ONE || selection == SELECT_NONE;
    if (reply->is_whole && request->wants_summary)
        write_summary(out, grid_summary(reply->grid), style);
    if (member) {
        snprintf(reply->member.name, sizeof reply->member.name, "%s", member->name);
        begin_member(reply, out, member, style);
    }
}

bool reply_fill(struct reply *reply, struct pack *out, size_t enough)
{
    const struct markup_style style = {
        .dialect = MARKUP_GMETAD, .now = clock_monotonic(), .wall = clock_wall()};
    const struct member *member;

    if (!reply->has_begun)
        begin(reply, out, &style);
    while (out->size < enough && !out->failed) {
        if (reply->is_in_cluster) {
            member = grid_find_member(reply->grid, reply->member.name);
            if (member && member->cluster && !continue_cluster(reply, out, enough, member, &style))
                return false;
            markup_raw(out, "</CLUSTER>\n");
            reply->is_in_cluster = false;
        } else if (!reply->members_are_done &&
                   (member = roster_step(&reply->grid->members, &reply->member))) {
            begin_member(reply, out, member, &style);
        } else {
            markup_raw(out, "</GRID>\n</GANGLIA_XML>\n");
            return true;
        }
    }
    return false;
}
