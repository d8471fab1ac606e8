#include "notify/message.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "ganglia/model/model.h"

/* The kernel takes no variable of over 128 KiB. */
enum { MOST_CHANGES = 1000, MOST_HOST_BYTES = 100000, SUMMARY_SIZE = 768 };

const char *alert_state_name(enum alert_state state)
{
    static const char *const names[ALERT_STATE_COUNT] = {"firing", "cleared", "gone"};

    return names[state];
}

/* An alert that flaps counts by its last state, which is the one that its readers are left with. */
static void set_state(struct message *message, const struct view_alert *alert,
                      enum alert_state last)
{
    char key[2 * MODEL_NAME_SIZE];

    snprintf(key, sizeof key, "%s\n%s", alert->cluster, alert->metric ? alert->metric : "");
    for (enum alert_state state = 0; state < ALERT_STATE_COUNT; state++) {
        json_t *alerts = json_object_get(message->hosts[state], alert->host);

        if (state != last) {
            if (json_object_del(alerts, key) == 0 && json_object_size(alerts) == 0)
                json_object_del(message->hosts[state], alert->host);
        } else if (alerts || json_object_set_new_nocheck(message->hosts[state], alert->host,
                                                         alerts = json_object()) == 0) {
            json_object_set_new_nocheck(alerts, key, json_null());
        }
    }
}

void message_add(struct message *message, const struct alert_change *change)
{
    const struct view_alert *alert = change->alert;

    if (message->count++ == 0) {
        message->changes = json_array();
        for (size_t state = 0; state < ALERT_STATE_COUNT; state++)
            message->hosts[state] = json_object();
        message->first_value = alert->value;
        string_list_add_all(&message->first, alert->cluster, alert->host,
                            alert->metric ? alert->metric : "", NULL);
    }
    if (message->count <= MOST_CHANGES)
        json_array_append_new(
            message->changes,
            json_merge(view_alert_json(alert),
                       json_pack("{ss}", "state", alert_state_name(change->state))));
    set_state(message, alert, change->state);
    message->is_outage |= change->is_outage && change->state == ALERT_FIRING;
}

void message_release(struct message *message)
{
    json_decref(message->changes);
    for (size_t state = 0; state < ALERT_STATE_COUNT; state++)
        json_decref(message->hosts[state]);
    pack_release(&message->first);
}

/* "node03", or "21 hosts". */
static const char *hosts_text(json_t *hosts, char room[32])
{
    if (json_object_size(hosts) == 1)
        return json_object_iter_key(json_object_iter(hosts));
    snprintf(room, 32, "%zu hosts", json_object_size(hosts));
    return room;
}

/* "hot: firing on 21 hosts, cleared on node03" */
static const char *summarize(const struct message *message, char summary[SUMMARY_SIZE])
{
    int length = snprintf(summary, SUMMARY_SIZE, "%.200s", message->rule->name);
    const char *separator = ":";
    char room[32];

    for (enum alert_state state = 0; state < ALERT_STATE_COUNT; state++) {
        if (json_object_size(message->hosts[state]) == 0)
            continue;
        length +=
            snprintf(summary + length, SUMMARY_SIZE - (size_t)length, "%s %s on %.150s", separator,
                     alert_state_name(state), hosts_text(message->hosts[state], room));
        separator = ",";
    }
    return summary;
}

static void add_hosts(struct pack *variables, json_t *hosts)
{
    size_t start = variables->size;

    pack_text(variables, "VAGUS_HOSTS=");
    for (void *at = json_object_iter(hosts); at && variables->size - start < MOST_HOST_BYTES;) {
        pack_text(variables, json_object_iter_key(at));
        if ((at = json_object_iter_next(hosts, at)))
            pack_u8(variables, '\n');
    }
    pack_u8(variables, '\0');
}

