#include "cluster/setup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"

enum { SETUP_VERSION = 1 };

static int path_of(const char *folder, bool is_standby, char path[PATH_MAX], struct error *error)
{
    char name[NAME_MAX];

    return file_path(path, error, "%s/%s", folder,
                     head_own_file(is_standby, "setup", ".json", name));
}

static int save(const char *folder, bool is_standby, json_t *setup, struct error *error)
{
    char path[PATH_MAX];
    char *text = json_dumps(setup, JSON_INDENT(2));

    if (!is_standby && path_of(folder, true, path, NULL) == 0)
        unlink(path);

    int result = text ? path_of(folder, is_standby, path, error) : error_no_memory(error);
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
    return save(head->folder, head->is_standby,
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
    return save(node->folder, false,
                json_pack("{s:i, s:o, s:o, s:s}", "version", SETUP_VERSION, "head",
                          json_of_text(node->head), "key", json_of_text(key_path), "name",
                          node->name),
                error);
}

json_t *setup_load(const char *folder)
{
    char path[PATH_MAX];
    json_t *setup = path_of(folder, true, path, NULL) < 0 ? NULL : json_load_file(path, 0, NULL);

    return setup || path_of(folder, false, path, NULL) < 0 ? setup : json_load_file(path, 0, NULL);
}
