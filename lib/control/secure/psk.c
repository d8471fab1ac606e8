#include "control/secure/psk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The suite's hash must be the key's, so the suite is fixed. */
#define SUITE_NAME "TLS_AES_128_GCM_SHA256"
static const unsigned char SUITE_ID[] = {0x13, 0x01};

/* What a connection knows: the key that it was given, and that of the node at the dialling end. */
struct keys {
    struct key given;
    struct key node;
};

/* OpenSSL hands out slots for such data once a process. */
static int keys_slot = -1;
static CRYPTO_ONCE keys_slot_once = CRYPTO_ONCE_STATIC_INIT;

static void free_keys(void *connection UNUSED, void *keys, CRYPTO_EX_DATA *data UNUSED,
                      int slot UNUSED, long number UNUSED, void *context UNUSED)
{
    OPENSSL_clear_free(keys, sizeof(struct keys));
}

static void claim_keys_slot(void)
{
    keys_slot = SSL_get_ex_new_index(0, NULL, NULL, NULL, free_keys);
}

static SSL_SESSION *session_with_key(SSL *connection, const struct key *key)
{
    SSL_SESSION *session = SSL_SESSION_new();

    if (session && SSL_SESSION_set1_master_key(session, key->secret, KEY_SIZE) &&
        SSL_SESSION_set_cipher(session, SSL_CIPHER_find(connection, SUITE_ID)) &&
        SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION))
        return session;
    SSL_SESSION_free(session);
    return NULL;
}

static int offer_key(SSL *connection, const EVP_MD *hash UNUSED, const unsigned char **identity,
                     size_t *identity_size, SSL_SESSION **session)
{
    struct keys *keys = SSL_get_ex_data(connection, keys_slot);

    keys->node = keys->given;
    *identity = (const unsigned char *)keys->node.node;
    *identity_size = strlen(keys->node.node);
    *session = session_with_key(connection, &keys->node);
    return *session != NULL;
}

static int find_key(SSL *connection, const unsigned char *identity, size_t identity_size,
                    SSL_SESSION **session)
{
    struct keys *keys = SSL_get_ex_data(connection, keys_slot);
    char name[NODE_NAME_SIZE] = "";

    if (identity_size >= sizeof name)
        return 0;
    memcpy(name, identity, identity_size);
    if (strlen(name) != identity_size || key_for_node(&keys->given, name, &keys->node, NULL) < 0)
        return 0;
    *session = session_with_key(connection, &keys->node);
    return *session != NULL;
}

SSL_CTX *psk_context_create(struct error *error)
{
    CRYPTO_THREAD_run_once(&keys_slot_once, claim_keys_slot);

    SSL_CTX *context = SSL_CTX_new(TLS_method());
    if (keys_slot < 0 || !context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, SUITE_NAME) ||
        !SSL_CTX_set1_groups_list(context, "X25519") || !SSL_CTX_set_num_tickets(context, 0)) {
        SSL_CTX_free(context);
        error_set(error, ENOTSUP, "OpenSSL does not offer TLS 1.3 with " SUITE_NAME " and X25519");
        return NULL;
    }
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    return context;
}

static SSL *connection_with_key(SSL_CTX *context, const struct key *key)
{
    SSL *connection = SSL_new(context);
    struct keys *keys = OPENSSL_zalloc(sizeof *keys);

    if (!connection || !keys || !SSL_set_ex_data(connection, keys_slot, keys)) {
        OPENSSL_free(keys);
        SSL_free(connection);
        errno = ENOMEM;
        return NULL;
    }
    keys->given = *key;
    return connection;
}

SSL *psk_dial(SSL_CTX *context, const struct key *key)
{
    SSL *connection = connection_with_key(context, key);

    if (!connection)
        return NULL;
    SSL_set_connect_state(connection);
    /* With no trust store this refuses a server that shows a certificate in place of the key. */
    SSL_set_verify(connection, SSL_VERIFY_PEER, NULL);
    return connection;
}

SSL *psk_accept(SSL_CTX *context, const struct key *key)
{
    SSL *connection = connection_with_key(context, key);

    if (connection)
        SSL_set_accept_state(connection);
    return connection;
}

const char *psk_proven_node(const SSL *connection)
{
    const struct keys *keys = SSL_get_ex_data(connection, keys_slot);

    return SSL_is_init_finished(connection) && SSL_session_reused(connection) ? keys->node.node
                                                                              : NULL;
}
