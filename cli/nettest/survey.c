#include "nettest/survey.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/host_list.h"
#include "base/json.h"
#include "base/log.h"
#include "base/net/address.h"
#include "control/client/job.h"
#include "control/client/query.h"
#include "control/template/template.h"
#include "nettest/exchange.h"

/* Seconds that a node may take to start a task. */
enum { TIME_TO_START = 30 };

struct member {
    const char *name;
    struct address address; /* its port is 0 until its responder listens */
    bool answered;          /* in the present job */
    struct pack printed[2]; /* by control_stream */
};

struct survey {
    const struct survey_settings *settings;
    struct member members[EXCHANGE_MAX_NODES];
    size_t count;
    struct pack environment;
    struct pack start; /* shell code, up to the options */
    json_t *matrix;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int signal UNUSED)
{
    interrupted = true;
}

static struct member *find_member(struct survey *survey, const char *name)
{
    for (size_t i = 0; i < survey->count; i++)
        if (strcmp(survey->members[i].name, name) == 0)
            return &survey->members[i];
    return NULL;
}

static bool is_wanted(struct string_list wanted, const char *name)
{
    return wanted.size == 0 || host_list_has(wanted, name);
}

static int choose_members(struct survey *survey, json_t *nodes, struct error *error)
{
    const char *name, *state, *address;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (json_unpack(json_array_get(nodes, i), "{s:s, s:s, s:s}", "name", &name, "state", &state,
                        "address", &address) < 0 ||
            strcmp(state, "up") != 0 || !is_wanted(survey->settings->nodes, name))
            continue;
        if (survey->count == EXCHANGE_MAX_NODES)
            return error_set(error, E2BIG, "a test takes at most %d nodes; choose with --nodes",
                             EXCHANGE_MAX_NODES);

        struct member *member = &survey->members[survey->count++];
        member->name = name;
        if (address_parse(address, 0, &member->address, error) < 0)
            return error_prefix(error, "node %s: ", name);
    }
    STRING_LIST_EACH (wanted, survey->settings->nodes)
        if (!host_is_pattern(wanted) && !find_member(survey, wanted))
            return error_set(error, ENOENT, "no node \"%s\" is up; see `vagus nodes`", wanted);
    if (survey->count < 2)
        return error_set(error, ENOENT, "a test needs two nodes that are up, and has %zu",
                         survey->count);
    return 0;
}

static void add_code(struct pack *code, const char *text)
{
    pack_text(code, text);
}

/* A node finds `vagus` where it is here, or else on the user's PATH. */
static int prepare_tasks(struct survey *survey, struct error *error)
{
    char prefix[PATH_MAX], secret[sizeof EXCHANGE_SECRET_VARIABLE "=" + EXCHANGE_SECRET_SIZE];
    unsigned long long bits[2];

    if (folder_of_installation(prefix, error) < 0)
        return -1;
    if (getrandom(bits, sizeof bits, 0) < 0)
        return error_system(error, "cannot make a secret");
    snprintf(secret, sizeof secret, EXCHANGE_SECRET_VARIABLE "=%016llx%016llx", bits[0], bits[1]);
    for (char **variable = environ; *variable; variable++)
        string_list_add(&survey->environment, *variable);
    string_list_add(&survey->environment, secret);

    add_code(&survey->start, "PATH=");
    template_quote(&survey->start, prefix);
    add_code(&survey->start, "/bin:$PATH; exec vagus nettest");
    return survey->start.failed || survey->environment.failed ? error_no_memory(error) : 0;
}

/* Runs `vagus nettest OPTIONS NAME=ADDRESS...` on every member. */
static struct client *submit(struct survey *survey, const char *options, uint32_t flags,
                             double seconds, struct error *error)
{
    struct pack code = {0}, names = {0};
    char address[ADDRESS_TEXT_SIZE];
    struct client *job = NULL;

    pack_raw(&code, survey->start.data, survey->start.size);
    add_code(&code, options);
    for (struct member *member = survey->members; member < survey->members + survey->count;
         member++) {
        add_code(&code, " ");
        template_quote(&code, member->name);
        add_code(&code, "=");
        template_quote(&code, address_text(&member->address, address));
        string_list_add(&names, member->name);
        member->answered = false;
        pack_reset(&member->printed[STREAM_OUTPUT]);
        pack_reset(&member->printed[STREAM_ERRORS]);
    }
    pack_u8(&code, 0);

    struct arena arena = {0};
    Pb__JobSpec spec = {
        MESSAGE(job_spec),
        .kind = JOB_EVERYWHERE,
        .flags = flags | JOB_LITERAL | JOB_NO_RERUN,
        .name = "nettest",
        .command = (const char *)code.data,
        .folder = "/",
        .environment = message_of_strings(string_list_of(&survey->environment)),
        .timeout = seconds,
    };
    spec.nodes = message_split_strings(string_list_of(&names), &spec.n_nodes, &arena);
    if (code.failed || names.failed || !spec.nodes)
        error_no_memory(error);
    else if ((job = client_submit(survey->settings->socket, &spec, false, error))) {
        client_set_patience(job, TIME_TO_START);
        client_watch(job, 0, CONTROL_NONE);
        client_close_input(job);
    }
    pack_release(&code);
    pack_release(&names);
    arena_release(&arena);
    return job;
}

