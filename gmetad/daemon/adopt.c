#include "daemon/adopt.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/passage.h"

/* A cluster, a host and their __Escaped__ folders, in a few levels of a site's own. */
enum { DEEPEST = 8 };

struct owner {
    uid_t user;
    gid_t group;
    int failure; /* the last errno */
};

/* Of a folder, at any depth. */
struct contents {
    bool ours;
    bool others;
};

static void give(struct owner *owner, int descriptor, const struct stat *status)
{
    if (status->st_uid != owner->user &&
        fchownat(descriptor, "", owner->user, owner->group, AT_EMPTY_PATH) < 0)
        owner->failure = errno;
}

static struct contents give_folder(struct owner *owner, int descriptor, unsigned depth);

/* A link is followed only in a folder that root owns. In any other folder, somebody could use one
 * to lead this walk anywhere. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST
static struct contents give_entry(struct owner *owner, int folder, const char *name,
                                  bool trusts_links, unsigned depth)
{
    int entry = openat(folder, name, O_PATH | O_CLOEXEC | (trusts_links ? 0 : O_NOFOLLOW));
    struct contents found = {.others = true};
    struct stat status;

    if (entry < 0 || fstat(entry, &status) < 0) {
        owner->failure = errno == ENOENT ? owner->failure : errno;
    } else if (S_ISDIR(status.st_mode) && depth < DEEPEST) {
        found = give_folder(owner, entry, depth + 1);
    } else if (S_ISREG(status.st_mode) && (trusts_links || status.st_nlink == 1) &&
               fnmatch("@(*.rrd|*.journal|.vagus-draft*)", name, FNM_EXTMATCH) == 0) {
        found = (struct contents){.ours = true};
        give(owner, entry, &status);
    }
    file_close(entry);
    return found;
}

/* Files that are not gmetad's keep their owner, and so does a folder that holds only such files. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST
static struct contents give_folder(struct owner *owner, int descriptor, unsigned depth)
{
    int readable = openat(descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct contents all = {0};
    struct stat status;
    DIR *entries = readable >= 0 && fstat(readable, &status) == 0 ? fdopendir(readable) : NULL;

    if (!entries) {
        owner->failure = errno;
        file_close(readable);
        return all;
    }

    bool trusts_links = status.st_uid == 0 && !(status.st_mode & (S_IWGRP | S_IWOTH));
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;

        struct contents found = give_entry(owner, readable, entry->d_name, trusts_links, depth);
        all.ours |= found.ours;
        all.others |= found.others;
    }
    if (depth == 0 || all.ours || !all.others)
        give(owner, readable, &status);
    closedir(entries);
    return all;
}

/* The top folder may be a link, unless gmetad's user could have made that link. */
static int open_top(const struct passwd *account, const char *folder, mode_t mode)
{
    struct stat status;

    if (folder_create(folder, mode, NULL) < 0 || lstat(folder, &status) < 0)
        return -1;

    bool trusts_link = S_ISLNK(status.st_mode) && status.st_uid != account->pw_uid;
    return open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC | (trusts_link ? 0 : O_NOFOLLOW));
}

static void adopt(const struct passwd *account, const char *folder, mode_t mode)
{
    struct owner owner = {.user = account->pw_uid, .group = account->pw_gid};
    int descriptor = open_top(account, folder, mode);

    if (descriptor < 0)
        owner.failure = errno;
    else
        give_folder(&owner, descriptor, 0);
    file_close(descriptor);
    /* As with any disk that cannot be written, the live views can go on. */
    if (owner.failure)
        log_warning("cannot give all of %s to %s: %s", folder, account->pw_name,
                    strerror(owner.failure));
    passage_keep(folder);
}

static int route(struct config *config, const char **field, struct error *error)
{
    char path[PATH_MAX];

    if (!*field)
        return 0;
    if (file_path(path, error, "%s", *field) < 0)
        return -1;
    passage_route(path);
    if (strcmp(path, *field) == 0)
        return 0;
    if (config->generation == 0 && field != &config->path)
        log_info("%s is below a closed folder, and goes by the name %s", *field, path);
    return (*field = config_print(config, error, "%s", path)) ? 0 : -1;
}

int adopt_route_paths(struct config *config, struct error *error)
{
    if (config->write_rrds && (route(config, &config->rrd_rootdir, error) < 0 ||
                               route(config, &config->journal_dir, error) < 0))
        return -1;
    return route(config, &config->path, error) < 0
               ? -1
               : route(config, &config->dispatcher_socket, error);
}

int adopt_folders(struct config *config, struct error *error)
{
    const struct passwd *account = getpwnam(config->setuid_username);
    char installation[PATH_MAX];

    if (!account)
        return error_set(error, ENOENT, "there is no user \"%s\" to run as",
                         config->setuid_username);
    if (folder_of_installation(installation, error) < 0)
        return -1;
    passage_keep(installation);
    if (config->dispatcher_socket)
        passage_keep_parent(config->dispatcher_socket);
    if (config->write_rrds) {
        adopt(account, config->rrd_rootdir, 0755 & ~config->umask);
        adopt(account, config->journal_dir, 0700);
    }
    passage_keep_parent(config->path);
    return adopt_route_paths(config, error);
}
