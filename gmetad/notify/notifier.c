#include "notify/notifier.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/loop.h"
#include "notify/alertmanager.h"
#include "notify/courier.h"
#include "notify/message.h"
#include "notify/recipients.h"

struct group {
    struct notifier *notifier;
    struct alert_config rule; /* a copy, since it may have left the configuration */
    struct message message;
    bool is_for_command;    /* the rule's own, and not the receivers */
    enum alert_state state; /* of all its changes, if it is for the command */
    struct event *timer;
    struct group *prev, *next;
    char texts[]; /* of the rule */
};

struct notifier {
    struct event_base *base;
    struct notifier_settings settings;
    const struct config *config;
    struct courier *courier;
    struct group *groups;
    struct event *post, *resend; /* to Alertmanager */
    json_t *unposted;            /* alerts that it has yet to hear of */
};

/* ---- Gathering ---- */

static void address_group(const struct notifier *notifier, const struct group *group,
                          const struct outlet *outlet)
{
    if (group->is_for_command)
        recipients_tell_command(outlet, &group->message, "");
    else
        recipients_tell_receivers(outlet, notifier->config, &group->message);
}

static void drop_group(struct notifier *notifier, struct group *group)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
    DL_DELETE(notifier->groups, group);
    message_release(&group->message);
    loop_free_event(group->timer);
    free(group);
}

static void send_group(struct notifier *notifier, struct group *group)
{
    address_group(notifier, group, &(struct outlet){.courier = notifier->courier});
    drop_group(notifier, group);
}

static void send_groups(struct notifier *notifier)
{
    struct group *group, *next;

    DL_FOREACH_SAFE (notifier->groups, group, next)
        send_group(notifier, group);
}

static void on_gathered(evutil_socket_t unused UNUSED, short what UNUSED, void *group)
{
    send_group(((struct group *)group)->notifier, group);
}

static bool is_same_rule(const struct alert_config *one, const struct alert_config *other)
{
    return one->ordinal == other->ordinal && strcmp(one->name, other->name) == 0 &&
           strcmp(one->text, other->text) == 0;
}

static struct group *find_group(const struct notifier *notifier, const struct alert_config *rule,
                                bool is_for_command)
{
    struct group *group = notifier->groups;

    while (group && (!is_same_rule(&group->rule, rule) || group->is_for_command != is_for_command))
        group = group->next;
    return group;
}

static struct group *open_group(struct notifier *notifier, const struct alert_change *change,
                                bool is_for_command)
{
    const struct alert_config *rule = change->rule;
    const char *command = is_for_command ? rule->command : "";
    struct group *group =
        malloc(sizeof *group + strlen(rule->name) + strlen(rule->text) + strlen(command) + 3);

    if (!group)
        return NULL;
    *group = (struct group){.notifier = notifier,
                            .rule.ordinal = rule->ordinal,
                            .message.rule = &group->rule,
                            .is_for_command = is_for_command,
                            .state = change->state,
                            .timer = evtimer_new(notifier->base, on_gathered, group)};
    if (!group->timer) {
        free(group);
        return NULL;
    }

    char *text = stpcpy(group->texts, rule->name) + 1;
    group->rule.name = group->texts;
    group->rule.text = text;
    group->rule.command = memcpy(stpcpy(text, rule->text) + 1, command, strlen(command) + 1);
    DL_APPEND(notifier->groups, group);
    loop_after(group->timer, fmax(is_for_command ? 0 : notifier->config->notify_wait,
                                  change->is_outage ? change->spread : 0));
    return group;
}

static void gather(struct notifier *notifier, const struct alert_change *change,
                   bool is_for_command)
{
    struct group *group = find_group(notifier, change->rule, is_for_command);

    /* A command is told one state at a time. */
    if (group && is_for_command && group->state != change->state) {
        send_group(notifier, group);
        group = NULL;
    }
    if (group || (group = open_group(notifier, change, is_for_command)))
        message_add(&group->message, change);
}

/* ---- Alertmanager, which groups by itself ---- */

static bool is_taken(const struct notifier *notifier, const char *alert, bool by_alertmanager)
{
    const struct receiver_config *receiver;

    DL_FOREACH (notifier->config->receivers, receiver)
        if ((receiver->kind == RECEIVER_ALERTMANAGER) == by_alertmanager &&
            receiver_takes(receiver, alert))
            return true;
    return false;
}