/* Returns whether the job has ended. A member has answered once it has printed a line, or ended. */
static bool note_event(struct survey *survey, const struct client_event *event)
{
    char outcome[TASK_OUTCOME_TEXT_SIZE];
    struct member *member;

    if (event->type == CLIENT_NOTICE)
        log_warning("%s", event->notice);
    if (event->type == CLIENT_OUTPUT && (member = find_member(survey, event->output.node))) {
        pack_raw(&member->printed[event->output.stream], event->output.data, event->output.size);
        member->answered |= event->output.stream == STREAM_OUTPUT &&
                            memchr(event->output.data, '\n', event->output.size);
    }
    if (event->type == CLIENT_RESULT && (member = find_member(survey, event->result->node))) {
        member->answered = true;
        if (member->printed[STREAM_ERRORS].size == 0)
            add_code(&member->printed[STREAM_ERRORS],
                     task_outcome_text(event->result->outcome, event->result->code, outcome));
    }
    return event->type == CLIENT_ENDED;
}

static bool all_have_answered(const struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        if (!survey->members[i].answered)
            return false;
    return true;
}

static int gather(struct survey *survey, struct client *job, double seconds, struct error *error)
{
    double deadline = clock_monotonic() + seconds;
    struct client_event event;

    while (!all_have_answered(survey) && clock_monotonic() < deadline) {
        if (interrupted)
            return error_set(error, EINTR, "interrupted");

        int found = client_next(job, &event, error);
        if (found < 0)
            return -1;
        if (found == 0)
            client_wait(job, NULL, 0, 1);
        else if (note_event(survey, &event))
            break;
    }
    return 0;
}

/* A cancel takes effect only once it has been sent, so this waits for the job's end. */
static void dismiss(struct client *job, bool cancel)
{
    double deadline = clock_monotonic() + EXCHANGE_PATIENCE;
    struct client_event event;
    int found;

    if (cancel)
        client_cancel(job);
    while (cancel && clock_monotonic() < deadline &&
           (found = client_next(job, &event, NULL)) >= 0 && !(found && event.type == CLIENT_ENDED))
        if (!found)
            client_wait(job, NULL, 0, 1);
    client_destroy(job);
}

/* Returns the first line of the stream, or "". */
static const char *first_line(struct member *member, enum control_stream stream)
{
    struct pack *printed = &member->printed[stream];

    pack_u8(printed, 0);
    if (printed->failed)
        return "";
    *strchrnul((char *)printed->data, '\n') = '\0';
    return (const char *)printed->data;
}

static const char *complaint_of(struct member *member)
{
    return member->answered ? first_line(member, STREAM_ERRORS) : "it did not answer";
}

static int learn_ports(struct survey *survey, struct error *error)
{
    for (struct member *member = survey->members; member < survey->members + survey->count;
         member++) {
        address_set_port(&member->address,
                         (uint16_t)strtol(first_line(member, STREAM_OUTPUT), NULL, 10));
        if (address_port(&member->address) == 0)
            return error_set(error, EIO, "node %s cannot take part (%s); --nodes leaves it out",
                             member->name, complaint_of(member));
    }
    return 0;
}

static void learn_figures(struct survey *survey, size_t index, size_t round)
{
    struct member *member = &survey->members[index];
    json_t *figures = json_loads(first_line(member, STREAM_OUTPUT), 0, NULL);
    const char *next = survey->members[(index + (round ? round : 1)) % survey->count].name;

    if (!figures)
        figures = json_pack("{s:{s:o}}", next, "error", json_of_text(complaint_of(member)));

    json_t *row = json_pack("{s:o}", member->name, figures);
    json_object_update_recursive(survey->matrix, row);
    json_decref(row);
}

static double longest_round(const struct survey *survey, size_t round)
{
    double probing = round == 0 ? (double)survey->count * EXCHANGE_PATIENCE
                                : survey->settings->seconds + 4 * EXCHANGE_PATIENCE;

    return TIME_TO_START + probing;
}

static int run_round(struct survey *survey, size_t round, struct error *error)
{
    double seconds = longest_round(survey, round);
    char options[64];

    snprintf(options, sizeof options, " --probe %zu --seconds %g", round,
             survey->settings->seconds);

    struct client *job = submit(survey, options, 0, seconds, error);
    if (!job)
        return -1;

    int result = gather(survey, job, seconds, error);
    for (size_t i = 0; result == 0 && i < survey->count; i++)
        learn_figures(survey, i, round);
    dismiss(job, !all_have_answered(survey));
    return result;
}

static int run_rounds(struct survey *survey, struct error *error)
{
    double seconds = longest_round(survey, 0) + (double)survey->count * longest_round(survey, 1);
    char options[64];

    snprintf(options, sizeof options, " --respond --port %u", survey->settings->port);

    struct client *responders = submit(survey, options, JOB_LIVE, seconds, error);
    if (!responders)
        return -1;

    int result = gather(survey, responders, TIME_TO_START, error);
    if (result == 0)
        result = learn_ports(survey, error);
    for (size_t round = 0; result == 0 && round < survey->count; round++)
        result = run_round(survey, round, error);
    dismiss(responders, true);
    return result;
}

json_t *survey_run(const struct survey_settings *settings, struct error *error)
{
    json_t *nodes = client_query(settings->socket, json_pack("{s:s}", "op", "nodes"), error);
    struct survey survey = {.settings = settings, .matrix = json_object()};
    struct sigaction once = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND};

    sigaction(SIGINT, &once, NULL);
    sigaction(SIGTERM, &once, NULL);
    if (!nodes || choose_members(&survey, nodes, error) < 0 || prepare_tasks(&survey, error) < 0 ||
        run_rounds(&survey, error) < 0) {
        json_decref(survey.matrix);
        survey.matrix = NULL;
    }
    for (size_t i = 0; i < survey.count; i++) {
        pack_release(&survey.members[i].printed[STREAM_OUTPUT]);
        pack_release(&survey.members[i].printed[STREAM_ERRORS]);
    }
    pack_release(&survey.environment);
    pack_release(&survey.start);
    json_decref(nodes);
    return survey.matrix;
}
