#include "control/state_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value ? value : NULL;
}

/* Homes are shared between machines, so the default has the host's name in it. */
static int default_folder(char path[PATH_MAX], struct error *error)
{
    const char *state_home = setting("XDG_STATE_HOME");
    const char *home = setting("HOME");
    struct utsname machine;

    uname(&machine);
    if (state_home && state_home[0] == '/')
        return file_path(path, error, "%s/vagus/%s", state_home, machine.nodename);
    if (home)
        return file_path(path, error, "%s/.local/state/vagus/%s", home, machine.nodename);
    return error_set(error, ENOENT, "HOME is not set; name a state folder with --dir");
}

int state_folder(const char *named, char path[PATH_MAX], struct error *error)
{
    if (!named)
        named = setting("VAGUS_DIR");
    return named ? file_path(path, error, "%s", named) : default_folder(path, error);
}

int state_find_socket(const char *named, const char *name, char path[PATH_MAX], struct error *error)
{
    char folder[PATH_MAX];

    if (!named)
        named = setting("VAGUS_DIR");
    if (named)
        return file_path(path, error, "%s/%s", named, name);
    if (default_folder(folder, NULL) == 0 && file_path(path, NULL, "%s/%s", folder, name) == 0 &&
        access(path, F_OK) == 0)
        return 0;
    if (file_path(path, NULL, "%s/%s", STATE_SYSTEM_FOLDER, name) == 0 && access(path, F_OK) == 0)
        return 0;
    return error_set(error, ENOENT,
                     "no cluster found; start one with `vagus up`, or name its folder with --dir");
}

int state_gateway(const char *folder, char path[PATH_MAX], struct error *error)
{
    struct utsname machine;

    uname(&machine);
    return file_path(path, error, "%s/control.%s.sock", folder, machine.nodename);
}
