#include "control/key.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <nettle/base16.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host_list.h"
#include "control/digest.h"

#define CLUSTER_LABEL "vagus-cluster-key-1"
#define NODE_LABEL "vagus-node-key-1"
#define TOKEN_LABEL "vagus-token-1"
#define HEAD_LABEL "vagus-head-proof-1"
#define JOB_LABEL "vagus-job-secret-1"

enum { TOKEN_MARK = '+' };

int key_check_node_name(const char *name, struct error *error)
{
    bool valid = isalnum((unsigned char)name[0]) && strlen(name) < NODE_NAME_SIZE;

    for (const char *byte = name; valid && *byte; byte++)
        valid = isalnum((unsigned char)*byte) || strchr(".-_", *byte);
    if (!valid)
        return error_set(error, EINVAL,
                         "\"%s\" cannot name a node: use up to %d letters, digits, '.', '-' and "
                         "'_', starting with a letter or digit",
                         name, NODE_NAME_SIZE - 1);
    return 0;
}

static bool parse_secret(const char *digits, uint8_t secret[KEY_SIZE])
{
    struct base16_decode_ctx decoder;
    size_t length = strlen(digits), size;

    base16_decode_init(&decoder);
    return length == BASE16_ENCODE_LENGTH((size_t)KEY_SIZE) &&
           base16_decode_update(&decoder, &size, secret, length, digits) && size == KEY_SIZE;
}

static bool parse(char *text, struct key *key)
{
    static const char blanks[] = " \t\r\n";
    char *rest;

    /* Starting at the label passes over a byte-order mark. */
    text = strstr(text, "vagus-");
    const char *label = text ? strtok_r(text, blanks, &rest) : "";
    bool is_token = strcmp(label, TOKEN_LABEL) == 0;
    if (is_token || strcmp(label, NODE_LABEL) == 0) {
        const char *name = strtok_r(NULL, blanks, &rest);

        if (!name || key_check_node_name(name, NULL) < 0)
            return false;
        key->node[0] = TOKEN_MARK;
        snprintf(key->node + is_token, sizeof key->node - is_token, "%s", name);
    } else if (strcmp(label, CLUSTER_LABEL) != 0) {
        return false;
    }

    const char *digits = strtok_r(NULL, blanks, &rest);
    return digits && !strtok_r(NULL, blanks, &rest) && parse_secret(digits, key->secret);
}

int key_load(const char *path, struct key *key, struct error *error)
{
    enum { LARGEST_FILE = 4096 };
    struct pack content = {0};

    *key = (struct key){0};
    int result = file_read(path, LARGEST_FILE, &content, error);
    if (result == 0 && !parse((char *)content.data, key))
        result = error_set(error, EINVAL,
                           "%s is not a Vagus key; `vagus key NAME` on the head prints one", path);
    pack_release(&content);
    return result;
}

int key_load_or_create(const char *path, struct key *key, struct error *error)
{
    char text[KEY_TEXT_SIZE];

    if (access(path, F_OK) == 0 || errno != ENOENT) {
        if (key_load(path, key, error) < 0)
            return -1;
        if (key->node[0])
            return error_set(error, EINVAL, "%s is the key of node %s, not the cluster's", path,
                             key->node);
        return 0;
    }
    *key = (struct key){0};
    if (getrandom(key->secret, KEY_SIZE, 0) != KEY_SIZE)
        return error_system(error, "cannot draw a random key");
    key_text(key, text);
    return file_replace(path, text, strlen(text), 0600, error);
}

int key_for_node(const struct key *key, const char *name, struct key *node_key, struct error *error)
{
    char message[sizeof NODE_LABEL + NODE_NAME_SIZE];
    struct key derived = *key;

    if (!key_token_id(name) && key_check_node_name(name, error) < 0)
        return -1;
    if (key_token_id(key->node) && strcmp(key->node, name) != 0)
        return error_set(error, EINVAL, "the key is a token, which `vagus join` trades for a key");
    if (key->node[0] && strcmp(key->node, name) != 0)
        return error_set(error, EINVAL, "the key is that of node %s, not of %s", key->node, name);
    if (!key->node[0]) {
        snprintf(message, sizeof message, "%s %s", NODE_LABEL, name);
        snprintf(derived.node, sizeof derived.node, "%s", name);
        digest_sign(key->secret, KEY_SIZE, message, derived.secret);
    }
    *node_key = derived;
    return 0;
}

void key_for_token(const struct key *cluster_key, uint64_t id, struct key *token)
{
    char name[NODE_NAME_SIZE];

    snprintf(name, sizeof name, "%c%016" PRIx64, TOKEN_MARK, id);
    key_for_node(cluster_key, name, token, NULL);
}

uint64_t key_token_id(const char *name)
{
    return name[0] == TOKEN_MARK ? strtoull(name + 1, NULL, 16) : 0;
}

void key_prove_head(const struct key *cluster_key, const char *name, uint8_t proof[KEY_SIZE])
{
    char message[sizeof HEAD_LABEL + NODE_NAME_SIZE];

    snprintf(message, sizeof message, HEAD_LABEL " %s", name);
    digest_sign(cluster_key->secret, KEY_SIZE, message, proof);
}

void key_for_job(const struct key *cluster_key, uint64_t token, struct key *secret)
{
    char message[sizeof JOB_LABEL + 2 * sizeof token + 1];

    *secret = (struct key){0};
    snprintf(message, sizeof message, JOB_LABEL " %016" PRIx64, token);
    digest_sign(cluster_key->secret, KEY_SIZE, message, secret->secret);
}

const char *key_text(const struct key *key, char text[KEY_TEXT_SIZE])
{
    char digits[2 * KEY_SIZE + 1] = "";

    base16_encode_update(digits, KEY_SIZE, key->secret);
    if (key_token_id(key->node))
        snprintf(text, KEY_TEXT_SIZE, TOKEN_LABEL " %s %s\n", key->node + 1, digits);
    else if (key->node[0])
        snprintf(text, KEY_TEXT_SIZE, NODE_LABEL " %s %s\n", key->node, digits);
    else
        snprintf(text, KEY_TEXT_SIZE, CLUSTER_LABEL " %s\n", digits);
    return text;
}

int key_expand_node_names(const char *text, struct pack *names, struct error *error)
{
    if (host_list_expand(text, names, error) < 0)
        return -1;
    STRING_LIST_EACH (name, string_list_of(names))
        if (key_check_node_name(name, error) < 0)
            return -1;
    return 0;
}