void message_variables(const struct message *message, struct pack *variables)
{
    enum alert_state state = ALERT_FIRING;
    char summary[SUMMARY_SIZE], room[32];

    if (message->first.failed) {
        variables->failed = true;
        return;
    }
    while (state < ALERT_GONE && json_object_size(message->hosts[state]) == 0)
        state++;

    const char *cluster = (const char *)message->first.data;
    const char *metric = strchr(strchr(cluster, '\0') + 1, '\0') + 1;
    bool is_one = message->count == 1;
    pack_format(variables, "VAGUS_ALERT=%s", message->rule->name);
    pack_format(variables, "VAGUS_STATE=%s", alert_state_name(state));
    pack_format(variables, "VAGUS_CONDITION=%s", message->rule->text);
    pack_format(variables, "VAGUS_CLUSTER=%s", cluster);
    pack_format(variables, "VAGUS_HOST=%s", hosts_text(message->hosts[state], room));
    pack_format(variables, "VAGUS_METRIC=%s", is_one ? metric : "");
    if (is_one && isfinite(message->first_value))
        pack_format(variables, "VAGUS_VALUE=%.15g", message->first_value);
    else
        pack_format(variables, "VAGUS_VALUE=");
    pack_format(variables, "VAGUS_SUMMARY=%s", summarize(message, summary));
    add_hosts(variables, message->hosts[state]);
}

/* Names come from the network, and must not begin a line or a header of their own. */
static void put_text(FILE *out, const char *text, bool only_ascii)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fputc(*at < ' ' || *at == 0x7f || (only_ascii && !isascii(*at)) ? '?' : *at, out);
}

static void put_change(FILE *out, const json_t *change)
{
    fprintf(out, "%s on ", json_get_text(change, "state"));
    put_text(out, json_get_text(change, "host"), false);
    fputs(" in ", out);
    put_text(out, json_get_text(change, "cluster"), false);
    if (*json_get_text(change, "metric")) {
        fputs(": ", out);
        put_text(out, json_get_text(change, "metric"), false);
    }
    if (isfinite(json_get_number(change, "value")))
        fprintf(out, ", at %.10g", json_get_number(change, "value"));
    fputc('\n', out);
}

char *message_text(const struct message *message)
{
    char summary[SUMMARY_SIZE], *text = NULL;
    size_t size, listed = json_array_size(message->changes);
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return NULL;
    put_text(out, summarize(message, summary), false);
    fprintf(out, "\nThe rule: %s\n", message->rule->text);
    if (message->is_outage)
        fputs("Most of the cluster fell silent at once. Look at its collector or network first.\n",
              out);
    fputc('\n', out);
    for (size_t i = 0; i < listed; i++)
        put_change(out, json_array_get(message->changes, i));
    if (message->count > listed)
        fprintf(out, "and %zu more; `vagus alerts` lists them\n", message->count - listed);
    fclose(out);
    return text;
}

char *message_mail(const struct message *message, const char *grid, const char *to)
{
    char summary[SUMMARY_SIZE], *body = message_text(message), *text = NULL;
    size_t size;
    FILE *out = body ? open_memstream(&text, &size) : NULL;

    if (out) {
        fprintf(out, "To: %s\nSubject: [", to);
        put_text(out, grid, true);
        fputs("] ", out);
        put_text(out, summarize(message, summary), true);
        fprintf(out,
                "\nAuto-Submitted: auto-generated\nMIME-Version: 1.0\n"
                "Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: 8bit\n\n%s",
                body);
        fclose(out);
    }
    free(body);
    return text;
}

/* Chat servers show "text", and would take <...> in it for a link or a mention. */
static json_t *chat_text(const char *text)
{
    struct pack escaped = {0};

    for (; text && *text; text++) {
        const char *entity = *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : NULL;

        pack_raw(&escaped, entity ? entity : text, entity ? strlen(entity) : 1);
    }

    json_t *json = text && !escaped.failed ? json_of_bytes(escaped.data, escaped.size) : NULL;
    pack_release(&escaped);
    return json;
}

char *message_webhook(const struct message *message, const char *grid)
{
    char summary[SUMMARY_SIZE], *text = message_text(message);
    json_t *body =
        json_pack("{so so so so sI sb sO}", "text", chat_text(text), "summary",
                  json_of_text(summarize(message, summary)), "grid", json_of_text(grid), "alert",
                  json_of_text(message->rule->name), "count", (json_int_t)message->count, "outage",
                  message->is_outage, "changes", message->changes);
    char *json = json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15));

    json_decref(body);
    free(text);
    return json;
}
