#include <errno.h>
#include <stdio.h>

#include "dispatcher/state/token.h"
#include "dispatcher/workers/worker.h"

/* A node that was heard, or got its key, this lately counts as up. */
static const double RESERVED_SECONDS = 10;

static int check_name(const struct workers *workers, const char *name, struct error *error)
{
    const struct state *state = workers->state;
    const struct node *node = nodes_find(state, name);

    if (key_check_node_name(name, error) < 0)
        return -1;
    if (string_list_has(workers->settings.submit_hosts, name))
        return error_set(error, EACCES, "%s is a submit host, whose key no token gives", name);
    if (node && node->revoked)
        return error_set(error, EACCES, "the key of %s is revoked", name);
    if (node && node_is_connected(node))
        return error_set(error, EACCES, "a node named %s is up, at %s; take another --name", name,
                         node->peer);
    if (node && (node->attempts || state->now < node->enrolled_until ||
                 (node->listed && node->presence != NODE_LEFT &&
                  state->now - node->last_heard < RESERVED_SECONDS)))
        return error_set(error, EBUSY, "a node named %s may be up; take another --name, or wait",
                         name);
    return 0;
}

/* Where any name will do, none is taken from a node that got its key in another way. */
static bool is_free_for_anyone(const struct workers *workers, const struct token *token,
                               const char *name)
{
    const struct node *node = nodes_find(workers->state, name);

    return check_name(workers, name, NULL) == 0 &&
           (!node || !node->listed || string_list_has(string_list_of(&token->names), name));
}

static int choose_name(const struct workers *workers, const struct token *token,
                       const Pb__Hello *hello, char name[NODE_NAME_SIZE], struct error *error)
{
    if (key_check_node_name(hello->enrol, error) < 0)
        return -1;
    snprintf(name, NODE_NAME_SIZE, "%s", hello->enrol);
    for (unsigned number = 2;
         hello->any_name && number <= NODES_MAX && !is_free_for_anyone(workers, token, name);
         number++)
        snprintf(name, NODE_NAME_SIZE, "%.100s-%u", hello->enrol, number);
    return check_name(workers, name, error);
}

/* A name that the token has given out before takes no more of it: a node without a disk enrols at
 * each boot. */
static struct node *spend(struct worker *worker, const Pb__Hello *hello, struct error *error)
{
    struct state *state = worker->all->state;
    const struct token *token = tokens_find(state, key_token_id(worker->name));
    char name[NODE_NAME_SIZE];

    if (!token) {
        error_set(error, EACCES, "the token has expired, or was revoked");
        return NULL;
    }
    if (choose_name(worker->all, token, hello, name, error) < 0)
        return NULL;

    struct string_list given = string_list_of(&token->names);
    if (!string_list_has(given, name) && string_list_count(given) >= token->most) {
        error_set(error, EACCES, "the token is used up: it was for %u node%s", token->most,
                  token->most == 1 ? "" : "s");
        return NULL;
    }

    struct node *node = nodes_find_or_add(state, name, error);
    if (node)
        state_emit(state, NULL, NULL, 0,
                   &(Pb__Token){MESSAGE(token), .id = token->id, .n_names = 1,
                                .names = (const char *[]){name}});
    return node;
}

/* Only once the journal has it, so that no restart lets a token give out more than its count. */
static void send_key(void *context, uint64_t enrolment, uint64_t node_index)
{
    struct workers *workers = context;
    const struct node *node = workers->state->nodes.by_index.items[node_index];
    Pb__Welcome welcome = admit_welcome(workers);
    char text[KEY_TEXT_SIZE];
    struct key key;

    for (struct worker *worker = workers->proven; worker; worker = worker->next) {
        if (worker->enrolment != enrolment ||
            key_for_node(workers->settings.key, node->name, &key, NULL) < 0)
            continue;
        welcome.key = key_text(&key, text);
        worker_send(worker, &welcome);
        link_finish(worker->link, "enrolled");
        log_info("%s has enrolled from %s", node->name, worker->peer);
    }
}

void enrol(struct worker *worker, const Pb__Hello *hello)
{
    struct workers *workers = worker->all;
    struct error error;

    if (worker->enrolment)
        return;

    struct node *node = spend(worker, hello, &error);
    if (!node) {
        admit_refuse(worker, errno, error.text);
        return;
    }
    node->enrolled_until = workers->state->now + RESERVED_SECONDS;
    worker->enrolment = wire_random_id();
    store_after_commit(workers->store, send_key, workers, worker->enrolment, node->index);
    store_hurry(workers->store);
}
