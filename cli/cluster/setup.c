#include "cluster/setup.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"

#define SETUP_FILE "setup.json"

enum { SETUP_VERSION = 1 };

static int save(const char *folder, json_t *setup, struct error *error)
{
    char path[PATH_MAX];
    char *text = json_dumps(setup, JSON_INDENT(2));
    int result = text ? file_path(path, error, "%s/" SETUP_FILE, folder) : error_no_memory(error);

    if (text && result == 0)
        result = file_replace(path, text, strlen(text), 0644, error);
    free(text);
    json_decref(setup);
    return result;
}

static json_t *json_of_address(const struct address *address)
{
    char text[ADDRESS_TEXT_SIZE];

    return json_string(address_text(address, text));
}

int setup_save_head(const struct head *head, struct error *error)
{
    return save(head->folder,
                json_pack("{s:i, s:o, s:o, s:o, s:o}", "version", SETUP_VERSION, "dispatcher",
                          json_of_address(&head->dispatcher), "dashboard",
                          json_of_address(&head->http), "channel",
                          json_of_address(&head->channel.address), "interface",
                          json_of_text(head->channel.interface)),
                error);
}

int setup_save_node(const struct node *node, struct error *error)
{
    char key_path[PATH_MAX];

    if (!realpath(node->key_path, key_path))
        return error_system(error, "cannot find the key %s", node->key_path);
    return save(node->folder,
                json_pack("{s:i, s:o, s:o, s:s}", "version", SETUP_VERSION, "head",
                          json_of_text(node->head), "key", json_of_text(key_path), "name",
                          node->name),
                error);
}

json_t *setup_load(const char *folder)
{
    char path[PATH_MAX];

    return file_path(path, NULL, "%s/" SETUP_FILE, folder) < 0 ? NULL
                                                               : json_load_file(path, 0, NULL);
}