static void add_firing(void *context, const struct view_alert *alert)
{
    struct notifier *notifier = context;

    if (is_taken(notifier, alert->name, true))
        json_array_append_new(notifier->unposted, alertmanager_alert(alert, true));
}

static void post_alerts(struct notifier *notifier, const struct receiver_config *receiver,
                        const json_t *all)
{
    json_t *taken = json_array();

    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *alert = json_array_get(all, i);

        if (receiver_takes(receiver, json_get_text(json_object_get(alert, "labels"), "alertname")))
            json_array_append(taken, alert);
    }
    /* Send an empty list too, so that a wrong address is noticed before the first alert. */
    recipients_tell(&(struct outlet){.courier = notifier->courier}, receiver,
                    json_dumps(taken, JSON_COMPACT), (struct string_list){0});
    json_decref(taken);
}

static void on_post(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct notifier *notifier = context;
    const struct receiver_config *receiver;

    DL_FOREACH (notifier->config->receivers, receiver)
        if (receiver->kind == RECEIVER_ALERTMANAGER)
            post_alerts(notifier, receiver, notifier->unposted);
    json_array_clear(notifier->unposted);
}

/* It resolves an alert that it has not heard of for a while. */
static void on_resend(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct notifier *notifier = context;

    notifier->settings.each_told(notifier->settings.context, add_firing, notifier);
    loop_after(notifier->post, 0);
    loop_after(notifier->resend, ALERTMANAGER_RESEND_SECONDS);
}

/* ---- The whole ---- */

void notifier_tell(struct notifier *notifier, const struct alert_change *change)
{
    const struct alert_config *rule = change->rule;

    if (rule->command && change->is_outage) {
        gather(notifier, change, true);
    } else if (rule->command) {
        struct message message = {.rule = rule};

        message_add(&message, change);
        recipients_tell_command(&(struct outlet){.courier = notifier->courier}, &message,
                                change->alert->host);
        message_release(&message);
    }
    if (is_taken(notifier, rule->name, false))
        gather(notifier, change, false);
    if (!is_taken(notifier, rule->name, true))
        return;
    if (json_array_size(notifier->unposted) == 0)
        loop_after(notifier->post, 1);
    json_array_append_new(notifier->unposted,
                          alertmanager_alert(change->alert, change->state == ALERT_FIRING));
}

void notifier_finish(struct notifier *notifier)
{
    send_groups(notifier);
    if (json_array_size(notifier->unposted) > 0)
        on_post(-1, EV_TIMEOUT, notifier);
    courier_finish(notifier->courier);
}

void notifier_remember(struct notifier *notifier, delivery_visitor *visit, void *visitor)
{
    courier_remember(notifier->courier, visit, visitor);
    for (const struct group *group = notifier->groups; group; group = group->next)
        address_group(notifier, group, &(struct outlet){.visit = visit, .visitor = visitor});
}

void notifier_note_saved(struct notifier *notifier)
{
    courier_note_saved(notifier->courier);
}

void notifier_recall(struct notifier *notifier, const struct delivery *delivery)
{
    recipients_resend(notifier->courier, notifier->config, delivery);
}

void notifier_configure(struct notifier *notifier, const struct config *config)
{
    send_groups(notifier);
    recipients_configure(notifier->courier, config);
    notifier->config = config;
    loop_after(notifier->resend, 1);
}

struct notifier *notifier_create(struct event_base *base, const struct notifier_settings *settings)
{
    struct notifier *notifier = malloc(sizeof *notifier);

    if (!notifier)
        return NULL;
    *notifier =
        (struct notifier){.base = base,
                          .settings = *settings,
                          .courier = courier_create(
                              base, &(struct courier_settings){settings->problems, settings->save,
                                                               settings->context}),
                          .post = evtimer_new(base, on_post, notifier),
                          .resend = evtimer_new(base, on_resend, notifier),
                          .unposted = json_array()};
    if (notifier->courier && notifier->post && notifier->resend && notifier->unposted)
        return notifier;
    notifier_destroy(notifier);
    return NULL;
}

void notifier_destroy(struct notifier *notifier)
{
    if (!notifier)
        return;
    while (notifier->groups)
        drop_group(notifier, notifier->groups);
    courier_destroy(notifier->courier);
    loop_free_event(notifier->post);
    loop_free_event(notifier->resend);
    json_decref(notifier->unposted);
    free(notifier);
}
