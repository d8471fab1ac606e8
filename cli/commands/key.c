/* vagus key: prints a node's key, or revokes it. */
#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "command/command.h"
#include "control/client/query.h"
#include "control/key.h"
#include "control/state_folder.h"

extern const struct command command_key;

enum { OPTION_DIR = 256, OPTION_REVOKE, OPTION_RESTORE };

static const struct option options[] = {
    {"dir", required_argument, NULL, OPTION_DIR},
    {"revoke", no_argument, NULL, OPTION_REVOKE},
    {"restore", no_argument, NULL, OPTION_RESTORE},
    {0},
};

static int print_key(const char *dir, const char *name, struct error *error)
{
    char folder[PATH_MAX], path[PATH_MAX], text[KEY_TEXT_SIZE];
    struct key cluster_key, node_key;

    if (state_folder(dir, folder, error) < 0 ||
        file_path(path, error, "%s/%s", folder, STATE_CLUSTER_KEY) < 0)
        return -1;
    if (key_load(path, &cluster_key, error) < 0) {
        if (errno == ENOENT)
            error_set(error, ENOENT,
                      "there is no %s; run this on the head after `vagus up`, or name the head's "
                      "folder with --dir",
                      path);
        return -1;
    }
    if (key_for_node(&cluster_key, name, &node_key, error) < 0)
        return -1;
    fputs(key_text(&node_key, text), stdout);
    return 0;
}

static int revoke_key(const char *dir, const char *name, bool undo, struct error *error)
{
    char socket[PATH_MAX];

    if (client_find(dir, socket, error) < 0)
        return -1;

    json_t *answer = client_query(
        socket, json_pack("{s:s, s:s, s:b}", "op", "revoke", "node", name, "undo", undo), error);
    if (!answer)
        return -1;
    json_decref(answer);
    return 0;
}

static int run(int argc, char **argv)
{
    const char *dir = NULL;
    bool revoke = false, restore = false;
    struct error error;

    for (int option; (option = command_next_option(&command_key, argc, argv, "", options)) != -1;) {
        if (option == OPTION_DIR)
            dir = optarg;
        revoke |= option == OPTION_REVOKE;
        restore |= option == OPTION_RESTORE;
    }
    if (argc - optind != 1)
        return command_misused(&command_key, "name one node");
    if (revoke && restore)
        return command_misused(&command_key, "--revoke and --restore exclude each other");

    const char *name = argv[optind];
    if (key_check_node_name(name, &error) < 0 ||
        (revoke || restore ? revoke_key(dir, name, restore, &error)
                           : print_key(dir, name, &error)) < 0)
        return command_failed(&error);
    return EXIT_DONE;
}

const struct command command_key = {
    .name = "key",
    .topic = TOPIC_CLUSTER,
    .summary = "print the key with which a node joins, or revoke it",
    .help = "Usage: vagus key [--revoke | --restore] NAME\n"
            "On the head, prints the key that lets a machine join as the node NAME, and as no\n"
            "other. Keep it private.\n"
            "\n"
            "  --revoke      disconnect the node, and refuse its key from now on\n"
            "  --restore     undo that\n"
            "  --dir FOLDER  the head's state folder\n",
    .run = run,
};
