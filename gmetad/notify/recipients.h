/* Turns a message into a delivery for each of its recipients: the receivers of the `notify` lines,
 * or a rule's own command. Private to the notifier. */
#pragma once

#include "notify/courier.h"
#include "notify/message.h"

/* Where the deliveries go: to a courier, or else to a visitor. */
struct outlet {
    struct courier *courier;
    delivery_visitor *visit;
    void *visitor;
};

/* Commands about one host run in order. */
void recipients_tell_command(const struct outlet *outlet, const struct message *message,
                             const char *host);

/* Those that take its rule, except Alertmanagers. */
void recipients_tell_receivers(const struct outlet *outlet, const struct config *config,
                               const struct message *message);

/* Takes over `input`, which is NULL if memory ran out. */
void recipients_tell(const struct outlet *outlet, const struct receiver_config *receiver,
                     char *input, struct string_list variables);

void recipients_resend(struct courier *courier, const struct config *config,
                       const struct delivery *delivery);

/* Ends the retries for receivers that `config` lacks. */
void recipients_configure(struct courier *courier, const struct config *config);
