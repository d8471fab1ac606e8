/* gmetad: gathers the metrics of clusters, keeps their history, and serves both. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/index.h"
#include "base/journal/journal.h"
#include "base/lease/follow.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/parse.h"
#include "base/service.h"
#include "daemon/adopt.h"
#include "daemon/daemon.h"
#include "graph/graph.h"
#include "web.h"

enum { HTTP_PORT = 8650, OPTION_CHECK = 256, OPTION_ADOPT };

static const char USAGE[] =
    "Usage: gmetad [OPTION...]\n"
    "Gathers the metrics of clusters, keeps their history in RRD files, and serves both.\n"
    "\n"
    "  -c, --conf FILE      the configuration (default " CONFIG_DEFAULT_PATH ")\n"
    "      --check          read it, say what gmetad would do, and exit\n"
    "  -f, --foreground     do not detach; log to standard error\n"
    "  -d, --debug LEVEL    1 is --foreground; 2 or more also logs details\n"
    "  -p, --pid-file FILE  write the process id there\n"
    "      --adopt          as root, first open the ports and give the RRDs to setuid_username\n"
    "  -V, --version\n"
    "  -h, --help\n";

struct options {
    const char *config_path;
    const char *pid_path;
    long long debug_level; /* -1 if it is not given */
    bool checks;
    bool stays;
    bool adopts;
};

/* Exits where there is nothing more to do. */
static struct options read_options(int argc, char **argv)
{
    static const struct option known[] = {{"conf", required_argument, NULL, 'c'},
                                          {"check", no_argument, NULL, OPTION_CHECK},
                                          {"foreground", no_argument, NULL, 'f'},
                                          {"debug", required_argument, NULL, 'd'},
                                          {"pid-file", required_argument, NULL, 'p'},
                                          {"version", no_argument, NULL, 'V'},
                                          {"adopt", no_argument, NULL, OPTION_ADOPT},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = {.config_path = CONFIG_DEFAULT_PATH, .debug_level = -1};
    struct error error;

    for (int option; (option = getopt_long(argc, argv, "c:d:fp:Vh", known, NULL)) != -1;) {
        switch (option) {
        case 'c':
            options.config_path = optarg;
            break;
        case 'p':
            options.pid_path = optarg;
            break;
        case 'f':
            options.stays = true;
            break;
        case OPTION_CHECK:
            options.checks = true;
            break;
        case OPTION_ADOPT:
            options.adopts = true;
            break;
        case 'd':
            if (parse_integer(optarg, 0, INT_MAX, &options.debug_level, &error) == 0)
                break;
            log_error("--debug: %s", error.text);
            exit(EXIT_FAILURE);
        case 'V':
        case 'h':
            fputs(option == 'h' ? USAGE : "gmetad " VAGUS_VERSION "\n", stdout);
            exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
        default:
            log_error("see `gmetad --help`");
            exit(EXIT_FAILURE);
        }
    }
    if (optind < argc) {
        log_error("\"%s\" is no option; name a configuration with -c", argv[optind]);
        exit(EXIT_FAILURE);
    }
    return options;
}

static struct web *start_web(struct event_base *base, const struct config *config,
                             const struct view *view, struct error *error)
{
    struct web_settings settings = {.prefix = config->http_prefix,
                                    .dispatcher_socket = config->dispatcher_socket,
                                    .show_commands = config->http_show_commands,
                                    .host_names = config->http_host_names.items,
                                    .host_name_count = config->http_host_names.count,
                                    .view_folders = config->http_views.items,
                                    .view_folder_count = config->http_views.count};
    struct endpoint endpoint;

    if (endpoint_parse(config->http_listen, HTTP_PORT, &endpoint, error) < 0 ||
        address_resolve(endpoint.host, endpoint.port, AF_UNSPEC, &settings.address, 1, error) < 0)
        return NULL;
    return web_create(base, &settings, view, error);
}

/* The daemon and its dashboard, while they run. */
struct server {
    struct event_base *base;
    const struct config *current, *of_web; /* both are held */
    struct daemon *daemon;
    struct view_archive archive;
    struct view view;
    struct web *web;
    struct error failure; /* that has ended the loop */
};

static int update_web(struct server *server, const struct config *config, struct error *error)
{
    const struct view fresh = daemon_view(server->daemon);

    /* The rest stays as it is, and the dashboard's threads may be reading it. */
    server->view.grid_name = fresh.grid_name;
    server->view.ask_slurm = fresh.ask_slurm;
    if (server->of_web && !config_difference(server->of_web, config, "@(http_*|dispatcher_socket)"))
        return 0;
    web_destroy(server->web);
    config_release(server->of_web);
    server->web = NULL;
    server->of_web = NULL;
    if (config->http_listen &&
        !(server->web = start_web(server->base, config, &server->view, error)))
        return -1;
    server->of_web = config_hold(config);
    return 0;
}

static int configure(struct server *server, const struct config *config, struct error *error)
{
    return daemon_configure(server->daemon, config, error) < 0 ? -1
                                                               : update_web(server, config, error);
}

static int change_settings(struct server *server, const struct config *fresh, struct error *error)
{
    if (configure(server, fresh, error) == 0 && daemon_take_rules(server->daemon, error) == 0) {
        daemon_retire(server->daemon, server->current);
        config_release(server->current);
        server->current = config_hold(fresh);
        return 0;
    }
    if (configure(server, server->current, &server->failure) < 0)
        event_base_loopbreak(server->base);
    else
        *server->failure.text = '\0';
    daemon_retire(server->daemon, fresh);
    return -1;
}

static int read_settings_again(struct server *server, struct error *error)
{
    struct config *fresh = config_read_again(server->current, error);
    int result = -1;

    if (fresh && daemon_check_change(server->current, fresh, error) == 0 &&
        adopt_route_paths(fresh, error) == 0)
        result = config_difference(server->current, fresh, "*")
                     ? change_settings(server, fresh, error)
                     : 0;
    config_release(fresh);
    return result;
}

static int reload(void *server, struct error *error)
{
    if (read_settings_again(server, error) == 0) {
        log_info("has read its settings again");
        return 0;
    }
    error_prefix(error, "keeping the old settings: ");
    log_warning("%s", error->text);
    return -1;
}

static void on_hang_up(evutil_socket_t signal UNUSED, short what UNUSED, void *server)
{
    reload(server, &(struct error){0});
}

static void tell_web(void *server)
{
    web_note_change(((struct server *)server)->web);
}

/* Does nothing a second time, since we are then no longer root. */
static int give_up_root(const struct config *config, struct error *error)
{
    return config->setuid ? service_become(config->setuid_username, error) : 0;
}

/* `parent` waits for the start to succeed, unless it is -1. */
static int serve(struct event_base *base, const struct config *config, int parent,
                 struct error *error)
{
    struct server server = {
        .base = base,
        .daemon = daemon_create(base, config, error),
        .archive = archive_index(config->rrd_rootdir, !config->case_sensitive_hostnames)};
    int result = -1;

