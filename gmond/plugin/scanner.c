#include "plugin/scanner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/log.h"
#include "base/loop.h"
#include "plugin/finder.h"
#include "plugin/launch.h"
#include "plugin/plugin.h"

struct member {
    struct plugin *plugin; /* or NULL */
    ino_t inode;
    struct timespec changed;
    bool is_in_folder;
    bool found; /* by this scan */
    struct member *next;
    const char *name; /* follows the path */
    char path[];
};

struct scanner {
    const struct plugin_context *context;
    struct prober *prober;
    struct event *timer;
    size_t unanswered;
    struct pack files; /* of plugin_dir, when it last answered */
    struct member *members;
    size_t member_count;
    struct complaint trouble, hung;
};

struct file_probe {
    struct probe probe;
    struct stat file; /* left zeroed on failure */
    char path[];
};

struct folder_probe {
    struct probe probe;
    struct pack files;
    int status;
    struct error error;
    char path[];
};

static void submit(struct scanner *scanner, struct probe *probe, const char *path)
{
    size_t length = strlen(path);

    /* Long paths differ at their ends. */
    snprintf(probe->key, PROBE_KEY_SIZE, "%s",
             path + (length < PROBE_KEY_SIZE ? 0 : length + 1 - PROBE_KEY_SIZE));
    probe->context = scanner;
    prober_submit(scanner->prober, probe);
    scanner->unanswered++;
}

/* ---- Each plugin's file ---- */

/* Text is read anew at each run, so it matters only that it has appeared. */
static bool needs_restart(const struct member *member, const struct stat *file)
{
    bool changed = member->inode != file->st_ino ||
                   member->changed.tv_sec != file->st_ctim.tv_sec ||
                   member->changed.tv_nsec != file->st_ctim.tv_nsec;

    return changed && (member->inode == 0 || !launch_reads_text(member->path, file));
}

static void stop(struct member *member)
{
    plugin_destroy(member->plugin);
    member->plugin = NULL;
}

static void restart(struct scanner *scanner, struct member *member, const struct stat *file)
{
    struct extension settings = finder_settings(scanner->context->config, member->name, false);
    struct error error;

    stop(member);
    member->inode = file->st_ino;
    member->changed = file->st_ctim;
    member->plugin = plugin_create(scanner->context, &settings, member->path,
                                   launch_reads_text(member->path, file), &error);
    if (!member->plugin)
        log_complain(&scanner->trouble, "plugin %s: %s", member->name, error.text);
}

static void stat_file(struct probe *probe)
{
    struct file_probe *asked = (struct file_probe *)probe;

    stat(asked->path, &asked->file);
}

/* One whose file does not answer is started too, so that its health shows the fault. */
static void on_file_answered(struct probe *probe, bool answered)
{
    const struct file_probe *asked = (struct file_probe *)probe;
    struct scanner *scanner = probe->context;

    scanner->unanswered--;
    if (!answered)
        log_complain(&scanner->hung, "the plugin %s does not answer", asked->path);
    for (struct member *member = scanner->members; member; member = member->next) {
        if (strcmp(member->path, asked->path) != 0)
            continue;
        if (answered && member->is_in_folder && !S_ISREG(asked->file.st_mode))
            stop(member);
        else if (!member->plugin || (answered && needs_restart(member, &asked->file)))
            restart(scanner, member, answered ? &asked->file : &(struct stat){0});
    }
}

static void probe_file(struct scanner *scanner, const char *path)
{
    struct file_probe *asked = calloc(1, sizeof *asked + strlen(path) + 1);

    if (!asked)
        return;
    asked->probe = (struct probe){stat_file, on_file_answered};
    stpcpy(asked->path, path);
    submit(scanner, &asked->probe, path);
}

/* ---- Which plugins there are ---- */

