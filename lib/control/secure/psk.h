/* TLS 1.3 in which both ends prove a pre-shared key, and no certificate is ever accepted. */
#pragma once

#include <openssl/ssl.h>

#include "control/key.h"

/* Serves both roles. Free it with SSL_CTX_free. */
SSL_CTX *psk_context_create(struct error *error);

/* The end that dials: it names itself by `key->node`. */
SSL *psk_dial(SSL_CTX *context, const struct key *key);

/* The end that accepts any node whose key comes from `key`, by key_for_node. */
SSL *psk_accept(SSL_CTX *context, const struct key *key);

/* After the handshake: the name of the node whose key both ends proved, or NULL. */
const char *psk_proven_node(const SSL *connection);
