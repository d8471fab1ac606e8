/* vagus doctor: looks for the usual causes of an empty dashboard or an idle node. */
#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lease/lease.h"
#include "cluster/setup.h"
#include "control/client/query.h"
#include "control/state_folder.h"
#include "doctor/checks.h"
#include "listing/ask.h"

extern const struct command command_doctor;

enum { POLL_MILLISECONDS = 100 };
enum { OPTION_KEY = 512, OPTION_NAME };

static const struct option options[] = {
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {"key", required_argument, NULL, OPTION_KEY},
    {"name", required_argument, NULL, OPTION_NAME},
    {0},
};

/* The state folder of the head or node that runs here, or else the one that it would use. */
static int find_folder(const char *named, char folder[PATH_MAX], struct error *error)
{
    char socket[PATH_MAX];

    if (state_find_socket(named, STATE_CONTROL_SOCKET, socket, NULL) == 0 ||
        state_find_socket(named, STATE_STREAM_SOCKET, socket, NULL) == 0)
        return file_path(folder, error, "%s", dirname(socket));
    return state_folder(named, folder, error);
}

static json_t *list_nodes(const char *folder, char socket[PATH_MAX], struct error *error)
{
    if (client_find(folder, socket, error) < 0)
        return NULL;
    return client_query(socket, json_pack("{s:s}", "op", "nodes"), error);
}

/* People run the doctor right after `join`. A node's silence is then no fault yet. */
static void await_newcomers(const char *folder)
{
    double began = clock_monotonic();
    char socket[PATH_MAX];

    for (;; poll(NULL, 0, POLL_MILLISECONDS)) {
        json_t *nodes = list_nodes(folder, socket, NULL);
        bool expected = expects_first_metrics(nodes, clock_monotonic() - began);

        json_decref(nodes);
        if (!expected)
            return;
    }
}

static void check_dispatcher(json_t *findings, const char *folder, bool on_node)
{
    char socket[PATH_MAX];
    struct error error;
    json_t *nodes = list_nodes(folder, socket, &error);

    if (nodes) {
        findings_add(findings, "dispatcher", VERDICT_OK, "The dispatcher answers at %s.", socket);
        check_nodes(findings, nodes);
    } else if (on_node && (errno == EACCES || errno == EPERM)) {
        findings_add(findings, "worker", VERDICT_OK,
                     "The worker runs. `vagus doctor` on the head tells how the head sees it.");
    } else if (on_node && errno == ECONNREFUSED) {
        findings_add(findings, "worker", VERDICT_PROBLEM, "No worker runs in %s.", folder);
        findings_advise(findings, "Start it with `vagus join`.");
    } else if (errno == ECONNREFUSED) {
        findings_add(findings, "dispatcher", VERDICT_PROBLEM, "No dispatcher runs in %s.", folder);
        findings_advise(findings, "Start one with `vagus up`, or name its folder with --dir. To "
                                  "test a new node, run `vagus doctor HEAD --key FILE` there.");
    } else {
        findings_add(findings, "dispatcher", VERDICT_PROBLEM, "The dispatcher fails: %s.",
                     error.text);
    }
    json_decref(nodes);
}

static void check_folder(json_t *findings, const char *folder)
{
    json_t *setup = setup_load(folder);
    const char *head, *key_path, *name;
    char serving[ADDRESS_PUBLIC_SIZE];

    await_newcomers(folder);
    if (lease_is_anothers(folder, serving)) {
        findings_add(findings, "standby", VERDICT_OK,
                     "The head at %s has the lease. `vagus doctor` there checks its gmetad.",
                     serving);
        check_dispatcher(findings, folder, false);
    } else if (json_unpack(setup, "{s:s, s:s, s:s}", "head", &head, "key", &key_path, "name",
                           &name) < 0) {
        check_monitoring(findings, folder, setup);
        check_dispatcher(findings, folder, false);
    } else if (access(key_path, R_OK) < 0 && errno == EACCES) {
        check_way_to_head(findings, head, NULL, NULL);
        check_dispatcher(findings, folder, true);
    } else if (check_way_to_head(findings, head, key_path, name)) {
        check_dispatcher(findings, folder, true);
    }
    json_decref(setup);
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_doctor};
    char folder[PATH_MAX], head[NODE_HEAD_SIZE];
    const char *key_path = NULL, *name = NULL;
    struct error error;

    for (int option; (option = ask_next_option(&ask, argc, argv, "", options)) != -1;)
        *(option == OPTION_KEY ? &key_path : &name) = optarg;

    bool has_head = optind < argc;
    if (argc - optind > 1 || (!has_head && (key_path || name)))
        return command_misused(&command_doctor, "name one head to test");
    if (find_folder(ask.dir, folder, &error) < 0 ||
        (has_head && node_complete_head(argv[optind], head, &error) < 0))
        return command_failed(&error);

    json_t *findings = json_array();
    if (has_head)
        check_way_to_head(findings, head, key_path, name);
    else
        check_folder(findings, folder);
    check_disks(findings, folder);

    int status = findings_have_problem(findings) ? EXIT_TASK_FAILED : EXIT_DONE;
    if (ask.json)
        ask_print_json(json_incref(findings));
    else
        findings_print(findings);
    json_decref(findings);
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .topic = TOPIC_CLUSTER,
    .summary = "find out why the dashboard is empty or a node is idle",
    .help = "Usage: vagus doctor [HEAD[:PORT] [--key FILE]] [OPTION...]\n"
            "Checks the head or the node that runs here, and says what to do about each fault.\n"
            "Given a HEAD, it checks whether this machine could join it. It changes nothing.\n"
            "The exit status is 1 if it finds a problem.\n"
            "\n"
            "  --key FILE            the key to try\n"
            "  --name NAME           the name to try it under\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