    if (!server.daemon)
        return -1;
    server.current = config_hold(config);
    server.view = daemon_view(server.daemon);
    server.view.archive = config->write_rrds ? &server.archive : NULL;
    server.view.draw = graph_draw;

    struct event *hang_up = evsignal_new(base, SIGHUP, on_hang_up, &server);
    if (!hang_up || event_add(hang_up, NULL) < 0) {
        error_system(error, "cannot take SIGHUP");
    } else if (update_web(&server, config, error) == 0 && give_up_root(config, error) == 0) {
        daemon_set_owner(server.daemon, &(struct daemon_owner){tell_web, reload, &server});
        if (parent >= 0)
            service_announce(parent);
        result = loop_run(base, error);
        daemon_set_owner(server.daemon, &(struct daemon_owner){0});
    }
    if (*server.failure.text)
        result =
            error_set(error, EIO, "cannot go back to the old settings: %s", server.failure.text);
    loop_free_event(hang_up);
    web_destroy(server.web);
    daemon_destroy(server.daemon);
    config_release(server.of_web);
    config_release(server.current);
    return result;
}

static void say_standing_by(void *parent)
{
    log_info("standing by until this machine's dispatcher serves");
    if (*(int *)parent >= 0)
        service_announce(*(int *)parent);
    *(int *)parent = -1;
    loop_notify_ready();
}

/* With a standby, the two heads share their RRDs, so gmetad runs only on the one whose dispatcher
 * serves. */
static int await_turn(const struct config *config, int *parent, struct error *error)
{
    int takes_turns = config->follow_dispatcher
                          ? lease_follow(config->follow_dispatcher, say_standing_by, parent, error)
                          : 0;

    if (takes_turns <= 0)
        return takes_turns;
    if (config->stream_socket)
        unlink(config->stream_socket);
    return config->write_rrds ? journal_seal(config->journal_dir, error) : 0;
}

static int run(const struct options *options, struct config *config, struct error *error)
{
    long long debug_level = options->debug_level >= 0 ? options->debug_level : config->debug_level;
    bool adopts = options->adopts && config->setuid && geteuid() == 0;
    int parent = -1;

    log_set_debug(debug_level > 1);
    signal(SIGHUP, SIG_IGN); /* until it serves */
    if ((!options->stays && debug_level == 0 && (parent = service_detach(error)) < 0) ||
        (options->pid_path && service_write_pid(options->pid_path, error) < 0))
        return -1;
    /* As in Ganglia, the web server's user can read the RRDs whatever mask we inherit. */
    umask(config->umask | S_IWGRP | S_IWOTH);
    if ((adopts ? adopt_folders(config, error) : give_up_root(config, error)) < 0 ||
        await_turn(config, &parent, error) < 0)
        return -1;

    struct event_base *base = loop_create(error);
    if (!base)
        return -1;

    int result = serve(base, config, parent, error);
    loop_destroy(base);
    return result;
}

/* The folder must be open to writing, or else the nearest one above it that exists. */
static int check_folder(const char *directive, const char *folder, struct error *error)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s", folder);
    while (access(path, F_OK) < 0 && errno == ENOENT && strrchr(path, '/') > path)
        *strrchr(path, '/') = '\0';
    if (access(path, F_OK) < 0 && errno == ENOENT)
        strcpy(path, "/");
    if (access(path, W_OK | X_OK) == 0)
        return 0;
    return error_system(error, "%s %s: gmetad's user cannot write in %s", directive, folder, path);
}

/* Only root can check as gmetad's user. Anyone else may be checking a file that is meant for
 * another user. */
static int check(const struct options *options, const struct config *config, struct error *error)
{
    config_explain(config, stdout);
    if (fflush(stdout) != 0)
        return error_system(error, "cannot write the output");
    if (!config->write_rrds || options->adopts || (config->setuid && geteuid() != 0))
        return 0;
    if (give_up_root(config, error) < 0) {
        log_warning("its folders are not checked: %s", error->text);
        return 0;
    }
    if (check_folder("rrd_rootdir", config->rrd_rootdir, error) < 0)
        return -1;
    return check_folder("journal_dir", config->journal_dir, error);
}

int main(int argc, char **argv)
{
    struct error error;
    int result = -1;

    log_open("gmetad");

    struct options options = read_options(argc, argv);
    struct config *config = config_read(options.config_path, &error);
    if (config)
        result = options.checks ? check(&options, config, &error) : run(&options, config, &error);
    if (result < 0)
        log_error("%s", error.text);
    config_release(config);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
