#include "daemon/daemon.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/loop.h"
#include "base/service.h"
#include "daemon/agent.h"
#include "plugin/finder.h"

struct daemon {
    const struct options *options;
    struct event_base *base;
    struct config *config;
    struct model *model;
    struct agent *agent;
    kept_files kept;
    struct event *hangup;
    uint32_t started;
    struct error *error;
};

static void on_settled(void *context)
{
    const struct daemon *daemon = context;

    schedule_warn_of_unknown(agent_schedule(daemon->agent));
}

static struct cluster *prepare_cluster(struct model *model, const struct config *config)
{
    model_configure(model, &config->model);

    struct cluster *cluster = model_add_cluster(model, config->cluster);
    if (!cluster || cluster_describe(cluster, config->owner, config->latlong, config->url) < 0)
        return NULL;
    return cluster;
}

/* What was heard survives a reload, unless the reload renames the cluster. */
static void remove_other_clusters(struct cluster *kept)
{
    struct cursor cursor = {0};

    for (struct cluster *cluster; (cluster = model_step_cluster(kept->model, &cursor));) {
        if (cluster != kept)
            cluster_remove(cluster);
    }
}

static int start_agent(struct daemon *daemon, const struct config *config, struct error *error)
{
    struct agent_settings settings = {.base = daemon->base,
                                      .config = config,
                                      .cluster = prepare_cluster(daemon->model, config),
                                      .kept = &daemon->kept,
                                      .started = daemon->started,
                                      .settled = on_settled,
                                      .context = daemon};

    if (!settings.cluster)
        return error_system(error, "cannot use the settings of the cluster section");
    log_set_debug(config->debug);
    if (!(daemon->agent = agent_create(&settings, error)))
        return -1;
    remove_other_clusters(settings.cluster);
    return 0;
}

static void on_hangup(evutil_socket_t signal UNUSED, short what UNUSED, void *context)
{
    struct daemon *daemon = context;
    struct error error;
    struct config *config = options_load_config(daemon->options, &error);

    if (config) {
        agent_destroy(daemon->agent);
        daemon->agent = NULL;
        if (start_agent(daemon, config, &error) == 0) {
            config_destroy(daemon->config);
            daemon->config = config;
            log_info("reloaded the configuration");
            return;
        }
        config_destroy(config);
    }
    log_error("%s; the configuration stays as it was", error.text);
    if (!daemon->agent && start_agent(daemon, daemon->config, daemon->error) < 0)
        event_base_loopbreak(daemon->base);
}

static int serve(struct daemon *daemon, int parent, struct error *error)
{
    const struct config *config = daemon->config;

    if (config->user && geteuid() == 0)
        finder_keep_passages(config);
    if (!(daemon->base = loop_create(error)))
        return -1;
    daemon->model = model_create(&config->model);
    daemon->hangup = evsignal_new(daemon->base, SIGHUP, on_hangup, daemon);
    if (!daemon->model || !daemon->hangup || event_add(daemon->hangup, NULL) < 0)
        return error_no_memory(error);
    if (start_agent(daemon, config, error) < 0 ||
        (config->user && service_become(config->user, error) < 0))
        return -1;
    if (parent >= 0)
        service_announce(parent);
    return loop_run(daemon->base, error) == 0 && daemon->agent ? 0 : -1;
}

static int detach_and_serve(struct daemon *daemon, struct error *error)
{
    const char *pid_file = daemon->options->pid_file;
    int parent = -1;

    if (daemon->config->daemonize && (parent = service_detach(error)) < 0)
        return -1;
    if (pid_file && service_write_pid(pid_file, error) < 0)
        return -1;
    return serve(daemon, parent, error);
}

int daemon_run(const struct options *options, struct error *error)
{
    struct daemon daemon = {.options = options,
                            .config = options_load_config(options, error),
                            .started = (uint32_t)time(NULL),
                            .error = error};
    int status = daemon.config ? detach_and_serve(&daemon, error) : -1;

    agent_destroy(daemon.agent);
    kept_files_release(&daemon.kept);
    model_destroy(daemon.model);
    loop_free_event(daemon.hangup);
    loop_destroy(daemon.base);
    config_destroy(daemon.config);
    return status;
}
