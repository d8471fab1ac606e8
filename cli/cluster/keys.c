#include "cluster/keys.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cluster/channel.h"
#include "control/state_folder.h"

int keys_load_cluster(const char *named, char folder[PATH_MAX], struct key *key,
                      struct error *error)
{
    char path[PATH_MAX], socket[PATH_MAX];

    /* The packages' socket in /run/vagus is a link into their folder. */
    bool runs =
        state_find_socket(named, STATE_CONTROL_SOCKET, path, NULL) == 0 && realpath(path, socket);
    if ((runs ? file_path(folder, error, "%s", dirname(socket))
              : state_folder(named, folder, error)) < 0 ||
        file_path(path, error, "%s/" STATE_CLUSTER_KEY, folder) < 0)
        return -1;
    if (key_load(path, key, error) == 0)
        return 0;
    if (errno == ENOENT)
        error_set(error, ENOENT,
                  "there is no %s; run this on the head after `vagus up`, or name the head's "
                  "folder with --dir",
                  path);
    return -1;
}

int keys_read_listener(const char *folder, struct address *address, struct error *error)
{
    struct pack line = {0};
    char path[PATH_MAX];
    int status = file_path(path, error, "%s/dispatcher.address", folder) < 0
                     ? -1
                     : file_read(path, PATH_MAX, &line, error);

    if (status == 0) {
        line.data[strcspn((char *)line.data, "\n")] = '\0';
        status = channel_parse_address((char *)line.data, address, error);
    }
    pack_release(&line);
    return status;
}

int keys_find_listener(const char *folder, struct address *address, struct error *error)
{
    if (keys_read_listener(folder, address, error) < 0)
        return -1;
    if (address_is_loopback(address))
        return error_set(
            error, ENETUNREACH,
            "the head listens on loopback only; start it with `vagus up --listen ADDRESS`");
    return 0;
}
