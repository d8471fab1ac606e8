/* vagus limit: what each user holds, and the caps on it. */
#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/parse.h"
#include "listing/ask.h"

extern const struct command command_limit;

enum { OPTION_SLOTS = 512, OPTION_JOBS, OPTION_OUTPUT, OPTION_TIME };

/* The caps come first and in that order. Their names are also their keys in the query. */
static const struct option options[] = {
    {"slots", required_argument, NULL, OPTION_SLOTS},
    {"jobs", required_argument, NULL, OPTION_JOBS},
    {"output", required_argument, NULL, OPTION_OUTPUT},
    {"time", required_argument, NULL, OPTION_TIME},
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {0},
};

static void cell_user(const json_t *user, const char *key, char cell[CELL_SIZE])
{
    if (json_is_string(json_object_get(user, key)))
        cell_text(user, key, cell);
    else
        snprintf(cell, CELL_SIZE, "(default)");
}

static void cell_cap(const json_t *user, const char *key, char cell[CELL_SIZE])
{
    const json_t *caps = json_object_get(user, "caps");

    if (isnan(json_get_number(caps, key)))
        snprintf(cell, CELL_SIZE, "none");
    else if (strcmp(key, "output") == 0)
        cell_size(caps, key, cell);
    else if (strcmp(key, "time") == 0)
        cell_duration(caps, key, cell);
    else
        cell_number(caps, key, cell);
}

static const struct column columns[] = {
    {"USER", cell_user, "name", 0},
    {"SLOTS", cell_share, "slots_exact", COLUMN_RIGHT},
    {"RECENT", cell_fraction, "recent", COLUMN_RIGHT},
    {"JOBS", cell_number, "jobs", COLUMN_RIGHT},
    {"OUTPUT", cell_size, "output", COLUMN_RIGHT},
    {"MAX-SLOTS", cell_cap, "slots", COLUMN_RIGHT},
    {"MAX-JOBS", cell_cap, "jobs", COLUMN_RIGHT},
    {"MAX-OUTPUT", cell_cap, "output", COLUMN_RIGHT},
    {"MAX-TIME", cell_cap, "time", COLUMN_RIGHT},
    {0},
};

/* A user whom the dispatcher has not seen holds nothing, and has the default caps, which are the
 * list's first entry. */
static json_t *find_user(const json_t *users, const char *name)
{
    for (size_t i = 1; i < json_array_size(users); i++)
        if (strcmp(json_get_text(json_array_get(users, i), "name"), name) == 0)
            return json_incref(json_array_get(users, i));
    return json_pack("{s:o, s:i, s:i, s:i, s:i, s:i, s:O?}", "name", json_of_text(name), "slots", 0,
                     "slots_exact", 0, "recent", 0, "jobs", 0, "output", 0, "caps",
                     json_object_get(json_array_get(users, 0), "caps"));
}

/* A NULL `name` is everyone. */
static int print_users(struct ask *ask, const char *name)
{
    json_t *users = ask_dispatcher(ask, json_pack("{s:s}", "op", "users"));

    if (!users || !name)
        return ask_print(ask, columns, users);

    json_t *one = json_pack("[o]", find_user(users, name));
    json_decref(users);
    return ask_print(ask, columns, one);
}

static int read_amount(int option, const char *word, double *amount, struct error *error)
{
    long long count = 0;
    uint64_t bytes = 0;

    if (option == OPTION_TIME)
        return parse_duration_with_unit(word, amount, error);

    int status = option == OPTION_OUTPUT ? parse_size(word, &bytes, error)
                                         : parse_integer(word, 0, INT32_MAX, &count, error);
    *amount = option == OPTION_OUTPUT ? (double)bytes : (double)count;
    return status;
}

/* In the query 0 means the default. Whoever types 0 means something else, so that is refused. */
static int add_cap(json_t *query, int option, const char *word, struct error *error)
{
    const char *key = options[option - OPTION_SLOTS].name;
    bool lifted = strcasecmp(word, "none") == 0;
    double amount = 0;

    if (!lifted && strcasecmp(word, "default") != 0) {
        if (read_amount(option, word, &amount, error) < 0)
            return error_prefix(error, "--%s: ", key);
        if (amount == 0)
            return error_set(error, EINVAL, "--%s: a cap is more than 0, or none, or default", key);
    }
    if (json_object_set_new(query, key, lifted ? json_string("none") : json_of_number(amount)) < 0)
        return error_no_memory(error);
    return 0;
}

/* Takes over `query`. */
static int set_caps(struct ask *ask, const char *name, json_t *query)
{
    struct error error;

    if (name && json_object_set_new(query, "user", json_of_text(name)) < 0) {
        json_decref(query);
        error_no_memory(&error);
        return command_failed(&error);
    }

    int status = ask_order(ask, query);
    if (status == EXIT_DONE && name && !getpwnam(name))
        log_info("this machine has no user %s; the caps are kept for that name all the same", name);
    return status == EXIT_DONE && ask->json ? print_users(ask, name) : status;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_limit};
    json_t *query = json_pack("{s:s}", "op", "cap");
    struct error error;
    bool sets = false;
    int status = 0;

    for (int option;
         status == 0 && (option = ask_next_option(&ask, argc, argv, "", options)) >= 0;) {
        status = add_cap(query, option, optarg, &error);
        sets = true;
    }

    const char *name = optind < argc ? argv[optind] : NULL;
    if (status == 0 && optind + 1 < argc)
        status = error_set(&error, EINVAL, "unexpected argument \"%s\"", argv[optind + 1]);
    /* `vagus limit "$user"` with an empty variable must not mean everyone. */
    if (status == 0 && name && !name[0])
        status = error_set(&error, EINVAL, "the user's name is empty");
    if (status == 0 && sets)
        return set_caps(&ask, name, query);
    json_decref(query);
    return status < 0 ? command_misused(&command_limit, "%s", error.text) : print_users(&ask, name);
}

const struct command command_limit = {
    .name = "limit",
    .topic = TOPIC_CLUSTER,
    .summary = "show what each user holds, or cap it",
    .help = "Usage: vagus limit [OPTION...] [USER]\n"
            "Lists the users, with the slots that they hold now and held lately, their unfinished\n"
            "jobs, their kept output and their caps. Given a cap, it sets that for USER, or else\n"
            "as the default for all. That is for root and the user who runs the dispatcher. In\n"
            "place of a figure, `none` lifts a cap, and `default` puts it back to the default.\n"
            "\n"
            "  --slots N             slots held at once\n"
            "  --jobs N              jobs that wait or run\n"
            "  --output SIZE         output kept on the head, such as 50G\n"
            "  --time TIME           the longest that a task runs\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
