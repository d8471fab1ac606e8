#include "notify/recipients.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>
#include <zlib.h>

#include "base/log.h"

/* Nine retries span eight minutes. Alertmanager is told again each minute anyway. */
enum { COMMAND_QUEUES = 4, RETRIES = 9, ALERTMANAGER_RETRIES = 3, NAME_SIZE = 32 };

#define SEND_MAIL "PATH=$PATH:/usr/sbin exec sendmail -i -t"
/* A webhook's address is a secret, so it stays off the command line, where all could read it. */
#define POST_JSON                                                                     \
    "exec 3<&0; printf 'url = \"%s\"\\n' \"$VAGUS_URL\" | curl --disable --config - " \
    "--globoff --silent --show-error --fail --max-time 30 --output /dev/null "        \
    "--header 'Content-Type: application/json' --data-binary @/dev/fd/3"

/* Unlike hash_bytes, it is the same after a restart. */
static unsigned long checksum(const char *text)
{
    return crc32_z(0, (const Bytef *)text, strlen(text));
}

/* Not by its number, which a reload may give to another. It names its queue too. */
static const char *name_of_receiver(const struct receiver_config *receiver, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s %lx", receiver_kind_name(receiver->kind),
             checksum(receiver->target));
    return name;
}

static const char *name_of_command(const struct alert_config *rule, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "alert %lx %lx", checksum(rule->name), checksum(rule->command));
    return name;
}

static void put(const struct outlet *outlet, const struct route *route,
                const struct delivery *delivery)
{
    if (outlet->visit)
        outlet->visit(outlet->visitor, delivery);
    else
        courier_send(outlet->courier, route, delivery);
}

static void run_command(const struct outlet *outlet, const struct alert_config *rule,
                        const char *queue, struct string_list variables)
{
    char name[NAME_SIZE], title[300];

    snprintf(title, sizeof title, "the command of alert \"%.200s\"", rule->name);
    put(outlet, &(struct route){.title = title, .script = rule->command},
        &(struct delivery){name_of_command(rule, name), queue, NULL, variables});
}

void recipients_tell_command(const struct outlet *outlet, const struct message *message,
                             const char *host)
{
    struct pack variables = {0};
    char queue[NAME_SIZE];

    snprintf(queue, sizeof queue, "%lu", checksum(host) % COMMAND_QUEUES);
    message_variables(message, &variables);
    if (!variables.failed)
        run_command(outlet, message->rule, queue, string_list_of(&variables));
    pack_release(&variables);
}

void recipients_tell(const struct outlet *outlet, const struct receiver_config *receiver,
                     char *input, struct string_list variables)
{
    const char *target = receiver->target;
    char title[64], name[NAME_SIZE];
    struct route route = {.title = title, .script = POST_JSON, .retries = RETRIES};
    struct delivery delivery = {name_of_receiver(receiver, name), name, input, variables};
    struct pack address = {0};

    snprintf(title, sizeof title, "notify %s (number %u)", receiver_kind_name(receiver->kind),
             receiver->number);
    if (receiver->kind == RECEIVER_COMMAND) {
        route.script = target;
    } else if (receiver->kind == RECEIVER_MAIL) {
        route.script = SEND_MAIL;
    } else if (receiver->kind == RECEIVER_WEBHOOK) {
        pack_format(&address, "VAGUS_URL=%s", target);
    } else {
        route.retries = ALERTMANAGER_RETRIES;
        delivery.recipient = NULL;
        pack_format(&address, "VAGUS_URL=%s%sapi/v2/alerts", target,
                    target[strlen(target) - 1] == '/' ? "" : "/");
    }
    route.address = (const char *)address.data;
    if (input && !address.failed)
        put(outlet, &route, &delivery);
    pack_release(&address);
    free(input);
}

void recipients_tell_receivers(const struct outlet *outlet, const struct config *config,
                               const struct message *message)
{
    const struct receiver_config *receiver;

    DL_FOREACH (config->receivers, receiver) {
        struct pack variables = {0};
        char *input = NULL;

        if (!receiver_takes(receiver, message->rule->name))
            continue;
        if (receiver->kind == RECEIVER_COMMAND) {
            message_variables(message, &variables);
            input = variables.failed ? NULL : message_text(message);
        } else if (receiver->kind == RECEIVER_MAIL) {
            input = message_mail(message, config->grid_name, receiver->target);
        } else if (receiver->kind == RECEIVER_WEBHOOK) {
            input = message_webhook(message, config->grid_name);
        }
        recipients_tell(outlet, receiver, input, string_list_of(&variables));
        pack_release(&variables);
    }
}

void recipients_resend(struct courier *courier, const struct config *config,
                       const struct delivery *delivery)
{
    const struct outlet outlet = {.courier = courier};
    char name[NAME_SIZE];

    for (const struct receiver_config *each = config->receivers; each; each = each->next) {
        if (strcmp(name_of_receiver(each, name), delivery->recipient) == 0) {
            recipients_tell(&outlet, each, strdup(delivery->input), delivery->variables);
            return;
        }
    }
    for (const struct alert_config *rule = config->alerts; rule; rule = rule->next) {
        if (rule->command && strcmp(name_of_command(rule, name), delivery->recipient) == 0) {
            run_command(&outlet, rule, delivery->queue, delivery->variables);
            return;
        }
    }
    log_warning("a message from before the restart is given up, since its %.*s has changed",
                (int)strcspn(delivery->recipient, " "), delivery->recipient);
}

void recipients_configure(struct courier *courier, const struct config *config)
{
    char name[NAME_SIZE];

    courier_stop_retries(courier);
    for (const struct receiver_config *each = config->receivers; each; each = each->next)
        courier_resume_retries(courier, name_of_receiver(each, name));
}
