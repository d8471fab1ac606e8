#include "saved/saved.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"
#include "base/parse.h"

enum { LARGEST_FILE = 1 << 20, MOST_VIEWS = 1000 };

/* Messages name the file without its folder, since any viewer reads them. */
static json_t *read_json(const char *folder, const char *file, struct error *error)
{
    char path[PATH_MAX];
    struct pack content = {0};
    struct stat status;
    json_error_t why;
    json_t *object = NULL;

    if (file_path(path, NULL, "%s/%s", folder, file) < 0 || stat(path, &status) < 0 ||
        (S_ISREG(status.st_mode) && file_read(path, LARGEST_FILE, &content, NULL) < 0)) {
        error_set(error, errno == ENOENT || errno == ENAMETOOLONG ? ENOENT : EINVAL,
                  "cannot read %.255s: %s", file,
                  errno == EFBIG ? "it is over 1 MiB" : strerror(errno));
    } else {
        const char *text = content.data ? (const char *)content.data : "";

        object = json_loads(text + parse_mark_size(text), 0, &why);
        if (!object)
            error_set(error, EINVAL, "%s:%d: %s", file, why.line, why.text);
    }
    pack_release(&content);
    return object;
}

/* As ganglia-web's links spell it: a/b as the parent of c gives a--b--c. */
static json_t *full_name(const json_t *view)
{
    const char *parent = json_get_text(view, "parent");
    struct pack name = {0};

    for (const char *c = parent; *c; c++)
        pack_raw(&name, *c == '/' ? "--" : c, *c == '/' ? 2 : 1);
    pack_format(&name, "%s%s", *parent ? "--" : "", json_get_text(view, "view_name"));

    json_t *text = name.failed ? NULL : json_of_text((const char *)name.data);
    pack_release(&name);
    return text;
}

static int add_view(json_t **views, const char *folder, const char *file, struct error *error)
{
    if (json_array_size(*views) == MOST_VIEWS)
        return error_set(error, E2BIG,
                         "%s and those after it are left out: there are over %d views", file,
                         MOST_VIEWS);

    json_t *view = read_json(folder, file, error);
    if (!view)
        return -1;
    if (!*json_get_text(view, "view_name")) {
        json_decref(view);
        return error_set(error, EINVAL, "%s has no \"view_name\"", file);
    }

    json_t *name = full_name(view);
    json_append(views,
                json_pack("{so so so}", "name", name, "file", json_of_text(file), "content", view));
    return 0;
}

static int is_view(const struct dirent *entry)
{
    return fnmatch("view_*.json", entry->d_name, 0) == 0;
}

json_t *saved_views(struct string_list folders)
{
    json_t *views = json_array(), *problems = json_array();
    struct error error;
    bool is_full = false;

    STRING_LIST_EACH (folder, folders) {
        struct dirent **entries = NULL;
        const int count = scandir(folder, &entries, is_view, versionsort);

        if (count < 0) {
            error_system(&error, "cannot list a folder of http_views");
            json_append(&problems, json_of_text(error.text));
        }
        for (int i = 0; i < count; i++) {
            if (!is_full && add_view(&views, folder, entries[i]->d_name, &error) < 0) {
                is_full = errno == E2BIG;
                json_append(&problems, json_of_text(error.text));
            }
            free(entries[i]);
        }
        free(entries);
    }
    return json_pack("{so so}", "views", views, "problems", problems);
}

json_t *saved_view_named(const json_t *views, const char *name)
{
    const json_t *all = json_object_get(views, "views");
    json_t *found = NULL;

    for (size_t i = 0; i < json_array_size(all); i++) {
        json_t *content = json_object_get(json_array_get(all, i), "content");

        if (strcmp(json_get_text(json_array_get(all, i), "name"), name) == 0)
            return content;
        if (!found && strcmp(json_get_text(content, "view_name"), name) == 0)
            found = content;
    }
    return found;
}

static bool has_id(const json_t *item, const char *id)
{
    double number;

    return strcmp(json_get_text(item, "item_id"), id) == 0 ||
           (parse_real(id, &number, NULL) == 0 && json_get_number(item, "item_id") == number);
}

json_t *saved_item(struct string_list folders, const char *view, const char *id,
                   struct error *error)
{
    json_t *views = saved_views(folders), *found = NULL;
    const json_t *items = json_object_get(saved_view_named(views, view), "items");

    for (size_t i = 0; !found && i < json_array_size(items); i++)
        if (has_id(json_array_get(items, i), id))
            found = json_incref(json_array_get(items, i));
    json_decref(views);
    if (!found)
        error_set(error, ENOENT, "no view called \"%.200s\" has an item \"%.200s\"", view, id);
    return found;
}

json_t *saved_report(struct string_list folders, const char *name, struct error *error)
{
    char file[PATH_MAX];

    if (fnmatch("*_report", name, FNM_PATHNAME) != 0 ||
        file_path(file, NULL, "%s.json", name) < 0) {
        error_set(error, EINVAL, "\"%.200s\" is not one of: cpu load memory network NAME_report",
                  name);
        return NULL;
    }
    STRING_LIST_EACH (folder, folders) {
        json_t *report = read_json(folder, file, error);

        if (report || errno != ENOENT)
            return report;
    }
    error_set(error, ENOENT, "no folder of http_views has %.255s", file);
    return NULL;
}

json_t *saved_events(struct string_list folders, json_t *problems)
{
    json_t *events = json_array(), *event;
    struct error error;
    const char *key;

    STRING_LIST_EACH (folder, folders) {
        json_t *content = read_json(folder, "events.json", &error);

        if (!content && errno != ENOENT)
            json_array_append_new(problems, json_of_text(error.text));
        /* PHP writes an object where a list has lost an item, or has none. */
        json_array_extend(events, content);
        json_object_foreach (content, key, event)
            json_array_append(events, event);
        json_decref(content);
    }
    return events;
}

double saved_number(const json_t *object, const char *key, double otherwise)
{
    const json_t *value = json_object_get(object, key);
    double number;

    if (json_is_number(value) || json_is_boolean(value))
        return json_number_value(value) + json_is_true(value);
    return parse_real(json_get_text(object, key), &number, NULL) == 0 ? number : otherwise;
}
