#include "alerts/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/offload.h"
#include "base/pidfd.h"

enum { LANES = 4, MOST_WAITING_A_LANE = 32768, LONGEST_RUN_SECONDS = 60 };

struct commands {
    struct offload *lanes[LANES];
    int stopping; /* turns readable at the end */
    struct complaint failures;
    struct complaint overflow;
};

struct run {
    struct commands *commands;
    const char *command;
    const char *alert_name;
    struct pack variables; /* NAME=value, each with its NUL */
    size_t variable_count;
    struct error failure; /* empty after success */
};

static void add_variable(struct run *run, const char *name, const char *value)
{
    pack_raw(&run->variables, name, strlen(name));
    pack_u8(&run->variables, '=');
    pack_raw(&run->variables, value, strlen(value) + 1);
    run->variable_count++;
}

/* Ours come last, and so count for the shell. */
static char **environment_of(const struct run *run)
{
    char *variable = (char *)run->variables.data;
    size_t count = 0;

    while (environ[count])
        count++;

    char **all = calloc(count + run->variable_count + 1, sizeof *all);
    if (!all)
        return NULL;
    memcpy(all, environ, count * sizeof *all);
    for (size_t i = 0; i < run->variable_count; i++, variable += strlen(variable) + 1)
        all[count + i] = variable;
    return all;
}

/* Returns 0 or an errno. */
static int spawn(const struct run *run, pid_t *child)
{
    const char *words[] = {"sh", "-c", run->command, NULL};
    char **environment = environment_of(run);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    if (!environment)
        return ENOMEM;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* librrd's descriptors would otherwise stay open in it. */
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    int code = posix_spawn(child, "/bin/sh", &actions, &attributes, (char **)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(environment);
    return code;
}

static void execute(void *context)
{
    struct run *run = context;
    pid_t child;
    int status;
    int code = spawn(run, &child);

    if (code != 0) {
        error_set(&run->failure, code, "cannot be started: %s", strerror(code));
        return;
    }

    struct pollfd ends[] = {{pidfd_of(child), POLLIN, 0}, {run->commands->stopping, POLLIN, 0}};
    bool is_late = ends[0].fd >= 0 && poll(ends, 2, LONGEST_RUN_SECONDS * 1000) == 0;
    file_close(ends[0].fd);
    if (is_late)
        kill(-child, SIGKILL);
    if (ends[1].revents || waitpid(child, &status, 0) < 0 || status == 0)
        return;
    if (is_late)
        error_set(&run->failure, ETIME, "was killed after %d s", LONGEST_RUN_SECONDS);
    else if (WIFEXITED(status))
        error_set(&run->failure, ECHILD, "exited with status %d", WEXITSTATUS(status));
    else
        error_set(&run->failure, ECHILD, "was ended by signal %d", WTERMSIG(status));
}

static void on_executed(void *context, bool ran UNUSED)
{
    struct run *run = context;

    if (*run->failure.text)
        log_complain(&run->commands->failures, "the command of alert \"%s\" %s", run->alert_name,
                     run->failure.text);
    pack_release(&run->variables);
    free(run);
}

void commands_run(struct commands *commands, const char *command, const struct view_alert *alert,
                  const char *state)
{
    struct offload *lane = commands->lanes[hash_bytes(alert->host, strlen(alert->host)) % LANES];
    struct run *run = offload_pending(lane) < MOST_WAITING_A_LANE ? malloc(sizeof *run) : NULL;
    char value[32] = "";

    if (run) {
        if (isfinite(alert->value))
            snprintf(value, sizeof value, "%.15g", alert->value);
        *run = (struct run){.commands = commands, .command = command, .alert_name = alert->name};
        add_variable(run, "VAGUS_ALERT", alert->name);
        add_variable(run, "VAGUS_STATE", state);
        add_variable(run, "VAGUS_CONDITION", alert->condition);
        add_variable(run, "VAGUS_CLUSTER", alert->cluster);
        add_variable(run, "VAGUS_HOST", alert->host);
        add_variable(run, "VAGUS_METRIC", alert->metric ? alert->metric : "");
        add_variable(run, "VAGUS_VALUE", value);
        if (!run->variables.failed && offload_submit(lane, execute, on_executed, run) == 0)
            return;
        on_executed(run, false);
    }
    log_complain(&commands->overflow, "too many commands wait; left out one of alert \"%s\"",
                 alert->name);
}

struct commands *commands_create(struct event_base *base)
{
    struct commands *commands = calloc(1, sizeof *commands);

    if (!commands)
        return NULL;

    bool is_whole = (commands->stopping = eventfd(0, EFD_CLOEXEC)) >= 0;
    for (size_t i = 0; i < LANES && is_whole; i++)
        is_whole = (commands->lanes[i] = offload_create(base, 1)) != NULL;
    if (is_whole)
        return commands;
    commands_destroy(commands);
    return NULL;
}

void commands_destroy(struct commands *commands)
{
    if (!commands)
        return;
    eventfd_write(commands->stopping, 1);
    for (size_t i = 0; i < LANES; i++)
        offload_destroy(commands->lanes[i]);
    file_close(commands->stopping);
    free(commands);
}
