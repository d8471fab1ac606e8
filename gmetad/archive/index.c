#include "archive/index.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/names.h"
#include "base/file.h"
#include "base/string_list.h"
#include "base/text.h"

struct listing {
    bool of_files;
    struct pack *names;
    struct error *error;
};

static void decode(char *name)
{
    char *out = name;

    for (const char *in = name; *in; out++) {
        const bool is_code = *in == '%' && in[1] && in[2];

        *out = is_code ? (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16) : *in;
        in += is_code ? 3 : 1;
    }
    *out = '\0';
}

static bool cut_suffix(char *name, const char *suffix)
{
    const size_t length = strlen(name), cut = strlen(suffix);

    if (length <= cut || strcmp(name + length - cut, suffix) != 0)
        return false;
    name[length - cut] = '\0';
    return true;
}

static bool is_ours(const char *entry)
{
    return strcmp(entry, ".") == 0 || strcmp(entry, "..") == 0 ||
           strcmp(entry, NAMES_SUMMARY_FOLDER) == 0 || starts_with(entry, NAMES_OWN_PREFIX);
}

/* `escaped` is NULL, or the pieces of an encoded name that the folders above have spelled. */
// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds it
static int list_folder(const struct listing *listing, const char *path, const char *escaped)
{
    DIR *folder = opendir(path);
    const struct dirent *entry;
    char name[PATH_MAX], below[PATH_MAX];
    int result = 0;

    if (!folder)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES
                   ? 0
                   : error_system(listing->error, "cannot list %s", path);
    while (result == 0 && (entry = readdir(folder))) {
        if (is_ours(entry->d_name) ||
            file_path(name, NULL, "%s%s", escaped ? escaped : "", entry->d_name) < 0)
            continue;
        if (escaped ? cut_suffix(name, "%") : strcmp(name, NAMES_ESCAPED_FOLDER) == 0) {
            if (file_path(below, NULL, "%s/%s", path, entry->d_name) == 0)
                result = list_folder(listing, below, escaped ? name : "");
        } else if (listing->of_files ? cut_suffix(name, NAMES_FILE_SUFFIX)
                                     : entry->d_type != DT_REG) {
            if (escaped)
                decode(name);
            if (*name)
                string_list_add(listing->names, name);
        }
    }
    closedir(folder);
    return result;
}

static int locate(const struct view_archive *archive, struct view_place place, const char *metric,
                  char path[PATH_MAX])
{
    const struct series_name name = {place.cluster, place.host, metric};
    char relative[PATH_MAX];

    if (names_path(&name, archive->lower_case_hosts, relative) < 0)
        return -1;
    return file_path(path, NULL, "%s/%s", archive->root, relative);
}

static int list(const struct view_archive *archive, struct view_place place, struct pack *names,
                struct error *error)
{
    const struct listing listing = {place.host != NULL, names, error};
    char path[PATH_MAX];

    if (locate(archive, place, NULL, path) < 0)
        return 0;
    /* Hosts and clusters are beside the folder of their summary. */
    if (!place.host)
        cut_suffix(path, NAMES_SUMMARY_FOLDER "/");
    if (list_folder(&listing, path, NULL) < 0)
        return -1;
    return names->failed ? error_no_memory(error) : 0;
}

/* It does not open the file, since closing it would drop the writer's lock. */
static int64_t written(const struct view_archive *archive, struct view_place place,
                       const char *metric)
{
    char path[PATH_MAX];
    struct stat status;

    return locate(archive, place, metric, path) == 0 && stat(path, &status) == 0 ? status.st_mtime
                                                                                 : -1;
}

struct view_archive archive_index(const char *root, bool lower_case_hosts)
{
    struct view_archive archive = {
        .lower_case_hosts = lower_case_hosts, .list = list, .written = written};

    snprintf(archive.root, sizeof archive.root, "%s", root);
    return archive;
}
