#include "notify/notifier.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/loop.h"
#include "notify/alertmanager.h"
#include "notify/courier.h"
#include "notify/message.h"

/* Nine retries span eight minutes. Alertmanager is told again each minute anyway. */
enum { COMMAND_QUEUES = 4, RETRIES = 9, ALERTMANAGER_RETRIES = 3, QUEUE_NAME_SIZE = 32 };

#define SEND_MAIL "PATH=$PATH:/usr/sbin exec sendmail -i -t"
/* A webhook's address is a secret, so it stays off the command line, where all could read it. */
#define POST_JSON                                                                     \
    "exec 3<&0; printf 'url = \"%s\"\\n' \"$VAGUS_URL\" | curl --disable --config - " \
    "--globoff --silent --show-error --fail --max-time 30 --output /dev/null "        \
    "--header 'Content-Type: application/json' --data-binary @/dev/fd/3"

struct group {
    struct notifier *notifier;
    struct message message;
    bool is_for_command;    /* the rule's own, and not the receivers */
    enum alert_state state; /* of all its changes, if it is for the command */
    double opened;
    struct event *timer;
    struct group *prev, *next;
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

/* ---- Sending ---- */

/* Commands about one host run in order. */
static void run_own_command(struct notifier *notifier, const struct message *message,
                            const char *host)
{
    struct pack variables = {0};
    char queue[QUEUE_NAME_SIZE], title[300];

    snprintf(queue, sizeof queue, "%u",
             (unsigned)(hash_bytes(host, strlen(host)) % COMMAND_QUEUES));
    snprintf(title, sizeof title, "the command of alert \"%.200s\"", message->rule->name);
    message_variables(message, &variables);
    if (!variables.failed)
        courier_send(notifier->courier,
                     &(struct delivery){queue, title, message->rule->command,
                                        .variables = string_list_of(&variables)});
    pack_release(&variables);
}

/* Not by its number, which a reload may give to another. */
static const char *queue_of(const struct receiver_config *receiver, char name[QUEUE_NAME_SIZE])
{
    snprintf(name, QUEUE_NAME_SIZE, "%s %llx", receiver_kind_name(receiver->kind),
             (unsigned long long)hash_bytes(receiver->target, strlen(receiver->target)));
    return name;
}

/* Takes over `input` and `variables`. */
static void deliver(struct notifier *notifier, const struct receiver_config *receiver, char *input,
                    struct pack *variables)
{
    struct delivery delivery = {.script = POST_JSON, .input = input, .retries = RETRIES};
    const char *target = receiver->target;
    char title[64], queue[QUEUE_NAME_SIZE];

    snprintf(title, sizeof title, "notify %s (number %u)", receiver_kind_name(receiver->kind),
             receiver->number);
    delivery.queue = queue_of(receiver, queue);
    delivery.title = title;
    if (receiver->kind == RECEIVER_COMMAND) {
        delivery.script = target;
    } else if (receiver->kind == RECEIVER_MAIL) {
        delivery.script = SEND_MAIL;
    } else if (receiver->kind == RECEIVER_WEBHOOK) {
        pack_format(variables, "VAGUS_URL=%s", target);
    } else {
        delivery.retries = ALERTMANAGER_RETRIES;
        pack_format(variables, "VAGUS_URL=%s%sapi/v2/alerts", target,
                    target[strlen(target) - 1] == '/' ? "" : "/");
    }
    delivery.variables = string_list_of(variables);
    if (input && !variables->failed)
        courier_send(notifier->courier, &delivery);
    pack_release(variables);
    free(input);
}

static void tell_receivers(struct notifier *notifier, const struct message *message)
{
    const char *grid = notifier->config->grid_name;
    const struct receiver_config *receiver;

    DL_FOREACH (notifier->config->receivers, receiver) {
        struct pack variables = {0};

        if (!receiver_takes(receiver, message->rule->name))
            continue;
        if (receiver->kind == RECEIVER_COMMAND) {
            message_variables(message, &variables);
            deliver(notifier, receiver, message_text(message), &variables);
        } else if (receiver->kind == RECEIVER_MAIL) {
            deliver(notifier, receiver, message_mail(message, grid, receiver->target), &variables);
        } else if (receiver->kind == RECEIVER_WEBHOOK) {
            deliver(notifier, receiver, message_webhook(message, grid), &variables);
        }
    }
}

/* ---- Gathering ---- */

static void send_group(struct notifier *notifier, struct group *group)
{
    if (group->is_for_command)
        run_own_command(notifier, &group->message, "");
    else
        tell_receivers(notifier, &group->message);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
    DL_DELETE(notifier->groups, group);
    message_release(&group->message);
    loop_free_event(group->timer);
    free(group);
    notifier->settings.sent(notifier->settings.context);
}

static void on_gathered(evutil_socket_t unused UNUSED, short what UNUSED, void *group)
{
    send_group(((struct group *)group)->notifier, group);
}

static struct group *find_group(const struct notifier *notifier, const struct alert_config *rule,
                                bool is_for_command)
{
    struct group *group = notifier->groups;

    while (group && (group->message.rule != rule || group->is_for_command != is_for_command))
        group = group->next;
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
    if (!group) {
        if (!(group = malloc(sizeof *group)))
            return;
        *group = (struct group){.notifier = notifier,
                                .message.rule = change->rule,
                                .is_for_command = is_for_command,
                                .state = change->state,
                                .opened = clock_monotonic(),
                                .timer = evtimer_new(notifier->base, on_gathered, group)};
        if (!group->timer) {
            free(group);
            return;
        }
        DL_APPEND(notifier->groups, group);
        loop_after(group->timer, fmax(is_for_command ? 0 : notifier->config->notify_wait,
                                      change->is_outage ? change->spread : 0));
    }
    message_add(&group->message, change);
}

bool notifier_holds(const struct notifier *notifier, const struct alert_config *rule, double told)
{
    for (const struct group *group = notifier->groups; group; group = group->next)
        if (group->message.rule == rule && group->opened <= told)
            return true;
    return false;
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
    deliver(notifier, receiver, json_dumps(taken, JSON_COMPACT), &(struct pack){0});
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
        run_own_command(notifier, &message, change->alert->host);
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

void notifier_flush(struct notifier *notifier)
{
    struct group *group, *next;

    DL_FOREACH_SAFE (notifier->groups, group, next)
        send_group(notifier, group);
}

void notifier_configure(struct notifier *notifier, const struct config *config)
{
    const struct receiver_config *receiver;
    char queue[QUEUE_NAME_SIZE];

    notifier_flush(notifier);
    courier_stop_retries(notifier->courier);
    DL_FOREACH (config->receivers, receiver)
        courier_resume_retries(notifier->courier, queue_of(receiver, queue));
    notifier->config = config;
    loop_after(notifier->resend, 1);
}

struct notifier *notifier_create(struct event_base *base, const struct notifier_settings *settings)
{
    struct notifier *notifier = malloc(sizeof *notifier);

    if (!notifier)
        return NULL;
    *notifier = (struct notifier){.base = base,
                                  .settings = *settings,
                                  .courier = courier_create(base, settings->problems),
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
    notifier_flush(notifier);
    if (notifier->config && json_array_size(notifier->unposted) > 0)
        on_post(-1, EV_TIMEOUT, notifier);
    courier_destroy(notifier->courier);
    loop_free_event(notifier->post);
    loop_free_event(notifier->resend);
    json_decref(notifier->unposted);
    free(notifier);
}