static void note_plugin(void *context, const struct extension *settings, const char *path)
{
    struct scanner *scanner = context;
    const char *name = settings->name;
    struct member *member;

    LL_FOREACH (scanner->members, member) {
        if (strcmp(member->name, name) == 0 && strcmp(member->path, path) == 0) {
            member->found = true;
            return;
        }
    }
    if (scanner->member_count == CONFIG_MOST_PLUGINS) {
        log_complain(&scanner->trouble, "plugin %s is left out: there are over %d", name,
                     CONFIG_MOST_PLUGINS);
        return;
    }
    if (!(member = calloc(1, sizeof *member + strlen(path) + strlen(name) + 2)))
        return;
    member->name = memcpy(stpcpy(member->path, path) + 1, name, strlen(name));
    member->is_in_folder =
        !settings->path && string_list_has(string_list_of(&scanner->files), path);
    member->found = true;
    LL_PREPEND(scanner->members, member);
    scanner->member_count++;
    probe_file(scanner, path);
}

static void stop_those_not_found(struct scanner *scanner)
{
    for (struct member **link = &scanner->members, *member; (member = *link);) {
        if (member->found) {
            member->found = false;
            link = &member->next;
            continue;
        }
        *link = member->next;
        scanner->member_count--;
        stop(member);
        free(member);
    }
}

static void update_members(struct scanner *scanner)
{
    find_plugins(scanner->context->config, string_list_of(&scanner->files), note_plugin, scanner);
    stop_those_not_found(scanner);
}

static void list_folder(struct probe *probe)
{
    struct folder_probe *asked = (struct folder_probe *)probe;

    asked->status = finder_list_folder(asked->path, lstat, &asked->files, &asked->error);
}

static void release_listing(struct probe *probe)
{
    pack_release(&((struct folder_probe *)probe)->files);
}

static void on_folder_answered(struct probe *probe, bool answered)
{
    struct folder_probe *asked = (struct folder_probe *)probe;
    struct scanner *scanner = probe->context;

    scanner->unanswered--;
    if (answered && asked->status == 0 && scanner->members &&
        string_list_equal(string_list_of(&asked->files), string_list_of(&scanner->files)))
        return;
    if (answered) {
        pack_release(&scanner->files);
        scanner->files = asked->files;
        asked->files = (struct pack){0};
        if (asked->status < 0)
            log_complain(&scanner->trouble, "%s", asked->error.text);
    } else {
        log_complain(&scanner->hung, "plugin_dir %s does not answer", asked->path);
    }
    update_members(scanner);
}

static void probe_folder(struct scanner *scanner, const char *path)
{
    struct folder_probe *asked = calloc(1, sizeof *asked + strlen(path) + 1);

    if (!asked)
        return;
    asked->probe = (struct probe){list_folder, on_folder_answered, .release = release_listing};
    stpcpy(asked->path, path);
    submit(scanner, &asked->probe, path);
}

static void on_scan(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct scanner *scanner = context;
    char folder[PATH_MAX];

    if (scanner->unanswered > 0)
        return;
    for (const struct member *member = scanner->members; member; member = member->next)
        probe_file(scanner, member->path);
    if (finder_folder(scanner->context->config, folder))
        probe_folder(scanner, folder);
    else
        update_members(scanner);
}

struct scanner *scanner_create(const struct plugin_context *context, struct prober *prober)
{
    struct scanner *scanner = malloc(sizeof *scanner);

    if (!scanner)
        return NULL;
    *scanner = (struct scanner){context, prober};
    scanner->timer =
        loop_every(context->base, context->config->plugin_scan_every, on_scan, scanner);
    if (!scanner->timer) {
        free(scanner);
        return NULL;
    }
    on_scan(-1, 0, scanner);
    return scanner;
}

void scanner_destroy(struct scanner *scanner)
{
    if (!scanner)
        return;
    stop_those_not_found(scanner);
    loop_free_event(scanner->timer);
    pack_release(&scanner->files);
    free(scanner);
}
